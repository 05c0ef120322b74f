"""A rig's parameter values and scene readings on any frame, without changing the scene's frame."""

import math
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ....runtime import Parameter
from ....runtime.compiler.comparison import Comparison
from ....runtime.graph.parameters import Values
from ....runtime.maths.arrays import Floats
from ....runtime.playback.live_input import LiveInput
from ....runtime.rig.scene_query import CollisionObject, CurvePoints, Reading, SceneQuery
from ...data import animation
from ...data.paths import Address
from ...data.visibility import disabled
from ...scene import placement
from ...scene.curve_points import read_curve_points
from ...storage.parameters import addresses, addresses_of, components
from .blocks import Blocks
from .recording import Recording, Row
from .scene_reader import SceneReader
from .sources import Sources


class Inputs:
    """Each number of each parameter is constant, keyed, evaluated from a driver or the NLA, or recorded.

    `invalidate` is told the first frame from which what was handed out no longer holds, and for which
    parameter, by its name, or scene query.
    """

    def __init__(
        self, parameters: Mapping[str, Parameter], invalidate: Callable[[float, Hashable], None]
    ) -> None:
        self.rig: Any = None
        self.recording: Recording | None = None
        self._parameters = parameters
        self._on_invalid = invalidate
        self.addresses = addresses_of(parameters)
        self._keyed: list[int] = []
        self._evaluated: list[int] = []
        self._indirect: list[int] = []
        self._constant: list[int] = []
        self._present: list[Any] = []
        #: Whether a driver or a strip has a say, and so maybe any data-block.
        self.is_driven = False
        self.scene_reader = SceneReader()
        #: Readings that stand in for those of one frame, while something is dragged.
        self.tried: dict[int, Sequence[Reading]] = {}
        self._values = Blocks(self._sample_at, self._typed)
        self._readings = Blocks(self._read_at, self.scene_reader.readings)
        self._values.lay_out({name: len(addresses(name, each)) for name, each in parameters.items()})
        #: The name of each column's parameter.
        self._names = [name for name, each in parameters.items() for _ in addresses(name, each)]
        #: What each parameter and each query was evaluated from at the last refresh.
        self._sources_of: dict[Hashable, Sources] = {}
        #: Up to this frame any change counts, as a pose is shown for which nothing was handed out.
        self.assumed_until = -math.inf
        self.live_input: LiveInput | None = None
        #: What the rig's properties held when Perform mode began, as it uses them for its sliders.
        self.held: dict[str, Any] = {}

    def values(self, frame: int) -> Values:
        """The parameters on a frame."""
        row = self._values.row(frame)
        return self.live_input.override(self._parameters, row, frame) if self.live_input else row

    def keyed_frame(self, frame: int) -> int:
        return frame

    def on_timeline(self, name: str, frame: int) -> Any:
        """One parameter as the timeline has it, without any live input."""
        return self._values.row(frame)[list(self._parameters).index(name)]

    def set_live_input(self, live_input: LiveInput | None) -> None:
        self.live_input = live_input
        performed = live_input.parameters if live_input else ()
        stored = {name: components(self.rig.get(name)) for name in performed}
        self.held = {name: parts for name, parts in stored.items() if parts}

    def read(self, frame: int) -> Sequence[Reading]:
        return self.tried.get(frame) or self._readings.row(frame)

    def error(self, query: SceneQuery) -> str:
        return self.scene_reader.error(query)

    def collision_objects(self, collection: str) -> list[CollisionObject] | None:
        return self.scene_reader.collision_objects(collection)

    def path(self, curve: str) -> CurvePoints | str:
        return read_curve_points(curve, self.scene_reader.rig)

    @property
    def recorded_paths(self) -> set[str]:
        """The data paths of the parameters that are recorded."""
        return {self.addresses[column][0] for column in self._indirect}

    def recorded_objects(self) -> list[Any]:
        """The objects that Blender must evaluate to give a row of recorded inputs."""
        return [self.rig, *self._sources(self.scene_reader.recorded)]

    def inherit(self, old: "Inputs", queries: Sequence[SceneQuery], comparison: Comparison | None) -> None:
        """Go on from the inputs of the rig's last evaluator. A refresh then tells what has changed since."""
        self.live_input, self.held, self.recording = old.live_input, old.held, old.recording
        self.assumed_until = old.assumed_until
        if comparison:
            old_queries = {query: comparison.old_query(query) for query in queries}
            for ours, theirs, keys in (
                (self._values, old._values, comparison.parameters),
                (self._readings, old._readings, old_queries),
            ):
                ours.hashes |= {key: dict(theirs.hashes.get(was, ())) for key, was in keys.items()}
                self._sources_of |= {
                    k: old._sources_of[was] for k, was in keys.items() if was in old._sources_of
                }

    def refresh(
        self,
        rig: Any,
        start: int,
        queries: Sequence[SceneQuery],
        collections: Collection[str],
        reads_origin: bool,
    ) -> None:
        """Find out again where each number comes from, and whether any has changed."""
        self.rig = rig
        indirect, keyed = animation.indirect(rig), animation.active_curves(rig)
        self._keyed, self._evaluated, self._indirect, self._constant = [], [], [], []
        for column, address in enumerate(self.addresses):
            if address in indirect:
                (self._evaluated if placement.evaluator_of(rig, address) else self._indirect).append(column)
            else:
                (self._keyed if address in keyed else self._constant).append(column)
        self._present = self.present(rig)
        self.scene_reader.refresh(queries, collections, reads_origin)
        self._readings.lay_out({query: len(query.default) for query in queries})
        recorded = [self.addresses[column] for column in self._indirect] + self.scene_reader.addresses
        if not recorded:
            self.recording = None
        elif not self.recording or (self.recording.addresses, self.recording.start) != (recorded, start):
            self.recording = Recording(recorded, start, self._blank())
        sources = {each for obj in self._sources(queries) for each in placement.lineage(obj)}
        self.is_driven = bool(recorded or self._evaluated) or any(
            not path.startswith("pose.") for each in sources for path, _ in animation.indirect(each)
        )
        earlier, self._sources_of = self._sources_of, dict(self._read_sources(keyed))
        suspects = {
            key: found.first_change(earlier[key]) if key in earlier else -math.inf
            for key, found in self._sources_of.items()
        }
        self._find_changes({key: frame for key, frame in suspects.items() if frame < math.inf})

    def depend_on(self, sources: Sequence[Sources]) -> None:
        """Give all that the recorded inputs depend on. The first has the fingerprint of the whole."""
        if self.recording and self.recording.depend_on(sources, self.rig.animgraph.recording):
            self._find_changes(dict.fromkeys(self._recorded_keys(), -math.inf))

    def check_constants(self) -> bool:
        """Tells whether one has changed, which a script can do unnoticed. So this runs on every frame."""
        if not self._constant:
            return False
        before, now = self._present, self.present(self.rig)
        self._present = now
        changed = [i for i in self._constant if now[i] != before[i] and repr(now[i]) != repr(before[i])]
        for column in changed:
            self._sources_of.pop(self._names[column], None)
            self._invalidate(-math.inf, self._names[column])
        return bool(changed)

    def evaluated(self, depsgraph: Any) -> list[float]:
        """The row of recorded inputs that Blender's evaluation gives."""
        numbers = self.present(self.rig.evaluated_get(depsgraph))
        return [numbers[column] for column in self._indirect] + self.scene_reader.observe(depsgraph)

    def guess(self, frame: int, row: Row) -> None:
        """Take a row for the viewport's sake, until the frame is recorded."""
        if (
            self.recording
            and (first := self.recording.put(max(frame, self.recording.start), row)) is not None
        ):
            for key in self._recorded_keys():
                self._invalidate(first, key)

    def record(self, frame: int, row: Row) -> None:
        """Take the row of the first frame that the recording lacks."""
        if self.recording:
            self.guess(frame, row)
            self.recording.valid_until = frame

    def forget_recording(self) -> None:
        if self.recording:
            self.recording.valid_until = self.recording.start - 1

    @contextmanager
    def scratch_recording(self) -> Iterator[None]:
        """The rows that are taken meanwhile are dropped afterwards."""
        own, self.recording = self.recording, self.recording and self.recording.copy()
        try:
            yield
        finally:
            self.recording = own
            self._find_changes(dict.fromkeys(self._recorded_keys(), -math.inf))

    def given(self, frame: int, row: Row) -> tuple[Values, Sequence[Reading]]:
        """The values and the readings of a frame, if this were its row of recorded inputs."""
        frames, recorded = np.array([frame]), np.array([row], dtype=np.float64)
        reader = self.scene_reader
        readings = reader.readings(self._read_at(frames, recorded))[0] if reader.queries else ()
        return self._typed(self._sample_at(frames, recorded))[0], readings

    def before_first_step(self, frame: float) -> Sequence[Reading] | None:
        """On the frame of the rigid bodies' first step, the readings with the bodies where they start.

        Blender may then rebuild a body from its parent bone, which must not have followed it yet.
        """
        if not (self.scene_reader.is_simulated and frame == self.scene_reader.first_step):
            return None
        now = self.read(int(frame))
        rows = zip(self.scene_reader.queries, self.read(int(frame) - 1), now, strict=True)
        readings = [before if query.kind == "body" else after for query, before, after in rows]
        return None if readings == list(now) else readings

    def dragged_readings(self, frame: float, seen: Row | None, layer: Any) -> Sequence[Reading] | None:
        """The readings as they are now, if a keyed object was moved and not keyed. `seen` is `evaluated`."""
        if not (self.scene_reader.queries and frame.is_integer()):
            return None
        # Blender does not animate what is disabled, so that only seems to be away from its keys.
        if disabled(set(self._sources(self.scene_reader.queries)) - {self.rig}, layer):
            return None
        frames = np.array([int(frame)])
        recorded = self._recorded(frames) if seen is None else np.array([seen])
        now = self.scene_reader.table(None, recorded[:, len(self._indirect) :])
        is_as_keyed = np.allclose(now, self._read_at(frames), rtol=1e-5, atol=1e-5, equal_nan=True)
        return None if is_as_keyed else self.scene_reader.readings(now)[0]

    def dragged(self, frame: float, seen: Row | None) -> Values | None:
        """The values as they are now, if a keyed one was changed and not keyed."""
        if self.live_input:
            return None
        curves = animation.active_curves(self.rig) if self._keyed else {}
        now, row = self.present(self.rig), self._sample_at(np.array([math.ceil(frame)]))
        keyed = row.copy()
        if seen is not None:
            row[0, self._indirect] = seen[: len(self._indirect)]
        for column in self._evaluated if frame.is_integer() else ():
            if not math.isclose(row[0, column], now[column], rel_tol=1e-5, abs_tol=1e-5):
                row[0, column] = now[column]
        for column in self._keyed:
            if curve := curves.get(self.addresses[column]):
                keyed[0, column], row[0, column] = curve.evaluate(frame), now[column]
                if _as_blender_stores(keyed[0, column], now[column]):
                    row[0, column] = keyed[0, column]
        values = self._typed(row)[0]
        return None if repr(values) == repr(self._typed(keyed)[0]) else values

    def present(self, rig: Any) -> list[Any]:
        """The numbers that the rig's properties hold now. One that is missing has its default."""
        numbers: list[Any] = []
        for name, parameter in self._parameters.items():
            parts = self.held.get(name) or components(rig.get(name))
            if parameter.type == "vector":
                numbers += parts if parts and len(parts) == 3 else parameter.initial
            else:
                numbers.append(parts[0] if parts else parameter.initial)
        return numbers

    def _sources(self, queries: Sequence[SceneQuery]) -> list[Any]:
        return [obj for query in queries for obj in self.scene_reader.sources(query) if obj]

    def _recorded_keys(self) -> list[Hashable]:
        return [*dict.fromkeys(self._names[column] for column in self._indirect), *self.scene_reader.recorded]

    def _read_sources(self, curves: Mapping[Address, Any]) -> Iterator[tuple[Hashable, Sources]]:
        """A recording tells of its own changes, so it counts only by its identity."""
        reader = self.scene_reader
        found: dict[Hashable, Sources] = {
            key: Sources(reader.scene) for key in (*self._names, *reader.recorded)
        }
        for column, name in enumerate(self._names):
            if column in self._keyed:
                found[name].add_keys(curves[self.addresses[column]])
            elif column in self._evaluated:
                found[name].value(self.rig, self.addresses[column][0])
            elif column in self._constant:
                found[name].add(self._present[column])
        for key in self._recorded_keys() if self.recording else ():
            found[key].add(self.recording and self.recording.serial)
        yield from found.items()
        yield from ((each, reader.keyed_sources(each)) for each in reader.queries if each not in found)

    def _find_changes(self, suspects: Mapping[Hashable, float]) -> None:
        assumed = [(key, frame) for key, frame in suspects.items() if frame <= self.assumed_until > -math.inf]
        for key, frame in (*assumed, *self._values.changes(suspects), *self._readings.changes(suspects)):
            self._invalidate(frame, key)

    def _invalidate(self, frame: float, key: Hashable) -> None:
        self._values.forget()
        self._readings.forget()
        self._on_invalid(frame, key)

    def _blank(self) -> list[float]:
        defaults = [number for query in self.scene_reader.recorded for number in query.default]
        return [0.0] * len(self._indirect) + defaults

    def _recorded(self, frames: Any) -> Floats:
        return self.recording.rows(frames) if self.recording else np.empty((len(frames), 0))

    def _read_at(self, frames: Any, recorded: Floats | None = None) -> Floats:
        recorded = self._recorded(frames) if recorded is None else recorded
        return self.scene_reader.table(frames.tolist(), recorded[:, len(self._indirect) :])

    def _sample_at(self, frames: Any, recorded: Floats | None = None) -> Floats:
        recorded = self._recorded(frames) if recorded is None else recorded
        table = np.empty((len(frames), len(self.addresses)))
        table[:] = self._present
        curves = animation.active_curves(self.rig) if self._keyed else {}
        for column in self._keyed:
            if curve := curves.get(self.addresses[column]):
                table[:, column] = list(map(curve.evaluate, frames.tolist()))
        if self._evaluated:
            addresses = [self.addresses[column] for column in self._evaluated]
            table[:, self._evaluated] = placement.numbers(self.rig, addresses, frames.tolist())
        table[:, self._indirect] = recorded[:, : len(self._indirect)]
        return table

    def _typed(self, table: Floats) -> list[Values]:
        columns, start = [], 0
        for parameter in self._parameters.values():
            end = start + (3 if parameter.type == "vector" else 1)
            columns.append(parameter.from_curves(table[:, start:end]))
            start = end
        return list(zip(*columns, strict=True)) or [()] * len(table)


def _as_blender_stores(keyed: float, stored: Any) -> bool:
    """Whether a property holds what Blender makes of this value of its curve."""
    if isinstance(stored, bool):
        return stored == (keyed > 1 - 1e-6)
    return math.isclose(keyed, stored, rel_tol=1e-6, abs_tol=1e-9) if isinstance(stored, float) else False
