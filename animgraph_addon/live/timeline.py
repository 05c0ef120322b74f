"""Walking the timeline for operators and scripts."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ..data import clock
from ..data.paths import Address, PropertyRef
from ..jobs import Job, part
from .catching_up import last_frame
from .events import subscriptions
from .recorder import recorder, require_recorded
from .session import scene_of, session


def record_inputs(objects: Sequence[Any], last: int | None = None) -> Job[list[Any]]:
    """Record anew up to `last`, or at least the scene's end, and store it. Returns the recorded rigs."""
    session.end_previews()
    for scene in set(map(scene_of, objects)):
        session.notice_pending(scene)
    recorded = [rig.obj for rig in session.each_rig(objects) if rig.inputs.recording]
    for obj in recorded:
        session.rigs[obj.session_uid].inputs.forget_recording()
    end = max((last_frame(scene_of(obj)) for obj in recorded), default=0)
    yield from record_missing(recorded, end if last is None else max(end, last + 1))
    for obj in recorded:
        if recording := session.rigs[obj.session_uid].inputs.recording:
            recording.store(obj)
    return recorded


def record_missing(objects: Sequence[Any], last: float) -> Job[None]:
    """Record what these rigs, and the others of their scenes, lack up to a frame."""
    scenes = dict.fromkeys(map(scene_of, objects))
    for index, scene in enumerate(scenes):
        asked = list(session.each_rig(obj for obj in objects if scene_of(obj) == scene))
        rigs = list(dict.fromkeys((*session.catch_up(scene), *asked)))
        yield from part(recorder.work(scene, rigs, last), index, len(scenes))
        require_recorded(asked, last)


def walked_values(
    scene: Any, block: Any, addresses: Sequence[Address], frames: Sequence[float]
) -> Job[dict[Address, list[float]]]:
    """What Blender makes of some properties on each frame."""
    values: dict[Address, list[float]] = {a: [] for a in addresses if PropertyRef(a).get(block) is not None}
    with walking(scene):
        for step, at in enumerate(frames):
            yield step / len(frames)
            scene.frame_set(math.floor(at), subframe=at % 1)
            for address, column in values.items():
                column.append(PropertyRef(address).get(block))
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
