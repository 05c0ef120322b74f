"""Bringing an instance to any frame, by the fewest steps from what is known."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence

from ..graph.parameters import Values
from .checkpoints import DEFAULT_BUDGET, FIRST_INTERVAL, Checkpoint, Checkpoints
from .debug_info import WeightRecorder
from .history import History
from .instance import Instance
from .kept_plans import KeptPlans
from .stages import Stages

#: A seek of so many steps is no wait. A longer one is done in parts of the second number.
SHORT_SEEK, _PART = 32, 16
#: A replay of more steps than this reports its progress, at this interval.
_LONG_REPLAY = 4096
#: With a smaller budget, as in a crowd, no plans are kept.
_LEAST_FOR_PLANS = 32 * 2**20
#: The most that a provisional player keeps.
_PROVISIONAL = 4 * 2**20


class Seeker:
    """The state at a frame is that of fixed steps from `start`, which is itself a step of no time."""

    def __init__(self, instance: Instance, inputs: Callable[[int], Values], start: int, dt: float) -> None:
        self.instance, self.inputs, self.start, self._dt = instance, inputs, start, dt
        #: The bytes that its checkpoints, its history and its kept plans may take together.
        self.budget = DEFAULT_BUDGET
        self.checkpoints, self.history, self.plans = Checkpoints(), History(start), KeptPlans(start)
        self.stages = Stages(instance)
        #: Told the fraction done during a long replay, and 1 at its end.
        self.progress: Callable[[float], None] | None = None
        #: What checkpoints know each of the instance's states by.
        self.keys: Sequence[Hashable] = [object() for _ in instance.stateful]
        instance.context.frame, instance.context.problems = start - 1, []
        self._unstarted = self._saved()
        #: For each stage, the last frame up to which the checkpoints have its states right.
        self._exact = [start - 1] * self.stages.count
        #: States off the checkpoints' intervals that work will go on from. They hold whole.
        self._bookmarks: list[Checkpoint] = []
        #: Whether the instance has stepped to its frame. One that was restored there can only step on.
        self._is_stepped = False
        #: By the key of a state, the first frame on which its node played before an edit.
        self._first_played: dict[Hashable, float] = {}

    def steps_to(self, frame: float) -> int:
        """How many steps it takes to show a frame."""
        end, present = max(math.ceil(frame), self.start), self.instance.context.frame
        if 0 <= end - present <= 1 and self._is_stepped:
            return end - present
        nearest = self._nearest(end - 1).frame
        return end - (present if nearest < present < end else nearest)

    @property
    def earliest(self) -> int:
        """The first frame that it can step to, which is later than `start` for a provisional player."""
        return self._unstarted.frame + 1

    def catch_up(self, frame: float) -> Iterator[float]:
        """Make the seek to a frame a short one, in parts that each tell the fraction done.

        Between the parts the player is on its present frame, and may be used or edited.
        """
        at_first = self.steps_to(frame)
        while (left := self.steps_to(frame)) > SHORT_SEEK:
            self._work_aside(math.ceil(frame) - left, math.ceil(frame) - 1, with_history=False)
            yield max(1 - left / at_first, 0.0)

    def fill_history(self, frame: int) -> Iterator[None]:
        """As `catch_up`, until the history reaches a frame."""
        while self.history.until < frame:
            if self.steps_to(self.history.until + 1) > SHORT_SEEK:
                next(self.catch_up(self.history.until + 1))
            else:
                self._work_aside(self.history.until, frame, with_history=True)
            yield

    def first_played(self, node: object) -> float:
        """The first frame on which a Clip node has played, here or before an edit."""
        keys = (
            key for (owner, _), key in zip(self.instance.stateful, self.keys, strict=True) if owner is node
        )
        earlier = (self._first_played.get(key, math.inf) for key in keys)
        return min((getattr(node, "first_played", -math.inf), *earlier))

    def inherit(self, old: "Seeker", keys: Sequence[Hashable], alike: int, is_relabelled: bool) -> None:
        """Go on from the work of a player whose first stages are `alike`. The caller discards the rest."""
        self.keys, self._unstarted, self.budget = keys, self._unstarted._replace(keys=keys), old.budget
        self.history.once_until = max(old.history.until, old.history.once_until)
        if old.start != self.start:
            return
        self.checkpoints, self.plans = old.checkpoints, old.plans
        self.history = self.history if is_relabelled else old.history
        self._first_played = {
            key: min(getattr(owner, "first_played", math.inf), old._first_played.get(key, math.inf))
            for (owner, _), key in zip(old.instance.stateful, old.keys, strict=True)
        }
        self._exact = old._exact[:alike] + old._exact[-1:] * (self.stages.count - alike)
        old.instance.run_pending()
        self.instance.context.foreseeing |= old.instance.context.foreseeing
        self._bookmarks = [each for each in (*old._bookmarks, old._saved()) if each.frame >= self.start][-2:]

    def discard(self, frame: float = -math.inf, stage: int = 0, stale: int | None = None) -> None:
        """Forget what a stage and the later ones have given from `frame` on, as their inputs have changed.

        The states of all of them no longer hold, or only those from a `stale` stage on.
        """
        context = self.instance.context
        frame -= frame - 1 in context.foreseeing
        if context.frame >= max(frame, self.earliest):
            self._bookmarks = [*self._bookmarks[-1:], self._saved()]
            self._restore(self._unstarted)
        self.plans.discard(frame, stage)
        if not stage:
            self.history.discard(frame)
        stale = self.stages.first_with_state(stage) if stale is None else stale
        if stale < self.stages.count and frame < math.inf:
            last = max(math.ceil(max(frame, self.start)) - 1, self._unstarted.frame)
            self._exact[stale:] = [min(each, last) for each in self._exact[stale:]]
            self._bookmarks = [each for each in self._bookmarks if each.frame <= last]
        if frame <= self.start and not stale:
            self.checkpoints.interval = FIRST_INTERVAL

    def start_near(self, exact: "Seeker", frame: int) -> None:
        """Make this new player a provisional one, which starts on a frame with a guess of the state there.

        The guess is the exact player's last checkpoint before that frame, whether or not it still holds.
        A longer way from there is covered in a few long steps, without dynamics.
        """
        context, self.keys, self.budget = self.instance.context, exact.keys, min(exact.budget, _PROVISIONAL)
        self._restore(exact.checkpoints.latest(frame) or self._unstarted._replace(keys=self.keys))
        if context.frame < self.start:
            self.instance.step(self.start, self.inputs(self.start), 0.0)
        if (gap := frame - (first := context.frame)) >= FIRST_INTERVAL:
            context.simulates = False
            for count in range(1, FIRST_INTERVAL + 1):
                step = first + gap * count // FIRST_INTERVAL
                self.instance.step(step, self.inputs(step), self._dt * (step - context.frame))
            context.simulates = True
        self._unstarted, self._exact = self._saved(), [context.frame] * self.stages.count

    def _seek(self, frame: int, recorder: WeightRecorder | None = None) -> None:
        """Afterwards the instance has just stepped to the frame."""
        if recorder or not (self._is_stepped and frame == self.instance.context.frame):
            if frame - 1 != self.instance.context.frame:
                self._reach(frame - 1)
            self._step_to(frame, recorder)

    def _reach(self, frame: int) -> None:
        """Afterwards the instance has the states of the frame, and can step on."""
        context = self.instance.context
        if frame != context.frame:
            wrong = self.checkpoints.following(self._exact[-1])
            if wrong and wrong.frame <= min(frame, self._exact[0]):
                self._mend(frame)
            nearest = self._nearest(frame)
            if not nearest.frame <= context.frame <= frame:
                self._restore(nearest)
            self._step_to(frame)

    def _step_to(self, frame: int, recorder: WeightRecorder | None = None) -> None:
        instance, context, history = self.instance, self.instance.context, self.history
        first, keeps_plans = context.frame + 1, self.stages.simulations and self.budget >= _LEAST_FOR_PLANS
        progress = self.progress if frame - first > _LONG_REPLAY else None
        try:
            for step in range(first, frame + 1):
                instance.step(
                    step, self.inputs(step), self._dt if step > self.start else 0.0, recorder=recorder
                )
                self._is_stepped = True
                if is_new := step == history.until + 1:
                    history.add(context)
                if keeps_plans:
                    self.plans.add(self.stages, 0, step, self.budget // 4)
                if not step % self.checkpoints.interval and (is_new or step > self._exact[-1]):
                    self._keep(self._saved())
                if progress and not step % _LONG_REPLAY:
                    progress((step - first) / (frame + 1 - first))
        except BaseException:
            # Half a step must not pass for a whole one.
            self._restore(self._unstarted)
            raise
        finally:
            if progress:
                progress(1.0)

    def _mend(self, frame: int) -> None:
        """Put the checkpoints right up to a frame, by stepping only those stages that are wrong in them."""
        stages, context, present = self.stages, self.instance.context, self._saved()
        self._restore(self.checkpoints.latest(self._exact[-1]) or self._unstarted)
        try:
            while (goal := self.checkpoints.following(context.frame)) and goal.frame <= frame:
                first = next(at for at, exact in enumerate(self._exact) if exact < goal.frame)
                simulates = first <= max(stages.simulations, default=0)
                source = self.plans.source(first, goal.frame) if simulates else first - 1
                if source is None:
                    break
                for step in range(context.frame + 1, goal.frame + 1):
                    incoming = self.plans.plan(source, step) if simulates else None
                    dt = self._dt if step > self.start else 0.0
                    stages.step(source + 1, step, self.inputs(step), dt, incoming)
                    if simulates:
                        self.plans.add(stages, source + 1, step, self.budget // 4)
                own = self._saved().snapshot
                rows = zip(stages.of_parts, self._states_of(goal), own.states, strict=True)
                states = [kept if stage <= source else stepped for stage, kept, stepped in rows]
                self._keep(mended := Checkpoint(own._replace(states=states), self.keys))
                # An earlier stage may be wrong from here on, and has not been stepped so far.
                self._restore(mended)
        finally:
            self._restore(present)

    def _work_aside(self, first: int, last: int, with_history: bool) -> None:
        """Go on from `first` for one part of a long seek to `last`, and come back to the present frame."""
        present, was_stepped = self.instance.snapshot(), self._is_stepped
        end = min((first // _PART + 1) * _PART, last)
        if with_history:
            self._reach(first)
            self._step_to(end)
        else:
            self._reach(end)
        self.instance.run_pending()
        self._bookmarks = [*(each for each in self._bookmarks[-2:] if each.frame > end), self._saved()]
        self.instance.restore(present)
        self._is_stepped = was_stepped

    def _nearest(self, frame: int) -> Checkpoint:
        """The last state at or before a frame that holds whole."""
        found = [self.checkpoints.latest(min(frame, self._exact[-1])) or self._unstarted]
        return max(found + [each for each in self._bookmarks if each.frame <= frame], key=lambda c: c.frame)

    def _saved(self) -> Checkpoint:
        return Checkpoint(self.instance.snapshot(), self.keys)

    def _keep(self, checkpoint: Checkpoint) -> None:
        room = self.budget - self.history.fit(self.budget // 2) - self.plans.fit(self.budget // 4)
        self.checkpoints.add(checkpoint, room)
        self._exact = [max(each, checkpoint.frame) for each in self._exact]

    def _restore(self, checkpoint: Checkpoint) -> None:
        snapshot, frame = checkpoint.snapshot, checkpoint.frame
        if checkpoint.keys is not self.keys:
            snapshot = snapshot._replace(states=self._states_of(checkpoint), outputs=[])
        # An edit may have changed parameters on which no state depends, or their order.
        values = self.inputs(frame) if frame >= self.start else ()
        self.instance.restore(snapshot._replace(values=values))
        self._is_stepped = False

    def _states_of(self, checkpoint: Checkpoint) -> list[dict[str, object]]:
        """In this instance's order. A state that the checkpoint lacks is as at the start."""
        known = dict(zip(checkpoint.keys, checkpoint.snapshot.states, strict=True))
        initial = self._unstarted.snapshot.states
        return [known.get(key, state) for key, state in zip(self.keys, initial, strict=True)]
