import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...animation.sync_track import SyncTrack, in_common
from ...fields import Choice, PoseInput, Text
from ...graph.node import PoseNode, Reads
from ...graph.tick import Tick
from ...names import normal

_ROLES = {
    "can_lead": "Lead while this node has the most weight",
    "leader": "Lead whenever this node plays",
    "follower": "Lead only if no other node plays",
}
_RANKS = {"follower": 0, "can_lead": 1, "leader": 2}


@dataclass
class State:
    #: On the last step. None if it did not play.
    weight: float | None = None
    #: The seconds that it played for each frame then. None before time has passed.
    pace: float | None = None


class SyncGroup(PoseNode):
    """Keep a pose in step with the others of its group, wherever they are in the graph.

    The leader plays at its own rate. The others follow it by the markers that they share, or else by the
    phase of their cycles, and send no events. A pose that begins to play starts in step, so that a
    transition from a walk to a run goes on with the same foot.
    """

    type = "sync_group"
    category = "Time"
    can_sleep = True

    pose = PoseInput("The pose to keep in step")
    group = Text("Nodes with the same group keep step with one another", "Default")
    role = Choice("When this node leads its group", "can_lead", options=_ROLES, label="Role")

    state: State

    @classmethod
    def reads(cls, settings: Mapping[str, Any]) -> Reads:
        return Reads.MARKERS

    def prepare(self) -> None:
        self.state = State()
        self._members = self.context.registry(SyncGroup, normal(self.group))
        self._members.append(self)
        self.context.has_sync_groups = True
        #: What the present step will leave as the state, once it has played in it.
        self._played: State | None = None

    def update(self, tick: Tick) -> None:
        if tick.is_fast_forwarding:
            tick.update(self.pose)
            return
        leader, frames = self._leader(), tick.span.end - tick.span.begin
        if leader is not self and (pair := self._sync_track_with(leader)):
            theirs, own = pair
            pace = (leader._played or leader.state).pace
            seconds = tick.dt if pace is None else pace * frames
            # The leader may have taken this step already.
            theirs = SyncTrack.of(theirs.marks, -seconds * bool(leader._played), theirs.cycle)
            if self.state.weight is None and not self._played:
                self.pose.shift(lag := own.seconds_to(theirs.position_at(0.0), 0.0))
                own = SyncTrack.of(own.marks, lag, own.cycle)
            tick = tick.weighted(own.following(theirs, seconds), 1.0, 0.0, 1.0)
        self._played = State(tick.weight, tick.dt / frames if frames else self.state.pace)
        tick.update(self.pose)

    def post_update(self) -> None:
        self.state, self._played = self._played or State(), None

    def debug_line(self) -> str:
        return "leads" if (leader := self._leader()) is self else f"follows {leader.node_name}"

    def _leader(self) -> "SyncGroup":
        """By the last step, as this one's weights are not all known yet. At the start, the first to play."""
        playing = [each for each in self._members if each.state.weight is not None]
        playing = playing or [each for each in self._members if each._played][:1] or [self]
        return max(playing, key=lambda each: (_RANKS[each.role], each.state.weight or 0))

    def _sync_track_with(self, leader: "SyncGroup") -> list[SyncTrack] | None:
        poses = leader.pose, self.pose
        if shared := in_common([pose.sync_track() or SyncTrack((), 1.0) for pose in poses]):
            return shared
        cycles = [pose.duration() for pose in poses]
        if not all(0 < cycle < math.inf for cycle in cycles):
            return None
        pairs = zip(poses, cycles, strict=True)
        return [SyncTrack.of([(0.0, "")], pose.phase() * cycle, cycle) for pose, cycle in pairs]
