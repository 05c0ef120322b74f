"""The Bone Map in the viewport: what it shows, and what clicks on it do."""

import itertools
import math
import random

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.demo.figure import add_figure
from animgraph.animgraph_addon.overlays import editors
from animgraph.animgraph_addon.overlays.bone_map.figures import FIGURES
from animgraph.animgraph_addon.overlays.bone_map.state import COLOURS, editor
from animgraph.animgraph_addon.overlays.dragging import Drag
from animgraph.animgraph_addon.overlays.draw_list import hand
from animgraph.animgraph_addon.overlays.view_projection import ViewProjection
from animgraph.animgraph_addon.tools.bone_mapping import set_joint
from animgraph.runtime.rig.recognition.joints import ALL_JOINTS
from support.blender.figures import write_bvh
from support.blender.scenes import add_rig, attach, messages, open_rig
from support.blender.screens import FRONT, context_for
from support.graphs import clip


@pytest.fixture(autouse=True)
def closed():
    yield
    editor.close()
    hand.over = ""


@pytest.fixture
def rig():
    """Beside the board."""
    rig = bpy.context.view_layer.objects.active = add_figure(bpy.context.scene.collection)
    rig.location.x = 0.8
    editor.open(rig.data)
    return rig


def drawn():
    bpy.context.view_layer.update()
    return editors.scene(context_for(None, "VIEW_3D"))


def where(name):
    return next(handle for handle in drawn().handles if handle.name == name).box.centre


def click(*places):
    """On handles' names or on pixels. Tells whether the last click makes an undo step."""
    for place in places:
        point = where(place) if isinstance(place, str) else tuple(place)
        is_edit = Drag(drawn().handle_at(point), point).release()
    return is_edit


def told():
    return " ".join(label.text for label in drawn().labels)


def status_shown(joint):
    centre = where(f"joint {joint}")
    discs = (each for each in drawn().strokes if not each.width and len(each.points) == 66)
    colours = {
        each.colour for each in discs if math.dist(np.unique(each.points, axis=0).mean(axis=0), centre) < 1
    }
    (status,) = (status for status, colour in COLOURS.items() if colour in colours)
    return status


def test_looking_changes_nothing_and_makes_no_undo_step(rig):
    assert "This map is a guess" in told() and "0 doubtful 0 missing" in told()
    assert (status_shown("left_shin"), status_shown("left_pinky_3")) == ("found", "optional")
    assert not click("bone shin.L") and "Left Shin: shin.L" in told()
    assert not click("Quadruped") and where("joint left_front_toe")
    assert not click("Close") and not drawn().strokes
    assert not rig.data.animgraph.bone_map and animgraph.bone_map_doubts(rig) == {}


def test_a_bone_is_picked_where_it_is_posed_and_leaves_its_old_joint(rig):
    guess = animgraph.bone_map(rig)
    rig.pose.bones["thigh.R"].rotation_quaternion = (0.9, 0, 0, 0.4)
    bpy.context.view_layer.update()
    middle = ViewProjection(FRONT, 800, 800).pixel(rig.matrix_world @ rig.pose.bones["shin.R"].center)
    assert click("joint left_shin", np.add(middle, 3))
    assert animgraph.bone_map(rig) == {j: b for j, b in guess.items() if j != "right_shin"} | {
        "left_shin": "shin.R"
    }
    assert (status_shown("left_shin"), status_shown("right_shin")) == ("doubtful", "missing")
    assert animgraph.bone_map_doubts(rig)["left_shin"] in told()
    click("bone shin.L", "missing", "bone shin.R")
    assert animgraph.bone_map(rig) == guess and "This map is a guess" not in told()


def test_clear_swap_and_reset_reach_a_running_graph(rig, tmp_path):
    animgraph.import_clips(write_bvh(tmp_path / "a.bvh", frames=3))
    attach(rig, {"a": clip("a")})
    guess = animgraph.bone_map(rig)
    assert click("joint left_thigh", "Clear Joint") and "left_thigh" in messages(rig)[0]
    assert click("Reset") and not messages(rig) and not rig.data.animgraph.bone_map
    assert click("Swap Sides")
    assert [animgraph.bone_map(rig)[j] for j in ("left_hand", "right_toe", "head")] == [
        "hand.R",
        "toe.L",
        "head",
    ]
    click("Swap Sides")
    assert animgraph.bone_map(rig) == guess
    bpy.ops.animgraph.set_joint(joint="head", bone="neck")
    assert animgraph.bone_map(rig)["head"] == "neck"


def test_clicks_take_turns_among_bones_that_lie_on_each_other(rig):
    bpy.ops.object.mode_set(mode="EDIT")
    bones = rig.data.edit_bones
    for name in ("twin", "triplet"):
        copy = bones.new(name)
        copy.head, copy.tail, copy.parent = bones["shin.L"].head, bones["shin.L"].tail, bones["thigh.L"]
    assert not drawn().strokes, "its bones are out of date in Edit mode"
    bpy.ops.object.mode_set(mode="OBJECT")
    click("joint left_shin")
    picked = [click("bone shin.L") and animgraph.bone_map(rig)["left_shin"] for _ in range(3)]
    assert set(picked) == {"shin.L", "twin", "triplet"}


def test_the_skeleton_of_imported_clips_stands_upright_beside_the_board(tmp_path):
    (action,) = animgraph.import_clips(write_bvh(tmp_path / "a.bvh", frames=3))
    editor.open(action.animgraph.skeleton)
    bones = animgraph.bone_map(action)
    head, left, right = (where(f"bone {bones[joint]}") for joint in ("head", "left_shin", "right_shin"))
    assert 280 < right[0] < head[0] < left[0] < 800 and 0 < left[1] < head[1] - 200 < 600
    click("joint left_shin", right)
    assert animgraph.bone_map(action)["left_shin"] == bones["right_shin"] and not bpy.data.objects


def test_a_deleted_bone_and_one_used_twice_are_doubts_that_can_be_corrected(rig):
    animgraph.set_bone_map(rig, animgraph.bone_map(rig) | {"head": "neck"})
    rig.data.animgraph.bone_map["left_toe"].bone = "gone"
    doubts = animgraph.bone_map_doubts(rig)
    assert "no bone 'gone'" in doubts["left_toe"] and "Neck 1" in doubts["head"]
    assert "This skeleton 'Demo' has" in told()
    click("joint head", "bone head")
    assert animgraph.bone_map_doubts(rig) == {}


def test_a_linked_map_is_shown_but_not_changed(rig, tmp_path):
    bpy.data.libraries.write(path := str(tmp_path / "rig.blend"), {rig.data})
    with bpy.data.libraries.load(path, link=True) as (_, wanted):
        wanted.armatures = [rig.data.name]
    editor.open(wanted.armatures[0])
    assert not click("joint head", "bone shin.L") and "is linked" in told()
    assert {"Swap Sides", "Load", "Clear Joint"}.isdisjoint(handle.name for handle in drawn().handles)


def test_stub_limbs_lack_no_joint(rig):
    lower = ("shin", "foot", "toe")
    animgraph.set_bone_map(rig, {j: b for j, b in animgraph.bone_map(rig).items() if not j.endswith(lower)})
    assert status_shown("left_shin") == "optional" and "0 missing" in told()


def test_each_joint_is_on_a_figure_and_clear_of_the_others():
    figures = [figure(ALL_JOINTS).joints for figure in FIGURES.values()]
    assert set().union(*figures) == set(ALL_JOINTS)
    for joints in figures:
        assert min(itertools.starmap(math.dist, itertools.combinations(joints.values(), 2))) > 8


@pytest.mark.slow
def test_any_wrong_map_is_drawn(rig):
    chance, bones = random.Random(1), rig.data.bones.keys()
    for _ in range(80):
        joint = chance.choice([*animgraph.bone_map(rig), "left_thigh", "right_thigh"])
        set_joint(rig.data, joint, chance.choice([*bones, *[""] * 12]))
        assert all(np.isfinite(stroke.points).all() for stroke in drawn().strokes)
    editor.open(add_rig().data)
    assert "missing" in told()


@pytest.mark.slow
def test_an_animal_gets_the_quadruped():
    editor.open((fox := open_rig("data/blend/fox.blend")).data)
    assert status_shown("tail_1") == "found" and where("joint left_front_toe")
    assert where(f"bone {animgraph.bone_map(fox)['left_thigh']}")
