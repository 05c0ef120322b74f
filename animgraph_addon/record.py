"""Filling the record of driven parameters, by walking the timeline."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..runtime import AnimGraphError
from .live import recording
from .live.changes import depsgraph_of
from .live.events import subscriptions
from .live.session import scene_of, session
from .scene import clock
from .scene.paths import Address, Slider
from .work import Work, part


def record_inputs(objects: Sequence[Any], last: int | None = None) -> Work[list[Any]]:
    """Record up to `last`, or at least the scene's end. Returns the rigs that had anything to record."""
    session.end_previews()
    recorded = [obj for obj in objects if session.rig(obj).inputs.recording]
    scenes = dict.fromkeys(map(scene_of, recorded))
    for index, scene in enumerate(scenes):
        group = [obj for obj in recorded if scene_of(obj) == scene]
        # One frame more, for motion blur on the last.
        end = clock.frame_range(scene)[1]
        end = max(end, end if last is None else last) + 1
        yield from part(_walk(scene, group, end), index, len(scenes))
    return recorded


def walked_values(
    scene: Any, block: Any, addresses: Sequence[Address], frames: Sequence[float]
) -> Work[dict[Address, list[float]]]:
    """What Blender makes of some properties on each frame."""
    values: dict[Address, list[float]] = {a: [] for a in addresses if Slider(a).get(block) is not None}
    with walking(scene):
        for step, at in enumerate(frames):
            yield step / len(frames)
            scene.frame_set(math.floor(at), subframe=at % 1)
            for address, column in values.items():
                column.append(Slider(address).get(block))
    return values


@contextmanager
def walking(scene: Any) -> Iterator[None]:
    """Meanwhile no events are sent and time is not stretched. Afterwards the scene is back on its frame."""
    frame, subframe = scene.frame_current, scene.frame_subframe
    with subscriptions.muted():
        try:
            with clock.unstretched(scene):
                yield
        finally:
            scene.frame_set(frame, subframe=subframe)


def _walk(scene: Any, objects: Sequence[Any], last: int) -> Work[None]:
    rigs = [session.rig(obj) for obj in objects]
    frames = range(min(rig.player.start for rig in rigs), max(last, *(rig.player.start for rig in rigs)) + 1)
    rows: list[list[list[float]]] = [[] for _ in rigs]
    with walking(scene):
        for step, at in enumerate(frames):
            yield step / len(frames)
            scene.frame_set(at)
            for rig, table in zip(rigs, rows, strict=True):
                evaluated = rig.obj.evaluated_get(depsgraph_of(scene))
                if not evaluated.is_evaluated:
                    raise AnimGraphError(
                        f"Rig '{rig.obj.name}' is disabled in the viewport, so its drivers cannot be recorded"
                    )
                if at >= rig.player.start:
                    table.append(rig.inputs.read_indirect(depsgraph_of(scene)))
                for slip in rig.inputs.senses.slips.values():
                    raise AnimGraphError(f"Cannot record frame {at} of '{rig.obj.name}'. {slip}")
        for rig, table in zip(rigs, rows, strict=True):
            inputs, values = rig.inputs, np.array(table, dtype=np.float64)
            recording.store(rig.obj, inputs.indirect, inputs.fingerprint(), rig.player.start, values)
            inputs.recording, rig.is_stale = None, True
