"""Humanoids for the tests of retargeting, made without other people's files."""

import bpy
import numpy as np
from mathutils import Matrix, Quaternion

import animgraph
from support.blender.scenes import attach, messages, play, reset_pose, world_matrices
from support.graphs import clip

#: Parent and head of each bone of the trunk and the left side, in metres. The arms hang down.
_BONES = {
    "Hips": (None, 0, 0, 0.95),
    "Spine": ("Hips", 0, 0.01, 1.1),
    "Chest": ("Spine", 0, 0, 1.3),
    "Neck": ("Chest", 0, 0.01, 1.5),
    "Head": ("Neck", 0, 0, 1.6),
    "LeftShoulder": ("Chest", 0.03, 0, 1.45),
    "LeftArm": ("LeftShoulder", 0.2, 0, 1.45),
    "LeftForeArm": ("LeftArm", 0.2, 0, 1.17),
    "LeftHand": ("LeftForeArm", 0.2, 0, 0.92),
    "LeftUpLeg": ("Hips", 0.1, 0, 0.9),
    "LeftLeg": ("LeftUpLeg", 0.1, 0, 0.5),
    "LeftFoot": ("LeftLeg", 0.1, 0, 0.08),
    "LeftToeBase": ("LeftFoot", 0.1, -0.13, 0.02),
}
BONES = _BONES | {
    name.replace("Left", "Right"): (parent.replace("Left", "Right"), -x, y, z)
    for name, (parent, x, y, z) in _BONES.items()
    if "Left" in name
}


def write_bvh(path, frames=30, rate=60, t_pose=False):
    """In centimetres with Y up. It strides ahead at 1 m/s with its arms swinging and its trunk turning."""
    order = []

    def joint(name):
        order.append(name)
        parent, *head = BONES[name]
        x, y, z = (np.array(head) - (BONES[parent][1:] if parent else head)) * 100
        own = "6 Xposition Yposition Zposition" if parent is None else "3"
        below = [joint(child) for child in BONES if BONES[child][0] == name] or [
            "End Site\n{\nOFFSET 0 3 0\n}"
        ]
        lines = (f"OFFSET {x:.2f} {z:.2f} {-y:.2f}", f"CHANNELS {own} Zrotation Xrotation Yrotation", *below)
        return f"{'JOINT' if parent else 'ROOT'} {name}\n{{\n" + "\n".join(lines) + "\n}"

    hierarchy, rows = joint("Hips"), [[0, 95, 0] + [0] * 3 * len(BONES)] * t_pose
    for time in np.arange(frames) / rate:
        wave = np.cos(time * 6)
        angles = dict.fromkeys(order, (2, 3, 1)) | {"Spine": (0, 5, 10 * wave), "Chest": (0, 5, 10 * wave)}
        for side, sign in (("Left", 1), ("Right", -1)):
            angles |= {f"{side}UpLeg": (0, 25 * wave * sign - 10, 0), f"{side}Leg": (0, 20, 0)}
            angles |= {f"{side}Arm": (10 * sign, -30 * wave * sign, 0), f"{side}ForeArm": (0, -40, 0)}
        rows.append([0, 92, 100 * time, *(angle for name in order for angle in angles[name])])
    table = "\n".join(" ".join(f"{value:.3f}" for value in row) for row in rows)
    path.write_text(
        f"HIERARCHY\n{hierarchy}\nMOTION\nFrames: {len(rows)}\nFrame Time: {1 / rate:.6f}\n{table}\n"
    )
    return path


def altered_copy(rig, is_renamed, seed=0):
    """With other rolls, another rest pose and centimetres. Returns it, and its name for each bone."""
    rng, copy = np.random.default_rng(seed), rig.copy()
    copy.data, copy.parent = rig.data.copy(), None
    copy.animation_data_clear()
    copy.matrix_world = rig.matrix_world @ Matrix.Scale(0.01, 4)
    bpy.context.scene.collection.objects.link(copy)
    bpy.context.view_layer.objects.active = copy
    reset_pose(copy)
    for bone in (bone for bone in copy.pose.bones if bone.parent and bone.parent.parent):
        bone.rotation_mode, bone.rotation_quaternion = "QUATERNION", Quaternion(rng.normal(size=3) * 0.15)
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.pose.armature_apply()
    bpy.ops.object.mode_set(mode="EDIT")
    ends = {bone: (bone.head * 100, bone.tail * 100) for bone in copy.data.edit_bones}
    for bone, (bone.head, bone.tail) in ends.items():
        bone.roll = rng.uniform(-3, 3)
    bpy.ops.object.mode_set(mode="OBJECT")
    numbers = rng.permutation(len(rig.data.bones))
    names = {
        name: f"b{n}" if is_renamed else name for name, n in zip(rig.data.bones.keys(), numbers, strict=True)
    }
    for old, new in names.items():
        copy.data.bones[old].name = new
    return copy, names


def assert_same_joints_on_a_copy(rig, action, is_renamed):
    play(rig, action)
    copy, names = altered_copy(rig, is_renamed)
    animgraph.set_source(action, rig)
    attach(copy, {"clip": clip(action.name, play_mode="once_and_hold")})
    assert not messages(copy)
    first, last = action.frame_range
    order = [copy.pose.bones.find(names[bone.name]) for bone in rig.pose.bones]
    for frame in np.linspace(np.ceil(first), np.floor(last), 4).round():
        expected = world_matrices(rig, frame)[:, :3, 3]
        found = world_matrices(copy, 1 + frame - first)[order, :3, 3]
        assert np.abs(found - expected).max() < 1e-4 * np.ptp(expected)
