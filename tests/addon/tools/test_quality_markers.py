"""Which frames the quality report calls faults, marking them, and going to them."""

import json

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon import cli
from support.blender.courses import add_biped, add_slab, move
from support.blender.scenes import attach, go, matrices, reopen
from support.graphs import clip

FRAMES, ops = np.arange(1, 26), bpy.ops.animgraph
MARKED = [(8, "Foot in ground: foot.L"), (18, "Pop: head")]


def markers():
    return sorted((each.frame, each.name) for each in bpy.context.scene.timeline_markers)


@pytest.fixture
def rig():
    rig, bpy.context.scene.frame_end = add_biped(), 25
    move(
        rig,
        {"foot.L": (0, 0, np.interp(FRAMES, (4, 8, 12), (0, -0.03, 0))), "head": (0.2 * (FRAMES > 17), 0, 0)},
    )
    return rig


def test_a_jump_is_a_fault_and_a_sudden_start_or_fast_motion_is_not():
    rig = add_biped()
    move(
        rig,
        {"head": (0.3 * np.maximum(FRAMES - 8, 0), np.sin(FRAMES) * (FRAMES > 12) * (FRAMES - 12) / 30, 0)},
    )
    report = animgraph.quality(rig, 1, 25)
    assert report.pop.value > 0.1 and not report.faults
    move(rig, {}, {"head": (0, 0, 0.5 * (FRAMES > 9))})
    (fault,) = animgraph.quality(rig, 1, 25).faults
    assert fault == ("pop_angle", 10, 10, (pytest.approx(0.5), 10, "head"))


def test_a_contact_that_slides_is_a_fault():
    rig = add_biped()
    move(rig, {"foot.L": (0.001 * FRAMES, 0, 0), "foot.R": (0.0001 * FRAMES, 0, 0)})
    assert [fault[:3] for fault in animgraph.quality(rig, 1, 25).faults] == [("slide", 1, 25)]


def test_markers_are_replaced_and_cleared_and_the_users_own_are_left(rig, tmp_path):
    own = bpy.context.scene.timeline_markers
    own.new("Pop", frame=18)
    animgraph.quality(rig)
    assert len(own) == 1
    ops.quality_report()
    assert markers() == sorted([*MARKED, (18, "Pop")]) and [each.select for each in own] == [
        True,
        False,
        False,
    ]
    reopen(tmp_path)
    animgraph.quality(rig := bpy.context.object, 1, 14, markers=True)
    assert markers() == [MARKED[0], (18, "Pop")]
    animgraph.clear_quality_markers(rig)
    assert markers() == [(18, "Pop")]


def test_a_marker_of_the_users_with_the_same_name_and_frame_stays(rig):
    bpy.context.scene.timeline_markers.new("Pop: head", frame=18)
    ops.quality_report(), ops.clear_quality_markers()
    assert markers() == MARKED[1:]


@pytest.mark.parametrize("edit", ["name", "frame", "camera"])
def test_a_marker_that_the_user_has_changed_stays(rig, edit):
    ops.quality_report()
    camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    setattr(bpy.context.scene.timeline_markers[0], edit, {"name": "Fix", "frame": 9, "camera": camera}[edit])
    ops.clear_quality_markers()
    assert len(markers()) == 1


def test_jumps_go_round_the_faults_and_skip_other_markers(rig):
    scene, visited = bpy.context.scene, []
    scene.timeline_markers.new("Mine", frame=12)
    with pytest.raises(RuntimeError, match="No faults are marked"):
        ops.jump_to_fault()
    ops.quality_report()
    for options in ({}, {}, {}, {"backward": True}, {"backward": True}, {"frame": 3}):
        ops.jump_to_fault(**options)
        visited.append(scene.frame_current)
    assert visited == [8, 18, 8, 18, 8, 3]


def test_markers_follow_time_stretching(rig):
    bpy.context.scene.render.frame_map_new = 200
    animgraph.quality(rig, 1, 25, markers=True)
    assert markers() == [(2 * frame, name) for frame, name in MARKED]


def test_markers_change_no_pose_and_send_no_event(rig):
    attach(rig, {"a": clip("Move")})
    before = [matrices(rig, frame) for frame in (8, 18)]
    go(1)
    animgraph.quality(rig, 1, 24, markers=True)
    assert markers() == MARKED and not animgraph.events(rig, 1, 24)
    assert np.array_equal([matrices(rig, frame) for frame in (8, 18)], before)


def test_the_command_line_lists_the_faults_and_writes_a_marked_copy(rig, tmp_path, capfd):
    shot, marked = str(tmp_path / "shot.blend"), str(tmp_path / "marked.blend")
    bpy.ops.wm.save_as_mainfile(filepath=shot)
    assert cli.run(["report", shot, "-o", shot]) != 0 and "is an input too" in capfd.readouterr().err
    assert cli.run(["report", shot, "--json", "--no-skin", "-o", marked]) == 0
    assert [each["kind"] for each in json.loads(capfd.readouterr().out)["faults"]] == ["penetration", "pop"]
    bpy.ops.wm.open_mainfile(filepath=marked)
    assert markers() == MARKED


def test_a_foot_that_rides_a_turning_deck_does_not_slide():
    rig, _, deck = add_biped(), add_slab(0), add_slab(0)
    for frame, amount in ((1, 0), (25, 1)):
        deck.location.x = deck.rotation_euler.z = amount
        deck.keyframe_insert("location", frame=frame), deck.keyframe_insert("rotation_euler", frame=frame)
    assert animgraph.quality(rig, 1, 25, ground="Ground").slide.value > 0.5
    rig.parent = deck
    report = animgraph.quality(rig, 1, 25, ground="Ground")
    assert report.slide.value < 1e-4 and not report.faults
