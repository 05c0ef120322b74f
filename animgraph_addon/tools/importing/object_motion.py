"""Motion that a file holds on the armature object or its parents, and not on a bone.

Blender's importers make an object of whatever is above the first joint. In a 3ds Max Biped, that is the
centre of mass, which carries all the travel, the bob and the tilt of the hips.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from mathutils import Matrix

from ....runtime.animation.clip import TRANSFORMS, rotation_property
from ....runtime.maths import rotations
from ....runtime.maths.arrays import Floats
from ....runtime.rig.recognition.body import Body, body_of
from ... import versions
from ...clips.actions import choose_slots
from ...clips.reading import require_near_keys
from ...data.animation import playing
from ...data.curves import key_array
from ...data.keys import write_curve
from ...data.paths import bone_property
from ...scene import placement
from ...storage.armature import StoredPose, read_skeleton

#: The rotations that take each axis to an axis.
_QUARTER_TURNS = [
    turn
    for rows in itertools.permutations(np.identity(3))
    for signs in itertools.product((1, -1), repeat=3)
    if np.linalg.det(turn := np.array(rows) * signs) > 0
]
#: In legs: the furthest that an object which stands for the hips is from them.
_NEAR_HIPS = 0.4


def _transform_curves(curves: Iterable[Any]) -> list[Any]:
    return [curve for curve in curves if curve.data_path in TRANSFORMS and curve.keyframe_points]


def is_moving(curves: Iterable[Any]) -> bool:
    return any(
        np.ptp(key_array(curve.keyframe_points, "co")[1::2]) > 1e-3
        for curve in curves
        if curve.keyframe_points
    )


def fold_parents(rig: Any, action: Any, slot: str, parents: Mapping[Any, Sequence[Any]]) -> None:
    """Key the rig in `action` so that it moves under still parents as it did under these curves of theirs."""
    every = [curve for curves in parents.values() for curve in _transform_curves(curves)]
    if not is_moving(every):
        return
    curves = versions.fcurves(action, slot)
    own = _transform_curves(curves)
    first, last = action.frame_range
    require_near_keys(action, (*every, *curves), first, last)
    keys = (key_array(curve.keyframe_points, "co")[::2] for curve in (*every, *own))
    frames = np.unique(np.concatenate([np.arange(first, last), [last], *keys]).clip(first, last).round(2))
    moved = _bases(rig, own, frames)
    for child, parent in itertools.pairwise(placement.lineage(rig)):
        basis = _bases(parent, _transform_curves(parents.get(parent, ())), frames)
        moved = basis @ np.array(child.matrix_parent_inverse) @ moved
    parts = [Matrix(each).decompose() for each in (np.linalg.pinv(_parent_space(rig)) @ moved).tolist()]
    location, rotation, scale = (np.array(each) for each in zip(*parts, strict=True))
    for curve in own:
        curves.remove(curve)
    turn = rotation_property(rig.rotation_mode), rotations.to_continuous_channels(rotation, rig.rotation_mode)
    for path, table in (("location", location), turn, ("scale", scale)):
        for index, values in enumerate(table.T):
            write_curve(action, slot, path, index, frames, values)


def lift_scale(rig: Any, pose: StoredPose, actions: Iterable[Any], dropped: Mapping[str, float]) -> None:
    """Move a scale that only sets the unit from the root bone to the object, as a rest pose has no scale.

    The scale is in the pose, unless the importer has `dropped` it. A rig with a skin stays as it is, so that
    its takes still fit the character that Blender imports.
    """
    root, *others = (bone for bone in rig.data.bones if not bone.parent)
    own = pose[root.name]
    posed = float(np.mean(own["scale"]))
    scale = posed * dropped.get(root.name, 1.0)
    is_unit = scale > 0 and np.allclose(own["scale"], posed, rtol=1e-3, atol=0) and abs(scale - 1) > 0.05
    if others or not is_unit or any(child.find_armature() for child in rig.children):
        return
    factors = {"scale": scale}
    for name in ("location", "scale"):
        factors[bone_property(root.name, name)] = 1 / posed
        own[name] = [each / posed for each in own[name]]
    for curve in (curve for action in actions for curve in versions.all_fcurves(action)):
        for name in ("co", "handle_left", "handle_right") if curve.data_path in factors else ():
            points = key_array(curve.keyframe_points, name)
            points[1::2] *= factors[curve.data_path]
            curve.keyframe_points.foreach_set(name, points)
    rig.data.transform(Matrix.Translation(root.head_local * (1 / scale - 1)))
    rig.data.update_tag()
    rig.scale *= scale


def _stands_for_hips(rig: Any) -> bool:
    """Whether the object's origin is at the hips, rather than on the floor."""
    skeleton = read_skeleton(rig)
    if not skeleton.bones or (body := body_of(skeleton)).kind == "other":
        return False
    thighs = np.mean([skeleton.rest[leg.bones[0], :3, 3] for leg in body.legs[:2]], axis=0)
    return bool(np.linalg.norm(thighs) < _NEAR_HIPS * body.leg_length)


def standing_placement(rig: Any) -> Floats:
    """The transform, near its present one, in which a rig that stands for the hips is level and on the floor.

    A file has such an object where it was on some frame, which may be in mid-stride or lying down.
    """
    body, parent = body_of(read_skeleton(rig)), _parent_space(rig)
    world = parent @ np.array(rig.matrix_basis)
    scale = np.linalg.norm(world[:3, :3], axis=0)
    upright = [turn for turn in _QUARTER_TURNS if (turn @ body.up)[2] > 0.5]
    world[:3, :3] = max(upright, key=lambda turn: (turn * world[:3, :3]).sum()) * scale
    world[2, 3] = _height(body, world[2, 3] / scale.mean()) * scale.mean()
    return np.linalg.pinv(parent) @ world


def floor_under(rig: Any) -> float:
    """In armature space: the height of the floor under a rig that stands for the hips."""
    world = _parent_space(rig) @ standing_placement(rig)
    return -float(world[2, 3] / np.linalg.norm(world[:3, :3], axis=0).mean())


def origins_of(actions: Iterable[Any], rig: Any) -> dict[Any, list[list[float]]]:
    """For each action that moves a rig which stands for the hips, the transform that it counts from."""
    keyed = {
        each: _transform_curves(playing(each, choose_slots(each, [rig])[0][0] or "")) for each in actions
    }
    if not (any(map(is_moving, keyed.values())) and _stands_for_hips(rig)):
        return {}
    parent, found = _parent_space(rig), {}
    standing = parent @ standing_placement(rig)
    for action, curves in keyed.items():
        origin, start = standing.copy(), parent @ _bases(rig, curves, np.array(action.frame_range[:1]))[0]
        origin[:2, 3] = start[:2, 3]
        is_level = np.allclose(np.linalg.pinv(origin[:3, :3]) @ start[:3, :3], np.identity(3), atol=1e-3)
        if is_moving(curves) or not is_level or abs(origin[2, 3] - start[2, 3]) > 1e-3:
            found[action] = (np.linalg.pinv(parent) @ origin).tolist()
    return found


def _height(body: Body, present: float) -> float:
    """The file's own height is the exact one, unless the body is crouching or lying there."""
    return present if abs(present + body.floor) < 0.2 * body.leg_length else -body.floor


def _parent_space(obj: Any) -> Floats:
    space = np.identity(4)
    for child, parent in itertools.pairwise(placement.lineage(obj)):
        space = np.array(parent.matrix_basis @ child.matrix_parent_inverse) @ space
    return space


def _bases(obj: Any, curves: Iterable[Any], frames: Floats) -> Floats:
    """(frame, 4, 4): the object's transform under curves that it need not be playing."""
    tables = {path: np.tile(getattr(obj, path)[:], (len(frames), 1)) for path in TRANSFORMS}
    for curve in curves:
        tables[curve.data_path][:, curve.array_index] = list(map(curve.evaluate, frames.tolist()))
    turns = rotations.from_channels(tables[rotation_property(obj.rotation_mode)], obj.rotation_mode)
    bases = np.tile(np.identity(4), (len(frames), 1, 1))
    bases[:, :3, :3], bases[:, :3, 3] = (
        rotations.to_matrix(turns) * tables["scale"][:, None],
        tables["location"],
    )
    return bases
