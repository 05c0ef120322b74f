"""A dog and a bird whose legs have three or four segments, and whose walks are made by formula."""

import math
from itertools import pairwise

import bpy
import numpy as np

from support.blender.scenes import add_action, bone

#: Bones with how far ahead and how high their heads are. The last point is a tail.
_HIND = {
    "thigh": (0, 0.8),
    "shin": (0.14, 0.52),
    "foot": (-0.08, 0.29),
    "toe": (-0.03, 0.04),
    "": (0.07, 0.04),
}
_FRONT = {
    "upper_arm": (1, 0.8),
    "forearm": (0.86, 0.56),
    "hand": (1.02, 0.28),
    "finger": (1.02, 0.04),
    "": (1.15, 0.04),
}
#: Its hock is a joint that the bone map has no name for.
_BIRD = {
    "thigh": (0, 0.8),
    "shin": (0.15, 0.62),
    "tarsus": (-0.1, 0.36),
    "foot": (0, 0.04),
    "": (0.14, 0.04),
}
_TRUNK = {
    "hips": (0, 0.85),
    "spine": (0.4, 0.85),
    "chest": (0.8, 0.85),
    "neck": (1.1, 0.9),
    "head": (1.3, 1.1),
    "": (1.5, 1.1),
}
_FRAMES, _STRIDE, _DUTY = 24, 0.75, 0.6


def add_creature(kind="dog", ik=0, is_guided=False):
    """It faces -Y, and has the actions 'Walk' and 'Stand'. `ik` is the length of an IK chain in each leg.

    In a guided leg, the target of that chain hangs from a second one that goes down to the paw.
    """
    rig = bpy.data.objects.new("Creature", bpy.data.armatures.new("Creature"))
    bpy.context.scene.collection.objects.link(rig)
    bpy.context.view_layer.objects.active = rig
    pairs = [(_HIND, "hips", 0), (_FRONT, "chest", 0.75)] if kind == "dog" else [(_BIRD, "hips", 0)]
    legs = [(*pair, side, x) for pair in pairs for side, x in ((".L", 0.14), (".R", -0.14))]
    bpy.ops.object.mode_set(mode="EDIT")
    _add_chain(rig, {"root": (0, 0), "": (-0.2, 0)}, "")
    _add_chain(rig, _TRUNK, "root")
    for joints, parent, _, side, x in legs:
        _add_chain(rig, joints, parent, side, x)
        top, points = next(iter(joints)), list(joints.values())
        if ik:
            holder = f"{top}_ik"
            _add_chain(rig, {holder: points[3], "": (points[3][0] - 0.1, points[3][1])}, "root", side, x)
            if is_guided:
                guides = [f"{top}_{index}_guide" for index in range(3)]
                _add_chain(rig, dict(zip([*guides, ""], points, strict=False)), parent, side, x)
                holder = guides[-1]
            _add_chain(rig, {f"{top}_end": points[ik], "": points[ik + 1]}, holder + side, side, x)
    bpy.ops.object.mode_set(mode="OBJECT")
    phases = np.arange(_FRAMES + 1) / _FRAMES
    curves = {(bone("hips"), 2): 0.04 + 0.01 * np.cos(4 * math.pi * phases)}
    for joints, _, late, side, x in legs:
        paw, names = _paw_path(phases + late + 0.5 * (x < 0)), [name + side for name in joints]
        if ik:
            top = next(iter(joints))
            _constrain(rig, names[ik - 1], "IK", f"{top}_end{side}").chain_count = ik
            _constrain(rig, names[ik], "COPY_ROTATION", f"{top}_end{side}")
            if is_guided:
                _constrain(rig, f"{top}_2_guide{side}", "IK", f"{top}_ik{side}").chain_count = 3
            curves |= {(bone(f"{top}_ik{side}"), 1): -paw.real, (bone(f"{top}_ik{side}"), 2): paw.imag}
        else:
            angles = _leg_angles(joints, paw + 1j * curves[bone("hips"), 2])
            curves |= {
                (bone(name, "rotation_euler"), 0): each for name, each in zip(names, angles, strict=False)
            }
    for posed in rig.pose.bones:
        posed.rotation_mode = "XYZ"
    add_action("Walk", rig, {path: dict(enumerate(values)) for path, values in curves.items()})
    add_action("Stand", rig, {bone("hips"): {0: 0, _FRAMES: 0}})
    _add_skin(rig)
    return rig


def _add_chain(rig, joints, parent, side="", x=0.0):
    """Each bone's X axis is the world's."""
    bones = rig.data.edit_bones
    for index, ((name, head), (_, tail)) in enumerate(pairwise(joints.items())):
        made = bones.new(name + side)
        made.head, made.tail, made.parent = (x, -head[0], head[1]), (x, -tail[0], tail[1]), bones.get(parent)
        made.align_roll(np.cross((1, 0, 0), made.vector))
        made.use_connect, made.use_deform, parent = (
            index > 0,
            not name.endswith(("_ik", "_end", "_guide")),
            made.name,
        )


def _constrain(rig, name, kind, target):
    made = rig.pose.bones[name].constraints.new(kind)
    made.target, made.subtarget = rig, target
    return made


def _paw_path(phases):
    """As ahead + i * up. It goes back evenly on the ground, and leaves and meets that at the same speed."""
    swing = np.clip((phases % 1 - _DUTY) / (1 - _DUTY), 0, 1)
    ahead = _STRIDE * (_DUTY / 2 - phases % 1 + swing * swing * (3 - 2 * swing))
    return ahead + 0.12j * np.sin(math.pi * swing)


def _leg_angles(joints, moves):
    """About X, so that the paw moves so and stays level. The third segment swings with the leg."""
    hip, knee, hock, paw, _ = (complex(*point) for point in joints.values())
    swing = np.angle((paw + moves - hip) / (paw - hip))
    line, upper, lower = (
        paw + moves - (paw - hock) * np.exp(1j * swing) - hip,
        abs(knee - hip),
        abs(hock - knee),
    )
    out = np.arccos((upper**2 + abs(line) ** 2 - lower**2) / (2 * upper * abs(line)))
    thigh = upper * line / abs(line) * np.exp(1j * out * np.sign(np.angle((knee - hip) / (hock - hip))))
    turns = [
        0 * swing,
        np.angle(thigh / (knee - hip)),
        np.angle((line - thigh) / (hock - knee)),
        swing,
        0 * swing,
    ]
    return -np.diff(turns, axis=0)


def _add_skin(rig):
    """A triangle on each bone, which for a paw lies on the floor."""
    bones, points = [each for each in rig.data.bones if each.use_deform and each.parent], []
    for each in bones:
        head, tail = (np.array(end) - (0, 0, 0.04) for end in (each.head_local, each.tail_local))
        points += [
            head - (0.03, 0, 0),
            np.add(head, (0.03, 0, 0)),
            tail if tail[2] < 0.01 > head[2] else (head + tail) / 2,
        ]
    mesh = bpy.data.meshes.new("Skin")
    mesh.from_pydata(points, [], np.arange(len(points)).reshape(-1, 3).tolist())
    bpy.context.scene.collection.objects.link(skin := bpy.data.objects.new("Skin", mesh))
    skin.parent, skin.modifiers.new("Armature", "ARMATURE").object = rig, rig
    for index, each in enumerate(bones):
        skin.vertex_groups.new(name=each.name).add(range(3 * index, 3 * index + 3), 1, "REPLACE")
