"""A rig's parameter values on any frame, without changing the scene's frame."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ...runtime import Parameter
from ...runtime.arrays import Floats
from ...runtime.parameters import Values
from ..scene import animation, dependencies
from ..scene.parameters import components
from ..scene.paths import Address, custom_property
from .recording import Recording

#: Frames are sampled this many at a time, and an edit outdates them by whole blocks.
_BLOCK = 32


class Inputs:
    """Each number of each parameter is constant, keyed, or indirect (driven, or played by the NLA).

    `outdated` is told the first frame from which the values that were handed out no longer hold.
    """

    def __init__(self, parameters: Mapping[str, Parameter], outdated: Callable[[float], None]) -> None:
        self.rig: Any = None
        self.recording: Recording | None = None
        self._parameters = parameters
        self._outdated = outdated
        self._addresses = [
            (custom_property(name), index)
            for name, parameter in parameters.items()
            for index in range(3 if parameter.type == "vector" else 1)
        ]
        self._keyed: list[int] = []
        self._indirect: list[int] = []
        self._constant: list[int] = []
        self._present: list[Any] = []
        #: A hash of each block that was handed out, to find the first that an edit changes.
        self._hashes: dict[int, int] = {}
        self._block: tuple[int | None, list[Values]] = (None, [])

    def __call__(self, frame: int) -> Values:
        block, at = divmod(frame, _BLOCK)
        if block != self._block[0]:
            table = self._sample(block)
            self._hashes[block] = hash(table.tobytes())
            self._block = block, self._typed(table)
        return self._block[1][at]

    @property
    def indirect(self) -> list[Address]:
        return [self._addresses[column] for column in self._indirect]

    def fingerprint(self) -> str:
        return dependencies.fingerprint(self.rig, {path for path, _ in self.indirect})

    def refresh(self, rig: Any, start: int) -> None:
        """Find out again where each number comes from, and whether any has changed."""
        self.rig = rig
        indirect, keyed = animation.indirect(rig), animation.active_curves(rig)
        self._keyed, self._indirect, self._constant = [], [], []
        for column, address in enumerate(self._addresses):
            kind = (
                self._indirect if address in indirect else self._keyed if address in keyed else self._constant
            )
            kind.append(column)
        self._present = self.read(rig)
        if not self._indirect:
            self.recording = None
        else:
            key = (rig.animgraph.recording, tuple(self.indirect), self.fingerprint(), start)
            if self.recording is None or self.recording.key != key:
                self.recording = Recording(*key)
        for block in sorted(self._hashes):
            if self._hashes[block] != hash(self._sample(block).tobytes()):
                self._outdate(block * _BLOCK)
                break

    def check_constants(self) -> None:
        """A script can set a custom property without any notice, so this runs on every frame."""
        if self._constant:
            before, now = self._present, self.read(self.rig)
            self._present = now
            if any(now[i] != before[i] and repr(now[i]) != repr(before[i]) for i in self._constant):
                self._outdate(-math.inf)

    def observe(self, evaluated: Any, frame: int) -> None:
        """Learn the indirect values of this frame from the evaluated rig."""
        if (
            self.recording
            and (first := self.recording.observe(frame, self.read_indirect(evaluated))) is not None
        ):
            self._outdate(first)

    def dragged(self, frame: float) -> Values | None:
        """The values as they are now, if a keyed one was changed and not keyed."""
        curves = animation.active_curves(self.rig) if self._keyed else {}
        now, row = self.read(self.rig), self._sample_at(np.array([math.ceil(frame)]))
        keyed = row.copy()
        for column in self._keyed:
            if curve := curves.get(self._addresses[column]):
                keyed[0, column], row[0, column] = curve.evaluate(frame), now[column]
                if _as_blender_stores(keyed[0, column], now[column]):
                    row[0, column] = keyed[0, column]
        values = self._typed(row)[0]
        return None if repr(values) == repr(self._typed(keyed)[0]) else values

    def read(self, rig: Any) -> list[Any]:
        """The numbers that the rig's properties hold now. One that is missing has its default."""
        numbers: list[Any] = []
        for name, parameter in self._parameters.items():
            parts = components(rig.get(name))
            if parameter.type == "vector":
                numbers += parts if parts and len(parts) == 3 else parameter.initial
            else:
                numbers.append(parts[0] if parts else parameter.initial)
        return numbers

    def read_indirect(self, evaluated: Any) -> list[float]:
        numbers = self.read(evaluated)
        return [numbers[column] for column in self._indirect]

    def _outdate(self, frame: float) -> None:
        self._hashes = {block: value for block, value in self._hashes.items() if block * _BLOCK < frame}
        self._block = None, []
        self._outdated(frame)

    def _sample(self, block: int) -> Floats:
        return self._sample_at(np.arange(block * _BLOCK, (block + 1) * _BLOCK))

    def _sample_at(self, frames: Any) -> Floats:
        table = np.empty((len(frames), len(self._addresses)))
        table[:] = self._present
        curves = animation.active_curves(self.rig) if self._keyed else {}
        for column in self._keyed:
            if curve := curves.get(self._addresses[column]):
                table[:, column] = list(map(curve.evaluate, frames.tolist()))
        if self.recording:
            table[:, self._indirect] = self.recording.rows(frames)
        return table

    def _typed(self, table: Floats) -> list[Values]:
        return list(zip(*self._typed_columns(table), strict=True)) or [()] * len(table)

    def _typed_columns(self, table: Floats) -> Iterator[list[Any]]:
        columns = iter(table.T)
        for parameter in self._parameters.values():
            column = next(columns)
            if parameter.type == "vector":
                yield list(zip(column.tolist(), next(columns).tolist(), next(columns).tolist(), strict=True))
            elif parameter.type == "number":
                # The runtime warns of what is not finite, so that must get through.
                yield np.where(np.isfinite(column), column.clip(*parameter.limits), column).tolist()
            elif parameter.type in ("boolean", "trigger"):
                yield (column >= 0.5).tolist()
            else:
                limits = (0, len(parameter.choices) - 1) if parameter.choices else parameter.limits
                yield np.nan_to_num(column).clip(*limits).astype(int).tolist()


def _as_blender_stores(keyed: float, stored: Any) -> bool:
    """Whether a property holds what Blender makes of this value of its curve."""
    if isinstance(stored, bool):
        return stored == (keyed > 1 - 1e-6)
    return math.isclose(keyed, stored, rel_tol=1e-6, abs_tol=1e-9) if isinstance(stored, float) else False
