"""Objects that follow bones, and bones that follow simulated bodies."""

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon import versions
from support.blender.rigs import control, key, placed
from support.blender.scenes import add_action, add_ramp, add_rig, attach, bone, go, matrices
from support.graphs import clip


def add_body(at=(0, 0, 0), rig=None, kinematic=False):
    bpy.ops.mesh.primitive_cube_add(size=1, location=at)
    bpy.ops.rigidbody.object_add()
    body, bpy.context.scene.frame_end = bpy.context.object, 12
    body.rigid_body.kinematic = kinematic
    if rig:
        body.parent, body.parent_type, body.parent_bone = rig, "BONE", "foot"
    return body


def run(last=10):
    for frame in range(1, last + 1):
        go(frame)


def test_followers_see_this_frames_pose():
    rig = add_rig()
    control(rig, add_ramp("Ramp", rig))
    child, tied = add_body((0, -rig.data.bones["foot"].length, 0), rig, True), add_body(kinematic=True)
    made = tied.constraints.new("COPY_TRANSFORMS")
    made.target, made.subtarget = rig, "foot"
    for frame in (1, 2, 3, 9, 5):
        go(frame)
        for body in (child, tied):
            assert np.array(placed(body)) == pytest.approx(np.array(placed(rig, "foot")), abs=1e-5)


@pytest.mark.parametrize("kinematic", [True, False])
@pytest.mark.parametrize("teleports", [True, False])
def test_a_teleport_carries_bodies_and_knocks_nothing_away(teleports, kinematic):
    rig, bpy.context.scene.use_gravity = add_rig(), False
    control(rig, add_action("Jump", rig, {bone("hip"): {0: 0, 3: 0, 4: 6, 99: 6}}))
    follower, loose = add_body(rig=rig, kinematic=kinematic), add_body((3, 0, 3))
    if teleports:
        animgraph.teleport(rig, 5)
    run()
    assert ((placed(loose).translation - loose.location).length > 1e-3) == (kinematic and not teleports)
    assert (abs(placed(follower).translation.x - 6) < 0.1) == (kinematic or teleports)


@pytest.mark.parametrize("weight", [1.0, 0.5])
def test_a_bone_follows_a_falling_body_by_its_weight(weight):
    rig = add_rig()
    body = add_body(rig=rig)
    bodies = [{"bone": "foot", "object": body.name, "weight": weight}]
    control(rig, add_ramp("Still", rig, rate=0), {"type": "blend_bodies", "bodies": bodies})
    run()
    played, fallen = matrices(rig), 3 - placed(body).translation.z
    assert fallen > 0.5
    assert 2 - placed(rig, "foot").translation.z == pytest.approx(fallen * weight, abs=1e-4)
    go(1)
    assert matrices(rig, 10) == pytest.approx(played, abs=1e-4)
    assert not animgraph.problems(rig)
    animgraph.bake(rig)
    assert matrices(rig, 10) == pytest.approx(played, abs=1e-4)


def test_a_body_is_not_started_from_a_bone_that_has_already_followed_it():
    rig = add_rig()
    bodies = [{"bone": "foot", "object": add_body(rig=rig).name}]
    control(rig, add_ramp("Still", rig, rate=0), {"type": "blend_bodies", "bodies": bodies})
    start, simulated_with = matrices(rig, 1), []

    def note(_scene, depsgraph):
        simulated_with.append(np.array(rig.evaluated_get(depsgraph).pose.bones["foot"].matrix))

    bpy.app.handlers.frame_change_post.insert(0, note)
    try:
        go(2)
    finally:
        bpy.app.handlers.frame_change_post.remove(note)
    assert simulated_with[0] == pytest.approx(start[2], abs=1e-6)
    assert start[2, 2, 3] - matrices(rig)[2, 2, 3] == pytest.approx(0.00937, abs=1e-4)


def add_nudged_rig():
    """Its graph adds the hand keys of its hip to a clip that moves the hip too.

    Both stand still until frame 3, as Blender's threads decide whether it builds a joint on frame 1 or 2.
    """
    rig = add_rig()
    layer = {"type": "add", "base": {"link": "ramp"}, "additive": {"link": "own"}}
    add_action("Ramp", rig, {bone("hip"): {0: 0, 2: 0, 20: 18}})
    attach(rig, {"ramp": clip("Ramp"), "own": {"type": "rig_pose"}, "layer": layer})
    key(rig.pose.bones["hip"], location={3: (0, 0, 1), 12: (0, 0, 2)})
    return rig


@pytest.mark.parametrize("how", ["played", "rendered", "recorded"])
def test_a_simulation_sees_hand_keys_mixed_into_the_pose(how, tmp_path):
    def swing(rig):
        """Where a body gets to that is tied to one on the foot."""
        scene, seen = bpy.context.scene, []
        held, loose = add_body(rig=rig, kinematic=True), add_body((0, 3, 3))
        bpy.ops.object.empty_add(location=loose.location)
        bpy.ops.rigidbody.constraint_add(type="FIXED")
        joint = bpy.context.object.rigid_body_constraint
        joint.object1, joint.object2 = held, loose
        if how == "recorded" and rig.animgraph.enabled:
            other = add_rig("Other")
            bodies = [{"bone": "foot", "object": loose.name}]
            control(other, add_ramp("Still", other, rate=0), {"type": "blend_bodies", "bodies": bodies})
            animgraph.record_inputs(other)
            go(12)
            return np.array(placed(loose))

        def note(_scene, depsgraph):
            seen.append(np.array(loose.evaluated_get(depsgraph).matrix_world))

        bpy.app.handlers.frame_change_post.append(note)
        try:
            render_all(scene, tmp_path) if how == "rendered" else run(12)
        finally:
            bpy.app.handlers.frame_change_post.remove(note)
        return seen[-1]

    live = swing(rig := add_nudged_rig())
    assert not any(curve.mute for curve in versions.all_fcurves(rig.animation_data.action))
    pose = matrices(rig, 7)
    bpy.ops.wm.read_homefile(use_empty=True)
    animgraph.bake(rig := add_nudged_rig(), 1, 12)
    assert live == pytest.approx(swing(rig), abs=1e-3)
    assert pose == pytest.approx(matrices(rig, 7), abs=1e-5)


def render_all(scene, folder):
    bpy.ops.object.camera_add()
    scene.camera, scene.render.engine, scene.cycles.samples = bpy.context.object, "CYCLES", 1
    scene.render.resolution_x = scene.render.resolution_y = 4
    scene.render.filepath, scene.cycles.use_denoising = str(folder / "frame"), False
    bpy.ops.render.render(animation=True)
