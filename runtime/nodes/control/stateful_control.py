"""The base of skeletal controls that depend on earlier poses."""

from ...graph.tick import Tick
from .skeletal_control import SkeletalControl


class StatefulControl(SkeletalControl):
    """A skeletal control that depends on earlier poses. It simulates once a step, in the post update."""

    #: The seconds for which it has played in this step, or None if it has had no part in it.
    _elapsed: float | None = None

    def simulate(self, dt: float | None) -> None:
        """Move `state` on, given `incoming`. After None, it is to start afresh."""
        raise NotImplementedError

    def update(self, tick: Tick) -> None:
        if not tick.is_fast_forwarding:
            self._elapsed = (self._elapsed or 0.0) + abs(tick.dt)
        super().update(tick)

    def post_update(self) -> None:
        elapsed, self._elapsed = self._elapsed, None
        self.simulate(None if self._is_skipped else elapsed)
