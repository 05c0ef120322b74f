"""Edits to a row of controls, each with keys of its own. ANIMGRAPH_EDITED_GRAPHS gives more runs."""

import os

import pytest

from animgraph.runtime import evaluate
from support.edited_shots import LAST, Shot, change_a_clip, change_keys, rename_an_action
from support.graphs import clip, document, keyed_clip, link, parameter
from support.random_players import bits

EASED = {
    "bone_to_modify": "spine",
    "look_at_location": [1, 0, 1],
    "alpha_input_type": "bool",
    "blend_in_time": 1,
}
ROW = {
    "Look": {"type": "look_at", **EASED, "bool_enabled": link("Seeing")},
    "Hair": {"type": "bone_dynamics", "root_bone": "spine", "alpha": link("Smooth")},
    "Turn": {"type": "look_at", "bone_to_modify": "leg", "alpha": link("Turning")},
    "Skirt": {"type": "bone_dynamics", "root_bone": "leg", "reset": link("Resetting")},
    "Last": {"type": "look_at", **EASED, "bool_enabled": link("Ending")},
}
KINDS = {
    "Seeing": "boolean",
    "Swinging": "number",
    "Turning": "number",
    "Resetting": "trigger",
    "Ending": "boolean",
}


def row_of_controls(seed):
    nodes = {name: parameter(name.lower()) for name in (*KINDS, "Which")} | {
        "Smooth": {"type": "smooth", "input": link("Swinging")},
        "Walk": clip("Walk"),
        "Run": clip("Run"),
        "Body": {
            "type": "select",
            "selection": link("Which"),
            "inputs": [{"pose": link("Walk")}, {"pose": link("Run")}],
        },
    }
    for name, node in ROW.items():
        nodes[name] = node | {"pose": link(list(nodes)[-1])}
    kinds = {name.lower(): {"type": kind} for name, kind in (KINDS | {"Which": "integer"}).items()}
    shot = Shot(document(nodes, kinds), seed)
    shot.keys["teleport", ()][:] = [False] * (LAST + 2)
    shot.keys["which", ()][:] = [int(frame >= 60) for frame in range(LAST + 2)]
    return shot


def tune(shot):
    node = shot.nodes[shot.rng.choice(list(ROW))]
    settings = ["stiffness"] if node["type"] == "bone_dynamics" else ["look_at_clamp", "blend_out_time"]
    node[shot.rng.choice(settings)] = shot.rng.random()


def mute(shot):
    shot.nodes[shot.rng.choice(list(ROW))]["mute"] = shot.rng.random() < 0.5


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("ANIMGRAPH_EDITED_GRAPHS", "8")) // 4))
def test_after_any_edits_to_any_stages_what_was_kept_equals_a_fresh_start(seed):
    shot = row_of_controls(seed)
    rng = shot.rng
    for step in range(8):
        for edit in rng.choices([tune, tune, mute, change_a_clip, rename_an_action, *[change_keys] * 5], k=3):
            edit(shot)
            if edit is not change_keys:
                shot.edited()
            player, frame = shot.player, rng.randrange(1, LAST - 8)
            if (what := rng.randrange(8)) == 0:
                next(player.catch_up(frame), None)
            elif what == 1:
                next(player.fill_history(LAST), None)
            elif what == 2:
                evaluate(player.plan_ahead(frame, frame + 8)[0][0])
            elif what == 3:
                player.sent(frame, frame)
            elif what == 4:
                player.budget = rng.choice([2**16, 2**29, 2**29])
        frame = rng.randrange(LAST // 2, LAST)
        assert bits(player.plan(frame)) == bits(shot.fresh()[1].plan(frame)), step


@pytest.mark.parametrize(("node", "pin"), [("Walk", "speed"), ("Hair", "alpha")])
def test_a_path_value_is_not_replayed_without_its_follow_path(node, pin):
    nodes = {
        "Left": {"type": "path_value", "gives": "remaining"},
        "Smooth": {"type": "smooth", "input": link("Left"), "half_life": 1},
        "Scaled": {
            "type": "expression",
            "expression": "0.5 + sin(x) / 2",
            "inputs": [{"name": "x", "value": link("Smooth")}],
        },
        "Walk": clip("Walk", root_horizontal=True),
        "Path": {"type": "follow_path", "pose": link("Walk"), "mode": "target", "object": "Goal"},
        "Hair": {"type": "bone_dynamics", "pose": link("Path"), "root_bone": "spine"},
        "Skirt": {"type": "bone_dynamics", "pose": link("Hair"), "root_bone": "leg"},
    }
    nodes[node][pin] = link("Scaled")
    shot = Shot(document(nodes))
    shot.keys["teleport", ()][:] = [False] * (LAST + 2)
    shot.clips["Walk"] = keyed_clip("Walk", {("root", "location", 0): [0, 2]}, [0, 20])
    shot.edited()
    shot.player.pose(60)
    shot.nodes["Hair"]["stiffness"] = 0.5
    shot.edited()
    assert (shot.updates(60)["Walk"] < 16) == (node == "Walk")
