"""The scripting API, against what Blender shows."""

import bpy
import numpy as np
import pytest

import animgraph
from animgraph import AnimGraphError
from animgraph.runtime import Parts, Vec
from support.blender.rigs import RIG_MATRIX, add_empty, control, key, placed, random_clip, rows
from support.blender.scenes import (
    add_action,
    add_face,
    add_ramp,
    add_rig,
    add_runner,
    attach,
    bone,
    evaluated,
    go,
    location,
    matrices,
    messages,
    open_rig,
)
from support.graphs import clip, link


def assert_skinned(mesh, frame):
    asked = animgraph.skinned_positions(mesh, frame) if frame else None
    go(frame or 7)
    shown = np.array([vertex.co for vertex in evaluated(mesh).data.vertices])
    close = pytest.approx(0, abs=1e-5 * float(np.ptp(shown)))
    assert np.abs(animgraph.skinned_positions(mesh) - shown).max() == close
    assert np.abs(animgraph.skinned_positions(mesh, frame, 2) - shown[2]).max() == close
    assert asked is None or np.abs(asked - shown).max() == close


def add_skinned_face():
    rig = add_rig()
    add_face(rig).key_blocks["Smile"].data[2].co.y = 1
    face = bpy.data.objects["Face"]
    face.matrix_world, face.modifiers.new("Skin", "ARMATURE").object = RIG_MATRIX, rig
    for name, vertices in (("hip", [1, 2]), ("foot", [2]), ("none", [0]), ("mask", [2])):
        face.vertex_groups.new(name=name).add(vertices, 0.3, "REPLACE")
    control(rig, random_clip(rig, ("hip",)), {"type": "modify_curve", "curve": "Smile", "value": 0.6})
    return rig, face


def test_skinned_positions_with_shape_keys_equal_the_modifiers():
    _, face = add_skinned_face()
    assert_skinned(face, 3)
    with pytest.raises(AnimGraphError, match="no vertex"):
        animgraph.skinned_positions(face, vertex="1")


@pytest.mark.parametrize("case", ["masked", "inverted", "rest", "pinned", "left behind", "keyed", "carried"])
def test_skinned_positions_follow_the_set_up_of_the_mesh(case):
    (rig, face), moves = add_skinned_face(), {1: (0, 0, 0), 5: (3, 1, 0)}
    modifier = face.modifiers["Skin"]
    if case in ("masked", "inverted"):
        modifier.vertex_group, modifier.invert_vertex_group = "mask", case == "inverted"
    elif case == "rest":
        rig.data.pose_position = "REST"
    elif case == "pinned":
        face.show_only_shape_key, face.active_shape_key_index = True, 1
    elif case == "carried":
        rig.constraints.new("COPY_LOCATION").target = add_empty(location=(1, 2, 3))
    else:
        key(face if case == "keyed" else rig, location=moves)
        face.parent = rig if case == "keyed" else None
    go(1)
    assert_skinned(face, 3)


def test_skinned_positions_allow_for_root_motion_that_leaves_the_mesh_behind():
    rig, face = add_skinned_face()
    face.parent, rig.animgraph.root_motion = None, "OBJECT"
    attach(rig, {"walk": clip(add_ramp("Walk", rig).name, root_horizontal=True, root_source="root")})
    go(1)
    assert animgraph.root_motion(rig, 4).translation.length > 1
    assert_skinned(face, 4)


@pytest.mark.parametrize("case", ["'Blink'", "relative to its rig", "absolute"])
def test_skinned_positions_are_right_where_only_blender_knows_them(case):
    _, face = add_skinned_face()
    if case == "'Blink'":
        face.data.shape_keys.key_blocks["Blink"].driver_add("value").driver.expression = "frame / 5"
    elif case == "absolute":
        face.data.shape_keys.use_relative = False
        with pytest.raises(AnimGraphError, match=case):
            animgraph.skinned_positions(face, 3)
        return
    else:
        face.constraints.new("COPY_LOCATION").target = add_empty(location=(1, 2, 3))
    assert_skinned(face, 3)
    assert_skinned(face, None)


@pytest.mark.parametrize("constrained", ["object", "bone"])
def test_bone_transforms_are_right_where_only_blender_knows_them(constrained):
    rig, ball = add_runner(), add_empty()
    key(ball, location={1: (0, 0, 0), 5: (4, 0, 0)})
    if constrained == "object":
        rig.constraints.new("COPY_LOCATION").target = ball
    else:
        rig.pose.bones["foot"].constraints.new("IK").target = ball
    before = matrices(rig, 1)
    ball.location.y = 7
    found = animgraph.bone_transforms(rig, 5, world=True)["foot"]
    assert (bpy.context.scene.frame_current, ball.location.y) == (1, 7)
    assert matrices(rig, 1) == pytest.approx(before)
    go(5)
    assert np.array(found) == pytest.approx(np.array(placed(rig, "foot")), abs=1e-5)


@pytest.mark.parametrize("name", ["Fox", "CesiumMan"])
def test_skinned_positions_equal_the_modifiers_on_real_rigs(name):
    rig = open_rig(f"data/gltf/{name}.glb")
    control(rig, bpy.data.actions[0])
    assert_skinned(next(obj for obj in bpy.data.objects if obj.find_armature()), 9)


def test_a_rig_is_asked_about_any_frame_without_moving_the_timeline():
    rig = add_runner()
    for frame, speed in ((1, 1), (11, 3)):
        animgraph.set_parameter(rig, "speed", speed, frame)
    pose = animgraph.evaluate(rig, 20.5)
    assert animgraph.get_parameter(rig, "speed", 6) == pytest.approx(2)
    assert animgraph.sample_clip(rig, "Ramp", 0.5).local("hip").location.x == pytest.approx(12)
    assert "ramp (Clip) 100.0%" in animgraph.dump(rig, 9)
    assert bpy.context.scene.frame_current == 1
    assert rows(pose) == pytest.approx(matrices(rig, 20.5), abs=1e-4)
    for function, *arguments in (
        (animgraph.evaluate, rig, "soon"),
        (animgraph.evaluate, None, 1),
        (animgraph.get_parameter, rig, "sped"),
        (animgraph.sample_clip, rig, "Lost", 0),
        (animgraph.skinned_positions, rig),
        (animgraph.play_montage, rig, "Lost", 1),
        (animgraph.add_hook, "later", print),
        (animgraph.set_parameter, rig, None, 1),
        (animgraph.get_parameter, rig, 3),
        (animgraph.play_montage, rig, None, 1),
        (animgraph.teleport, rig, "soon"),
    ):
        with pytest.raises(AnimGraphError):
            function(*arguments)


def test_hooks_take_part_live_and_in_a_bake():
    rig, started, seen = add_runner(), [], {}

    def pose_itself(_rig, frame, pose):
        pose.set_local("hip", Parts(Vec(x=-1.0)))
        return frame == 3

    animgraph.add_hook("update", lambda _, frame, values: values.update(speed=2), rig)
    animgraph.add_hook("evaluate", pose_itself, rig)
    animgraph.add_hook("post_evaluate", lambda _, frame, pose: seen.update({frame: pose.local(0)[0].x}), rig)
    animgraph.add_hook("initialise", started.append, rig)
    animgraph.reinitialise(rig)
    assert started == [rig, rig]
    assert [location(rig, frame) for frame in (4, 3)] == pytest.approx([6, -1])
    animgraph.bake(rig, 1, 5)
    assert [location(rig, frame) for frame in seen] == pytest.approx(list(seen.values()), abs=1e-5)
    assert sorted(seen) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("kind", ["initialise", "update", "evaluate", "post_evaluate"])
def test_a_failing_hook_is_reported_until_it_is_removed(kind, caplog):
    rig = add_runner()
    caplog.set_level("CRITICAL", "animgraph")
    animgraph.add_hook(kind, hook := lambda *_: 1 / 0, rig)
    go(3)
    assert "ZeroDivisionError" in messages(rig)[0]
    with pytest.raises(AnimGraphError, match="ZeroDivisionError"):
        animgraph.bake(rig, 1, 3)
    animgraph.remove_hook(hook)
    assert location(rig, 5) == pytest.approx(4)


def test_a_montage_is_started_and_stopped_from_the_timeline():
    rig = add_rig()
    add_ramp("Ramp", rig)
    add_action("Still", rig, {bone("hip"): {0: -1}})
    wave = {"type": "montage", "segments": [{"action": "Ramp"}], "blend_in_time": 0, "blend_out_time": 0}
    slot = {"type": "slot", "source": link("clip"), "inputs": [{"pose": link("wave")}]}
    attach(rig, {"clip": clip("Still"), "wave": wave, "slot": slot})
    animgraph.play_montage(rig, "wave", 5)
    animgraph.stop_montage(rig, "wave", 10)
    go(20)
    bpy.ops.animgraph.play_montage(name="wave")
    assert [location(rig, frame) >= 0 for frame in (22, 4, 7, 12)] == [True, False, True, False]


def test_curves_drive_shape_keys_properties_and_alphas_within_the_detail_limit():
    rig = add_rig()
    shapes, rig.pose.bones["hip"]["glow"] = add_face(rig).key_blocks, 0.0
    curves = [{"curve": "virtual", "value": 0.25}]
    curves += [{"curve": name, "source_curve": "virtual", "value": 2} for name in ("Smile", "hip/glow")]
    move = {"type": "modify_bone", "bone_to_modify": "knee", "translation_mode": "add", "lod_threshold": 1}
    move |= {"translation_space": "bone", "translation": [4, 0, 0]}
    move |= {"alpha_input_type": "curve", "alpha_curve_name": "virtual"}
    control(rig, add_ramp("Ramp", rig), *({"type": "modify_curve"} | each for each in curves), move)
    assert location(rig, 2, "knee") == pytest.approx(1)
    rig.animgraph.detail_level = 2
    assert location(rig, None, "knee") == pytest.approx(0, abs=1e-6)
    animgraph.bake(rig, 1, 3)
    go(3)
    assert (shapes["Smile"].value, rig.pose.bones["hip"]["glow"], "virtual" in rig) == (0.5, 0.5, False)
