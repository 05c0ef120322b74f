"""The props of an exported character. A file knows no constraints, so each is a child of what carries it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix

from ...runtime.animation.clip import TRANSFORMS
from ...runtime.maths import rotations
from .. import versions
from ..bake.baked_curves import Channel, Target
from ..data import animation
from ..data.hierarchy import attachments_of, hierarchy_of
from ..data.paths import Address
from ..data.temporary_changes import TemporaryChanges

_DELTAS = {"delta_location": (0, 0, 0), "delta_rotation_quaternion": (1, 0, 0, 0), "delta_scale": (1, 1, 1)}


class Mount(NamedTuple):
    """What a prop is attached to: an object, or the tail of one of its bones."""

    carrier: Any
    bone: str = ""


class PropSample(NamedTuple):
    """A prop at one moment."""

    #: What a constraint holds it by, if any does.
    held_by: Mount | None
    #: Its matrix as seen from its parent, and from all that may hold it.
    matrices: dict[Mount, Matrix]


class Props:
    """Those that may move on the character, by their keys, drivers or constraints."""

    def __init__(self, rig: Any) -> None:
        self._hierarchy = hierarchy_of(rig)
        self.objects = [obj for obj in self._hierarchy[1:] if not obj.find_armature() and _may_move(obj)]
        self._held_now = {obj: self._held_by(obj) for obj in self.objects}

    def look(self, depsgraph: Any) -> dict[Any, PropSample]:
        found = {}
        for obj in self.objects:
            shown, mounts = obj.evaluated_get(depsgraph), [*map(_mount_of, self._holds(obj))]
            mounts += [mount] if (mount := self._parent_mount(obj)) else []
            matrices = {
                mount: _matrix(mount, depsgraph).inverted_safe() @ shown.matrix_world for mount in mounts
            }
            found[obj] = PropSample(self._held_by(shown), matrices)
        return found

    def mounts(self, seen: Sequence[Mapping[Any, PropSample]]) -> dict[Any, Mount]:
        """What holds each for the longest. One that nothing ever holds stays with its parent, or behind."""
        mounts = {}
        for obj in self.objects:
            holders = [mount for each in seen if (mount := each[obj].held_by)]
            longest = max(dict.fromkeys(holders), key=holders.count, default=None)
            if mount := longest or self._held_now[obj] or self._parent_mount(obj):
                mounts[obj] = mount
        return mounts

    def _holds(self, obj: Any) -> list[Any]:
        return [
            hold for hold in attachments_of(obj) if hold.target and hold.target.original in self._hierarchy
        ]

    def _held_by(self, obj: Any) -> Mount | None:
        holds = [hold for hold in self._holds(obj) if hold.enabled and hold.influence >= 0.5]
        return _mount_of(holds[-1]) if holds else None

    def _parent_mount(self, obj: Any) -> Mount | None:
        bone = obj.parent_bone if obj.parent_type == "BONE" else ""
        return _mount(obj.parent, bone) if obj.parent in self._hierarchy else None


def hang(obj: Any, mount: Mount, temporary: TemporaryChanges) -> None:
    """Make it a plain child of the mount, which only `channels` move."""
    # Setting a parent resets the others, so the parent is restored first.
    for name in ("matrix_parent_inverse", "parent_bone", "parent_type", "parent"):
        own = getattr(obj, name)
        temporary.callback(setattr, obj, name, own.copy() if isinstance(own, Matrix) else own)
    # A change of rotation mode converts the rotation, so the rotation is restored last.
    for name in (*TRANSFORMS, *_DELTAS):
        temporary.callback(setattr, obj, name, tuple(getattr(obj, name)))
    temporary.change(obj, rotation_mode="QUATERNION")
    for name, idle in _DELTAS.items():
        setattr(obj, name, idle)
    for each in (*obj.constraints, *filter(_is_transform, animation.drivers(obj))):
        temporary.change(each, mute=True)
    obj.parent, obj.parent_type = mount.carrier, "BONE" if mount.bone else "OBJECT"
    obj.parent_bone, obj.matrix_parent_inverse = mount.bone, Matrix.Identity(4)


def lead_by_empty(target: Target, scene: Any, temporary: TemporaryChanges) -> None:
    """The FBX exporter takes the actions off the objects that it writes, so an empty plays this one."""
    prop: Any = target.block
    empty: Any = bpy.data.objects.new("AnimGraph Lead", None)
    temporary.callback(bpy.data.objects.remove, empty)
    scene.collection.objects.link(empty)
    for name in ("parent", "parent_type", "parent_bone", "rotation_mode"):
        setattr(empty, name, getattr(prop, name))
    versions.assign(empty.animation_data_create(), target.action, target.slot)
    follow = prop.constraints.new("COPY_TRANSFORMS")
    temporary.callback(prop.constraints.remove, follow)
    follow.target = empty


def channels(matrices: Sequence[Matrix]) -> dict[Address, Channel]:
    location, rotation, scale = map(np.array, zip(*(matrix.decompose() for matrix in matrices), strict=True))
    rotation = rotations.to_continuous_channels(rotation, "QUATERNION")
    parts = {"location": location, "rotation_quaternion": rotation, "scale": scale}
    return {(name, at): Channel(column) for name, rows in parts.items() for at, column in enumerate(rows.T)}


def _may_move(obj: Any) -> bool:
    curves = [*animation.active_curves(obj).values(), *animation.drivers(obj)]
    curves += [curve for strip in animation.playing_strips(obj) for curve in animation.strip_curves(strip)]
    return bool(obj.constraints) or any(map(_is_transform, curves))


def _is_transform(curve: Any) -> bool:
    return curve.data_path.removeprefix("delta_") in TRANSFORMS


def _mount_of(hold: Any) -> Mount:
    return _mount(hold.target.original, hold.subtarget)


def _mount(carrier: Any, bone: str) -> Mount:
    return Mount(carrier, bone if carrier.pose and bone in carrier.pose.bones else "")


def _matrix(mount: Mount, depsgraph: bpy.types.Depsgraph) -> Any:
    shown = mount.carrier.evaluated_get(depsgraph)
    if not mount.bone:
        return shown.matrix_world
    bone = shown.pose.bones[mount.bone]
    return shown.matrix_world @ bone.matrix @ Matrix.Translation((0.0, bone.bone.length, 0.0))
