"""Showing a frame on many rigs. A batch holds rigs whose bones are alike, and playing rigs' next frames."""

import time
from collections.abc import Sequence
from itertools import chain, repeat

from ...runtime import Plan, Pose, Problem, RootDelta, evaluate, evaluate_batch
from ...runtime.maths.rows import FEWEST_ROWS
from .evaluation.evaluator import is_storable
from .events import subscriptions
from .output.look_ahead import ReadyFrame
from .rig import LiveRig
from .scheduler import without_collections
from .session import session

#: Enough poses to pay for numpy's calls, and few enough to stay in the processor's cache.
_FEWEST, _MOST = 4, 56
#: A skeletal control takes nearly as long for a few poses as for this many.
_MOST_WITH_CONTROLS = 128
#: The frames from one batch of a playing rig to its next, for a few rigs and for a crowd.
_INTERVAL, _CROWD_INTERVAL = 16, 8


class _Batch:
    """The frame that is to be shown on each of some rigs, and any of their later frames."""

    def __init__(self, frame: float, may_guess: bool) -> None:
        self._frame, self._may_guess = frame, may_guess
        #: Each rig, with its rows of the other two lists.
        self._rigs: list[tuple[LiveRig, range]] = []
        self._plans: list[Plan] = []
        self._problems: list[list[Problem]] = []

    def add(self, rig: LiveRig, plan: Plan, later: Sequence[tuple[Plan, list[Problem]]]) -> None:
        first = len(self._plans)
        plans, problems = zip((plan, []), *later, strict=True)
        self._plans += plans
        self._problems += problems
        self._rigs.append((rig, range(first, len(self._plans))))

    @property
    def is_full(self) -> bool:
        count = len(self._plans)
        return count >= _MOST and (count >= _MOST_WITH_CONTROLS or not self._plans[-1].has_row_operations)

    def show(self) -> None:
        start = time.perf_counter()
        if len(self._plans) < _FEWEST:
            self._show_one_by_one()
        else:
            self._show_together()
        cost = (time.perf_counter() - start) / len(self._plans)
        for rig, rows in self._rigs:
            rig.look_ahead.cost = cost if self._plans[rows[-1]].deferred else 0.0

    def _show_together(self) -> None:
        try:
            poses = evaluate_batch(self._plans)
            furthest = max(map(abs, chain(*{plan.root_delta for plan in self._plans})))
            is_sound = is_storable(poses, RootDelta(furthest))
        except Exception:
            is_sound = False
        if not is_sound:
            # Alone, each rig reports its own error. A plan notes its targets, and so is not evaluated twice.
            for rig, _ in self._rigs:
                rig.look_ahead.clear()
                with session.guarded(rig):
                    rig.show(self._frame, may_guess=self._may_guess)
            return
        channels = self._rigs[0][0].writer.channels(poses)
        named = (zip(repeat(name), values) for name, values in channels.items())
        each_pose = map(Pose, poses.data, repeat(poses.layout))
        frames = list(zip(self._plans, self._problems, each_pose, zip(*named, strict=True), strict=True))
        for rig, rows in self._rigs:
            self._hand_out(rig, frames[rows.start : rows.stop])

    def _show_one_by_one(self) -> None:
        for rig, rows in self._rigs:
            frames = list[ReadyFrame]()
            try:
                for row in rows:
                    pose = evaluate(plan := self._plans[row])
                    frames.append(
                        (
                            plan,
                            self._problems[row],
                            pose if is_storable(pose, plan.root_delta) else None,
                            None,
                        )
                    )
            except Exception as error:
                if not frames:
                    session.failed(rig, error)
                    continue
            self._hand_out(rig, frames)

    def _hand_out(self, rig: LiveRig, frames: Sequence[ReadyFrame]) -> None:
        plan, _, pose, channels = frames[0]
        if len(frames) > 1:
            rig.look_ahead.keep(int(self._frame) + 1, frames[1:])
        try:
            rig.write(plan, pose, channels)
        except Exception as error:
            session.failed(rig, error)


@without_collections()
def show_all(rigs: Sequence[LiveRig], frame: float, may_guess: bool) -> None:
    alike: dict[int, _Batch] = {}
    interval = _INTERVAL if len(rigs) < _FEWEST else _CROWD_INTERVAL
    in_step = {rig for rig in rigs if rig.player.instance.simulates_in_crowds}
    in_step = in_step if len(in_step) >= FEWEST_ROWS else set()
    for turn, rig in enumerate(rigs):
        try:
            if rig.show_ready(frame):
                continue
            is_playing = not (subscriptions.listeners or rig in in_step) and rig.plays_on_to(frame)
            if not (plan := rig.begin_showing(frame, may_guess)):
                continue
        except Exception as error:
            session.failed(rig, error)
            continue
        # Rigs take turns, so that every frame has as much work.
        count = rig.look_ahead.count(is_playing, int(frame) + turn, interval)
        batch = alike.get(key := id(plan.layout)) or alike.setdefault(key, _Batch(frame, may_guess))
        batch.add(rig, plan, _plans_after(rig, int(frame), count) if count else ())
        if batch.is_full:
            alike.pop(key).show()
    for batch in alike.values():
        batch.show()


def _plans_after(rig: LiveRig, frame: int, count: int) -> list[tuple[Plan, list[Problem]]]:
    try:
        return rig.player.plan_ahead(frame + 1, frame + count)
    except Exception:
        # The error is told when its frame comes.
        rig.look_ahead.clear()
        return []
