"""Root motion on the object, through its delta transform, so that the user's own placement stays free."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ....runtime import Problem
from ....runtime.animation.clip import rotation_property
from ....runtime.maths import rotations
from ....runtime.maths.arrays import Floats
from ....runtime.rig.ground_space import GroundSpace
from ...data import animation
from ...data.paths import Address
from ...scene.placement import channel


def destination(obj: Any, wanted: str, problems: list[Problem]) -> str:
    """Where root motion can go. A warning is added to `problems` if that is not where it is `wanted`."""
    if wanted != "object" or not (reason := _obstacle(obj)):
        return wanted
    message = f"Root motion goes to the root bone instead of the object, as {reason}"
    problems.append(Problem(message, is_error=False))
    return "root_bone"


def _obstacle(obj: Any) -> str:
    """Why the object cannot take root motion, if it cannot."""
    if obj.rotation_mode == "AXIS_ANGLE":
        return "Axis Angle mode has no delta rotation"
    indirect = {path for path, _ in animation.indirect(obj)}
    if any(path.startswith("delta_") for path in indirect | {path for path, _ in animation.keyed(obj)}):
        return "its delta transform is animated"
    if indirect & {rotation_property(obj.rotation_mode), "scale"}:
        return "its rotation or scale is driven, or played by the NLA"
    return ""


class RootMotionWriter:
    def __init__(self, obj: Any, ground: GroundSpace) -> None:
        self._obj, self._ground, self._mode = obj, ground, obj.rotation_mode
        delta = "delta_" + rotation_property(self._mode)
        #: What it writes.
        self.addresses: list[Address] = [
            (path, index) for path in ("delta_location", delta) for index in range(len(getattr(obj, path)))
        ]
        self._rotation = rotation_property(self._mode)
        self._is_keyed = any(path in ("scale", self._rotation) for path, _ in animation.keyed(obj))
        self._known: tuple[bytes, tuple[Floats, Floats, Floats]] | None = None

    def basis(self, frames: Sequence[float]) -> Floats:
        """(frame, channel): the object's own scale, and then its rotation. One row, if they have no keys."""
        obj = self._obj
        if not self._is_keyed:
            return np.array([(*(obj.scale * obj.delta_scale), *getattr(obj, self._rotation))])
        scales = channel(obj, "scale", frames) * obj.delta_scale[:]
        return np.hstack((scales, channel(obj, self._rotation, frames)))

    def values(self, root_deltas: Floats, frames: Sequence[float], own: Floats) -> Floats:
        """(frame, address): the deltas that add root motion to the `own` ones."""
        basis = self.basis(frames)
        if not self._known or self._known[0] != basis.tobytes() + own.tobytes():
            self._known = basis.tobytes() + own.tobytes(), self._effects(basis, own)
        axes, unturned, about_turned = self._known[1]
        location, half = own[:3] + (axes * root_deltas[:, None, :3]).sum(axis=-1), root_deltas[:, 3:] / 2
        delta = unturned * np.cos(half) + about_turned * np.sin(half)
        return np.concatenate((location, rotations.to_continuous_channels(delta, self._mode)), axis=-1)

    def _effects(self, basis: Floats, own: Floats) -> tuple[Floats, Floats, Floats]:
        """The ground's axes as columns in the parent's space, and the delta at yaws of 0 and 180 degrees."""
        scale, rotation = basis[:, :3], rotations.from_channels(basis[:, 3:], self._mode)
        whole = rotations.multiply(rotations.from_channels(own[3:], self._mode), rotation)
        # A mirrored rig turns the other way.
        signs = np.copysign(1.0, scale)
        up = self._ground.axes[2] * signs * signs.prod(axis=-1, keepdims=True)
        turned = rotations.multiply(whole, rotations.from_vector(np.pi * up))
        back = rotations.inverse(rotation)
        axes = (rotations.to_matrix(whole) * scale[:, None, :]) @ self._ground.axes.T
        return axes, rotations.multiply(whole, back), rotations.multiply(turned, back)
