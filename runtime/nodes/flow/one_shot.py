from dataclasses import dataclass
from functools import partial

from ...animation.plan import Plan
from ...animation.play_mode import TOLERANCE
from ...fields import Boolean, Choice, PoseInput
from ...graph.blend_stack import BlendStack, audible
from ...graph.node import PoseNode, Weights
from ...graph.queries import cached_query
from ...graph.tick import Tick
from ...graph.transitions import Fade, curve_field, duration_field, type_field, when_field
from ...maths.arrays import EPSILON
from ..blend.layer import BLEND_MODES, Layering, rotation_space
from .switch import is_due

#: The two sides of the envelope.
_BASE, _SHOT = 0, 1


@dataclass
class State:
    was_triggered: bool = False


class OneShot(PoseNode):
    """Play a pose once over a base, each time that a trigger turns true.

    The shot fades in, plays one cycle, and fades out on its last pose. Its events are scaled by the
    fade. The base plays on beneath it.
    """

    type = "one_shot"
    category = "Flow"
    can_sleep = True

    base = PoseInput("The pose that always plays")
    one_shot = PoseInput("The pose to play once")
    trigger = Boolean("Turning true starts a shot", pin=True)
    cancel = Boolean("While true, a running shot fades out and no new shot starts", pin=True)
    interruptible = Boolean("Let the trigger restart a running shot", True, pin=True, advanced=True)
    blend_mode = Choice("How the shot combines with the base", "over", options=BLEND_MODES)
    rotation_space = rotation_space(advanced=True)
    transition_in_duration = duration_field("The time to fade in", 0.15, label="Fade In")
    transition_in_curve = curve_field(label="In Curve", needs=("transition_in_type", "cross_fade"))
    transition_in_type = type_field(label="In Transition")
    transition_out_duration = duration_field("The time to fade out", 0.15, label="Fade Out")
    transition_out_curve = curve_field(label="Out Curve", needs=("transition_out_type", "cross_fade"))
    transition_out_type = type_field(label="Out Transition")
    transition_out_when = when_field(label="Out When")

    state: State

    def prepare(self) -> None:
        self.state = State()
        self._layering = Layering.of(self.blend_mode, self.rotation_space, self.context)
        keeps_history = {self.transition_in_type, self.transition_out_type} != {"cross_fade"}
        #: Between the base alone and the base with the shot, and from an interrupted shot to the next.
        self._envelope = BlendStack(self.context, self._plan_layers, keeps_history)
        self._retake = BlendStack(self.context, lambda plan, _: self.one_shot.plan(plan), keeps_history=False)
        self.parts = self._envelope, self._retake
        self._rest()

    def update(self, tick: Tick) -> None:
        if tick.is_fast_forwarding:
            tick.update(self.base)
            return
        is_edge, self.state.was_triggered = self.trigger and not self.state.was_triggered, self.trigger
        is_busy = self._is_playing or self._envelope.is_fading
        if not (is_edge or is_busy):
            self._envelope.advance(tick)
            tick.update(self.base)
            return
        fade_out = Fade(self.transition_out_duration, self.transition_out_curve, self.transition_out_type)
        fires = is_edge and not self.cancel and (self.interruptible or not is_busy)
        if fires:
            self._fire(tick)
            self._envelope.note(tick.reacting(), "base", "shot", "Trigger came on")
        elif self.cancel and self._is_playing:
            self._leave(fade_out, tick.reacting(), "Cancel came on")
        if self._is_playing:
            is_early = self.transition_out_when == "before_finished"
            fade_out = fade_out.within(self.one_shot.full_duration()) if is_early else fade_out
            is_backward = tick.dt < 0
            left = self.one_shot.seconds_left(is_backward)
            wait = max(left - fade_out.duration * is_early, 0.0)
            if is_due(wait, tick):
                head, tick = tick.split(wait)
                self._play(head.but(is_last=False), fires)
                if self.one_shot.seconds_left(is_backward) <= left + TOLERANCE:
                    self._leave(fade_out, tick, "the shot finished")
        self._play(tick, fires and self._is_playing)

    def post_update(self) -> None:
        self._envelope.post_update()

    def plan(self, plan: Plan) -> int:
        return self._envelope.plan(plan)

    @cached_query
    def root_bone_weight(self) -> tuple[int, float]:
        return self._layering.root_bone_weight(self._weight, self.base.root_bone_weight(), self.one_shot)

    def debug_line(self) -> str:
        return "shot" if self._is_playing else "base"

    def restart(self) -> None:
        super().restart()
        self._rest()

    @property
    def _is_playing(self) -> bool:
        return self._envelope.state.active == _SHOT

    @property
    def _weight(self) -> float:
        return self._envelope.weights().get(_SHOT, 0.0)

    def _rest(self) -> None:
        self._envelope.cut(_BASE)
        self._retake.cut(0)

    def _fire(self, tick: Tick) -> None:
        fade = Fade(self.transition_in_duration, self.transition_in_curve, self.transition_in_type)
        if fade.type == "cross_fade" and self._weight > EPSILON:
            self._retake.switch(0, fade, partial(self.one_shot.begin_play, tick))
            self._envelope.switch(_SHOT, fade, None)
        else:
            self._envelope.switch(_SHOT, fade, partial(self._begin_anew, tick))

    def _leave(self, fade: Fade, tick: Tick, reason: str) -> None:
        self._envelope.switch(_BASE, fade, None)
        self._envelope.note(tick, "shot", "base", reason)

    def _begin_anew(self, tick: Tick) -> None:
        self._retake.cut(0)
        self.one_shot.begin_play(tick)

    def _play(self, tick: Tick, is_reaction: bool) -> None:
        for side, last in self._envelope.last_ticks(tick):
            if side == _SHOT:
                self._play_shot(self._layering.top_tick(last))
        live, weights = self._envelope.advance(tick), self._envelope.weights()
        weight, total = weights.get(_SHOT, 0.0), sum(weights.values())
        base_motion, shot_motion = self._layering.motion(weight / (total or 1.0), self.one_shot, self.context)
        tick.weighted(tick.dt, 1.0, 1.0, base_motion * total * live).update(self.base)
        if _SHOT in weights:
            tick = self._layering.top_tick(tick)
            shot = tick.weighted(tick.dt, weight, weight, shot_motion * total * live)
            self._retake.advance(shot)
            new = self._retake.weights()[0]
            events = audible(weight * new) if self._is_playing else weight * new
            shot = tick.weighted(tick.dt, weight * new, events, shot_motion * total * live * new)
            self._play_shot(shot.reacting() if is_reaction else shot)

    def _play_shot(self, tick: Tick) -> None:
        """As far as the end of its cycle."""
        left = self.one_shot.seconds_left(tick.dt < 0)
        tick = tick.split(left)[0] if left <= abs(tick.dt) + EPSILON else tick
        tick.update(self.one_shot)

    def _plan_layers(self, plan: Plan, weights: Weights) -> int:
        return self._layering.plan(plan, weights.get(_SHOT, 0.0), self.base.plan(plan), self._retake)
