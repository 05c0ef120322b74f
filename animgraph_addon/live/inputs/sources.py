"""What an input is evaluated from. Comparing that before and after an edit is much cheaper than sampling."""

import math
from collections.abc import Collection, Mapping
from typing import Any

from bpy.types import FCurve

from ....runtime.playback.player import first_affected
from ...data.curve_keys import CurveKeys
from ...data.curves import signature
from ...scene.dependencies import Dependencies, StripMixing


class Sources(Dependencies):
    """Also keeps the curves of active actions apart from all else, as an edit to those has a first frame."""

    def __init__(self, scene: Any, written: Mapping[int, Collection[str]] | None = None) -> None:
        super().__init__(scene, written or {})
        #: The Start Frame, if these are the sources of a rig's pose.
        self.start: int | None = None
        self._curves: list[CurveKeys] = []
        #: A hash of each other thing, and None in the place of each of those curves.
        self._others: list[int | None] = []

    def add(self, value: object) -> None:
        self.add_stored(value)
        self.add_unstored(value)

    def add_stored(self, value: object) -> None:
        """Add to the fingerprint alone what is compared by other means while the file is open."""
        super().add(value)

    def add_unstored(self, value: object) -> None:
        """Add what means nothing once the file is closed."""
        self._others.append(hash(value if isinstance(value, bytes) else repr(value)))

    def add_keys(self, curve: FCurve) -> None:
        """As `add_unstored`, for a curve that is read on the same frame as the input."""
        self._others.append(None)
        self._curves.append(CurveKeys(curve))

    def curve(self, curve: FCurve, mixing: object) -> None:
        if mixing is None or isinstance(mixing, StripMixing):
            super().curve(curve, mixing)
        else:
            self.add(mixing)
            self.add_stored(b"".join(signature(curve)))
            self.add_unstored((curve.data_path, curve.array_index))
            self.add_keys(curve)

    def first_change(self, earlier: "Sources") -> float:
        """Before this frame, the input has the values that it had. Infinite if nothing has changed."""
        if self._others != earlier._others:
            return -math.inf
        pairs = zip(self._curves, earlier._curves, strict=True)
        first = min((now.first_change(before) for now, before in pairs), default=math.inf)
        return first if self.start is None else first_affected(first, self.start)
