"""Where an object is on any frame, from its keys, without changing the scene's frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...runtime import rotations
from ...runtime.arrays import Floats
from ...runtime.clip import TRANSFORMS, rotation_property
from . import animation, takeover
from .paths import Address, Slider
from .settings import root_motion_of

#: None stands for now, when a keyed value may have been dragged away from its keys.
Frames = Sequence[float] | None


def numbers(block: Any, addresses: Sequence[Address], frames: Frames) -> Floats:
    """(frame, address): as keyed, and where a graph overwrites them, as they would be without it."""
    curves = {} if frames is None else animation.active_curves(block)
    own = takeover.own_values(block) if takeover.is_taken(block) else {}
    table = np.empty((1 if frames is None else len(frames), len(addresses)))
    for column, address in enumerate(addresses):
        if curve := curves.get(address):
            table[:, column] = list(map(curve.evaluate, frames or ()))
        else:
            table[:, column] = own[address] if address in own else Slider(address).get(block) or 0.0
    return table


def channel(obj: Any, path: str, frames: Frames) -> Floats:
    return numbers(obj, [(path, index) for index in range(len(getattr(obj, path)))], frames)


def basis(obj: Any, frames: Frames) -> Floats:
    """(frame, 4, 4): with its own deltas, and without root motion."""
    mode = obj.rotation_mode
    turn = rotations.from_channels(channel(obj, rotation_property(mode), frames), mode)
    if mode != "AXIS_ANGLE":
        delta = channel(obj, "delta_" + rotation_property(mode), frames)
        turn = rotations.multiply(rotations.from_channels(delta, mode), turn)
    matrices = np.tile(np.identity(4), (len(turn), 1, 1))
    scale = channel(obj, "scale", frames) * channel(obj, "delta_scale", frames)
    matrices[:, :3, :3] = rotations.to_matrix(turn) * scale[:, None, :]
    matrices[:, :3, 3] = channel(obj, "location", frames) + channel(obj, "delta_location", frames)
    return matrices


def world(obj: Any, frames: Frames, below: Any = None) -> Floats:
    """(frame, 4, 4), for an object that `is_plain`. Given one of its lineage, it is relative to that."""
    if obj == below:
        return np.identity(4)[None]
    own = basis(obj, frames)
    return world(obj.parent, frames, below) @ np.array(obj.matrix_parent_inverse) @ own if obj.parent else own


def lineage(obj: Any, below: Any = None) -> list[Any]:
    return [obj, *lineage(obj.parent, below)] if obj and obj != below else []


def is_simulated(obj: Any) -> bool:
    """Whether the rigid body world moves it."""
    return bool(obj.rigid_body and obj.rigid_body.type == "ACTIVE" and not obj.rigid_body.kinematic)


def is_plain(obj: Any, without_root_motion: bool = False, below: Any = None) -> bool:
    """Whether its keys and those of its parents tell where it is, in the world or relative to an ancestor."""
    for each in lineage(obj, below):
        is_driven = any(path.removeprefix("delta_") in TRANSFORMS for path, _ in animation.indirect(each))
        is_carried = each.parent and (
            each.parent_type not in ("OBJECT", "ARMATURE") or getattr(each.parent.data, "use_path", False)
        )
        is_moved = root_motion_of(each) == "object" and not (without_root_motion and each == obj)
        if is_driven or is_carried or is_moved or each.constraints or is_simulated(each):
            return False
    return True
