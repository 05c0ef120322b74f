"""Root motion on the object, through its delta transform, so that the user's own placement stays free."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...runtime import rotations
from ...runtime.arrays import Floats
from ...runtime.clip import rotation_property
from ...runtime.ground import Ground
from ..scene import animation
from ..scene.paths import Address
from ..scene.placement import channel


def obstacle(obj: Any) -> str:
    """Why the object cannot take root motion, if it cannot."""
    if obj.rotation_mode == "AXIS_ANGLE":
        return "Axis Angle mode has no delta rotation"
    indirect = {path for path, _ in animation.indirect(obj)}
    if any(path.startswith("delta_") for path in indirect | {path for path, _ in animation.keyed(obj)}):
        return "its delta transform is animated"
    if indirect & {rotation_property(obj.rotation_mode), "scale"}:
        return "its rotation or scale is driven, or played by the NLA"
    return ""


class Mover:
    def __init__(self, obj: Any, ground: Ground) -> None:
        self._obj, self._ground, self._mode = obj, ground, obj.rotation_mode
        turn = "delta_" + rotation_property(self._mode)
        #: What it writes.
        self.addresses: list[Address] = [
            (path, index) for path in ("delta_location", turn) for index in range(len(getattr(obj, path)))
        ]

    def basis(self, frames: Sequence[float]) -> Floats:
        """(frame, channel): the object's own scale, and then its rotation."""
        scale = channel(self._obj, "scale", frames) * self._obj.delta_scale[:]
        return np.hstack((scale, channel(self._obj, rotation_property(self._mode), frames)))

    def values(self, travels: Floats, frames: Sequence[float], own: Floats) -> Floats:
        """(frame, address): the deltas that add the travel to the `own` ones."""
        basis = self.basis(frames)
        scale, rotation = basis[:, :3], rotations.from_channels(basis[:, 3:], self._mode)
        whole = rotations.multiply(rotations.from_channels(own[3:], self._mode), rotation)
        move, turn = self._ground.to_armature(travels)
        location = own[:3] + (rotations.to_matrix(whole) * (move * scale)[:, None, :]).sum(axis=-1)
        # A mirrored rig turns the other way.
        signs = np.copysign(1.0, scale)
        turned = rotations.multiply(
            whole, rotations.from_vector(turn * signs * signs.prod(axis=-1, keepdims=True))
        )
        delta = rotations.multiply(turned, rotations.inverse(rotation))
        return np.concatenate((location, rotations.to_continuous_channels(delta, self._mode)), axis=-1)
