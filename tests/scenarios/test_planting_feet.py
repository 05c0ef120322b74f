"""Foot Lock and Stride Warp, on the demo's walk, whose feet stand still at its own speed."""

import math

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.clips.actions import find_action
from animgraph.animgraph_addon.demo.clips import SPEEDS
from animgraph.animgraph_addon.tools.clip_analyser import ClipAnalyser
from support.blender.rigs import key
from support.blender.scenes import (
    add_action,
    add_ramp,
    add_rig,
    attach,
    bone,
    curve,
    difference,
    go,
    matrices,
    messages,
    open_rig,
    world_matrices,
)
from support.blender.walks import BEND, add_curve, add_loose_footed_demo, slides
from support.graphs import blend, clip, link

WALK = SPEEDS["Walk"]
#: In seconds: the left foot is flat on the ground, in the second cycle.
FLAT = np.linspace(1.15, 1.35, 9)


def walker(kind, rig=None, action="Walk", **settings):
    rig = rig or animgraph.add_demo()
    nodes = {"walk": clip(action, root_horizontal=True, root_source="feet")}
    nodes["feet"] = {"type": kind, "pose": link("walk")} | settings
    attach(rig, nodes | {"out": {"type": "output", "pose": link("feet"), "root_motion": "object"}})
    return rig


def bone_at(rig, name, times):
    """(time, 4, 4), in the world."""
    rate = bpy.context.scene.render.fps
    return np.array([world_matrices(rig, 1 + time * rate)[rig.pose.bones.find(name)] for time in times])


def slide(rig, name="toe.L", times=FLAT):
    return np.linalg.norm(np.diff(bone_at(rig, name, times)[:, :2, 3], axis=0), axis=1).sum()


def push(rig, speed):
    """Have the object itself go ahead as well."""
    rate = bpy.context.scene.render.fps
    for frame in (1, 1 + 10 * rate):
        rig.location.y = -speed * (frame - 1) / rate
        rig.keyframe_insert("location", index=1, frame=frame)
    curve(rig.animation_data.action, "location", 1).keyframe_points[0].interpolation = "LINEAR"


def add_ground(profile, width=2):
    """Through points (ahead, height)."""
    mesh = bpy.data.meshes.new("Ground")
    faces = [(2 * i, 2 * i + 1, 2 * i + 3, 2 * i + 2) for i in range(len(profile) - 1)]
    mesh.from_pydata([(x, -ahead, z) for ahead, z in profile for x in (-width, width)], [], faces)
    bpy.context.scene.collection.children.link(collection := bpy.data.collections.new("Ground"))
    collection.objects.link(bpy.data.objects.new("Ground", mesh))


@pytest.mark.slow
@pytest.mark.parametrize("extra", [-0.25, 0.25])
def test_a_foot_stays_put_under_a_body_that_goes_at_the_wrong_speed(extra):
    rig = walker("foot_lock", lock=False)
    push(rig, extra)
    assert slide(rig) == pytest.approx(0.2 * abs(extra), rel=0.1)
    rig.animgraph.graph.nodes["feet"].settings.lock = True
    assert slide(rig) < 0.001 and not messages(rig)


@pytest.mark.slow
def test_a_foot_is_held_no_further_than_the_limit():
    rig = walker("foot_lock", action="Idle", max_distance=0.05)
    push(rig, 0.02)
    ankle, thigh = (rig.data.bones[name].head_local for name in ("foot.L", "thigh.L"))
    assert slide(rig, "foot.L", [0, 1]) < 0.001
    assert slide(rig, "foot.L", [0, 5]) == pytest.approx(0.1 - 0.05 * (thigh - ankle).length, abs=0.003)


@pytest.mark.slow
@pytest.mark.parametrize(("distance", "steps"), [(0.08, True), (0.0, False)])
def test_after_a_halt_the_feet_step_back_to_the_pose_one_at_a_time(distance, steps):
    rig = walker("foot_lock", action="Idle", settle_distance=distance)
    key(rig, location={1: (0, 0, 0), 7: (0, -0.2, 0)})
    names, times = ("toe.L", "toe.R"), np.arange(6, 36) / 24
    toes = np.array([bone_at(rig, name, times)[:, :3, 3] - rig.data.bones[name].head_local for name in names])
    assert toes[:, -1, 1:] == pytest.approx(np.array([(-0.2 * steps, 0)] * 2), abs=0.01)
    is_moving = np.abs(np.diff(toes[..., 1])) > 0.002
    assert not is_moving.all(axis=0).any() and (toes[:, 1:, 2][is_moving] > 0.02).all()


@pytest.mark.slow
@pytest.mark.parametrize("slope", [0.25, -0.25])
def test_a_planted_foot_lies_on_a_slope(slope):
    rig = animgraph.add_demo()
    add_ground([(-2, -2 * slope), (9, 9 * slope)])
    walker("foot_lock", rig, ground="Ground")
    normal, rest = np.array((0, slope, 1)) / math.hypot(slope, 1), rig.data.bones
    for name in ("foot.L", "toe.L"):
        heights = bone_at(rig, name, FLAT + 2)[:, :3, 3] @ normal
        assert heights == pytest.approx(rest[name].head_local.z, abs=0.004)
    assert slide(rig, times=FLAT + 2) < 0.001 and not messages(rig)


@pytest.mark.slow
def test_feet_stand_on_the_treads_of_stairs_and_the_hips_rise_without_a_jump():
    rig, tread = animgraph.add_demo(), WALK / 2
    edges = [(i - 0.1) * tread for i in range(1, 9)]
    add_ground([(-2, 0), *((at, 0.12 * (i + up)) for i, at in enumerate(edges) for up in (0, 1)), (9, 0.96)])
    walker("foot_lock", rig, ground="Ground")
    for cycle in (0, 1, 2):
        _, y, z = bone_at(rig, "foot.L", [1.25 + cycle])[0, :3, 3]
        treads = np.searchsorted(edges, -y)
        assert treads > 2 * cycle and z - 0.12 * treads == pytest.approx(
            rig.data.bones["foot.L"].head_local.z, abs=0.005
        )
    assert np.abs(np.diff(bone_at(rig, "hips", np.arange(24, 72) / 24)[:, 2, 3])).max() < 0.06


@pytest.mark.slow
def test_a_toe_does_not_enter_the_next_stair():
    rig, edges = animgraph.add_demo(), 0.7 + 0.41 * np.arange(8)
    add_ground([(-2, 0), *((at, 0.12 * (i + up)) for i, at in enumerate(edges) for up in (0, 1)), (9, 0.96)])
    walker("foot_lock", rig, ground="Ground")
    for name in ("toe.L", "toe.R"):
        _, y, z = bone_at(rig, name, np.arange(72) / 24)[:, :3, 3].T
        assert (z - 0.12 * np.searchsorted(edges, -y)).min() > 0


@pytest.mark.slow
def test_a_foot_is_held_against_a_turn_as_far_as_the_limit():
    rig = walker("foot_lock", action="Idle", max_twist=0.2)
    for frame, yaw in ((1, 0), (49, 0.4)):
        rig.rotation_euler.z = yaw
        rig.keyframe_insert("rotation_euler", index=2, frame=frame)
    before, early, late = bone_at(rig, "foot.L", [0, 0.8, 2])
    assert difference(before, early)[0] < 0.3
    assert difference(before, late)[0] == pytest.approx(math.degrees(0.2), abs=0.3)


@pytest.mark.slow
def test_feet_that_are_pushed_along_together_stay_on_the_ground():
    rig = walker("foot_lock", action="Idle")
    push(rig, 1.0)
    assert bone_at(rig, "toe.L", [0.1, 0.2])[:, 2, 3] == pytest.approx(
        rig.data.bones["toe.L"].head_local.z, abs=0.003
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "idle", "gait", "size"),
    [
        (None, "Idle", "Run", 1),
        ("Knight", "Idle", "Walking_A", 1),
        ("Knight", "Idle", "Running_B", 1),
        ("Fox", "Survey", "Walk", 100),
    ],
)
def test_setting_off_along_a_curve_on_a_slope_slides_a_fifth_as_much(file, idle, gait, size):
    rig = open_rig(f"data/gltf/{file}.glb") if file else animgraph.add_demo()
    add_curve([(y * size, -x * size, 0) for x, y, _ in BEND])
    add_ground([(-9 * size, -0.9 * size), (29 * size, 2.9 * size)], 9 * size)
    measured, bones = ClipAnalyser(rig).gait(find_action(gait)), rig.pose.bones
    toes = [foot.bones[-1] for foot in measured.feet]
    legs = [
        [bones.find(b.name) for b in (bones[f.bones[0]], *bones[f.bones[0]].parent_recursive[:2])]
        for f in measured.feet
    ]
    rest = np.array([rig.matrix_world @ each.bone.head_local for each in bones])
    low = 0.03 * np.linalg.norm(np.diff(rest[legs[0]], axis=0), axis=1).sum()

    def knee_rotation(posed):
        shin, thigh = (posed[:, legs][:, :, end] - posed[:, legs][:, :, 1] for end in (0, 2))
        angles = np.arctan2(np.linalg.norm(np.cross(shin, thigh), axis=-1), (shin * thigh).sum(axis=-1))
        return np.abs(np.diff(angles, axis=0)).max()

    def walk(lock):
        nodes = {name: clip(name, root_horizontal=True, root_source="feet") for name in (idle, gait)}
        nodes["asked"] = {"type": "path_value"}
        nodes["gait"] = blend(link("asked"), {idle: 0, gait: measured.speed}) | {"phase_sync": "unsynced"}
        pace = {"speed": measured.speed, "acceleration": 1.5 * measured.speed}
        nodes["follow"] = {"type": "follow_path", "pose": link("gait"), "object": "Path"} | pace
        nodes["feet"] = {"type": "foot_lock", "pose": link("follow"), "ground": "Ground", "lock": lock}
        attach(rig, nodes | {"out": {"type": "output", "pose": link("feet"), "root_motion": "root_bone"}})
        posed = np.array([world_matrices(rig, 1 + sample / 5) for sample in range(300)])[..., :3, 3]
        heights = posed[..., 2] + 0.1 * posed[..., 1] - rest[:, 2]
        return sum(sum(slides(posed[:, toe], heights[:, toe] < low)) for toe in toes), knee_rotation(
            posed[::5]
        )

    attach(rig, {"source": clip(gait)})
    source = knee_rotation(np.array([world_matrices(rig, frame) for frame in range(1, 61)])[..., :3, 3])
    (loose, _), (locked, knee) = walk(False), walk(True)
    assert locked < 0.2 * loose and knee < 1.5 * source


@pytest.mark.slow
def test_a_seek_and_a_bake_give_the_played_pose():
    rig = animgraph.add_demo()
    add_ground([(-2, 0), (1, 0), (9, 2)])
    walker("foot_lock", rig, ground="Ground")
    played = [world_matrices(rig, frame) for frame in range(1, 51)]
    animgraph.reinitialise(rig)
    for frame in (50, 7, 33):
        assert (world_matrices(rig, frame) == played[frame - 1]).all()
    animgraph.bake([rig], 1, 50)
    assert difference(world_matrices(rig, 44), played[43])[1] < 1e-4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "scale"),
    [
        ({"stride_scale": 0.5}, 0.5),
        ({"stride_scale": 1.2}, 1.2),
        ({"mode": "speed", "speed": 0.7 * WALK}, 0.7),
    ],
)
def test_strides_and_travel_are_scaled_alike_so_feet_stay_planted(settings, scale):
    rig = walker("stride_warp", **settings)
    assert slide(rig, "hips", [1, 3]) == pytest.approx(2 * WALK * scale, rel=0.01)
    # The stride is scaled about the hip joint, which swings as the pelvis turns.
    toe, thigh = (bone_at(rig, name, FLAT)[:, 1, 3] for name in ("toe.L", "thigh.L"))
    assert np.ptp(toe - (1 - scale) * (thigh + WALK * scale * FLAT)) < 0.001 and not messages(rig)
    assert bone_at(rig, "foot.L", FLAT)[:, 2, 3] == pytest.approx(
        rig.data.bones["foot.L"].head_local.z, abs=0.003
    )


@pytest.mark.parametrize("warp", [{"stride_scale": 0.5}, {"mode": "speed", "speed": 0.5 * WALK}])
def test_a_stride_warp_scales_its_own_part_of_the_travel_of_a_cached_pose(warp):
    rig, walk = animgraph.add_demo(), clip("Walk", root_horizontal=True, root_source="feet")
    nodes = {"walk": walk, "shared": {"type": "cached_pose", "pose": link("walk")}}
    nodes["warp"] = {"type": "stride_warp", "pose": link("shared"), **warp}
    attach(rig, nodes | {"mix": blend(0.25, {"warp": 0, "shared": 1}) | {"phase_sync": "unsynced"}})
    root_delta = animgraph.root_motion(rig, 49).translation.length
    assert root_delta == pytest.approx(2 * WALK * (0.75 * 0.5 + 0.25), rel=0.01) and not messages(rig)


@pytest.mark.parametrize("kind", ["foot_lock", "stride_warp"])
@pytest.mark.parametrize(
    ("feet", "told"),
    [([], "Name the ankles under Feet"), (["toe"], "no bone 'toe'"), (["mid"], "two bones above")],
)
def test_feet_that_are_not_found_are_said(kind, feet, told):
    rig = add_rig(bones=("hip", "mid", "tip"))
    add_ramp("Ramp", rig)
    walker(kind, rig, "Ramp", feet=feet)
    go(5)
    assert told in " ".join(messages(rig))


@pytest.mark.slow
@pytest.mark.parametrize("fk", [0.0, 1.0])
def test_a_rigify_rig_plants_its_feet_on_a_slope_through_its_controls(fk, rigify_file):
    bpy.ops.wm.open_mainfile(filepath=str(rigify_file))
    rig = bpy.data.objects["rig"]
    for side in "LR":
        rig.pose.bones[f"thigh_parent.{side}"]["IK_FK"] = fk
    add_action("Stand", rig, {bone("torso"): {0: 0, 100: 0}})
    add_ground([(-2, -0.1), (9, 2.1)])
    attach(
        rig,
        {
            "stand": clip("Stand"),
            "feet": {"type": "foot_lock", "pose": link("stand"), "ground": "Ground", "settle_distance": 0},
        },
    )
    push(rig, 0.1)
    assert slide(rig, "DEF-thigh.L", [0, 2]) == pytest.approx(0.2, abs=0.01)
    for name in ("DEF-foot.L", "DEF-toe.R"):
        assert slide(rig, name, [0, 1, 2]) < 0.002
        heights = (bone_at(rig, name, [0, 2])[:, :3, 3] - (0, 0, 0.3)) @ (0, 0.2, 1) / math.hypot(0.2, 1)
        assert heights == pytest.approx(rig.data.bones[name].head_local.z, abs=0.004)
    assert not messages(rig)


@pytest.mark.slow
def test_a_foot_that_hangs_from_the_root_is_held_and_its_leg_goes_along():
    rig = add_loose_footed_demo()
    add_action("Stand", rig, {bone("hips"): {0: 0, 100: 0}})
    attach(
        rig,
        {"stand": clip("Stand"), "feet": {"type": "foot_lock", "pose": link("stand"), "settle_distance": 0}},
    )
    push(rig, 0.1)
    assert slide(rig, "foot.L", [0, 1, 2]) < 0.001 and not messages(rig)
    tail = bone_at(rig, "shin.L", [2])[0] @ (0, rig.data.bones["shin.L"].length, 0, 1)
    assert tail == pytest.approx(bone_at(rig, "foot.L", [2])[0, :, 3], abs=1e-4)


@pytest.mark.slow
def test_a_rig_that_rests_in_mid_air_stands_on_the_ground_of_its_clips():
    rig = open_rig("data/gltf/mannequiny-0.3.0.glb")
    idle = next(action.name for action in bpy.data.actions if action.name.startswith("idle"))
    attach(rig, {"idle": clip(idle), "feet": {"type": "foot_lock", "pose": link("idle")}})
    own = animgraph.sample_clip(rig, idle, 0.0)
    for name in ("ball.l", "ball.r"):
        assert bone_at(rig, name, [0])[0, 2, 3] == pytest.approx(own[name].location.z, abs=0.01)
    assert animgraph.quality(rig, 1, 5).penetration.value < 0.01


def test_an_elbow_that_is_keyed_past_straight_does_not_snap():
    def fastest_rotation():
        times = np.arange(40) / 24
        relative = np.linalg.inv(bone_at(rig, "b_LeftUpperArm_09", times)) @ bone_at(
            rig, "b_LeftForeArm_010", times
        )
        return difference(relative[1:], relative[:-1])[0]

    rig = open_rig("data/gltf/Fox.glb")
    walker("foot_lock", rig, next(action.name for action in bpy.data.actions if "Walk" in action.name))
    locked = fastest_rotation()
    rig.animgraph.graph.nodes["feet"].mute = True
    assert locked < 1.5 * fastest_rotation()


@pytest.mark.slow
@pytest.mark.parametrize("cut", [{"location": (5, 0, 0)}, {"rotation_euler": (0, 0, 2)}])
def test_planted_feet_go_along_with_a_cut_that_nobody_has_keyed(cut):
    rig = animgraph.add_demo()
    attach(rig, {"idle": clip("Idle"), "feet": {"type": "foot_lock", "pose": link("idle")}})
    foot = rig.pose.bones.find("foot.L")
    standing = matrices(rig, 12)[foot]
    key(rig, **{path: {9: (0, 0, 0), 10: value} for path, value in cut.items()})
    assert matrices(rig, 12)[foot] == pytest.approx(standing, abs=1e-3)


@pytest.mark.slow
def test_feet_stand_on_ground_that_changes_shape_and_the_report_measures_against_it():
    rig, bpy.context.scene.frame_end = animgraph.add_demo(), 30
    add_ground([(-2, 0), (2, 0)])
    ground = bpy.data.objects["Ground"]
    ground.shape_key_add()
    for point in (raised := ground.shape_key_add()).data:
        point.co.z = 0.4
    key(raised, value={2: 0, 12: 1})
    attach(
        rig,
        {"idle": clip("Idle"), "feet": {"type": "foot_lock", "pose": link("idle"), "ground": "Ground"}},
    )
    late, early = (world_matrices(rig, frame)[rig.pose.bones.find("toe.L"), 2, 3] for frame in (30, 1))
    assert late - early == pytest.approx(0.4, abs=0.002) and not messages(rig)
    attach(rig, {"idle": clip("Idle")})
    assert animgraph.quality(rig, ground="Ground").penetration.value == pytest.approx(0.4, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("is_keyed", [False, True])
def test_a_clips_feet_are_measured_with_the_rigs_switches_as_they_are_set(is_keyed):
    rig = animgraph.add_demo()
    rig["free"] = 0.0
    for leg in (each for each in rig.pose.bones if each.name.startswith(("thigh", "shin"))):
        lock = leg.constraints.new("LIMIT_ROTATION")
        lock.use_limit_x, lock.owner_space = True, "LOCAL"
        driver = lock.driver_add("influence").driver
        driver.expression, target = "1 - var", driver.variables.new().targets[0]
        target.id, target.data_path = rig, '["free"]'
    walk = clip("Walk", root_horizontal=True, root_source="feet")
    attach(rig, {"walk": walk, "out": {"type": "output", "pose": link("walk"), "root_motion": "object"}})
    go(2)
    rig["free"] = 1.0
    if is_keyed:
        rig.keyframe_insert('["free"]', frame=1)
    rig.update_tag()
    fps = bpy.context.scene.render.fps
    start, end = (world_matrices(rig, frame)[0, :3, 3] for frame in (1, 1 + 2 * fps))
    assert math.dist(start, end) == pytest.approx(2 * WALK, rel=0.02)
