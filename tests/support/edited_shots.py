"""A graph whose player is carried through edits, and random edits to it."""

import copy
import json
import random
import re
from collections import Counter
from dataclasses import replace

from animgraph.runtime import Player, Rig, compile_graph, graph_from_json
from animgraph.runtime.animation.clip import Marker
from animgraph.runtime.compiler.comparison import Comparison, Version
from animgraph.runtime.nodes import NODE_TYPES
from animgraph.runtime.playback.carry_over import carry_over
from support.random_graphs import ACTIONS, random_node
from support.random_players import LAYOUT, bits, random_clip, random_values, skeleton

LAST = 100
CONTROLS = (
    "look_at",
    "two_bone_ik",
    "modify_bone",
    "bone_dynamics",
    "bone_dynamics",
    "foot_lock",
    "stride_warp",
    "orientation_warp",
    "lean",
    "spine_bend",
)


class Shot:
    """A graph file with its clips and keys, and a player that is carried through every edit."""

    def __init__(self, document, seed=0):
        self.document, self.rng, self.keys = document, random.Random(seed), {}
        self.clips = {name: random_clip(name, self.rng) for name in ACTIONS}
        self.version, self.player = self.fresh()

    @property
    def nodes(self):
        return self.document["nodes"]

    def fresh(self):
        definition, clips = compile_graph(graph_from_json(copy.deepcopy(self.document))), dict(self.clips)
        for name, declared in definition.parameters.items():
            draw = random_values(declared, self.rng, lambda: self.rng.uniform(-1, 2))
            if (name, declared.choices) not in self.keys:
                held = (value for value in iter(draw, None) for _ in range(self.rng.randint(1, 20)))
                self.keys[name, declared.choices] = [next(held) for _ in range(LAST + 2)]
        columns = [self.keys[name, each.choices] for name, each in definition.parameters.items()]

        def inputs(frame):
            return tuple(column[frame] for column in columns)

        return Version(definition, clips), Player(definition, LAYOUT, clips.get, inputs, 0, 24, Rig(skeleton))

    def edited(self):
        """Returns the first frame that is said to change."""
        (version, player), old = self.fresh(), self.player
        changed = carry_over(old, player, Comparison(self.version, version))
        self.version, self.player = version, player
        return changed

    def replace_text(self, pattern, new):
        self.document = json.loads(re.sub(pattern, new, json.dumps(self.document)))

    def updates(self, frame):
        """How often each node is updated to show a frame."""
        counts, nodes = Counter(), self.player.instance.nodes
        for node in (node for node in nodes if hasattr(node, "update")):

            def update(tick, node=node):
                counts[node.node_name] += 1
                type(node).update(node, tick)

            node.update = update
        assert bits(self.player.plan(frame)) == bits(self.fresh()[1].plan(frame))
        return counts


def add_control(shot):
    users = [node for node in shot.nodes.values() if node["type"] in ("output", *CONTROLS) and "pose" in node]
    user = shot.rng.choice(users)
    added = random_node(shot.rng, shot.rng.choice(CONTROLS), shot.nodes)
    node = shot.nodes[added["link"]]
    if node["type"] == "bone_dynamics":
        # Some of the other settings make a step very long.
        node = shot.nodes[added["link"]] = {key: node[key] for key in list(node)[:12]} | {
            "root_bone": "spine",
        }
    node["pose"], user["pose"] = user["pose"], added


def change_a_setting(shot):
    node = shot.rng.choice([each for each in shot.nodes.values() if each["type"] not in ("group", "reroute")])
    drawn = shot.nodes.pop(random_node(shot.rng, node["type"], shot.nodes)["link"])
    if keys := sorted(drawn.keys() & NODE_TYPES[node["type"]].fields.keys() - {"inputs", "pose"}):
        key = shot.rng.choice(keys)
        node[key] = drawn[key]


def mute_a_node(shot):
    node = shot.rng.choice(
        [each for each in shot.nodes.values() if each["type"] not in ("output", "reroute")]
    )
    node["mute"] = not node.get("mute")


def rename_a_node(shot):
    name = shot.rng.choice(list(shot.nodes))
    shot.replace_text(f'(?<="link": )"{name}"|"{name}"(?=: {{"type")', f'"{name} {shot.rng.randrange(999)}"')


def rename_a_parameter(shot):
    old = shot.rng.choice(list(shot.document["parameters"]))
    if old not in ("x", "y", "on"):
        shot.replace_text(rf"\b{old}\b", f"{old}s")
        shot.keys |= {(f"{old}s", key[1]): column for key, column in shot.keys.items() if key[0] == old}


def add_a_parameter(shot):
    added = {f"spare{shot.rng.randrange(999)}": {"type": "number", "default": 0}}
    shot.document["parameters"] = added | shot.document["parameters"]


def rename_an_action(shot):
    played = shot.clips[old := shot.rng.choice(list(shot.clips))]
    shot.replace_text(f'"{old}"', f'"{old}s"')
    shot.clips[f"{old}s"] = played.labelled(f"{old}s", played.markers, ())


def add_markers(shot):
    played = shot.clips[name := shot.rng.choice(list(shot.clips))]
    names = shot.rng.choice([("step",), ("down:begin", "down:end")])
    frames = sorted(shot.rng.uniform(played.start, played.end) for _ in names)
    shot.clips[name] = played.labelled(name, (*played.markers, *map(Marker, names, frames)), ())


def change_a_clip(shot):
    old = shot.clips[name := shot.rng.choice(list(shot.clips))]
    new = random_clip("Walk", shot.rng)
    shot.clips[name] = replace(new, name=name, start=old.start, end=old.end, markers=old.markers)


def change_keys(shot):
    name, declared = shot.rng.choice(list(shot.version.definition.parameters.items()))
    frame, column = shot.rng.randrange(LAST), shot.keys[name, declared.choices]
    column[frame:] = column[frame:][::-1]
    if (stage := shot.player.stages.of_inputs.get(name)) is not None:
        shot.player.discard(frame, stage)
