"""What a simulation is given on a frame, and what it remembers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..maths.arrays import Floats
from ..maths.transforms import Transform
from .colliders import Collider
from .continuous.recovery import Pair
from .continuous.shortlist import Shortlist
from .forces import ForceTimers, axes_of
from .meshes import Contact, Obstacle
from .particles import Particles
from .solver import ParticleSettings


class SimInput(NamedTuple):
    """What one frame gives the simulation. All is in metres."""

    #: The armature in the world, and the base bone in the armature, without scale.
    component: Transform
    base: Transform
    #: In the simulation's space.
    targets: Floats
    normals: Floats | None
    colliders: Sequence[Collider]
    obstacles: Sequence[Obstacle] = ()

    def towards(self, other: "SimInput", fraction: float) -> "SimInput":
        """A fraction of the way to another frame's."""
        normals = other.normals
        if self.normals is not None and normals is not None:
            normals = self.normals + (normals - self.normals) * fraction
            normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30
        colliders = other.colliders
        if colliders and len(self.colliders) == len(colliders):
            colliders = [a.towards(b, fraction) for a, b in zip(self.colliders, colliders, strict=True)]
        obstacles = other.obstacles
        if obstacles and len(self.obstacles) == len(obstacles):
            obstacles = [a.towards(b, fraction) for a, b in zip(self.obstacles, obstacles, strict=True)]
        targets = other.targets - self.targets
        targets *= fraction
        targets += self.targets
        component, base = (
            mixed(self.component, other.component, fraction),
            mixed(self.base, other.base, fraction),
        )
        return SimInput(component, base, targets, normals, colliders, obstacles)


@dataclass
class SimState:
    """All that a simulation remembers. Its arrays are replaced, never changed."""

    particles: Particles
    tuning: ParticleSettings
    x: Floats
    before: Floats
    #: Where the armature and the base bone were, as far as the steps have followed them.
    component: Transform
    base: Transform
    last_h: float
    #: The frame before. None after anything that makes it meaningless.
    sim_input: SimInput | None = None
    #: On the solver's own clock, what its last step was given.
    stepped: SimInput | None = None
    contact: Contact | None = None
    #: For continuous collision: the last step's colliders, and the seconds that they have held chains back.
    colliders: Sequence[Collider] = ()
    caught: Mapping[Pair, float] = field(default_factory=dict)
    shortlist: Shortlist | None = None
    leftover: float = 0.0
    time: float = 0.0
    timers: ForceTimers = field(default_factory=ForceTimers)

    def copy(self) -> "SimState":
        copied = object.__new__(SimState)
        vars(copied).update(vars(self))
        return copied

    def __sizeof__(self) -> int:
        return (4 + bool(self.contact) + bool(self.shortlist)) * self.x.nbytes


def is_parallel(a: Transform, b: Transform) -> bool:
    return a is b or axes_of(a) == axes_of(b)


def mixed(start: Transform, end: Transform, fraction: float) -> Transform:
    if start == end or abs(fraction - 1) < 1e-6:
        return end
    if is_parallel(start, end):
        return end.at(start.location.mixed(end.location, fraction))
    return start.mixed(end, fraction)
