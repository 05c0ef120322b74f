"""Evaluating a graph at many times."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...runtime import AnimGraphError, Event, Pose, Problem, RootDelta, evaluate_batch
from ...runtime.maths.arrays import Floats
from ...runtime.maths.root_delta import STILL
from ..data.paths import Address
from ..jobs import Job
from ..live.evaluation.evaluator import TOO_LARGE, RigEvaluator, is_storable
from ..live.output.pose_writer import PoseWriter
from ..live.rig import LiveRig

#: Frames evaluated together: enough to pay for numpy's calls, few enough to stay in the cache.
_BATCH = 64


class Source(NamedTuple):
    """What to bake. The evaluator and the writer are the rig's own, or those of a take."""

    rig: LiveRig
    evaluator: RigEvaluator
    writer: PoseWriter
    #: The times to evaluate, and for each the frame that the scene is on. They differ only in a take.
    times: Sequence[float]
    frames: Sequence[float]
    #: The parameters on each sample, where they are not those that the rig has keyed.
    parameters: Mapping[Address, Floats]


class Motion(NamedTuple):
    #: A row for each sample.
    poses: Pose
    root_deltas: list[RootDelta]
    #: Every event that was sent on the way, and on the step after the last sample.
    events: list[Event]
    warnings: tuple[Problem, ...]


def sample(evaluator: RigEvaluator, frames: Sequence[float]) -> Job[Motion]:
    """`frames` rise, and may lie between whole ones."""
    player = evaluator.player
    for _ in player.catch_up(frames[0]):
        yield 0.0
    layout, is_sound = evaluator.binding.layout, True
    # Each channel's samples lie together in memory, as they become a curve.
    data = np.empty((*layout.empty.data.shape, len(frames))).transpose(2, 0, 1)
    root_deltas, events, warnings = list[RootDelta](), list[Event](), dict[Problem, None]()
    unheard = max(math.floor(frames[0]), player.start)
    # Samples that are far apart have many steps between them.
    count = max(_BATCH // math.ceil(max((frames[-1] - frames[0]) / len(frames), 1)), 1)
    for done in range(0, len(frames), count):
        yield done / len(frames)
        plans, problems = [], []
        for frame in frames[done : done + count]:
            if unheard < frame:
                events += player.sent(unheard, math.ceil(frame) - 1)
                unheard = math.ceil(frame)
            plans.append(evaluator.plan(frame))
            root_deltas.append(plans[-1].root_delta)
            sent, found = evaluator.last_step
            problems.append(found)
            if unheard == frame:
                events += sent
                unheard += 1
        poses = evaluate_batch(plans)
        data[done : done + count], is_sound = poses.data, is_sound and is_storable(poses, STILL)
        # Skeletal controls add their problems as they are evaluated.
        warnings |= dict.fromkeys(problem for found in problems for problem in found)
    if errors := [str(problem) for problem in warnings if problem.is_error]:
        raise AnimGraphError(f"Cannot bake '{evaluator.obj.name}'. " + ". ".join(errors))
    if not (is_sound and is_storable(layout.empty, RootDelta(*np.abs([*set(root_deltas)]).max(axis=0)))):
        raise AnimGraphError(f"Cannot bake '{evaluator.obj.name}'. {TOO_LARGE}")
    events += player.sent(unheard, math.ceil(frames[-1]) + 1)
    return Motion(
        Pose(data, layout), root_deltas, sorted(events, key=lambda event: event.frame), tuple(warnings)
    )
