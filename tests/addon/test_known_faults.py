"""Faults that users have met in tools like this one, played on rigs in Blender."""

import bpy
import numpy as np
import pytest
from mathutils import Euler, Matrix

import animgraph
from animgraph.animgraph_addon.bake import baked_curves
from animgraph.animgraph_addon.editor.properties import bone_names
from animgraph.animgraph_addon.files import characters
from animgraph.animgraph_addon.live.session import session
from animgraph.runtime.playback.instance import Instance
from support.blender.rigs import add_empty, key
from support.blender.ropes import add_rope, tip
from support.blender.scenes import (
    add_action,
    add_face,
    add_graph,
    add_ramp,
    add_rig,
    add_runner,
    attach,
    bone,
    difference,
    evaluated,
    go,
    location,
    matrices,
    messages,
    open_rig,
    play,
    reopen,
    world_matrices,
)
from support.graphs import blend, clip, link

HANGING = {"gravity": [0, 0, -9.8], "stiffness": 0.05}


def start_again(rate=24):
    bpy.ops.wm.read_homefile(use_empty=True)
    characters.set_rate(bpy.context.scene, rate)


def spin(rig, name, degrees, sign=1, bone_name="hip"):
    """The bone turns about its Y axis by each of these on successive frames."""
    halves = np.radians(degrees) / 2
    columns = {0: sign * np.cos(halves), 2: sign * np.sin(halves)}
    path = bone(bone_name, "rotation_quaternion")
    return add_action(name, rig, {(path, index): dict(enumerate(keys)) for index, keys in columns.items()})


def largest_step(poses):
    poses = np.array(poses)
    return difference(poses[1:], poses[:-1])[0]


def test_a_fault_in_mid_bake_leaves_nothing_stuck_in_the_file(tmp_path, monkeypatch):
    def fail(*_):
        raise MemoryError

    rig = add_runner()
    rig.driver_add('["speed"]').driver.expression = "2"
    monkeypatch.setattr(baked_curves, "write_curve", fail)
    with pytest.raises(MemoryError):
        animgraph.bake(rig, 1, 20)
    reopen(tmp_path)
    assert location(bpy.data.objects["Rig"], 11) == pytest.approx(20)
    assert sorted(bpy.data.actions.keys()) == ["Ramp", "Rig Parameters"]


def test_a_tail_is_as_lively_at_any_frame_rate():
    tips = []
    for rate in (60, 24, 29.97):
        start_again(rate)
        rig = add_rope(shake=0.1, **HANGING)
        bpy.data.actions["Rig Shake"].animgraph.frame_rate = 12
        tips.append([tip(rig, 1 + twelfth / 12 * rate) for twelfth in range(1, 19)])
    assert np.ptp(tips[0], axis=0).max() > 0.15
    assert np.linalg.norm(np.subtract(tips[1:], tips[0]), axis=2).max() < 0.02


def test_a_shot_starts_settled_with_a_keyed_strength_and_a_cut():
    bpy.context.scene.frame_start = 1001
    rig = add_rope(**HANGING, damping=0.3)
    swing = {"type": "bone_dynamics", "pose": link("clip"), "root_bone": "a", "alpha": link("strength")}
    attach(rig, {"clip": clip("Rig Shake"), "swing": swing | HANGING}, {"strength": "number"})
    rig.animgraph.start_frame = 801
    for frame, strength in ((1020, 1), (1030, 0)):
        animgraph.set_parameter(rig, "strength", strength, frame)
    key(rig, location={1009: (0, 0, 0), 1010: (0.5, 0, 0)})
    animgraph.teleport(rig, 1010)
    settled = matrices(rig, 1001)
    assert tip(rig)[2] < 0.95
    assert all(matrices(rig, frame) == pytest.approx(settled, abs=1e-4) for frame in range(1002, 1020))
    assert tip(rig, 1001)[2] < tip(rig, 1025)[2] < tip(rig, 1030)[2] == pytest.approx(1)


@pytest.mark.parametrize(("scale", "size"), [((0.01,) * 3, 100), ((8,) * 3, 1), ((-1, 1, 1), 1)])
def test_springs_keep_their_character_at_any_scale(scale, size):
    plain, scaled = add_rope("Plain", shake=0.3), add_rope("Scaled", shake=0.3 * size)
    scaled.data.transform(Matrix.Scale(size, 4))
    scaled.scale = scale
    expected, found = (np.array([matrices(rig, frame) for frame in range(1, 16)]) for rig in (plain, scaled))
    found[..., :3, 3] /= size
    assert found == pytest.approx(expected, abs=1e-4) and largest_step(expected) > 3


def test_unkeyed_hair_does_not_feed_on_its_own_output():
    rig = add_rope(**HANGING, damping=0.3)
    settled = [matrices(rig, frame) for frame in range(1, 201)][-1]
    last = matrices(rig, 5000)
    assert last == pytest.approx(settled, abs=1e-5) and np.array_equal(matrices(rig, 5000), last)


def test_a_bone_that_is_picked_in_edit_mode_is_still_named_after_reopening(tmp_path):
    settings = add_rope(**HANGING).animgraph.graph.nodes["swing"].settings
    bpy.ops.object.mode_set(mode="EDIT")
    added = bpy.context.object.data.edit_bones.new("ear")
    added.tail = (0, 1, 0)
    settings.root_bone = bone_names(settings, bpy.context, "")[-1]
    reopen(tmp_path)
    bpy.ops.object.mode_set(mode="OBJECT")
    rig = bpy.data.objects["Rig"]
    go(20)
    assert rig.animgraph.graph.nodes["swing"].settings.root_bone == "ear" and not messages(rig)
    assert evaluated(rig).pose.bones["ear"].tail.z < -0.01


def test_a_mask_ik_and_an_unassigned_clip_outlast_a_bones_new_name():
    """Blender renames a bone only in the actions that are assigned, so the clip is flagged."""
    rig = add_rig()
    spin(rig, "Turn", [0, 40], bone_name="foot")
    nodes = {"clip": clip("Turn"), "mask": {"type": "mask", "pose": link("clip"), "mask": {"foot": 1}}}
    reach = {"type": "two_bone_ik", "pose": link("mask"), "ik_bone": "foot", "effector_location": [1, 0, 1]}
    tree = attach(rig, nodes | {"ik": reach})
    rig.data.bones["foot"].name = "paw"
    assert matrices(rig, 3)[2, :3, 3] == pytest.approx([1, 0, 1], abs=1e-4)
    assert tree.nodes["ik"].settings.ik_bone == tree.nodes["mask"].settings.mask[0].name == "paw"
    assert [problem.node for problem in animgraph.problems(rig)] == ["clip"]


def test_a_bake_has_every_world_matrix_without_the_add_on():
    rig = add_rope(shake=0.3, **HANGING)
    key(rig, location={1: (0, 0, 0), 20: (1, 2, 0)}, rotation_euler={1: (0, 0, 0), 20: (0, 0.3, 2)})
    live = np.array([world_matrices(rig, frame) for frame in range(1, 21)])
    animgraph.bake(rig, 1, 20)
    animgraph.unregister()
    assert np.array([world_matrices(rig, frame) for frame in range(1, 21)]) == pytest.approx(live, abs=1e-5)


def test_a_rig_that_never_had_animation_data_bakes_with_its_bones_hidden():
    rig = add_rig()
    add_ramp("Ramp", rig)
    for each in (*rig.data.bones, *(posed for posed in rig.pose.bones if hasattr(posed, "hide"))):
        each.hide = True
    rig.animgraph.enabled, rig.animgraph.graph = False, add_graph({"clip": clip("Ramp")})
    assert rig.animation_data is None
    animgraph.bake(rig, 1, 20)
    assert location(rig, 11) == pytest.approx(10)


@pytest.mark.parametrize("mode", ["ZXY", "QUATERNION"])
def test_a_clip_keyed_in_both_euler_and_quaternion_plays_as_in_blender(mode):
    rig, angles = add_rig(modes=[mode]), (0.4, -0.9, 1.3)
    curves = {(bone("hip", "rotation_euler"), i): {0: 0, 10: v} for i, v in enumerate(angles)}
    other = Euler(angles[::-1]).to_quaternion()
    curves |= {(bone("hip", "rotation_quaternion"), i): {0: i == 0, 10: v} for i, v in enumerate(other)}
    play(rig, add_action("Both", rig, curves))
    expected = matrices(rig, 7)
    attach(rig, {"clip": clip("Both")})
    assert matrices(rig, 8) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("rate", [24, 29.97, 7])
def test_four_turns_through_a_one_shot_face_forward_again(rate):
    start_again(rate)
    rig = add_rig()
    spin(rig, "Idle", [0, 0])
    spin(rig, "Turn", np.linspace(0, 90, 20)).animgraph.frame_rate = 30
    shot = {"type": "one_shot", "base": link("idle"), "one_shot": link("turn"), "trigger": link("go")}
    nodes = {"idle": clip("Idle"), "turn": clip("Turn", root_yaw=True)}
    nodes["shot"] = shot | {"transition_in_duration": 0, "transition_out_duration": 0}
    attach(
        rig,
        nodes | {"out": {"type": "output", "pose": link("shot"), "root_motion": "object"}},
        {"go": "trigger"},
    )
    rig.animgraph.up_axis = "Z"
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["hip"].tail = (0, 0, 1)
    bpy.ops.object.mode_set(mode="OBJECT")
    for turn in range(4):
        animgraph.set_parameter(rig, "go", True, 5 + 30 * turn)
    first = world_matrices(rig, 1)
    angles = [difference(first, world_matrices(rig, frame))[0] for frame in (30, 120)]
    assert angles == pytest.approx([90, 0], abs=1e-3)


@pytest.mark.parametrize("is_repeated", [True, False])
def test_a_loop_keeps_its_speed_over_the_seam(is_repeated):
    rig = add_rig()
    spin(rig, "Spin", 45 * np.arange(8 + is_repeated))
    attach(rig, {"clip": clip("Spin", close_loop=not is_repeated)})
    poses = [matrices(rig, half / 2) for half in range(2, 40)]
    assert [largest_step(poses[at : at + 2]) for at in range(37)] == pytest.approx([22.5] * 37, abs=1e-3)


def test_switching_during_a_fade_does_not_snap():
    rig = add_rig()
    for name, x in zip("ABC", (0, 10, -10), strict=True):
        add_action(name, rig, {bone("hip"): {0: x, 9: x}})
    select = {"type": "select", "selection": link("pick"), "default_transition_duration": 20 / 24}
    select["inputs"] = [{"pose": link(name)} for name in "ABC"]
    attach(rig, {name: clip(name) for name in "ABC"} | {"select": select}, {"pick": "integer"})
    for frame, pick in enumerate((0, 1, 0, 2), 4):
        animgraph.set_parameter(rig, "pick", pick, frame)
    xs = [location(rig, frame) for frame in range(1, 30)]
    assert np.abs(np.diff(xs)).max() < 0.53 and (xs[4], xs[-1]) == pytest.approx((0.5, -10), abs=1e-5)


def test_feet_alternate_through_a_sweep_of_unlike_gaits():
    """Each clip lifts the left foot and then the right on an axis of its own."""
    rig = add_rig()
    for axis, (name, length, strides) in enumerate((("Walk", 30, 1), ("Jog", 24, 1), ("Run", 40, 2))):
        quarters = np.linspace(0, length, 4 * strides + 1)
        lifts = dict(zip(quarters, [0, *[1, 0, -1, 0] * strides], strict=True))
        action = add_action(name, rig, {(bone("hip"), axis): lifts, bone("knee"): lifts})
        for step, frame in enumerate(quarters[:-1:2]):
            action.pose_markers.new("LR"[step % 2]).frame = int(frame)
    gaits = {"Walk": 0, "Jog": 1, "Run": 2}
    nodes = {name: clip(name) for name in gaits} | {"move": blend(link("speed"), gaits, phase_sync="markers")}
    attach(rig, nodes, {"speed": "number"})
    for frame, speed in ((1, 0), (200, 2)):
        animgraph.set_parameter(rig, "speed", speed, frame)
    lifts = np.array([(go(frame), rig.pose.bones["hip"].location[:])[1] for frame in range(1, 201)])
    # In step, no clip lifts one foot while another lifts the other.
    assert (lifts.max(axis=1) * lifts.min(axis=1)).min() > -1e-6
    assert np.count_nonzero(np.diff(lifts.sum(axis=1)[1:] > 0)) == 16


def test_markers_at_both_ends_fire_once_a_loop_also_three_loops_in_a_step():
    rig = add_rig()
    action = add_ramp("Ramp", rig, 10)
    for name, frame in (("start", 0), ("middle", 5), ("end", 10)):
        action.pose_markers.new(name).frame = frame
    attach(rig, {"ramp": clip("Ramp", speed=32)})
    assert [event.name for event in animgraph.events(rig, 1, 2)] == ["start", *["middle", "end", "start"] * 3]


def test_a_masked_blend_neither_jumps_nor_minds_the_sign_of_a_quaternion():
    shots = []
    for sign in (1, -1):
        start_again()
        rig = add_rig()
        spin(rig, "Base", np.linspace(100, 260, 41), bone_name="knee")
        spin(rig, "Wave", np.linspace(170, 210, 41), sign, "knee")
        layers = {
            "type": "layers",
            "base": link("base"),
            "inputs": [{"pose": link("wave"), "mask": {"knee": 0.5}}],
        }
        attach(rig, {"base": clip("Base"), "wave": clip("Wave"), "layers": layers})
        shots.append(np.array([matrices(rig, frame) for frame in range(1, 41)]))
    assert shots[0] == pytest.approx(shots[1], abs=1e-6) and 2 < largest_step(shots[0]) < 4


@pytest.mark.parametrize("distance", [1.2, 5])
@pytest.mark.parametrize("is_straight", [False, True])
def test_an_elbow_does_not_flip_as_pole_and_target_orbit(distance, is_straight):
    rig, pivot, wrist = add_rig(), add_empty("Pivot"), add_empty("Wrist")
    bpy.ops.object.mode_set(mode="EDIT")
    for each in rig.data.edit_bones if is_straight else ():
        each.head.x = each.tail.x = 0
    bpy.ops.object.mode_set(mode="OBJECT")
    wrist.parent, add_empty("Ball", (0, 0, distance)).parent = pivot, pivot
    add_empty("Pole", (2, 0, 0.5)).parent = wrist
    for obj, axis in ((pivot, 0), (wrist, 2)):
        play(obj, add_action(obj.name, obj, {("rotation_euler", axis): {1: 0, 73: 2 * np.pi}}))
    spin(rig, "Idle", [0, 0])
    reach = {"type": "two_bone_ik", "pose": link("clip"), "ik_bone": "foot", "effector_object": "Ball"}
    reach |= {"effector_space": "object", "joint_target_space": "object", "joint_target_object": "Pole"}
    attach(rig, {"clip": clip("Idle"), "ik": reach})
    assert 5 < largest_step([matrices(rig, frame)[:2] for frame in range(1, 74)]) < 7.2


def test_a_file_without_a_graph_runs_no_frame_handler_and_is_evaluated_once_a_frame():
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=100, y_subdivisions=100)
    bpy.context.object.modifiers.new("Wave", "WAVE")
    handlers, updates = bpy.app.handlers, []

    def assert_idle():
        go(1)
        assert not handlers.frame_change_pre and not handlers.frame_change_post
        handlers.frame_change_post.append(lambda *_: updates.append("frame"))
        handlers.depsgraph_update_post.append(lambda *_: updates.append("edit"))
        try:
            for frame in range(2, 7):
                go(frame)
                bpy.context.view_layer.update()
        finally:
            handlers.frame_change_post.pop()
            handlers.depsgraph_update_post.pop()
        assert updates == ["frame"] * 5
        updates.clear()

    assert_idle()
    bpy.data.node_groups.remove(add_runner().animgraph.graph)
    assert_idle()
    add_graph({"clip": clip("Ramp")})
    assert_idle()


@pytest.mark.parametrize(("count", "bones"), [(3, 200), (50, 3)])
def test_a_frame_costs_each_rig_one_step_and_no_reading(count, bones, monkeypatch):
    rigs = [add_rig(bones=["hip", *(f"b{number}" for number in range(bones))])]
    add_ramp("Ramp", rigs[0], rate=0.1)
    rigs += [rigs[0].copy() for _ in range(count - 1)]
    for copy in rigs[1:]:
        bpy.context.scene.collection.objects.link(copy)
    swing = {"type": "bone_dynamics", "pose": link("clip"), "root_bone": "b0"}
    animgraph.attach(rigs, add_graph({"clip": clip("Ramp"), "swing": swing}))
    go(1)
    work, step = [], Instance.step
    monkeypatch.setattr(Instance, "step", lambda *arguments: (work.append("step"), step(*arguments)))
    monkeypatch.setattr(session, "_refresh", lambda *_: work.append("read"))
    for frame in range(2, 5):
        go(frame)
    assert work == ["step"] * 3 * count and location(rigs[-1]) == pytest.approx(0.3)


def test_a_placed_fbx_character_stays_where_it_was_put():
    rig = open_rig("data/fbx/Male_Casual.fbx")
    attach(rig, {"clip": clip(next(name for name in bpy.data.actions.keys() if "Walk" in name))})  # noqa: SIM118
    rig.location = 5, -2, 0
    assert largest_step([matrices(rig, frame) for frame in (2, 9)]) > 10
    assert evaluated(rig).matrix_world.translation[:] == (5, -2, 0)


@pytest.fixture
def rigify(rigify_file):
    """With hair under a constrained bone, and a walk on its controls that switches an arm to FK."""
    bpy.ops.wm.open_mainfile(filepath=str(rigify_file))
    rig = bpy.context.view_layer.objects.active = bpy.data.objects["rig"]
    bpy.ops.object.mode_set(mode="EDIT")
    hair, head = rig.data.edit_bones.new("hair"), rig.data.edit_bones["DEF-spine.006"]
    hair.head, hair.tail, hair.parent = head.tail, (0, 0.3, head.tail.z), head
    bpy.ops.object.mode_set(mode="OBJECT")
    curves = {
        (bone("torso"), 2): {0: 0, 6: -0.2, 12: 0},
        (bone("foot_ik.L"), 1): {0: 0, 6: -0.3, 12: 0},
        (bone("upper_arm_fk.L", "rotation_quaternion"), 1): {0: 0.5, 12: 0.2},
        'pose.bones["upper_arm_parent.L"]["IK_FK"]': {0: 0, 8: 1, 12: 1},
    }
    add_action("Walk", rig, curves)
    return rig


def test_rigify_plays_and_bakes_clips_on_its_controls_with_hair(rigify):
    rig, hair = rigify, rigify.pose.bones.find("hair")
    play(rig, bpy.data.actions["Walk"])
    blenders = np.array([matrices(rig, frame) for frame in range(12)])
    attach(
        rig,
        {"clip": clip("Walk"), "swing": {"type": "bone_dynamics", "pose": link("clip"), "root_bone": "hair"}},
    )
    live = np.array([matrices(rig, frame) for frame in range(1, 13)])
    assert np.delete(live, hair, 1) == pytest.approx(np.delete(blenders, hair, 1), abs=1e-4)
    assert difference(live[:, hair], blenders[:, hair])[0] > 3 and not messages(rig)
    animgraph.bake(rig, 1, 12)
    assert np.array([matrices(rig, frame) for frame in range(1, 13)]) == pytest.approx(live, abs=1e-4)


def test_a_masked_wave_over_a_rigify_walk_leaves_its_switches_and_face(rigify):
    rig, face = rigify, add_face(rigify)
    face.key_blocks["Smile"].value, rig.pose.bones["thigh_parent.R"]["IK_FK"] = 0.7, 0.4
    wave = {
        f'pose.bones["{name}"]["IK_FK"]': {0: 0, 9: 0} for name in ("upper_arm_parent.L", "thigh_parent.R")
    }
    action = add_action("Wave", rig, wave | {(bone("hand_ik.R"), 2): {0: 0.3, 9: 0.3}})
    add_action("", face, {'key_blocks["Smile"].value': {0: 0, 9: 0}}, action=action)
    layers = {
        "type": "layers",
        "base": link("walk"),
        "inputs": [{"pose": link("wave"), "mask": {"hand_ik.R": 1}}],
    }
    attach(rig, {"walk": clip("Walk"), "wave": clip("Wave"), "layers": layers})
    go(5)
    bones = evaluated(rig).pose.bones
    found = (
        bones["upper_arm_parent.L"]["IK_FK"],
        bones["thigh_parent.R"]["IK_FK"],
        face.key_blocks["Smile"].value,
    )
    assert (*found, bones["hand_ik.R"].location.z) == pytest.approx((0.5, 0.4, 0.7, 0.3))


def test_a_masked_blend_of_real_clips_has_no_jump_that_they_lack():
    rig = open_rig("data/gltf/Fox.glb")

    def largest_turns(nodes):
        attach(rig, nodes)
        turns = np.array(
            [(go(f / 2), [b.matrix_basis.copy() for b in rig.pose.bones])[1] for f in range(2, 100)]
        )
        return np.array([largest_step(turns[:, index]) for index in range(turns.shape[1])])

    clips = {name: clip(name) for name in ("Walk", "Run")}
    own = np.max([largest_turns({name: node}) for name, node in clips.items()], axis=0)
    layer = {"pose": link("Run"), "mask": {each.name: 0.5 for each in rig.pose.bones if "Arm" in each.name}}
    blended = largest_turns(clips | {"layers": {"type": "layers", "base": link("Walk"), "inputs": [layer]}})
    assert layer["mask"] and (blended <= own + 1e-3).all()
