from bisect import bisect_right
from collections.abc import Mapping
from itertools import accumulate
from typing import Any

from ...fields import Entries, Integer, Number
from ...graph.node import Reads
from ...maths import seeded_random
from .playlist import Item, Playlist


class WeightedItem(Item):
    weight = Number(
        "The input's chance of being drawn, relative to the others",
        1.0,
        pin=True,
        advanced=True,
        reshapes=True,
    )


class RandomSequence(Playlist):
    """Play one input at random, and draw again each time that it completes.

    An input may be drawn twice running. The draws depend on the seed alone, so every playback,
    render and bake has the same ones.
    """

    type = "random_sequence"

    play_count = Integer("How many inputs to play, or 0 for no end", minimum=0, pin=True)
    seed = Integer(
        "The same seed gives the same order. -1 differs from rig to rig, and on each restart",
        -1,
        pin=True,
        advanced=True,
    )
    inputs = Entries("The poses to draw from", entry=WeightedItem, initial=({}, {}), beside=("weight",))

    def prepare(self) -> None:
        self.reshape()
        super().prepare()

    def reshape(self) -> None:
        self._bounds: list[float] | None = None

    @classmethod
    def reads(cls, settings: Mapping[str, Any]) -> Reads:
        return Reads.NOTHING if isinstance(seed := settings["seed"], int) and seed != -1 else Reads.NAME

    def pick(self, turn: int) -> int:
        if self.seed == -1:
            key = f"{self.context.rig.seed}:{self.node_name}:{self.state.earlier + turn}"
        else:
            key = f"{self.seed}:{turn}"
        draw = seeded_random.draw(key)
        bounds = self._bounds = self._bounds or list(accumulate(max(lot.weight, 0.0) for lot in self.inputs))
        return bisect_right(bounds, draw * bounds[-1]) if bounds[-1] > 1e-300 else int(draw * len(bounds))

    def turns(self) -> int:
        return self.play_count and max(self.play_count, self.state.turn + 1)

    def cycle(self) -> range:
        return range(self.turns()) or range(self.state.turn, self.state.turn + 1)
