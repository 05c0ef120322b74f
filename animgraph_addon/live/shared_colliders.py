"""Colliders that rigs share with one another."""

import math
from collections.abc import Callable, Sequence

from ...runtime import Player
from ...runtime.dynamics.colliders import Collider
from ...runtime.nodes.dynamics.bone_dynamics import BoneDynamics


def dynamics_of(player: Player) -> list[BoneDynamics]:
    return [node for node in player.instance.nodes if isinstance(node, BoneDynamics)]


class SharedColliders:
    """One rig's part in that.

    It publishes from a second player that simulates nothing. So a rig's colliders never depend on what
    it collides with, and rigs can be asked for any frames in any order.
    """

    def __init__(self, player: Player, make_player: Callable[[], Player]) -> None:
        nodes = dynamics_of(player)
        self.borrows = {node.shared_collision_group_tag for node in nodes if node.borrows}
        self.lends = {node.shared_collision_group_tag for node in nodes if node.shared_collision_source} - {
            ""
        }
        #: Those that it borrows from, each with its edition when it was last used.
        self.lenders: list[tuple[SharedColliders, int]] = []
        self._edition, self._make_player = 0, make_player
        self._player: Player | None = None
        #: For that player.
        self.budget = player.budget

    def __call__(self, tag: str, frame: float) -> list[Collider]:
        return [collider for lender, _ in self.lenders for collider in lender._published(tag, frame)]

    def link(self, everyone: Sequence["SharedColliders"]) -> bool:
        """Tells whether what it borrows may have changed."""
        earlier = self.lenders
        self.lenders = [
            (other, other._edition) for other in everyone if other is not self and other.lends & self.borrows
        ]
        return earlier != self.lenders

    def discard(self, frame: float) -> None:
        self._edition += 1
        if self._player:
            self._player.discard(frame)

    def _published(self, tag: str, frame: float) -> list[Collider]:
        later, earlier = self._on(tag, math.ceil(frame)), math.floor(frame)
        if frame == earlier or len(before := self._on(tag, earlier)) != len(later):
            return later
        return [a.towards(b, frame - earlier) for a, b in zip(before, later, strict=True)]

    def _on(self, tag: str, frame: int) -> list[Collider]:
        if self._player is None:
            self._player = self._make_player()
        self._player.budget = self.budget
        self._player.plan(frame)
        sources = (node for node in dynamics_of(self._player) if node.shared_collision_source)
        return [
            each for node in sources if node.shared_collision_group_tag == tag for each in node.published()
        ]
