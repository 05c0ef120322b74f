"""The demo figure and its clips, measured on the mesh that Blender evaluates."""

from types import SimpleNamespace

import bpy
import numpy as np
import pytest
from mathutils.bvhtree import BVHTree

from animgraph.animgraph_addon import versions
from animgraph.animgraph_addon.demo import stage
from animgraph.animgraph_addon.demo.clips import FRAME_RATE, SPEEDS, add_clips
from animgraph.animgraph_addon.demo.figure import add_figure

LOOPS = ["Idle", "Walk", "Run"]
ONE_SHOTS = ["Wave", "Jump"]
CLIPS = LOOPS + ONE_SHOTS
GAITS = ["Walk", "Run"]
EXACT = 2e-5  # metres
SLIDE = 1e-4  # metres in a frame


def empty_scene():
    bpy.ops.wm.read_homefile(use_empty=True)
    return bpy.context.scene


def skinned_points(skin):
    vertices = skin.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.vertices
    points = np.empty((len(vertices), 3), np.float32)
    vertices.foreach_get("co", points.ravel())
    return points


def knee_bend(rig, side):
    thigh, shin = (rig.pose.bones[f"{name}.{side}"] for name in ("thigh", "shin"))
    return np.degrees(
        np.arctan2(thigh.y_axis.cross(shin.y_axis).dot(thigh.x_axis), thigh.y_axis.dot(shin.y_axis))
    )


def play(scene, rig, action):
    versions.assign(rig.animation_data_create(), action, versions.slots(action, "OBJECT")[0])
    points, between, knees, joints = [], [], [], []
    for frame in range(round(action.frame_range[1]) + 1):
        scene.frame_set(frame)
        points.append(skinned_points(rig.children[0]))
        knees.append([knee_bend(rig, side) for side in "LR"])
        joints.append([bone.head[:] for bone in rig.pose.bones])
        for subframe in (0.25, 0.5, 0.75):
            scene.frame_set(frame, subframe=subframe)
            between.append(skinned_points(rig.children[0])[:, 2].min())
    return SimpleNamespace(
        points=np.array(points),
        lowest_between_frames=min(between),
        knees=np.array(knees),
        joints=dict(zip(rig.pose.bones.keys(), np.swapaxes(joints, 0, 1), strict=True)),
        start=action.frame_range[0],
        markers={marker.name: marker.frame for marker in action.pose_markers},
        channels={(curve.data_path, curve.array_index) for curve in versions.all_fcurves(action)},
    )


@pytest.fixture(scope="module")
def demo():
    """Plain measurements, which outlive the file that they were taken in."""
    scene = empty_scene()
    rig = add_figure(scene.collection)
    skin = rig.children[0]
    return SimpleNamespace(
        rest=skinned_points(skin),
        faces=[face.vertices[:] for face in skin.data.polygons],
        weights=[{skin.vertex_groups[g.group].name: g.weight for g in v.groups} for v in skin.data.vertices],
        bones=set(rig.data.bones.keys()),
        clips={name: play(scene, rig, action) for name, action in add_clips(rig).items()},
    )


def moved_by(demo, *prefixes):
    return np.array([any(bone.startswith(prefixes) for bone in weights) for weights in demo.weights])


def on_floor(demo, clip, side):
    """For each frame and vertex, whether it is part of this foot and touches the floor."""
    return moved_by(demo, f"foot.{side}", f"toe.{side}") & (np.abs(demo.clips[clip].points[..., 2]) < EXACT)


def cuts(demo, clip, one, other):
    """The frames on which the skin of one set of bones passes through that of another."""
    masks = [moved_by(demo, *bones).tolist() for bones in (one, other)]
    parts = [[face for face in demo.faces if any(mask[i] for i in face)] for mask in masks]
    frames = []
    for frame in range(0, len(demo.clips[clip].points), 10 if clip == "Idle" else 1):
        points = demo.clips[clip].points[frame].tolist()
        first, second = (BVHTree.FromPolygons(points, faces) for faces in parts)
        if first.overlap(second):
            frames.append(frame)
    return frames


@pytest.mark.slow
def test_figure_stands_on_the_floor_at_its_height(demo):
    assert demo.rest[:, 2].min() == pytest.approx(0.0, abs=EXACT)
    assert demo.rest[:, 2].max() == pytest.approx(1.6, abs=0.03)


def test_weights_are_normalised_and_few(demo):
    assert max(len(weights) for weights in demo.weights) <= 4
    assert np.allclose([sum(weights.values()) for weights in demo.weights], 1.0, atol=1e-6)


def test_every_bone_but_the_root_moves_the_skin(demo):
    assert {bone for weights in demo.weights for bone in weights} == demo.bones - {"root"}


def test_ponytail_tip_follows_only_its_last_bone(demo):
    hair = np.flatnonzero(moved_by(demo, "ponytail"))
    assert demo.weights[hair[demo.rest[hair, 2].argmin()]] == {"ponytail.5": 1.0}


def test_clips_key_the_same_channels(demo):
    assert all(demo.clips[clip].channels == demo.clips["Idle"].channels for clip in CLIPS)


@pytest.mark.parametrize("clip", LOOPS)
def test_loop_closes_without_a_jolt(demo, clip):
    points = demo.clips[clip].points
    assert demo.clips[clip].start == 0
    assert np.array_equal(points[0], points[-1])
    at_seam = np.abs(points[1] - 2 * points[0] + points[-2]).max()
    assert at_seam <= 1.05 * np.abs(np.diff(points, 2, axis=0)).max()


@pytest.mark.parametrize("clip", CLIPS)
def test_nothing_sinks_into_the_floor(demo, clip):
    assert demo.clips[clip].points[..., 2].min() > -EXACT
    assert demo.clips[clip].lowest_between_frames > -0.005  # linear keys cut the corner


@pytest.mark.parametrize("side", "LR")
@pytest.mark.parametrize("clip", CLIPS)
def test_whatever_touches_the_floor_moves_with_it(demo, clip, side):
    touching = on_floor(demo, clip, side)
    held = touching[:-1] & touching[1:]
    steps = np.diff(demo.clips[clip].points, axis=0)[held]
    assert np.abs(steps - (0.0, SPEEDS.get(clip, 0.0) / FRAME_RATE, 0.0)).max() < SLIDE
    assert held.any(axis=1).mean() >= {"Idle": 1.0, "Walk": 0.55, "Run": 0.3, "Wave": 1.0, "Jump": 0.6}[clip]


@pytest.mark.parametrize("clip", GAITS)
def test_markers_are_where_the_feet_land(demo, clip):
    down = {side: on_floor(demo, clip, side)[:-1].any(axis=1) for side in "LR"}
    landings = {f"Footstep.{side}": np.flatnonzero(d & ~np.roll(d, 1)).item() for side, d in down.items()}
    assert demo.clips[clip].markers == landings == {"Footstep.L": 0, "Footstep.R": len(down["L"]) // 2}


def test_the_run_leaves_the_ground_and_the_walk_does_not(demo):
    assert demo.clips["Walk"].points[..., 2].min(axis=1).max() < EXACT
    assert demo.clips["Run"].points[..., 2].min(axis=1).max() > 0.03


@pytest.mark.parametrize("clip", ONE_SHOTS)
def test_one_shot_eases_out_of_the_idle_and_back(demo, clip):
    points = demo.clips[clip].points
    assert demo.clips[clip].start == 0
    assert np.abs(points[[0, -1]] - demo.clips["Idle"].points[0]).max() < 0.002
    assert np.abs(points[[1, -2]] - points[[0, -1]]).max() < 0.04


@pytest.mark.parametrize("side", "LR")
def test_jump_markers_are_the_last_and_first_frames_on_the_toes(demo, side):
    touching = on_floor(demo, "Jump", side)
    flight = np.flatnonzero(~touching.any(axis=1))
    takeoff, land = flight[0] - 1, flight[-1] + 1
    assert demo.clips["Jump"].markers == {"Takeoff": takeoff, "Land": land}
    assert len(flight) == land - takeoff - 1
    assert not touching[[takeoff, land]][:, ~moved_by(demo, "toe")].any()


def test_jump_flies_on_a_parabola_between_two_crouches(demo):
    jump = demo.clips["Jump"]
    hips, takeoff, land = jump.joints["hips"], jump.markers["Takeoff"], jump.markers["Land"]
    acceleration = np.diff(hips[takeoff : land + 1], 2, axis=0) * FRAME_RATE**2
    assert np.abs(acceleration - (0.0, 0.0, -9.8)).max() < 0.01
    assert jump.points[..., 2].min(axis=1).max() > 0.25
    assert max(hips[:takeoff, 2].min(), hips[land:, 2].min()) < hips[0, 2] - 0.1


def test_wave_swings_the_hand_above_a_low_elbow_from_its_marker(demo):
    wave = demo.clips["Wave"]
    shoulder, elbow, wrist = (wave.joints[f"{bone}.R"] for bone in ("upper_arm", "forearm", "hand"))
    assert (elbow[:, 2] < shoulder[:, 2]).all()
    reversals = np.flatnonzero(np.diff(np.sign(np.diff(wrist[:, 0])))) + 1
    swings = reversals[wrist[reversals, 2] > shoulder[reversals, 2]]
    assert len(swings) >= 5
    assert wave.markers == {"Wave": swings[0]}


def test_wave_shows_the_palm(demo):
    wave, hand = demo.clips["Wave"], np.array([weights == {"hand.R": 1.0} for weights in demo.weights])
    rest = demo.rest[hand] - demo.rest[hand].mean(axis=0)
    palm = (0.77, 0.0, -0.64)  # at rest it faces the thigh
    for points in wave.points[wave.markers["Wave"] :][:30, hand]:
        rotation = np.linalg.lstsq(rest, points - points.mean(axis=0), rcond=None)[0]
        assert (palm @ rotation)[1] < -0.9


@pytest.mark.slow
@pytest.mark.parametrize("clip", ONE_SHOTS)
def test_hand_and_ponytail_tip_stay_clear(demo, clip):
    for one, other in (("hand", "head"), ("ponytail.4", "chest"), ("ponytail.4", "head")):
        assert not cuts(demo, clip, (one,), (other,)), (one, other)


@pytest.mark.parametrize("clip", CLIPS)
def test_knees_never_lock(demo, clip):
    assert demo.clips[clip].knees.min() > 5.0


@pytest.mark.slow
@pytest.mark.parametrize("clip", CLIPS)
@pytest.mark.parametrize(
    ("one", "other"),
    [
        (("skirt",), ("thigh", "shin")),
        (("skirt",), ("forearm", "hand")),
        (("shin.L", "foot.L", "toe.L"), ("shin.R", "foot.R", "toe.R")),
    ],
    ids=["legs and skirt", "arms and skirt", "left leg and right"],
)
def test_parts_do_not_cut_through_each_other(demo, clip, one, other):
    assert not cuts(demo, clip, one, other)


@pytest.mark.slow
def test_second_figure_in_an_excluded_collection_leaves_the_first_alone():
    scene = empty_scene()
    layer = bpy.context.view_layer
    first = add_figure(scene.collection)
    first_clips = add_clips(first)
    first.select_set(True)
    layer.objects.active = first
    hidden = bpy.data.collections.new("Hidden")
    scene.collection.children.link(hidden)
    layer.layer_collection.children["Hidden"].exclude = True

    second = add_figure(hidden)

    assert (first.name, second.name) == ("Demo", "Demo.001")
    assert second.data.bones.keys() == first.data.bones.keys()
    assert second.children[0].modifiers[0].object == second
    assert list(second.users_collection) == [hidden]
    assert (bpy.context.mode, layer.objects.active, bpy.context.selected_objects) == (
        "OBJECT",
        first,
        [first],
    )
    assert set(add_clips(second).values()).isdisjoint(first_clips.values())
    assert [action.name for action in first_clips.values()] == CLIPS
    assert second.animation_data is None


def settings(scene):
    owners = (scene.render, scene.render.image_settings, scene.cycles)
    plain = {"BOOLEAN", "INT", "FLOAT", "STRING", "ENUM"}
    return [
        {p.identifier: repr(getattr(owner, p.identifier)) for p in owner.bl_rna.properties if p.type in plain}
        for owner in owners
    ]


@pytest.mark.slow
def test_strip_joins_the_frames_and_restores_the_scene(tmp_path, monkeypatch):
    monkeypatch.setattr(stage, "PANEL_SIZE", (24, 36))
    scene = empty_scene()
    rig = add_figure(scene.collection)
    run = add_clips(rig)["Run"]
    versions.assign(rig.animation_data_create(), run, versions.slots(run, "OBJECT")[0])
    stage.add_stage(scene)
    scene.frame_set(7)
    scene.render.image_settings.file_format = "OPEN_EXR"
    scene.render.image_settings.color_depth = "32"
    before = settings(scene)

    stage.render_strip(scene, [0, 8], tmp_path / "strip.png")

    assert (scene.frame_current, settings(scene)) == (7, before)
    strip = bpy.data.images.load(str(tmp_path / "strip.png"))
    assert (strip.size[:], strip.file_format) == ((48, 36), "PNG")
    left, right = np.hsplit(np.reshape(strip.pixels[:], (36, 48, 4)), 2)
    assert np.abs(left - right).max() > 0.2


def test_strip_of_no_frames_is_refused(tmp_path):
    with pytest.raises(ValueError, match="at least one frame"):
        stage.render_strip(empty_scene(), [], tmp_path / "strip.png")
