"""The keys on a rig's own bones, as clips for the Rig Pose node."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np
from bpy.types import FCurve

from ....runtime import Channel, Clip, Spline
from ....runtime.maths.arrays import Floats
from ... import versions
from ...clips.actions import bone_channel, require_finite
from ...data import animation
from ...data.curve_keys import CurveKeys
from ...data.curves import keys_of
from ...data.paths import Address, PropertyRef
from ...storage import rig_backup

#: Curves go on without end, so they are read this many frames at a time.
_BLOCK = 128
_BLOCKS_KEPT = 8


class OwnKeys:
    def __init__(self) -> None:
        #: What the graph now speaks for, though the rig's own action keys it.
        self.addresses: set[Address] = set()
        #: The first frame on which the keys have changed since a caller last reset this.
        self.changed_from = math.inf
        self._keys: dict[Address, CurveKeys] = {}
        self._rig: Any = None
        self._blocks: dict[int, Clip] = {}
        self._written: list[float] = []
        #: While the keys are muted, whether each curve of the action was muted before.
        self._mutes: list[bool] = []

    def __call__(self, frame: float) -> Clip | None:
        block = math.floor(frame / _BLOCK)
        if self.addresses and block not in self._blocks:
            if len(self._blocks) >= _BLOCKS_KEPT:
                del self._blocks[next(iter(self._blocks))]
            self._blocks[block] = self._read(block * _BLOCK, (block + 1) * _BLOCK)
        return self._blocks.get(block)

    def refresh(self, rig: Any, is_paused: bool) -> None:
        """Raises AnimGraphError for keys that cannot be played, and then gives none."""
        self._rig, self.addresses = rig, set()
        curves = [] if is_paused else list(self._curves().values())
        earlier, self._keys = self._keys, {animation.address_of(curve): CurveKeys(curve) for curve in curves}
        changes = (keys.first_change(earlier[address]) for address, keys in self._keys.items())
        first = min(changes, default=math.inf) if list(earlier) == list(self._keys) else -math.inf
        if first < math.inf:
            # A block's spline depends on all keys in it, if only in its last bits.
            start = (math.ceil(first / _BLOCK) - 1) * _BLOCK if first > -math.inf else first
            self.changed_from, self._blocks = min(self.changed_from, start), {}
        for curve in curves:
            require_finite(rig_backup.record_of(rig).own_action, curve, *keys_of(curve))
        self.addresses = set(map(animation.address_of, curves))

    def mute(self) -> None:
        """Keep Blender from playing the bare keys over the pose, as a simulation steps only once a frame."""
        if not self._mutes:
            self._mutes = [curve.mute for curve in self._all_curves()]
            for curve in self._curves().values():
                curve.mute = True

    def unmute(self, in_render: bool = False) -> bool:
        """Tells whether they were muted. A render is not told, as it would play them again."""
        mutes, self._mutes = self._mutes, []
        if mutes:
            self._all_curves().foreach_set("mute", mutes)
            if not in_render:
                self._rig.animation_data.action.update_tag()
        return bool(mutes)

    def reapply(self, addresses: Collection[Address], frame: float) -> None:
        """Put the bare keys back on channels that the graph no longer writes, as Blender does not at once."""
        curves = animation.active_curves(self._rig) if addresses else {}
        for address in curves.keys() & addresses:
            PropertyRef(address).set(self._rig, curves[address].evaluate(frame))

    def note_written(self) -> None:
        self._written = self._present()

    def are_reapplied(self, frame: float) -> bool:
        """Whether Blender has put the bare keys back on the bones since the graph wrote them."""
        present, curves = self._present(), animation.active_curves(self._rig)
        bare = [curves[address].evaluate(frame) if address in curves else 0.0 for address in self.addresses]
        return present != self._written and bool(np.allclose(present, bare, atol=1e-6))

    def _present(self) -> list[float]:
        return [PropertyRef(address).get(self._rig) or 0.0 for address in self.addresses]

    def _all_curves(self) -> Any:
        data = self._rig.animation_data
        return versions.fcurves(data.action, versions.slot_of(data))

    def _curves(self) -> dict[Channel, FCurve]:
        curves = animation.active_curves(self._rig).values()
        return {channel: curve for curve in curves if (channel := bone_channel(curve))}

    def _read(self, start: int, end: int) -> Clip:
        curves = self._curves()
        # Each is fitted to its values in the block, so that no key beyond that can change it.
        splines = [Spline.fit(curve.evaluate, _corners(curve, start, end)) for curve in curves.values()]
        return Clip("Own keys", tuple(curves), Spline.stack(splines, start, end), start, end, 1.0)


def _corners(curve: FCurve, start: int, end: int) -> Floats:
    every = np.arange(start, end) if curve.modifiers or not curve.keyframe_points else ()
    return np.unique(np.clip(np.concatenate((keys_of(curve)[0], every, (start, end))), start, end))
