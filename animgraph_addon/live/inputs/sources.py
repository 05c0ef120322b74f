"""What an input is evaluated from. Comparing that before and after an edit is much cheaper than sampling."""

import math
from typing import Any

from bpy.types import FCurve

from ...data.curve_keys import CurveKeys
from ...scene.dependencies import Dependencies, StripMixing


class Sources(Dependencies):
    """Keeps active actions' curves apart from the fingerprint, as an edit to those has a first frame."""

    def __init__(self, scene: Any) -> None:
        super().__init__(scene, {})
        self._curves: list[CurveKeys] = []

    def curve(self, curve: FCurve, mixing: object = ()) -> None:
        if mixing is None or isinstance(mixing, StripMixing):
            super().curve(curve, mixing)
        else:
            self.add((mixing, curve.array_index))
            self._curves.append(CurveKeys(curve))

    def first_change(self, earlier: "Sources") -> float:
        """Before this frame, the input has the values that it had. Infinite if nothing has changed."""
        if self.fingerprint != earlier.fingerprint:
            return -math.inf
        pairs = zip(self._curves, earlier._curves, strict=True)
        return min((now.first_change(before) for now, before in pairs), default=math.inf)
