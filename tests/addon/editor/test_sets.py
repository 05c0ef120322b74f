import bpy
import pytest

import animgraph
from animgraph.animgraph_addon.editor.describe import describe
from support.blender.scenes import (
    add_action,
    add_ramp,
    add_rig,
    attach,
    bone,
    curve,
    location,
    messages,
    reopen,
)
from support.graphs import link

SETS = {"Stand": {"body": "One", "knee": "Knee 1"}, "Crouch": {"body": "Two"}, "Limp": {"knee": "Knee 2"}}


@pytest.fixture
def rig():
    """The hip moves 1 or 2 a frame, by the set, and the knee is at 1 or 2."""
    rig = add_rig()
    for rate, name in ((1, "One"), (2, "Two")):
        add_ramp(name, rig, rate=rate)
        add_action(f"Knee {rate}", rig, {bone("knee"): {0: rate, 9: rate}})
    nodes = {slot: {"type": "clip", "slot": slot} for slot in ("body", "knee")}
    attach(rig, nodes | {"both": {"type": "over", "base": link("body"), "over": link("knee")}}, sets=SETS)
    return rig


def pose(rig, frame=None):
    return pytest.approx((location(rig, frame), location(rig, frame, "knee")), abs=1e-4)


def test_sets_stack_over_time_in_any_order_of_frames_and_after_reopening(rig, tmp_path):
    for frame, name in ((10, "Crouch"), (20, "Limp"), (30, None)):
        animgraph.apply_set(rig, name, frame)
    expected = {31: (30, 1), 5: (4, 1), 21: (40, 2), 10: (18, 1)}
    assert {frame: pose(rig, frame) for frame in expected} == expected
    reopen(tmp_path)
    assert pose(bpy.data.objects["Rig"], 21) == (40, 2)


def test_each_rig_has_its_default_set_and_is_told_of_an_empty_slot(rig):
    other = add_rig("Other")
    animgraph.attach(other, rig.animgraph.graph)
    other.animgraph.default_set = "Crouch"
    assert (pose(rig, 6), pose(other, 6)) == ((5, 1), (10, 0))
    assert (messages(rig), messages(other)) == ([], ["Node 'knee': Slot 'knee' is empty in the rig's sets"])
    other.animgraph.default_set = "Crouched"
    assert messages(other) == ["The graph has no set 'Crouched'; did you mean 'Crouch'?"]
    with pytest.raises(animgraph.AnimGraphError, match="did you mean 'Limp'"):
        animgraph.apply_set(rig, "limp", 1)


def test_the_table_is_edited_while_the_rig_follows(rig):
    tree = rig.animgraph.graph
    assert location(rig, 6) == pytest.approx(5)
    bpy.ops.animgraph.add_set()
    assert tree.slots.keys() == tree.sets["Set"].cells.keys() == ["body", "knee"]
    tree.sets["Set"].cells["body"].action = bpy.data.actions["Two"]
    rig.animgraph.default_set = "Set"
    tree.sets["Set"].name, tree.slots["body"].name = "Stand", "torso"
    assert (rig.animgraph.default_set, tree.nodes["body"].settings.slot) == ("Stand_2", "torso")
    assert describe(tree).sets["Stand_2"] == {"torso": "Two"}
    assert location(rig) == pytest.approx(10)
    curve(bpy.data.actions["Two"], bone("hip")).keyframe_points[1].co.y = 400
    assert location(rig) == pytest.approx(20)
    tree.nodes["knee"].settings.slot = "leg"
    for _ in range(3):
        bpy.ops.animgraph.remove_set(index=0)
    assert tree.slots.keys() == ["torso", "leg"]


def test_keys_go_on_meaning_their_sets_when_another_is_removed(rig):
    animgraph.apply_set(rig, "Limp", 10)
    bpy.ops.animgraph.remove_set(index=1)
    assert pose(rig, 11) == (10, 2)
