"""Evaluating an object's transform from its keys, strips and drivers, without changing the frame."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from mathutils import Matrix

from ...runtime.animation.clip import TRANSFORMS, rotation_property
from ...runtime.maths import rotations
from ...runtime.maths.arrays import Floats
from ..data import animation, drivers, nla
from ..data.animated_ids import split_curve_name
from ..data.paths import Address, PropertyRef, first_name
from ..storage import rig_backup
from ..storage.settings import is_enabled, root_motion_of

#: None stands for the current values, which the user may have dragged away from their keys.
Frames = Sequence[float] | None
#: Gives a number's value on some frames.
Track = Callable[[Sequence[float]], Any]
#: Drivers are followed through this many others at most, as they may form a loop.
_DEPTH = 4
#: Transforms of more frames than this are not cached.
_MOST_CACHED = 32
_AXES = {"LOC_X": 0, "LOC_Y": 1, "LOC_Z": 2}


def numbers(
    block: Any, addresses: Sequence[Address], frames: Frames, current: Sequence[float] = ()
) -> Floats:
    """(frame, address): the animated values, ignoring what a graph has written over them.

    Giving the `current` values saves looking each one up.
    """
    curves = {} if frames is None else animation.active_curves(block)
    indirect = () if frames is None else animation.indirect(block)
    own = rig_backup.own_values(block) if rig_backup.is_taken(block) else {}
    table = np.empty((1 if frames is None else len(frames), len(addresses)))
    for column, address in enumerate(addresses):
        if address in indirect and (track := evaluator_of(block, address)):
            table[:, column] = track(frames or ())
        elif curve := curves.get(address):
            table[:, column] = list(map(curve.evaluate, frames or ()))
        elif address in own:
            table[:, column] = own[address]
        else:
            table[:, column] = current[column] if current else PropertyRef(address).get(block) or 0.0
    return table


def current_values(rig: Any, curves: Collection[str]) -> dict[str, float]:
    """The current values of some of a rig's own properties, by their curve names."""
    values = numbers(rig, [split_curve_name(name)[1] for name in curves], None)[0].tolist()
    return dict(zip(curves, values, strict=True))


def evaluator_of(block: Any, address: Address, depth: int = _DEPTH) -> Track | None:
    """Evaluates a transform channel or a custom property. None if only Blender can."""
    if not (bounds := _bounds(block, address)):
        return None
    default, low, high = bounds
    driver: Any = next(
        (each for each in animation.drivers(block) if animation.address_of(each) == address), None
    )
    if driver:
        function = drivers.function_of(driver)
        variables = [_variable(each, depth - 1) for each in driver.driver.variables] if depth else [None]
        if not (function and all(variables)):
            return None

        def driven(frames: Sequence[float]) -> Floats:
            rows = np.array([frames, *(track(frames) for track in variables if track)], np.float32).T.tolist()
            return np.clip([function(row[0], row[1:]) for row in rows], low, high)

        return driven
    if address not in animation.keyed(block):
        return lambda frames: np.full(len(frames), PropertyRef(address).get(block))
    curve = nla.curve_of(block, address, default)
    return (lambda frames: np.clip(list(map(curve, frames)), low, high)) if curve else None


def _bounds(block: Any, address: Address) -> tuple[float, float, float] | None:
    """The default and the limits of a float property."""
    path, index = address
    if not isinstance(PropertyRef(address).get(block), float):
        return None
    if path.startswith('["'):
        ui = block.id_properties_ui(first_name(path)).as_dict()
        default = float(np.resize(ui.get("default", 0.0), index + 1)[index])
        return default, ui.get("min", -np.inf), ui.get("max", np.inf)
    if path.removeprefix("delta_") in TRANSFORMS:
        return block.bl_rna.properties[path].default_array[index], -np.inf, np.inf
    return None


def _variable(variable: Any, depth: int) -> Track | None:
    target = variable.targets[0]
    block = target.id
    # A graph may write to any property of its rig.
    if not block or block.id_type != "OBJECT" or any(map(is_enabled, lineage(block))):
        return None
    if variable.type == "SINGLE_PROP":
        if not (parts := re.fullmatch(r'(\w+|\["[^"]*"\])(?:\[(\d)\]|\.([xyz]))?', target.data_path)):
            return None
        is_whole = parts[2] is None and parts[3] is None
        if (is_whole and PropertyRef((parts[1], 1)).get(block) is not None) or (
            parts[3] and "quaternion" in parts[1]
        ):
            return None
        return evaluator_of(block, (parts[1], int(parts[2] or "xyz".index(parts[3] or "x"))), depth)
    is_location = variable.type == "TRANSFORMS" and target.transform_type in _AXES and not target.bone_target
    is_keyed = not any(map(animation.indirect, lineage(block))) and is_plain(block)
    if is_location and is_keyed and target.transform_space == "WORLD_SPACE":
        return lambda frames: world(block, frames)[:, _AXES[target.transform_type], 3]
    return None


def channel(obj: Any, path: str, frames: Frames) -> Floats:
    return channels(obj, [path], frames)[0]


def channels(obj: Any, paths: Sequence[str], frames: Frames) -> list[Floats]:
    """(frame, component) for each of some properties."""
    values = [getattr(obj, path)[:] for path in paths]
    sizes = list(map(len, values))
    addresses = [(path, index) for path, size in zip(paths, sizes, strict=True) for index in range(size)]
    table = numbers(obj, addresses, frames, [number for each in values for number in each])
    return [table[:, start:end] for start, end in pairwise(accumulate(sizes, initial=0))]


def basis(obj: Any, frames: Frames) -> Floats:
    """(frame, 4, 4): with its own deltas, and without root motion."""
    mode = obj.rotation_mode
    paths = ["location", "delta_location", "scale", "delta_scale", rotation_property(mode)]
    paths += [f"delta_{paths[-1]}"] * (mode != "AXIS_ANGLE")
    parts = channels(obj, paths, frames)
    table, sizes = np.hstack(parts), tuple(part.shape[1] for part in parts)
    distinct = table[:1] if (table == table[:1]).all() else table
    compose = _matrices if len(distinct) <= _MOST_CACHED else _matrices.__wrapped__
    return compose(mode, sizes, distinct.tobytes()).repeat(len(table) if len(distinct) == 1 else 1, axis=0)


@lru_cache(maxsize=1024)
def _matrices(mode: str, sizes: tuple[int, ...], numbers: bytes) -> Floats:
    """Cached, as each rig of a crowd asks for its own fixed transform and for the same targets."""
    table = np.frombuffer(numbers).reshape(-1, sum(sizes))
    parts = (table[:, start:end] for start, end in pairwise(accumulate(sizes, initial=0)))
    location, delta_location, scale, delta_scale, own, *deltas = parts
    rotation = rotations.from_channels(own, mode)
    for delta in deltas:
        rotation = rotations.multiply(rotations.from_channels(delta, mode), rotation)
    matrices = np.tile(np.identity(4), (len(rotation), 1, 1))
    matrices[:, :3, :3] = rotations.to_matrix(rotation) * (scale * delta_scale)[:, None, :]
    matrices[:, :3, 3] = location + delta_location
    return matrices


def world(obj: Any, frames: Frames, below: Any = None) -> Floats:
    """(frame, 4, 4), for an object that `is_plain`. With `below`, it is relative to that ancestor."""
    if obj == below:
        return np.identity(4)[None]
    own = basis(obj, frames)
    return world(obj.parent, frames, below) @ np.array(obj.matrix_parent_inverse) @ own if obj.parent else own


def from_own_origin(obj: Any, frames: Frames) -> Floats:
    """As `world`, were the object's topmost ancestor at the world's origin."""
    own = basis(obj, frames)
    if obj.parent:
        return from_own_origin(obj.parent, frames) @ np.array(obj.matrix_parent_inverse) @ own
    own[:, :3, 3] = 0.0
    return own


def evaluated_world(obj: Any) -> Any:
    """The world matrix as Blender has evaluated it, with constraints but without root motion."""
    return obj.matrix_world @ obj.matrix_basis.inverted_safe() @ Matrix(basis(obj, None)[0].tolist())


def lineage(obj: Any, below: Any = None) -> list[Any]:
    return [obj, *lineage(obj.parent, below)] if obj and obj != below else []


def is_simulated(obj: Any) -> bool:
    """Whether the rigid body world moves the object."""
    return bool(obj.rigid_body and obj.rigid_body.type == "ACTIVE" and not obj.rigid_body.kinematic)


def is_plain(obj: Any, without_root_motion: bool = False, below: Any = None) -> bool:
    """Whether keys and simple drivers alone give its transform, in the world or relative to an ancestor."""
    for each in lineage(obj, below):
        driven = (at for at in animation.indirect(each) if at[0].removeprefix("delta_") in TRANSFORMS)
        is_driven = not all(evaluator_of(each, address) for address in driven)
        is_carried = each.parent and (
            each.parent_type not in ("OBJECT", "ARMATURE") or getattr(each.parent.data, "use_path", False)
        )
        is_moved = root_motion_of(each) == "object" and not (without_root_motion and each == obj)
        if is_driven or is_carried or is_moved or each.constraints or is_simulated(each):
            return False
    return True


def may_move(obj: Any, below: Any = None, without_root_motion: bool = False) -> bool:
    """Whether a change of frame may move it, in the world or relative to an ancestor."""
    curves = (animation.keyed(each) | animation.indirect(each) for each in lineage(obj, below))
    is_keyed = any(path.removeprefix("delta_") in TRANSFORMS for each in curves for path, _ in each)
    return is_keyed or not is_plain(obj, without_root_motion=without_root_motion, below=below)
