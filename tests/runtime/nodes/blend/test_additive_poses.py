"""Adding and subtracting on a rig whose unkeyed bones stand in a pose."""

import numpy as np
import pytest

from animgraph.runtime import Layout
from animgraph.runtime.animation.plan import evaluate_batch
from support.graphs import axis_rotation, blend, clip, keyed_clip, link, player

STANCE = (0.5, 0.2, 0.0, *axis_rotation(2, 30), 2.0, 2.0, 2.0)
LAYOUT = Layout(("bone",), unkeyed=(STANCE,))
X, Y = ("bone", "location", 0), ("bone", "location", 1)
CLIPS = [
    keyed_clip("base", {("bone", "location", 2): [1, 1]}, [0, 10]),
    keyed_clip("x", {X: [0.25, 0.25]}, [0, 10]),
    keyed_clip("x2", {X: [0.75, 0.75]}, [0, 10]),
    keyed_clip("y", {Y: [1, 1]}, [0, 10]),
]


def add(additive, base="base", **settings):
    return {"type": "add", "base": link(base), "additive": link(additive), **settings}


def subtract(a, b, **settings):
    return {"type": "subtract", "a": link(a), "b": link(b), **settings}


def layer(mode, **settings):
    return {
        "type": "layers",
        "base": link("base"),
        "inputs": [{"pose": link("x"), "blend_mode": mode, **settings}],
    }


def shot(**settings):
    fired = {"trigger": link("go"), "transition_in_duration": 0.2}
    return (
        {"type": "one_shot", "base": link("base"), "one_shot": link("x"), "blend_mode": "add"}
        | fired
        | settings
    )


def playing(nodes):
    clips = {each.name: clip(each.name) for each in CLIPS}
    return player(clips | nodes, CLIPS, {"go": "boolean"}, lambda frame: (frame in (0, 5),), LAYOUT)


NOTHING = {"type": "mask", "pose": link("base"), "mask": {"bone": 0}}
SELECT = {"type": "select", "selection": link("go"), "inputs": [{"pose": link("x")}, {"pose": link("x")}]}


@pytest.mark.parametrize(
    ("nodes", "location"),
    [
        ({"top": add("x")}, (0.75, 0.2, 1)),
        ({"top": add("x", weight=2)}, (1, 0.2, 1)),
        ({"top": add("x", rotation_space="armature")}, (0.75, 0.2, 1)),
        ({"none": NOTHING, "top": add("x", "none", weight=0.5)}, (0.625, 0.2, 0)),
        ({"top": subtract("base", "x")}, (0.25, 0.2, 1)),
        ({"top": layer("add")}, (0.75, 0.2, 1)),
        ({"top": layer("subtract", mask={"bone": 0.5})}, (0.375, 0.2, 1)),
        ({"top": shot()}, (0.75, 0.2, 1)),
        ({"both": blend(0.5, {"x": 0, "y": 1}), "top": add("both")}, (0.625, 0.7, 1)),
        ({"both": add("y", "x"), "top": add("both")}, (0.75, 1.2, 1)),
        ({"none": NOTHING, "both": add("x", "none"), "top": add("both")}, (0.75, 0.2, 1)),
        (
            {
                "pick": SELECT
                | {"default_transition_type": "dead_blend", "default_transition_duration": 0.4},
                "top": add("pick"),
            },
            (0.75, 0.2, 1),
        ),
        (
            {"shared": {"type": "cached_pose", "pose": link("x")}, "top": add("shared", "shared")},
            (0.5, 0.2, 0),
        ),
        ({"delta": subtract("x2", "x"), "top": add("delta")}, (1, 0.2, 1)),
        ({"delta": subtract("x2", "x", weight=0.5), "top": add("delta")}, (1.125, 0.2, 1)),
        ({"delta": subtract("x", "y"), "top": add("delta", "y")}, (0.25, 0.2, 0)),
        ({"none": NOTHING, "delta": subtract("x", "none"), "top": add("delta", "none")}, (0.25, 0.2, 0)),
    ],
)
def test_channels_without_keys_add_nothing(nodes, location):
    played = playing(nodes)
    for frame in range(2, 9):
        pose = played.pose(frame)
        shown = np.concatenate((pose.location[0], pose.rotation[0], pose.scale[0]))
        assert shown == pytest.approx((*location, *STANCE[3:]), abs=1e-9)
    batch = evaluate_batch([played.plan(frame) for frame in range(9)])
    assert np.array_equal(batch.data, [played.pose(frame).data for frame in range(9)])
