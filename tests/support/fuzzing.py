"""Damaged inputs, and what must hold for each: a clean refusal, or a result that plays."""

import copy
import json
import math
import random
import re
from functools import cache

import numpy as np

from animgraph.runtime import (
    AnimGraphError,
    Bone,
    Layout,
    Player,
    Rig,
    Skeleton,
    compile_graph,
    graph_from_json,
    load_graph,
    load_parameter_keys,
    save_graph,
)
from animgraph.runtime.expressions import renamed
from animgraph.runtime.formats.parameter_file import save_parameter_keys
from support.graphs import clip, document, keyed_clip, link
from support.random_graphs import ACTIONS, BONES, PARAMETERS, random_document

TABLES = (
    'frame,x,count,on,fire,aim,pick\n1,0.5,2,true,0,"(1, 2, 3)",a\n3,1e2,,no,1,0 1 0,B\n',
    "Shot 4;;\n\nFrame;Y;aim\n# note\n1;0,5;0,5 1 2\n2,5;-1,250;\n",
)
FORMULAS = (
    "if on and x > 0.25 then math.clamp(y ^ 2, 0, 1) else aim.Magnitude // 0x2 % count -- note",
    'local a = Vector3.new(x, y, 1):Cross(aim).Unit; if pick .. "b" ~= `pick` then a *= 2 end return a.X',
    "(CFrame.Angles(x, y, 0) * CFrame.new(aim)):Inverse().LookVector.Y + math.random(3) - sqrt(x)",
)
_WORDS = (
    *"\"'`\\,;:.#-+*/^%=(){}[] \t\n\r\0\xa0\ufeffé速",
    *("1e999", "1e308", "-0", "nan", "9" * 30, "0/0", "null", "true", "nil", "frame", "math.huge", "\\ud800"),
)
_NUMBERS = (0, -1, 1, 2, 0.5, 1e-30, 1e-7, 1e4, 1e9, -1e9, 2**31 - 1, 3e38, -3e38, 1e99)
_VALUES = (*_NUMBERS, None, True, "", "a", "Walk", "hips", "速" * 30, [], [[]], [0, 0, 0], {}, {"link": 1})
_LAYOUT = Layout(BONES, curves=("smile",))


def damaged_text(text, rng):
    for _ in range(rng.choice([1, 1, 2, 4])):
        words = re.findall(r"\w+|\W", text) or [""]
        start = rng.randrange(len(words))
        numbers = [index for index, word in enumerate(words) if word.isdigit()]
        if numbers and rng.random() < 0.3:
            words[rng.choice(numbers)] = str(rng.choice(_NUMBERS))
        else:
            other = rng.randrange(len(words))
            new = rng.choice([[], [rng.choice(_WORDS)], words[other : other + rng.choice([1, 1, 6])]])
            words[start : start + rng.choice([0, 1, 1, 3])] = new
        text = "".join(words)
    return text


def damaged_document(rng):
    """Still JSON, and often still a graph, with values and links that no one would choose."""
    given = copy.deepcopy(random_document(rng.randrange(10**6), depth=2))
    slots, waiting = [], [given]
    for holder in waiting:
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            slots.append((holder, key))
            waiting += [holder[key]] if isinstance(holder[key], dict | list) else []
    for holder, key in rng.sample(slots, rng.choice([1, 2, 3, 8])):
        if key == "link":
            holder[key] = rng.choice(list(given["nodes"]) if isinstance(given["nodes"], dict) else "a")
        elif type(holder[key]) in (int, float):
            holder[key] = rng.choice(_NUMBERS)
        elif rng.random() < 0.4:
            holder[key] = rng.choice([*_VALUES, type(holder[key])()])
    return json.dumps(given, indent=1)


def try_graph(data, folder):
    """Like the next two, tells whether the input was accepted."""
    (folder / "g.json").write_bytes(data)
    try:
        graph = load_graph(folder / "g.json")
    except AnimGraphError as error:
        assert "g.json" in str(error)
        return False
    save_graph(graph, folder / "again.json")
    assert repr(load_graph(folder / "again.json").nodes.keys()) == repr(graph.nodes.keys())
    _play(graph)
    return True


def try_table(data, folder):
    graph = graph_from_json(document({"a": clip("Walk", speed=link("x"), reverse=link("aim"))}, PARAMETERS))
    (folder / "p.csv").write_bytes(data)
    try:
        keys = load_parameter_keys(folder / "p.csv", graph.parameters)
    except AnimGraphError as error:
        assert re.search(r"p\.csv: (line \d|no row names|there are no|this is not)", str(error))
        return False
    save_parameter_keys(folder / "again.csv", graph.parameters, keys)
    assert load_parameter_keys(folder / "again.csv", graph.parameters) == keys
    columns = [list(keys.get(name, {0: each.initial}).values()) for name, each in graph.parameters.items()]
    _play(graph, lambda frame: tuple(column[frame % len(column)] for column in columns))
    return True


def try_formula(text):
    renamed(text, "x", "x y")
    nodes = {"e": {"type": "expression", "expression": text}, "a": clip("Walk", speed=link("e"))}
    try:
        graph = graph_from_json(document(nodes, PARAMETERS))
    except AnimGraphError:
        return False
    return not any(problem.is_error for problem in _play(graph))


def _play(graph, inputs=None):
    rig = Rig(_skeleton, lambda frame: _clip("Idle"))
    played = Player(compile_graph(graph), _LAYOUT, _clip, inputs, 0, 10.0, rig)
    for frame in (0, 1.5, 4):
        assert not np.isnan(played.pose(frame).data).any()
    return played.problems


@cache
def _skeleton():
    rests = [
        np.eye(4) + np.eye(4, k=3) * (index % 2) / 4 + np.outer([0, 0, index / 2, 0], [0, 0, 0, 1])
        for index in range(len(BONES))
    ]
    return Skeleton(map(Bone, BONES, (None, "root", "hips", "spine", "hips"), rests))


@cache
def _clip(name):
    if name not in ACTIONS:
        raise AnimGraphError(f"Action '{name}' is missing")
    rng = random.Random(name)
    channels = [(bone, kind, 1) for bone in BONES for kind in ("location", "rotation_quaternion")]
    values = {channel: [math.sin(rng.random() * 9) for _ in range(3)] for channel in channels}
    return keyed_clip(name, values, [0, 4, 9], [("step", 2)])
