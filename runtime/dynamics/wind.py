"""What a Wind field does to particles."""

import math
from typing import NamedTuple

import numpy as np

from ..maths import seeded_random
from ..maths.arrays import Floats

#: How often in a second noise is drawn anew. Blender draws on each frame.
_NOISE_RATE = 24


class FieldWind(NamedTuple):
    """What one field does to each particle, in metres a step."""

    #: (particle, 1): how much of it is left there.
    falloffs: Floats
    #: (3) or (particle, 3): the way that it blows.
    axis: Floats
    strength: float
    #: What it takes away for each metre a second that a particle moves at.
    flow: float
    noise: float
    seed: int

    def wind(self, seed: str, time: float) -> Floats:
        """(particle, 3), on particles that stand still."""
        if not self.noise:
            return self.falloffs * self.strength * self.axis
        start = seeded_random.draw(f"{seed}:{self.seed}:{math.floor(time * _NOISE_RATE + 1e-6)}")
        size, damper = np.random.default_rng(int(start * 2**53)).random((2, *self.falloffs.shape))
        # As in Blender, the larger half of the draws add to the wind, and the smaller half take from it.
        size = np.floor(size * 128) / 128
        gusts = np.where(size > 0.5, size, -size) / (1 + damper)
        return self.falloffs * (self.strength + gusts * self.noise) * self.axis
