"""The steps of every bake, in order. Bake, takes and export differ in their source and in where the keys go.

1. `switched_on` and `prepare` check the rigs and record their inputs.
2. `bake_curves` samples the graph, calls hooks, reads final transforms and makes curves.
3. `write_actions` turns those into new actions, which `rolled_back_on_error` removes if a later step fails.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

import bpy
from bpy.types import Action

from ...runtime import AnimGraphError, Pose
from ..data.paths import Address
from ..jobs import Job, part
from ..live.rig import LiveRig
from ..live.scene_edits import postponed
from ..live.session import scene_of, session
from ..live.timeline import record_missing
from ..storage import bakes
from ..storage.settings import graph_of
from .baked_curves import BakedCurves, fill_curves
from .final import final_poses
from .sampling import Motion, Source, sample
from .staging import Observer, Stage


class LoopCloser(Protocol):
    def close(self, motion: Motion) -> Motion:
        """Make the graph's motion end as it starts."""

    def close_final(self, stage: Stage, source: Source, motion: Motion, final: Pose) -> Pose:
        """Do the same for the `final` transforms of that motion."""


def switch(objects: Iterable[Any], is_on: bool) -> None:
    """Switch the graphs of these rigs on or off, all at once."""
    with postponed():
        for obj in objects:
            obj.animgraph.enabled = is_on


@contextmanager
def switched_on(objects: Sequence[Any]) -> Iterator[list[Any]]:
    """Have these rigs' graphs running. Gives the list of rigs to switch off again afterwards."""
    were_off = [obj for obj in objects if graph_of(obj) and not obj.animgraph.enabled]
    silenced = {obj: bakes.silenced(obj) for obj in were_off}
    try:
        session.end_previews()
        session.mark_all_dirty()
        for scene in set(map(scene_of, objects)):
            session.notice_pending(scene)
        switch(were_off, True)
        yield were_off
    finally:
        switch(were_off, False)
        for obj in were_off:
            bakes.set_silenced(obj, silenced[obj])


def _checked(rig: LiveRig) -> LiveRig:
    obj = rig.obj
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


def prepare(objects: Sequence[Any], last: float) -> Job[bool]:
    """Check the rigs, and record their inputs up to a frame. Tells whether any inputs were missing."""
    rigs = list(map(_checked, session.each_rig(objects)))
    is_missing = any(rig.needs_recording(last) for rig in rigs)
    yield from record_missing(objects, last)
    return is_missing


def bake_curves(
    stage: Stage,
    source: Source,
    bones: Collection[str],
    is_final: bool,
    left_out: Collection[Address],
    loop: LoopCloser | None = None,
    observer: Observer | None = None,
) -> Job[tuple[BakedCurves, Motion, Sequence[Any]]]:
    """Returns the curves, the motion that they hold, and what the `observer` found on each sample.

    `left_out` are own keys that get no curve.
    For final transforms and for an observer, Blender evaluates the poses, so the rig must be `staged`.
    """
    evaluator, steps = source.evaluator, 2 + bool(observer) + is_final
    motion = yield from part(sample(evaluator, source.times), 0, steps)
    if loop:
        motion = loop.close(motion)
    rows = zip(source.frames, motion.poses.data, motion.root_deltas, strict=True)
    for frame, row, root_delta in rows if evaluator.binding.hooks else ():
        yield 1 / steps
        evaluator.post_evaluate(frame, Pose(row, motion.poses.layout), root_delta)
    seen = (yield from part(stage.observe(source, motion, observer), 1, steps)) if observer else ()
    if is_final:
        poses = yield from part(final_poses(stage, source, motion), steps - 2, steps)
        motion = motion._replace(poses=loop.close_final(stage, source, motion, poses) if loop else poses)
    curves = yield from part(fill_curves(source, motion, bones, is_final, left_out), steps - 1, steps)
    return curves, motion, seen


@contextmanager
def rolled_back_on_error() -> Iterator[list[Action]]:
    """Gives the list for `write_actions`. An error or a cancelled bake removes its actions."""
    made: list[Action] = []
    try:
        yield made
    except BaseException:
        bpy.data.batch_remove(made)
        raise
