"""Showing a frame on many rigs. A batch holds rigs whose bones are alike, and playing rigs' next frames."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from ...runtime import Plan, Pose, Problem, RootDelta, evaluate, evaluate_batch
from ...runtime.maths.rows import FEWEST_ROWS
from .evaluation.evaluator import is_storable
from .events import subscriptions
from .output.look_ahead import ReadyFrame
from .output.pose_writer import Channels
from .rig import LiveRig
from .scheduler import without_collections
from .session import session

#: Enough poses to pay for numpy's calls, and few enough to stay in the processor's cache.
_FEWEST, _MOST = 4, 56
#: A skeletal control takes nearly as long for a few poses as for this many.
_MOST_WITH_CONTROLS = 128
#: The frames from one batch of a playing rig to its next, for a few rigs and for a crowd.
_INTERVAL, _CROWD_INTERVAL = 16, 8


class _Row(NamedTuple):
    rig: LiveRig
    frame: float
    plan: Plan
    problems: list[Problem]


@without_collections()
def show_all(rigs: Sequence[LiveRig], frame: float, may_guess: bool) -> None:
    alike: dict[int, list[_Row]] = {}
    interval = _INTERVAL if len(rigs) < _FEWEST else _CROWD_INTERVAL
    in_step = {rig for rig in rigs if rig.player.instance.simulates_in_crowds}
    in_step = in_step if len(in_step) >= FEWEST_ROWS else set()
    for turn, rig in enumerate(rigs):
        try:
            if rig.show_ready(frame):
                continue
            is_playing = rig.plays_on_to(frame) and not (subscriptions.listeners or rig in in_step)
            if not (plan := rig.begin_showing(frame, may_guess)):
                continue
        except Exception as error:
            session.failed(rig, error)
            continue
        rows = alike.setdefault(id(plan.layout), [])
        rows.append(_Row(rig, frame, plan, []))
        # Rigs take turns, so that every frame has as much work.
        if count := rig.look_ahead.count(is_playing, int(frame) + turn, interval):
            rows += _rows_after(rig, int(frame), count)
        if len(rows) >= _MOST and (len(rows) >= _MOST_WITH_CONTROLS or not plan.has_row_operations):
            _show(alike.pop(id(plan.layout)), frame, may_guess)
    for rows in alike.values():
        _show(rows, frame, may_guess)


def _rows_after(rig: LiveRig, frame: int, count: int) -> list[_Row]:
    try:
        plans = rig.player.plan_ahead(frame + 1, frame + count)
    except Exception:
        # The error is told when its frame comes.
        rig.look_ahead.clear()
        return []
    return [_Row(rig, later, *each) for later, each in enumerate(plans, frame + 1)]


def _show(rows: Sequence[_Row], frame: float, may_guess: bool) -> None:
    start = time.perf_counter()
    _show_together(rows, frame, may_guess)
    seconds = time.perf_counter() - start
    for row in rows:
        row.rig.look_ahead.cost = seconds / len(rows) if row.plan.deferred else 0.0


def _show_together(rows: Sequence[_Row], frame: float, may_guess: bool) -> None:
    if len(rows) < _FEWEST:
        for row in rows:
            _show_alone(row, frame)
        return
    try:
        poses = evaluate_batch([row.plan for row in rows])
        furthest = max(
            abs(part) for root_delta in {row.plan.root_delta for row in rows} for part in root_delta
        )
        is_sound = is_storable(poses, RootDelta(furthest))
    except Exception:
        is_sound = False
    if not is_sound:
        # Alone, each rig reports its own error. A plan notes its targets, and so is not evaluated twice.
        for rig in (row.rig for row in rows if row.frame == frame):
            rig.look_ahead.clear()
            with session.guarded(rig):
                rig.show(frame, may_guess=may_guess)
        return
    channels = rows[0].rig.writer.channels(poses)
    for row, data, *values in zip(rows, poses.data, *channels.values(), strict=True):
        _hand_out(row, frame, Pose(data, poses.layout), zip(channels, values, strict=True))


def _hand_out(row: _Row, frame: float, pose: Pose | None, channels: Channels | None) -> None:
    if row.frame != frame:
        # Kept, the steps of a crowd would keep Python's garbage collector busy.
        row.plan.steps.clear()
        row.rig.look_ahead.ready[row.frame] = ReadyFrame(row.plan, row.problems, pose, channels)
        return
    try:
        row.rig.write(row.plan, pose, channels)
    except Exception as error:
        session.failed(row.rig, error)


def _show_alone(row: _Row, frame: float) -> None:
    try:
        pose = evaluate(row.plan)
    except Exception as error:
        if row.frame == frame:
            session.failed(row.rig, error)
    else:
        _hand_out(row, frame, pose if is_storable(pose, row.plan.root_delta) else None, None)
