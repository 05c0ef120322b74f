"""The one mechanism behind every transition: the weights of a node's inputs, and what lingers."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..animation import inertialization
from ..animation.blending import blend
from ..animation.plan import ConstantPose, LazyPose, Plan, Step, evaluate_steps
from ..animation.play_mode import TOLERANCE
from ..maths.arrays import EPSILON
from ..maths.root_delta import RootDelta
from ..rig.pose import Pose
from .context import Context
from .node import Weights
from .tick import Tick
from .transitions import CUT, Fade

#: The seconds in which a dead blend's old pose loses half its speed.
HALF_LIFE = 0.1
#: Among the weights, the index of the outgoing pose.
_OUTGOING = -1


def audible(weight: float) -> float:
    """The event weight of an input at either end of a fade, where its markers must not be lost."""
    return max(weight, 2 * EPSILON)


class OutgoingPose(NamedTuple):
    """A pose that is fading out, though nothing plays it any more."""

    pose: ConstantPose
    #: None for one that is frozen.
    velocity: ConstantPose | None
    #: The root motion that it goes on with.
    pace: RootDelta
    age: float = 0.0

    @property
    def coasted(self) -> float:
        """The seconds at full speed that it has come. Exact, so the frame rate makes no difference."""
        return HALF_LIFE / math.log(2) * (1 - 2 ** (-self.age / HALF_LIFE))


class Inertia(NamedTuple):
    """How far the old pose was from the new one at the switch."""

    offset: ConstantPose
    velocity: ConstantPose
    pace: RootDelta
    fade: Fade
    elapsed: float = 0.0
    #: The new pose at the switch, until a step shows its speed, which is then taken from `velocity`.
    start: ConstantPose | None = None


class TransitionRecord(NamedTuple):
    """A transition that was made, as it is told to the user."""

    frame: float
    #: What the inputs are called.
    source: str
    target: str
    reason: str
    #: Its index among a state machine's transitions.
    rule: int | None = None


@dataclass
class State:
    #: The input that is being played or faded in. None before the first choice.
    active: int | None = None
    #: The weights that the others had when the fade began.
    leaving: tuple[tuple[int, float], ...] = ()
    fade: Fade = CUT
    elapsed: float = 0.0
    outgoing: OutgoingPose | None = None
    inertia: Inertia | None = None
    #: The seconds played in all, and at the end of each of the last two steps with the pose then.
    clock: float = 0.0
    history: tuple[tuple[float, tuple[Step, ...]], ...] = ()
    transition_record: TransitionRecord | None = None
    #: Whether the fade belongs to a switch that was made as time ran forwards.
    is_forward: bool = True
    #: Whether the poses that it keeps are to be added to others.
    is_additive: bool = False


class StackPlan(Plan):
    """One that a stack makes for itself. It is never part of a batch, so it may have a `LazyPose`."""

    __slots__ = ()


class BlendStack:
    def __init__(
        self, context: Context, plan_inputs: Callable[[Plan, Weights], int], keeps_history: bool
    ) -> None:
        """The stack must remember its poses if any of its fades may be other than a cross-fade."""
        self.state = State()
        self._context, self._plan_inputs, self._keeps_history = context, plan_inputs, keeps_history

    @property
    def is_fading(self) -> bool:
        return bool(self.state.leaving or self.state.inertia)

    @property
    def progress(self) -> float:
        """The fraction of the transition's time that has passed."""
        fading = self.state if self.state.leaving else self.state.inertia
        return fading.elapsed / fading.fade.duration if fading else 1.0

    def note(self, tick: Tick, source: str, target: str, reason: str, rule: int | None = None) -> None:
        """Remember why a switch is made at the start of a tick."""
        self.state.transition_record = TransitionRecord(tick.span.frame(0.0), source, target, reason, rule)

    def weights(self) -> Weights:
        """Of the inputs that play, the active one first. The outgoing pose has the rest."""
        if not self.state.leaving and self.state.active is not None:
            return {self.state.active: 1.0}
        weights = self._all_weights()
        weights.pop(_OUTGOING, None)
        return weights

    def cut(self, target: int) -> None:
        self.state = State(target)

    def switch(
        self, target: int, fade: Fade, restart: Callable[[], None] | None, is_forward: bool = True
    ) -> None:
        """Start a transition. With `restart`, the target begins anew, and what it showed fades out."""
        state, weights = self.state, self._all_weights()
        outgoing, inertia, pace = state.outgoing, state.inertia, self._context.accumulator.state.pace
        if fade.duration <= 0:
            weights, outgoing, inertia = {}, None, None
        elif fade.type != "cross_fade":
            pose, velocity = self._outgoing()
            is_dead = fade.type == "dead_blend"
            weights, inertia = {_OUTGOING: 1.0} if is_dead else {}, None
            outgoing = OutgoingPose(ConstantPose(pose), ConstantPose(velocity), pace) if is_dead else None
        elif restart and weights.get(target, 0.0) > EPSILON:
            outgoing = OutgoingPose(ConstantPose(self._frozen(target, weights)), None, pace)
            weights[_OUTGOING] = weights.get(_OUTGOING, 0.0) + weights[target]
        if restart:
            restart()
        leaving = tuple((i, weight) for i, weight in weights.items() if i != target and weight > EPSILON)
        state.active, state.leaving, state.fade, state.elapsed = target, leaving, fade, 0.0
        state.is_forward = is_forward
        state.outgoing, state.inertia = outgoing if _OUTGOING in dict(leaving) else None, inertia
        if fade.duration <= 0:
            # The jump of a cut must not pass for a velocity.
            state.history = ((state.clock, self._steps()),) if self._keeps_history else ()
        elif fade.type == "inertial_blend":
            new = self._posed(self._steps())
            offset = ConstantPose(inertialization.difference(pose, new))
            state.inertia = Inertia(offset, ConstantPose(velocity), pace, fade, start=ConstantPose(new))

    def can_rewind(self, source: int) -> bool:
        """Whether it is in a plain cross-fade from this input, which time can undo."""
        state = self.state
        return state.is_forward and not state.inertia and [index for index, _ in state.leaving] == [source]

    def reopen(self, source: int, fade: Fade, elapsed: float) -> None:
        """Be so far into a cross-fade from an input again."""
        state = self.state
        state.leaving, state.fade, state.elapsed, state.is_forward = ((source, 1.0),), fade, elapsed, True

    def rewind(self, tick: Tick, left: float) -> None:
        """In place of `advance`: undo the fade evenly, so that nothing is left of it in so many seconds."""
        self.state.clock -= tick.dt
        self.state.elapsed *= max(left + tick.dt, 0.0) / left if left else 0.0

    def last_ticks(self, tick: Tick) -> Iterator[tuple[int, Tick]]:
        """The inputs whose fade-out ends within a tick, each with the part of it in which it has weight.

        They are not seen again, but must still send the events of that part, at their mean weight.
        """
        state, span = self.state, tick.span
        left = state.fade.duration - state.elapsed
        if state.leaving and tick.dt and left <= abs(tick.dt) + TOLERANCE:
            fraction = min(left / abs(tick.dt), 1.0)
            span = span._replace(end=span.begin + (span.end - span.begin) * fraction, is_last=True)
            for index, weight in self.weights().items():
                if index != state.active:
                    last = tick.during(0.0, span)
                    yield index, last.weighted(tick.dt * fraction, 0.0, audible(weight / 2), 0.0)

    def advance(self, tick: Tick) -> float:
        """Move the fade on, before the inputs are updated. Returns their root motion weight."""
        state, seconds = self.state, abs(tick.dt)
        state.clock, state.is_additive = state.clock + seconds, tick.span.is_additive
        motion = 1.0
        if inertia := state.inertia:
            elapsed = inertia.elapsed + seconds
            is_over = elapsed >= inertia.fade.duration - TOLERANCE
            state.inertia = None if is_over else inertia._replace(elapsed=elapsed)
            motion = inertia.fade.progress(elapsed)
            self._context.accumulator.coast(inertia.pace, 1 - motion, tick)
        if state.leaving:
            state.elapsed += seconds
            if state.elapsed >= state.fade.duration - TOLERANCE:
                state.leaving, state.outgoing = (), None
        if outgoing := state.outgoing:
            state.outgoing = outgoing._replace(age=outgoing.age + seconds)
            self._context.accumulator.coast(outgoing.pace, motion * self._all_weights()[_OUTGOING], tick)
        return motion

    def post_update(self) -> None:
        """To be called at the end of each step."""
        state = self.state
        if (
            not self._keeps_history
            or state.active is None
            or (state.history and state.history[-1][0] == state.clock)
        ):
            return
        inertia = state.inertia
        if inertia and inertia.start and inertia.elapsed > TOLERANCE:
            state.inertia = None
            own = inertialization.velocity(self._posed(self._steps()), inertia.start.pose, inertia.elapsed)
            relative = Pose(inertia.velocity.pose.data - own.data, own.layout)
            state.inertia = inertia._replace(velocity=ConstantPose(relative), start=None)
        state.history = (*state.history[-1:], (state.clock, self._steps()))

    def plan(self, plan: Plan) -> int:
        if not (self.state.leaving or self.state.inertia):
            return self._plan_inputs(plan, self.weights())
        state, weights = self.state, self._all_weights()
        outgoing_weight = weights.pop(_OUTGOING, 0.0)
        if outgoing_weight >= 1 - 1e-12:
            pose = self._plan_outgoing(plan)
        else:
            total = sum(weights.values())
            pose = self._plan_inputs(plan, {i: weight / total for i, weight in weights.items() if weight})
            if outgoing_weight:
                pose = self._plan_mixed(plan, pose, outgoing_weight)
        if inertia := state.inertia:
            x = inertia.elapsed / inertia.fade.duration
            amounts = 1 - inertia.fade.progress(inertia.elapsed), inertia.elapsed * (1 - x) ** 2
            offset, velocity = plan.add(inertia.offset), plan.add(inertia.velocity)
            pose = plan.add(inertialization.shifted, amounts, pose, offset, velocity)
        return pose

    def lazy_pose(self) -> LazyPose:
        """What `plan` gives now, as a single step."""
        return LazyPose(self._steps(), self._context.layout)

    def _all_weights(self) -> Weights:
        state = self.state
        assert state.active is not None
        weights = {state.active: 1.0}
        if state.leaving:
            left = 1 - state.fade.progress(state.elapsed)
            weights |= {index: weight * left for index, weight in state.leaving}
            weights[state.active] = max(2 - sum(weights.values()), 0.0)
        return weights

    def _plan_outgoing(self, plan: Plan) -> int:
        outgoing = self.state.outgoing
        assert outgoing
        pose = plan.add(outgoing.pose)
        if outgoing.velocity:
            return plan.add(inertialization.shifted, (outgoing.coasted,), pose, plan.add(outgoing.velocity))
        return pose

    def _plan_mixed(self, plan: Plan, pose: int, outgoing_weight: float) -> int:
        return plan.add(blend, (outgoing_weight, 1 - outgoing_weight), self._plan_outgoing(plan), pose)

    def _frozen(self, target: int, weights: Weights) -> Pose:
        """One input as it is now, merged with any outgoing pose, so that those cannot pile up."""
        plan = Plan(self._context.layout, self.state.is_additive)
        pose = self._plan_inputs(plan, {target: 1.0})
        if outgoing_weight := weights.get(_OUTGOING):
            pose = self._plan_mixed(plan, pose, outgoing_weight / (outgoing_weight + weights[target]))
        return self._posed(tuple(plan.steps[: pose + 1]))

    def _outgoing(self) -> tuple[Pose, Pose]:
        """The pose last shown, and its velocity."""
        clock, samples = self.state.clock, self.state.history
        if not samples or clock > samples[-1][0]:
            earlier_samples = (sample for sample in samples if clock - sample[0] > TOLERANCE)
            samples = (*earlier_samples, (clock, self._steps()))
        (then, earlier), (now, later) = samples[-2:][0], samples[-1]
        pose = self._posed(later)
        return pose, inertialization.velocity(pose, self._posed(earlier), now - then)

    def _steps(self) -> tuple[Step, ...]:
        plan = StackPlan(self._context.layout, self.state.is_additive)
        last = self.plan(plan)
        return tuple(plan.steps[: last + 1])

    def _posed(self, steps: tuple[Step, ...]) -> Pose:
        return evaluate_steps(steps, self._context.layout)
