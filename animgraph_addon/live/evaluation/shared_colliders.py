"""Colliders that rigs share with one another."""

import math
from collections.abc import Callable, Sequence
from functools import partial

from ....runtime import Player
from ....runtime.compiler.comparison import Comparison
from ....runtime.dynamics.colliders import Collider
from ....runtime.nodes.dynamics.bone_dynamics import BoneDynamics
from ....runtime.playback.carry_over import carry_over
from ....runtime.playback.player import first_affected


def dynamics_of(player: Player) -> list[BoneDynamics]:
    return [node for node in player.instance.nodes if isinstance(node, BoneDynamics)]


def interpolated(on: Callable[[int], list[Collider]], frame: float) -> list[Collider]:
    """The colliders at any time, given those `on` whole frames."""
    later, earlier = on(math.ceil(frame)), math.floor(frame)
    if frame == earlier or len(before := on(earlier)) != len(later):
        return later
    return [a.towards(b, frame - earlier) for a, b in zip(before, later, strict=True)]


class SharedColliders:
    """The colliders that one rig publishes and receives, by group tag.

    It publishes from a second player that simulates nothing. So a rig's colliders never depend on what
    it collides with, and rigs can be asked for any frames in any order.
    """

    def __init__(self, player: Player, make_player: Callable[[], Player]) -> None:
        nodes = dynamics_of(player)
        self.receives = {node.shared_collision_group_tag for node in nodes if node.borrows}
        tags = {node.shared_collision_group_tag for node in nodes if node.shared_collision_source}
        self.publishes = tags - {""}
        #: The rigs that it receives colliders from, each with how many edits it had when it was last used.
        self.sources: list[tuple[SharedColliders, int]] = []
        #: The first frame of each change to its colliders. The rig keeps this list through all its edits.
        self._edits: list[float] = []
        self._player = make_player() if self.publishes else None
        #: The bytes that the second player's cache may take.
        self.budget = player.budget

    def __call__(self, tag: str, frame: float) -> list[Collider]:
        return [each for source, _ in self.sources for each in interpolated(partial(source._on, tag), frame)]

    def link(self, everyone: Sequence["SharedColliders"]) -> float:
        """Find its sources among all rigs. Returns the first frame on which what it receives may differ."""
        earlier = self.sources
        others = (other for other in everyone if other is not self)
        self.sources = [(other, len(other._edits)) for other in others if other.publishes & self.receives]
        if [id(other._edits) for other, _ in earlier] != [id(other._edits) for other, _ in self.sources]:
            return -math.inf
        return min((frame for other, count in earlier for frame in other._edits[count:]), default=math.inf)

    def inherit(self, old: "SharedColliders", comparison: Comparison | None) -> None:
        """The second player may have been further than the first, so it tells for itself what has changed."""
        self.sources, self._edits = old.sources, old._edits
        if self._player and old._player:
            changed = carry_over(old._player, self._player, comparison)
            self._edits += () if changed is None else (first_affected(changed, self._player.start),)

    def discard(self, frame: float) -> None:
        if self._player:
            self._edits.append(first_affected(frame, self._player.start))
            self._player.discard(frame)

    def _on(self, tag: str, frame: int) -> list[Collider]:
        assert self._player
        self._player.budget = self.budget
        self._player.plan(frame)
        sources = (node for node in dynamics_of(self._player) if node.shared_collision_source)
        return [
            each for node in sources if node.shared_collision_group_tag == tag for each in node.published()
        ]
