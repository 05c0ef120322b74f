"""What a bake keeps: how many samples, of which bones, and how exactly."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...runtime import AnimGraphError
from ...runtime.analysis.reduction import Tolerance
from ...runtime.errors import suggestion
from ...runtime.limits import LAST_FRAME
from ...runtime.maths.arrays import Floats
from ...runtime.names import spelled
from .. import versions
from ..storage.armature import pose_bones

MOST_SAMPLES = 1_000_000
#: Blender takes keys that are closer than this many frames for one.
_CLOSEST = 0.02


class Options(NamedTuple):
    #: Samples a second, or 0 for one on each frame.
    rate: float = 0.0
    #: 'all', 'deform', 'selected', or the names of bones and bone collections.
    bones: str | tuple[str, ...] = "all"
    #: None keeps every sample.
    tolerance: Tolerance | None = None
    #: Whether to key the bones where their constraints and drivers put them.
    final: bool = False


def options_of(settings: Any, prefix: str = "") -> Options:
    """Those that `BakeSettings` show, or with their prefix `TakeOptions`."""

    def own(name: str) -> Any:
        return getattr(settings, prefix + name)

    bones = (own("bone_collection"),) if own("bones") == "COLLECTION" else own("bones").lower()
    tolerance = Tolerance(own("max_distance"), own("max_angle")) if own("reduce") else None
    return Options(own("rate"), bones, tolerance, own("final"))


def frame_range(first: int, last: int) -> range:
    if last < first:
        raise AnimGraphError(f"The last frame, {last}, is before the first, {first}")
    if last - first >= MOST_SAMPLES or max(-first, last) > LAST_FRAME:
        raise AnimGraphError(
            f"A bake takes at most {MOST_SAMPLES} frames, between -{LAST_FRAME} and {LAST_FRAME}"
        )
    return range(first, last + 1)


def spacing(rate: float, frame_rate: float) -> float:
    """The frames from one sample to the next."""
    step = frame_rate / rate if rate else 1.0
    if step < _CLOSEST:
        raise AnimGraphError(f"The sample rate can be at most {frame_rate / _CLOSEST:g} in this scene")
    # A rate is stored in 32 bits, and 29.97 must still mean a scene's own 30 / 1.001.
    return 1.0 if math.isclose(step, 1.0, rel_tol=1e-5) else step


def is_whole(length: float, step: float) -> bool:
    """Whether so many frames end on a sample."""
    return abs(length - round(length / step) * step) < _CLOSEST / 2


def sample_frames(first: int, last: float, step: float) -> Floats:
    """The last frame is always one of them, so that the length is exact."""
    steps = (last - first) / step
    if steps >= MOST_SAMPLES:
        raise AnimGraphError(f"A bake takes at most {MOST_SAMPLES} samples; lower the sample rate")
    count = round(steps) if is_whole(last - first, step) else math.ceil(steps)
    return np.append(np.round(first + step * np.arange(count), 9), last)


def chosen_bones(obj: Any, options: Options) -> set[str]:
    """A final transform holds only under its parent's, so then the bones above them count too."""
    bones = {bone.name: bone for bone in pose_bones(obj)}
    if options.bones == "all":
        return set(bones)
    if options.bones == "deform":
        names = {name for name, posed in bones.items() if posed.bone.use_deform}
    elif options.bones == "selected":
        names = set(versions.selected_bones(obj) if bones else ())
    else:
        names, collections = set(), obj.data.collections_all if bones else {}
        for name in (spelled(each, [*bones, *collections.keys()]) for each in options.bones):
            if name not in bones and name not in collections:
                hint = suggestion(name, [*bones, *collections.keys()])
                raise AnimGraphError(f"Rig '{obj.name}' has no bone or bone collection '{name}'{hint}")
            names |= {name} if name in bones else {bone.name for bone in collections[name].bones_recursive}
    if bones and not names:
        kind = options.bones if isinstance(options.bones, str) else "such"
        raise AnimGraphError(f"Rig '{obj.name}' has no {kind} bones to bake")
    above = (parent.name for name in names for parent in bones[name].parent_recursive)
    return names | set(above) if options.final else names
