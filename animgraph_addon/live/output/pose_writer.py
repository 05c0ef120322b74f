"""Writing a pose onto a rig."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from bpy.types import ID

from ....runtime import Layout, Pose, RootDelta
from ....runtime.animation.clip import TRANSFORMS, rotation_property
from ....runtime.maths import rotations
from ....runtime.maths.arrays import Floats
from ....runtime.rig.pose import LOCATION, ROTATION, ROWS, SCALE
from ...data import animation, paths
from ...data.animated_ids import split_curve_name
from ...data.paths import Address
from ...storage import bakes, rig_backup
from .root_motion_writer import RootMotionWriter

#: The name and the values of each property of the bones.
Channels = Iterable[tuple[str, Any]]


def bones_by_mode(layout: Layout) -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for index, mode in enumerate(layout.rotation_modes):
        groups.setdefault(mode, []).append(index)
    return groups


def are_locked(bones: Any) -> bool:
    """Whether they belong to another file. `foreach_set` then does nothing, and says nothing."""
    return bool(bones[0].is_property_readonly("location"))


def write_channel(bones: Any, name: str, values: Any, is_locked: bool) -> None:
    if is_locked:
        for bone, row in zip(bones, values.reshape(len(bones), -1).tolist(), strict=True):
            setattr(bone, name, row)
    else:
        bones.foreach_set(name, values)


class BoneChannels:
    def __init__(self, layout: Layout) -> None:
        self._count = len(layout.bones)
        # Picks location, rotation and scale out of a pose array, in the order that Blender takes them.
        offsets = np.arange(layout.empty.data.size).reshape(ROWS, -1)[:, : self._count]
        self._order = np.concatenate([offsets[rows].T.ravel() for rows in (LOCATION, ROTATION, SCALE)])
        self._other_modes = {m: bones for m, bones in bones_by_mode(layout).items() if m != "QUATERNION"}

    def __call__(self, pose: Pose) -> dict[str, Any]:
        """Each property of all bones as Blender takes it, after any leading axis of the pose."""
        count, rows = self._count, pose.data.shape[:-2]
        flat = pose.data.reshape(*rows, -1).take(self._order, axis=-1).astype(np.float32)
        channels = {
            "location": flat[..., : 3 * count],
            "rotation_quaternion": flat[..., 3 * count : 7 * count],
            "scale": flat[..., 7 * count :],
        }
        for mode, indices in self._other_modes.items():
            name = rotation_property(mode)
            if name not in channels:
                channels[name] = np.tile(rotations.rest_channels(mode).astype(np.float32), (*rows, count))
            converted = rotations.to_channels(pose.rotation[..., indices, :], mode)
            channels[name].reshape(*rows, count, -1)[..., indices, :] = converted
        return channels


class PoseWriter:
    """Leaves alone whatever Blender itself animates on the rig, as Blender would win on the next frame."""

    def __init__(
        self,
        layout: Layout,
        animated_ids: Sequence[Any],
        motion_writer: RootMotionWriter | None,
        read: Collection[Address],
        yielded: Collection[int],
    ) -> None:
        """`read` are the keyed addresses of the rig that the graph reads, and so writes after all.

        `yielded` are the indices of the animated IDs that another rig drives.
        """
        self._animated_ids, self.motion_writer = animated_ids, motion_writer
        self._count = len(layout.bones)
        self._is_locked = bool(self._count) and are_locked(animated_ids[0].pose.bones)
        keyed = [animation.keyed(block) for block in animated_ids]
        keyed[0] = keyed[0].difference(read)
        driven = [set(map(animation.address_of, animation.drivers(block))) for block in animated_ids]
        #: For each animated ID, the addresses that are left alone.
        self.kept = [a | b for a, b in zip(keyed, driven, strict=True)]
        #: The bones on which the rig's own keys win over the graph.
        self.keyed_bones: list[str] = []

        self.channels = BoneChannels(layout)
        self._kept_offsets: dict[str, list[int]] = {}
        index_of = {name: index for index, name in enumerate(layout.bones)}
        for path, component in sorted(self.kept[0]):
            bone, name = paths.split_bone(path) or ("", "")
            if bone in index_of and name in TRANSFORMS and component < TRANSFORMS[name][1]:
                offset = index_of[bone] * TRANSFORMS[name][1] + component
                self._kept_offsets.setdefault(name, []).append(offset)
                if (path, component) in keyed[0] and bone not in self.keyed_bones:
                    self.keyed_bones.append(bone)

        #: The index of the animated ID and the property of each curve: the layout's, then root motion's.
        self.curves = [(index, paths.PropertyRef(at)) for index, at in map(split_curve_name, layout.curves)]
        if motion_writer:
            self.curves += [(0, paths.PropertyRef(address)) for address in motion_writer.addresses]
        self._own = [
            rig_backup.own_values(block) if rig_backup.is_taken(block) else {} for block in animated_ids
        ]
        written = {(id_index, ref.address) for id_index, ref in self.curves}
        self._yielded = yielded
        #: For each animated ID, the addresses that only another rig's bake keys.
        self.baked_by_others = [set[Address]() for _ in animated_ids]
        for id_index in (each for each in yielded if bakes.is_baked(animated_ids[each])):
            self._own[id_index] = rig_backup.own_values(animated_ids[id_index])
            self.baked_by_others[id_index] = set(self._own[id_index])
            self.kept[id_index] -= self.baked_by_others[id_index]
        for id_index, values in enumerate(self._own):
            unwritten = [address for address in values if (id_index, address) not in written]
            for address in () if id_index in yielded else unwritten:
                self._restore(id_index, paths.PropertyRef(address))

    @cached_property
    def left_alone(self) -> object:
        """Which of the channels and curves of a pose it does not write, for comparing two writers."""
        return self._kept_offsets, [ref.address in self.kept[at] for at, ref in self.curves]

    def write(
        self, pose: Pose, root_delta: RootDelta, frame: float, channels: Channels | None = None
    ) -> None:
        """A batch passes the pose's `channels`, which are quicker to compute for all its rigs together."""
        rig = self._animated_ids[0]
        if self._count:
            self._write_bones(rig.pose.bones, self.channels(pose).items() if channels is None else channels)
        if self.curves:
            self._write_curves(Pose(pose.data[None], pose.layout), root_delta, frame)
        # `foreach_set` tags nothing. 'DATA' would also copy the armature, and update all that share it.
        rig.update_tag(refresh={"OBJECT"})

    def own_values(self) -> Any:
        """What each curve would be without the graph."""
        own = [self._own[m].get(ref.address, ref.get(self._animated_ids[m])) for m, ref in self.curves]
        return np.array([value or 0.0 for value in own], dtype=np.float64)

    def curve_values(
        self, poses: Pose, root_deltas: Sequence[RootDelta], frames: Sequence[float], own: Floats
    ) -> tuple[Floats, Floats]:
        """(frame, curve): the value of each of `curves`, and the weight that the graph has on it."""
        count = len(poses.layout.curves)
        values, weights = poses.curves_over(own[:count]), poses.curve_weights
        if not self.motion_writer:
            return values, weights
        deltas = self.motion_writer.values(np.array(root_deltas), frames, own[count:])
        return np.hstack((values, deltas)), np.hstack((weights, np.ones_like(deltas)))

    def _write_bones(self, bones: Any, channels: Channels) -> None:
        if not (self._kept_offsets or self._is_locked):
            write = bones.foreach_set
            for name, values in channels:
                write(name, values)
            return
        for name, values in channels:
            if offsets := self._kept_offsets.get(name):
                present = np.empty_like(values)
                bones.foreach_get(name, present)
                values[offsets] = present[offsets]
            write_channel(bones, name, values, self._is_locked)

    def _write_curves(self, pose: Pose, root_delta: RootDelta, frame: float) -> None:
        """A curve is the user's to change while it has no weight. Meanwhile its own value is in the file."""
        own = self.own_values()
        (values,), (weights,) = self.curve_values(pose, [root_delta], [frame], own)
        rows = zip(self.curves, own.tolist(), values.tolist(), weights, strict=True)
        for (id_index, ref), own_value, value, weight in rows:
            block, held = self._animated_ids[id_index], self._own[id_index]
            is_kept = id_index in self._yielded or ref.address in self.kept[id_index]
            if is_kept or (weight > 0 and ref.get(block) is None):
                continue
            if weight > 0:
                if ref.address not in held:
                    held[ref.address] = own_value
                    rig_backup.store_own_values(block, held)
                ref.set(block, value)
            elif ref.address in held:
                self._restore(id_index, ref)

    def _restore(self, id_index: int, ref: paths.PropertyRef) -> None:
        block, held = self._animated_ids[id_index], self._own[id_index]
        ref.set(block, held.pop(ref.address))
        rig_backup.store_own_values(block, held)


def copy_back(animated_ids: Sequence[ID], depsgraph: Any) -> None:
    """Call before writing after a render's evaluation.

    The write makes Blender copy the original data-block again, whose keyed values are those of the
    viewport's frame, without animating it again.
    """
    for block in animated_ids:
        evaluated = block.evaluated_get(depsgraph)
        for ref in map(paths.PropertyRef, animation.keyed(block)):
            if (value := ref.get(evaluated)) is not None:
                ref.set(block, value)
