"""Clips: an action's curves as arrays, and their sampling for one layout of bones."""

from collections.abc import Callable, Generator, Hashable
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from ..errors import AnimGraphError
from ..jobs import Job, finish
from ..maths import rotations
from ..maths.arrays import Floats
from ..maths.sparse_spline import SparseSpline
from ..maths.spline import Spline
from ..names import spelled
from ..rig.pose import LOCATION, ROTATION, SCALE, WEIGHT, Layout, Pose
from .blending import normalize_rotations
from .plan import Plan

#: The bone properties that make up a pose: the first row of each in a pose array, and its length.
TRANSFORMS = {
    "location": (LOCATION.start, 3),
    "rotation_quaternion": (ROTATION.start, 4),
    "rotation_euler": (ROTATION.start, 3),
    "rotation_axis_angle": (ROTATION.start, 4),
    "scale": (SCALE.start, 3),
}
#: The property and the component of each row of a pose array.
POSE_CHANNELS = [
    (name, i) for name in ("location", "rotation_quaternion", "scale") for i in range(TRANSFORMS[name][1])
]


def rotation_property(mode: str) -> str:
    """The bone property that holds the rotation in this mode."""
    return "rotation_euler" if mode in rotations.EULER_ORDERS else f"rotation_{mode.lower()}"


class Channel(NamedTuple):
    #: The name of a bone, or of a curve.
    target: str
    #: One of `TRANSFORMS` for a bone. Empty for a curve.
    property: str = ""
    component: int = 0


class Marker(NamedTuple):
    name: str
    frame: float


class ClipError(AnimGraphError):
    """Why an action cannot be played. The reason holds under any name."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f"Action '{name}' {reason}")
        self.reason = reason


class LazySpline:
    """A clip's values, which are read when they are first asked for. `read` may raise ClipError."""

    def __init__(self, read: Callable[[], Spline | SparseSpline | Job[Spline | SparseSpline]]) -> None:
        self._read = read
        #: The values, or the reason why there are none.
        self._result: Spline | SparseSpline | str | None = None

    def reading(self) -> Job[None]:
        if self._result is None:
            try:
                found = self._read()
                self._result = (yield from found) if isinstance(found, Generator) else found
            except ClipError as error:
                self._result = error.reason

    def get(self, name: str) -> Spline | SparseSpline:
        """`name` is the clip's, for an error."""
        if self._result is None:
            finish(self.reading())
        assert self._result is not None
        if isinstance(self._result, str):
            raise ClipError(name, self._result)
        return self._result


@dataclass(frozen=True, eq=False)
class Clip:
    """Raw channels over a range of the clip's own frames. Shared between rigs.

    All but the channels' values is known at once. Those may be read on first use, by `spline`.
    After an edit, a new clip that `moves_as` the old one gives the same poses and root motion.
    """

    name: str
    channels: tuple[Channel, ...]
    #: A column for each channel.
    values: Spline | SparseSpline | LazySpline
    start: float
    end: float
    frame_rate: float
    markers: tuple[Marker, ...] = ()
    #: Warnings from reading the action, for the nodes that play it to show.
    warnings: tuple[str, ...] = ()
    #: Channels that do not play, but still tell which rotation mode a bone was keyed in.
    muted: tuple[Channel, ...] = ()
    _samplers: "WeakValueDictionary[Layout, Sampler]" = field(
        default_factory=WeakValueDictionary, init=False, repr=False
    )

    #: What nodes have computed from its motion, for other rigs that are alike and for the graph's next edit.
    #: All clips that move as it does share this.
    derived: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def length(self) -> float:
        """In seconds."""
        return (self.end - self.start) / self.frame_rate

    @property
    def spline(self) -> Spline | SparseSpline:
        """The values, read now if need be. Raises ClipError if they turn out to be unusable."""
        return self.values.get(self.name) if isinstance(self.values, LazySpline) else self.values

    @cached_property
    def curves(self) -> tuple[str, ...]:
        """The names of the curves that it keys, such as shape keys."""
        return tuple(channel.target for channel in self.channels if not channel.property)

    def is_usable(self) -> bool:
        """Whether it has values, which this reads."""
        try:
            return self.spline is not None
        except ClipError:
            return False

    def reading(self) -> Job[None]:
        """Read the values bit by bit, so that `spline` need not wait."""
        if isinstance(self.values, LazySpline):
            yield from self.values.reading()

    def moves_as(self, other: "Clip") -> bool:
        """Whether the two are known to differ at most in name, markers and warnings. It reads neither."""
        return self.derived is other.derived

    def labelled(self, name: str, markers: tuple[Marker, ...], warnings: tuple[str, ...]) -> "Clip":
        """A clip that moves as this one does, and shares all that is computed from that motion."""
        clip = copy(self)
        vars(clip).update(name=name, markers=markers, warnings=warnings)
        return clip

    def sampler(self, layout: Layout) -> "Sampler":
        sampler = self._samplers.get(layout)
        if sampler is None:
            sampler = self._samplers[layout] = Sampler(self, layout)
        return sampler


NO_CLIP = Clip("", (), Spline.stack((), 0.0, 0.0), 0.0, 0.0, 1.0)


def _spelled_for(layout: Layout, channels: tuple[Channel, ...]) -> list[Channel]:
    bones = {name: spelled(name, layout.bones) for name in {each.target for each in channels}}
    return [each if each.target.isascii() else each._replace(target=bones[each.target]) for each in channels]


class _ChannelMap:
    """Where a clip's channels go in a pose array."""

    def __init__(
        self, channels: tuple[Channel, ...], muted: tuple[Channel, ...], layout: Layout, is_additive: bool
    ) -> None:
        self._layout, self._unkeyed = layout, layout.neutral if is_additive else layout.empty
        #: Bones whose Euler keys had to be read as XYZ, as the bone itself has no Euler order.
        self.guessed_orders: list[str] = []
        #: The columns that are keyed in each rotation mode but quaternions.
        self.conversions: dict[str, list[int]] = {}
        #: The pose array before the keyed channels are filled in, and the channel for each row and column.
        self.blank = self._unkeyed.data.copy()
        self.cells: dict[tuple[int, int], int] = {}
        bones: dict[str, dict[Channel, int]] = {}
        curves = {name: len(layout.bones) + i for i, name in enumerate(layout.curves)}
        for i, channel in enumerate(_spelled_for(layout, channels)):
            if channel.property:
                bones.setdefault(channel.target, {})[channel] = i
            elif channel.target in curves:
                self.cells[0, curves[channel.target]] = i
        silent = _spelled_for(layout, muted)
        for column, name in enumerate(layout.bones):
            if name in bones:
                keyed = {c.property for c in (*bones[name], *silent) if c.target == name}
                self._place_bone(column, self._keyed_mode(column, keyed), bones.pop(name))
        self.blank[WEIGHT, [column for _, column in self.cells]] = 1.0
        #: Bones that the clip keys and the layout lacks.
        self.missing_bones = list(bones)

    def _place_bone(self, column: int, mode: str, channels: dict[Channel, int]) -> None:
        if mode != "QUATERNION":
            self.conversions.setdefault(mode, []).append(column)
            unkeyed = rotations.to_channels(self._unkeyed.rotation[column], mode)
            self.blank[ROTATION.start : ROTATION.start + len(unkeyed), column] = unkeyed
        played = "location", "scale", rotation_property(mode)
        for channel, index in channels.items():
            if channel.property in played:
                self.cells[TRANSFORMS[channel.property][0] + channel.component, column] = index

    def _keyed_mode(self, column: int, keyed: set[str]) -> str:
        """The bone's own rotation mode if the clip has keys in it, or else the mode that it does have."""
        own = self._layout.rotation_modes[column] if self._layout.rotation_modes else "QUATERNION"
        modes = (own, "QUATERNION", "AXIS_ANGLE", "XYZ")
        mode = next((mode for mode in modes if rotation_property(mode) in keyed), "QUATERNION")
        if mode == "XYZ" != own:
            self.guessed_orders.append(self._layout.bones[column])
        return mode


#: The clips of one character mostly have the same channels.
_channel_map = lru_cache(maxsize=16)(_ChannelMap)


class Sampler:
    """The pose operation that samples one clip. Its argument is the clip's frame.

    Channels are interpolated as they were keyed and become quaternions afterwards, as in Blender.
    The clip's values are not read until it samples.
    """

    def __init__(self, clip: Clip, layout: Layout, is_additive: bool = False) -> None:
        self._clip = clip
        self._layout = layout
        self._map = _channel_map(clip.channels, clip.muted, layout, is_additive)
        self.guessed_orders, self.missing_bones = self._map.guessed_orders, self._map.missing_bones
        self.is_empty = not self._map.cells
        self._is_full = bool(self._map.blank[WEIGHT].all())

    @cached_property
    def _sample(self) -> Callable[[Any], Floats]:
        """Gives the pose arrays at some frames, with the rotations as they were keyed."""
        rows, columns = np.array(list(self._map.cells), dtype=int).reshape(-1, 2).T
        return self._clip.spline.scattered(list(self._map.cells.values()), self._map.blank, rows, columns)

    def __call__(self, arguments: Floats) -> Pose:
        data = self._sample(arguments.item() if arguments.ndim == 1 else arguments[..., 0])
        for mode, columns in self._map.conversions.items():
            width = len(rotations.rest_channels(mode))
            channels = data[..., ROTATION, columns].swapaxes(-1, -2)[..., :width]
            data[..., ROTATION, columns] = rotations.from_channels(channels, mode).swapaxes(-1, -2)
        normalize_rotations(data)
        return Pose(data, self._layout, self._is_full)

    def plan(self, plan: Plan, frame: float) -> int:
        plan.steps.append(
            (self._additive if plan.is_additive and self._layout.unkeyed else self, (frame,), ())
        )
        return len(plan.steps) - 1

    @cached_property
    def _additive(self) -> "Sampler":
        return Sampler(self._clip, self._layout, is_additive=True)

    def covers(self, column: int) -> bool:
        return bool(self._map.blank[WEIGHT, column])
