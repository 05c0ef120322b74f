from dataclasses import dataclass
from functools import partial

from ...animation.plan import Plan
from ...fields import PoseInput
from ...graph.node import PoseNode
from ...graph.phases import Phase
from ...graph.root_motion import RootDeltas
from ...graph.tick import Tick


@dataclass
class State:
    #: Whether anything played it on the last step.
    is_in_use: bool = False


class CachedPose(PoseNode):
    """Let all the nodes that use this one share one clock and one pose.

    Without this node, each use of a pose has a clock of its own. The input is advanced once a step, at the
    rate of its heaviest user, and sends its events once. It restarts only if no user was playing.
    """

    type = "cached_pose"
    category = "Time"
    is_shared = True

    pose = PoseInput("The pose to share")

    state: State

    def prepare(self) -> None:
        self.state = State()
        self._ticks: list[Tick] = []
        #: Where each user wants its part of the root motion.
        self._deltas: dict[Tick, RootDeltas] = {}
        # Sources are prepared first, and a Cached Pose must wait for every one that uses it.
        self.context.phases.join(Phase.LATE_UPDATE, self._late_update, first=True, node=self)

    def update(self, tick: Tick) -> None:
        if not tick.is_fast_forwarding:
            self._ticks.append(tick)
            self._deltas[tick] = self.context.accumulator.deltas
        elif self._is_free:
            tick.update(self.pose)
            self.context.clear_query_results()

    def _late_update(self) -> None:
        ticks, deltas, self._ticks, self._deltas = self._ticks, self._deltas, [], {}
        self.state.is_in_use = bool(ticks)
        if not ticks:
            return
        # Users may each have had a part of the step, as when one follows another in a sequence.
        last = max(ticks, key=lambda tick: (tick.span.end, not tick.span.is_last))
        begin, earliest = min(tick.span.begin for tick in ticks), min(tick.span.earliest for tick in ticks)
        span = last.span._replace(begin=begin, earliest=earliest)
        whole = span.end - span.begin
        fractions = {tick: (tick.span.end - tick.span.begin) / whole if whole else 1.0 for tick in ticks}
        lead = max(ticks, key=lambda tick: (bool(fractions[tick]), tick.weight * fractions[tick]))
        span = span._replace(reflections=lead.span.reflections)
        events = max(tick.event_weight for tick in ticks)
        motion = sum(tick.motion_weight * fraction for tick, fraction in fractions.items())
        dt = lead.dt / fractions[lead] if fractions[lead] else 0.0
        accumulator = self.context.accumulator
        whole_tick = Tick(dt, span, lead.weight, events, motion, lead.recorder)
        if not motion or all(each is accumulator.deltas for each in deltas.values()):
            whole_tick.update(self.pose)
        else:
            users = [(deltas[tick], tick.motion_weight * part / motion) for tick, part in fractions.items()]
            with accumulator.held_back(partial(_distributed, users)):
                whole_tick.update(self.pose)
        if self.context.has_sync_groups:
            # Only those can still ask this node's users anything in this phase.
            self.context.clear_query_results()

    def plan(self, plan: Plan) -> int:
        if (key := (self, plan.is_additive and bool(plan.layout.unkeyed))) not in plan.shared:
            plan.shared[key] = self.pose.plan(plan)
        return plan.shared[key]

    def seek(self, phase: float) -> None:
        if self._is_free:
            self.pose.seek(phase)
            self.context.clear_query_results()

    def restart(self) -> None:
        if self._is_free:
            self.pose.restart()
            self.context.clear_query_results()

    @property
    def _is_free(self) -> bool:
        return not (self.state.is_in_use or self._ticks)


def _distributed(users: list[tuple[RootDeltas, float]], deltas: RootDeltas) -> RootDeltas:
    """So that a Stride Warp above one user scales only that user's part."""
    for own, fraction in users:
        own.extend((delta.scaled(fraction), span) for delta, span in deltas)
    return []
