"""What a take gives the graph on each frame: its parameters, and its view of the scene."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from bpy.types import FCurve

from ...runtime import Parameter, Problem
from ...runtime.dynamics.colliders import Collider
from ...runtime.errors import listing
from ...runtime.graph.parameters import Values
from ...runtime.maths.arrays import Floats
from ...runtime.rig.scene_query import CollisionObject, CurvePoints, Reading, SceneQuery
from .. import versions
from ..data import animation
from ..data.paths import Address, first_name
from ..live.evaluation.shared_colliders import interpolated
from ..live.rig import LiveRig
from ..storage.parameters import addresses, addresses_of


def own_curves(take: Any) -> dict[Address, FCurve]:
    slots = versions.slots(take.timeline, "OBJECT") if take and take.timeline else ()
    return {animation.address_of(c): c for slot in slots[:1] for c in animation.playing(take.timeline, slot)}


class Timeline:
    """The player's frames run on where a loop repeats, so they are not always the take's or the scene's."""

    def __init__(self, rig: LiveRig, take: Any, first: int, solo: Mapping[str, Any] | None) -> None:
        """`solo` has the values that a state or blend sample asks for, and is None for other takes."""
        self._rig, self._curves, self._first = rig, own_curves(take), first
        self._parameters = rig.definition.parameters
        #: Whether the parameters are the take's own, and not the shot's.
        self.is_own = solo is not None or bool(take.timeline)
        #: Whether the scene stays on the first frame.
        self.is_still = solo is not None
        #: The frames after which the parameters repeat, or 0, and whether the scene does too.
        self.lap, self.scene_repeats = 0, False
        #: The scene queries of the take's evaluator, and by frame the readings that differ from the shot's.
        self.queries: Sequence[SceneQuery] = ()
        self.observed: dict[int, dict[SceneQuery, Reading]] = {}
        #: By frame and tag, the colliders of other rigs where they may differ from the shot's.
        self.colliders: dict[int, dict[str, list[Collider]]] = {}
        moving = animation.keyed(rig.obj) | animation.indirect(rig.obj)
        self._unkeyed: dict[str, Any] = {
            name: each.initial
            if moving.intersection(addresses(name, each))
            else rig.inputs.on_timeline(name, first)
            for name, each in self._parameters.items()
        } | {name: float(np.clip(v, *self._parameters[name].limits)) for name, v in (solo or {}).items()}

    def warnings(self) -> list[Problem]:
        unknown = self._curves.keys() - set(addresses_of(self._parameters))
        names = listing(sorted({first_name(path) for path, _ in unknown}))
        return [Problem(f"It keys what is no parameter of the graph: {names}", "", False)] if names else []

    def values(self, frame: int) -> Values:
        values = self._keyed(self.keyed_frame(frame))
        if self.lap and frame > self._first and not (frame - self._first) % self.lap:
            # The last frame stands for the first of the next lap too, whose triggers must fire again.
            rows = zip(self._parameters.values(), values, self._keyed(self._first), strict=True)
            values = tuple((last or first) if each.type == "trigger" else last for each, last, first in rows)
        return values

    def table(self, frames: Sequence[float]) -> dict[Address, Floats]:
        """The numbers of the parameters, if they are the take's own."""
        if not (self.is_own and self._parameters):
            return {}
        whole = np.arange(math.floor(frames[0]), math.ceil(frames[-1]) + 1)
        rows = [self._keyed(self.keyed_frame(frame)) for frame in whole.tolist()]
        table = {}
        for (name, each), column in zip(self._parameters.items(), zip(*rows, strict=True), strict=True):
            numbers = np.array(column, dtype=np.float64).reshape(len(whole), -1).T
            times = frames if each.type in ("number", "vector") else np.ceil(frames)
            for address, values in zip(addresses(name, each), numbers, strict=True):
                table[address] = np.interp(times, whole, values)
        return table

    def scene_frame(self, frame: Any) -> Any:
        return self._first if self.is_still else self.keyed_frame(frame) if self.scene_repeats else frame

    def read(self, frame: int) -> Sequence[Reading]:
        queries = self._rig.evaluator.queries
        known = dict(zip(queries, self._rig.inputs.read(self.scene_frame(frame)), strict=True))
        known |= self.observed.get(frame, {})
        return [known.get(query, query.default) for query in self.queries]

    def error(self, query: SceneQuery) -> str:
        return self._rig.inputs.error(query)

    def collision_objects(self, collection: str) -> list[CollisionObject] | None:
        return self._rig.inputs.collision_objects(collection)

    def path(self, curve: str) -> CurvePoints | str:
        return self._rig.inputs.path(curve)

    def shared_colliders(self, tag: str, frame: float) -> Sequence[Any]:
        if math.floor(frame) in self.colliders and math.ceil(frame) in self.colliders:
            return interpolated(lambda whole: self.colliders[whole][tag], frame)
        return self._rig.shared_colliders(tag, self.scene_frame(frame))

    def repeat_observed(self, last: int) -> None:
        """Give the later laps of a loop what was observed on the first."""
        for frame in range(self._first + self.lap + 1, last + 1):
            self.observed[frame] = self.observed[self.keyed_frame(frame)]
            if self.colliders:
                self.colliders[frame] = self.colliders[self.keyed_frame(frame)]

    def keyed_frame(self, frame: Any) -> Any:
        is_beyond = self.lap and frame > self._first + self.lap
        return self._first + ((frame - self._first) % self.lap or self.lap) if is_beyond else frame

    def _keyed(self, frame: int) -> Values:
        if not self.is_own:
            return self._rig.inputs.values(frame)
        return tuple(self._value(name, each, frame) for name, each in self._parameters.items())

    def _value(self, name: str, parameter: Parameter, frame: int) -> Any:
        curves, unkeyed = [self._curves.get(at) for at in addresses(name, parameter)], self._unkeyed[name]
        if not any(curves):
            return unkeyed
        numbers = [curve.evaluate(frame) if curve else unkeyed[at] for at, curve in enumerate(curves)]
        return parameter.from_curves(np.array([numbers]))[0]
