"""Making rigs ready to be baked, and evaluating their graphs at many times."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from ...runtime import AnimGraphError, Event, Player, Pose, Problem, RootDelta, evaluate_batch
from ..jobs import Job
from ..live.rig import TOO_LARGE, LiveRig, is_storable
from ..live.session import session
from ..storage import bakes
from ..storage.settings import graph_of

#: Frames evaluated together: enough to pay for numpy's calls, few enough to stay in the cache.
_BATCH = 64


class Motion(NamedTuple):
    #: A row for each sample.
    poses: Pose
    root_deltas: list[RootDelta]
    #: All that were sent on the way, and on the step after.
    events: list[Event]
    warnings: tuple[Problem, ...]


@contextmanager
def switched_on(objects: Sequence[Any]) -> Iterator[list[Any]]:
    """Have the graphs live and checked. Gives the rigs that are switched off again afterwards."""
    were_off = [obj for obj in objects if graph_of(obj) and not obj.animgraph.enabled]
    silenced = {obj: obj.animgraph.silenced for obj in were_off}
    try:
        session.end_previews()
        session.mark_all_dirty()
        for obj in were_off:
            obj.animgraph.enabled = True
        yield were_off
    finally:
        for obj in were_off:
            obj.animgraph.enabled = False
            bakes.set_silenced(obj, silenced[obj])


def ready(obj: Any) -> LiveRig:
    rig = session.rig(obj)
    if obj.library:
        raise AnimGraphError(
            f"Rig '{obj.name}' is linked from another file; make a library override to bake or export it"
        )
    if obj.mode == "EDIT":
        raise AnimGraphError(f"Rig '{obj.name}' is in Edit mode")
    if rig.live_input:
        raise AnimGraphError(f"Rig '{obj.name}' is being performed; stop that first")
    if rig.playing_clip:
        raise AnimGraphError(
            f"The graph of rig '{obj.name}' is paused while '{rig.playing_clip}' is its action"
        )
    if errors := [str(problem) for problem in rig.problems() if problem.is_error]:
        raise AnimGraphError(f"Cannot bake '{obj.name}'. " + ". ".join(errors))
    return rig


def play_up_to(player: Player, frame: float) -> Job[None]:
    """A long seek, in parts that can be stopped."""
    for ahead in range(player.history.until + 1, math.floor(frame), _BATCH):
        yield 0.0
        player.work_ahead(ahead)


def sample(rig: LiveRig, frames: Sequence[float]) -> Job[Motion]:
    """`frames` rise, and may lie between whole ones."""
    player, context = rig.player, rig.player.instance.context
    yield from play_up_to(player, frames[0])
    batches: list[Any] = []
    root_deltas, events, warnings = list[RootDelta](), list[Event](), dict[Problem, None]()
    unheard = max(math.floor(frames[0]), player.start)
    for done in range(0, len(frames), _BATCH):
        yield done / len(frames)
        plans, problems = [], []
        for frame in frames[done : done + _BATCH]:
            if unheard < frame:
                events += player.sent(unheard, math.ceil(frame) - 1)
                unheard = math.ceil(frame)
            plans.append(rig.plan(frame))
            root_deltas.append(plans[-1].root_delta)
            problems.append(context.problems)
            if unheard == frame:
                events += context.events
                unheard += 1
        batches.append(evaluate_batch(plans).data)
        # Controls add to these as they are evaluated.
        warnings |= dict.fromkeys(problem for found in problems for problem in found)
    poses = Pose(np.concatenate(batches), rig.layout)
    if not is_storable(poses, RootDelta(*np.abs(root_deltas).max(axis=0))):
        raise AnimGraphError(f"Cannot bake '{rig.obj.name}'. {TOO_LARGE}")
    events += player.sent(unheard, math.ceil(frames[-1]) + 1)
    return Motion(poses, root_deltas, sorted(events, key=lambda event: event.frame), tuple(warnings))


def tell_hooks(rig: LiveRig, motion: Motion, frames: Sequence[float]) -> None:
    for frame, row, root_delta in (
        zip(frames, motion.poses.data, motion.root_deltas, strict=True) if rig.hooks else ()
    ):
        rig.finished(frame, Pose(row, rig.layout), root_delta)
