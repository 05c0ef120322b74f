"""A montage that is keyed goes on playing as it did when it is edited."""

import bpy
import pytest

import animgraph
from support.blender.scenes import add_ramp, add_rig, attach, location, messages
from support.graphs import clip, link

SECTIONS = [{"name": name, "start": start} for start, name in enumerate(("in", "hold", "out"))]


@pytest.fixture
def rig():
    """Frames 5 and 15 start the sections that begin on the action's frames 24 and 48."""
    rig = add_rig()
    add_ramp("Idle", rig, rate=0)
    add_ramp("Wave", rig)
    wave = {
        "type": "montage",
        "segments": [{"action": "Wave"}],
        "inputs": SECTIONS,
        "blend_time": 0,
        "blend_in_time": 0,
    }
    slot = {"type": "slot", "source": link("idle"), "inputs": [{"pose": link("wave")}]}
    attach(rig, {"idle": clip("Idle"), "wave": wave, "slot": slot})
    animgraph.play_montage(rig, "wave", 5, "hold")
    animgraph.play_montage(rig, "wave", 15, "out")
    assert shown(rig) == [26, 50]
    return rig


def shown(rig):
    return [round(location(rig, frame), 3) for frame in (6, 16)]


def test_keys_follow_a_new_name_of_the_node_or_the_montage(rig):
    node = rig.animgraph.graph.nodes["wave"]
    node.name = "greet"
    assert shown(rig) == [26, 50]
    node.settings.name = "hello"
    assert shown(rig) == [26, 50]
    assert animgraph.get_parameter(rig, "montage hello", 5) == "hold"


def test_keys_follow_it_into_a_group_and_out(rig):
    tree = rig.animgraph.graph
    for node in tree.nodes:
        node.select = node.name == "wave"
    bpy.ops.animgraph.group_make(tree=tree.name)
    assert shown(rig) == [26, 50]
    tree.nodes.active.name = "Gestures"
    assert shown(rig) == [26, 50]
    bpy.ops.animgraph.group_ungroup(tree=tree.name)
    assert shown(rig) == [26, 50] and not messages(rig)


def test_keys_follow_sections_that_are_moved_renamed_and_removed(rig):
    bpy.ops.animgraph.move_input(node="wave", index=1)
    assert shown(rig) == [26, 50]
    rig.animgraph.graph.nodes["wave"].settings.inputs[2].name = "loop"
    bpy.ops.animgraph.remove_input(node="wave", index=0)
    assert shown(rig) == [26, 50]
    bpy.ops.animgraph.remove_input(node="wave", index=0)
    assert shown(rig) == [26, 36]


def test_another_montage_does_not_take_the_keys_of_one_that_is_deleted(rig):
    tree = rig.animgraph.graph
    tree.nodes.remove(tree.nodes["wave"])
    tree.nodes.new("AnimGraphNodeMontage")
    assert "montage wave" in rig
