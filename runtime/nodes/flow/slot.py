from dataclasses import dataclass
from functools import cached_property, partial

from ...animation.blending import blend
from ...animation.plan import Plan
from ...fields import Declared, Entries, PoseInput, Text
from ...graph.blend_stack import BlendStack, audible
from ...graph.context import Event
from ...graph.node import EmptyPose, PoseNode, Weights
from ...graph.phases import Phase
from ...graph.queries import cached_query
from ...graph.tick import Tick
from ...graph.transitions import Fade
from ...maths.arrays import EPSILON
from ...names import normal
from ..blend.layer import Layering, rotation_space
from .montage import NOTHING, PLAY, STOP, Montage
from .switch import is_due

#: Among the blend stack's inputs, the source alone.
_SOURCE = 0


class MontageInput(Declared):
    pose = PoseInput("A Montage node", optional=True, label="Montage")


@dataclass
class State:
    #: The inputs that have started and not yet ended.
    showing: tuple[int, ...] = ()


class Slot(PoseNode):
    """Play montages over a pose.

    One montage plays at a time among all the Slots of a group. An interrupted montage fades out as the
    new one blends in. Montages run on even while their Slot is not played. They send the events
    'name:started', then 'name:blend_out' or 'name:interrupted', and 'name:ended'.
    """

    type = "slot"
    category = "Flow"

    source = PoseInput("The pose beneath the montages")
    slot_group = Text("Slots with the same group interrupt one another's montages", "Default", label="Group")
    rotation_space = rotation_space(advanced=True)
    inputs = Entries("The montages to play", entry=MontageInput, noun="Montage", initial=({},))

    state: State

    def prepare(self) -> None:
        self.state = State()
        self._montages = {i: node for i, node in enumerate(self.sources) if i and isinstance(node, Montage)}
        for index, node in enumerate(self.sources):
            if index and not isinstance(node, Montage | EmptyPose):
                self.warn(f"Montage {index} must be linked straight to a Montage node", is_error=True)
        self._group = self.context.registry(Montage, normal(self.slot_group))
        self._group += self._montages.values()
        self._layering = Layering.of("over", self.rotation_space, self.context)
        # A montage on a later Slot of the group may interrupt with any kind of transition.
        self._blend_stack = BlendStack(self.context, self._plan_layers, keeps_history=True)
        self._blend_stack.cut(_SOURCE)
        self.parts, self._has_played = (self._blend_stack,), False
        self.context.phases.join(Phase.LATE_UPDATE, self._late_update)

    def update(self, tick: Tick, is_seen: bool = True) -> None:
        if tick.is_fast_forwarding:
            tick.update(self.source)
            return
        if not self._has_played:
            self._has_played = True
            tick = self._run_commands(tick)
        montage = self._montages.get(self._active)
        if montage and montage.enable_auto_blend_out:
            is_automatic = montage.blend_out_trigger_time < 0
            fade = montage.fade_out.within(montage.duration()) if is_automatic else montage.fade_out
            lead = fade.duration if is_automatic else montage.blend_out_trigger_time
            if is_due(wait := max(montage.seconds_left(tick.dt < 0) - lead, 0.0), tick):
                head, tick = tick.split(wait)
                self._play(head.but(is_last=False), is_seen)
                self._leave(fade, "blend_out", tick)
        self._play(tick, is_seen)

    def post_update(self) -> None:
        self._has_played = False
        if self._keeps_history:
            self._blend_stack.post_update()

    def plan(self, plan: Plan) -> int:
        return self._blend_stack.plan(plan)

    @cached_query
    def root_bone_weight(self) -> tuple[int, float]:
        found = self.source.root_bone_weight()
        for index, weight in self._blend_stack.weights().items():
            found = self._layering.root_bone_weight(weight, found, self.sources[index]) if index else found
        return found

    def restart(self) -> None:
        self.source.restart()
        self.mark_touched()

    def debug_line(self) -> str:
        return self._montages[self._active].name if self._active else "no montage"

    @cached_property
    def _keeps_history(self) -> bool:
        return any({each.blend_in_type, each.blend_out_type} != {"cross_fade"} for each in self._group)

    @property
    def _active(self) -> int:
        return self._blend_stack.state.active or _SOURCE

    def _late_update(self) -> None:
        if not self._has_played:
            self.update(self.context.tick.weighted(self.context.tick.dt, 0.0, 0.0, 0.0), is_seen=False)
            self.context.clear_query_results()

    def _run_commands(self, tick: Tick) -> Tick:
        """Act on this step's commands. Of several montages that start together, the last wins."""
        playing = self._montages.get(self._active)
        starting = [montage for montage in self._group if montage.command() not in (NOTHING, STOP)]
        if not starting:
            if playing and playing.command() == STOP:
                tick = tick.reacting()
                self._leave(playing.fade_out, "interrupted", tick)
            return tick
        newcomer, tick = starting[-1], tick.reacting()
        index = next((index for index, own in self._montages.items() if own.name == newcomer.name), _SOURCE)
        command = newcomer.command()
        if playing and index == self._active and command != PLAY:
            playing.jump(command, tick)
        elif index:
            if playing:
                self._send(self._active, "interrupted", tick.span.frame(0.0))
            if index in self.state.showing:
                self._send(index, "ended", tick.span.frame(0.0))
            self._blend_stack.note(tick, self.debug_line(), newcomer.name, "it was started")
            restart = partial(self._montages[index].start, command, tick)
            self._blend_stack.switch(index, newcomer.fade_in, restart)
            self.state.showing = tuple(dict.fromkeys((*self.state.showing, index)))
            self._send(index, "started", tick.span.frame(0.0))
        elif playing:
            self._leave(newcomer.fade_in, "interrupted", tick)
        return tick

    def _leave(self, fade: Fade, why: str, tick: Tick) -> None:
        self._send(self._active, why, tick.span.frame(0.0))
        reason = "it finished" if why == "blend_out" else "it was interrupted"
        self._blend_stack.note(tick, self.debug_line(), "no montage", reason)
        self._blend_stack.switch(_SOURCE, fade, None)

    def _send(self, index: int, what: str, frame: float) -> None:
        self.context.events.append(Event(f"{self._montages[index].name}:{what}", 1.0, self.node_name, frame))

    def _play(self, tick: Tick, is_seen: bool) -> None:
        ends = dict(self._blend_stack.last_ticks(tick))
        for index, last in ends.items():
            if index:
                last.update(self.sources[index])
        live, weights = self._blend_stack.advance(tick), self._blend_stack.weights()
        for index in self.state.showing:
            if index not in weights:
                frame = ends[index].span.frame(1.0) if index in ends else tick.span.frame(0.0)
                self._send(index, "ended", frame)
        self.state.showing = tuple(index for index in self.state.showing if index in weights)
        beneath = sum(weights.values())
        for index, weight in weights.items():
            if index:
                left, motion = self._layering.motion(weight, self.sources[index], self.context)
                events = audible(weight) if index == self._active else weight
                tick.weighted(tick.dt, weight, events, motion * live).update(self.sources[index])
                beneath -= 1 - left
        if is_seen:
            tick.weighted(tick.dt, 1.0, 1.0, beneath * live).update(self.source)

    def _plan_layers(self, plan: Plan, weights: Weights) -> int:
        pose = self.source.plan(plan)
        above = {index: weight for index, weight in weights.items() if index and weight > EPSILON}
        if not above:
            return pose
        total, poses = sum(above.values()), [self.sources[index].plan(plan) for index in above]
        fractions = tuple(weight / total for weight in above.values())
        top = plan.add(blend, fractions, *poses) if poses[1:] else poses[0]
        return plan.add(self._layering.operation, (total,), pose, top)
