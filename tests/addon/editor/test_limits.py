import bpy
import pytest

import animgraph
from animgraph.runtime import AnimGraphError
from animgraph.runtime.limits import MOST_DEPTH, MOST_NESTING
from support.blender.scenes import add_ramp, add_rig, attach, location, messages
from support.graphs import clip, link


def test_a_row_that_grows_too_deep_says_so_and_plays_again_when_shortened():
    add_ramp("Ramp", rig := add_rig())
    nodes = {"0": clip("Ramp")} | {
        str(i + 1): {"type": "speed", "pose": link(str(i))} for i in range(MOST_DEPTH - 1)
    }
    tree = attach(rig, nodes)
    assert messages(rig) == ["The graph is over 100 nodes deep, at '0'"]
    with pytest.raises(AnimGraphError, match="over 100 nodes deep"):
        animgraph.bake(rig)
    tree.nodes["50"].mute = True
    assert location(rig, 6) == pytest.approx(5) and not messages(rig)


def test_groups_that_are_nested_too_deeply_by_hand_say_so():
    rig = add_rig()
    tree = attach(rig, {"out": {"type": "output"}})
    for _ in range(MOST_NESTING + 1):
        inner = bpy.data.node_groups.new("Inner", "AnimGraphTree")
        with tree.unwatched():
            tree.nodes.new("AnimGraphNodeGroup").node_tree = inner
        tree = inner
    assert messages(rig) == ["The groups are nested over 50 deep, at 'Inner'"]
