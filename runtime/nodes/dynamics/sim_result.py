"""What one step of a Bone Dynamics node hands to the next."""

from typing import NamedTuple

from ...dynamics.colliders import Collider
from ...dynamics.sim_state import SimState
from ...graph.teleports import RigMotion
from ...maths.arrays import Floats
from ...maths.transforms import ZERO, Transform, Vec


class SimSpace(NamedTuple):
    """Relates the world to the simulation's, whose metre grows with the rig."""

    #: The rig's location, and the world's units in a metre.
    location: Vec
    size: float
    #: Keeps a change of size from counting as travel.
    origin: Vec = ZERO

    def then(self, location: Vec, size: float) -> "SimSpace":
        return SimSpace(location, size, self.origin + self.location * (1 / self.size - 1 / size))


class SimResult(NamedTuple):
    """What a step came to."""

    sim_state: SimState
    #: The particles, and the colliders that they met, in armature space.
    points: Floats
    colliders: list[Collider]
    #: Where the incoming pose has the particles, and where sync bones want them.
    positions: Floats
    targets: Floats
    sim_space: SimSpace
    #: The armature's units in a metre.
    unit: float
    #: Where the rig was, and how it came there, unless by a teleport.
    world: Transform
    move: RigMotion
    wanted_warm_up: bool

    @property
    def offsets(self) -> Floats:
        return self.points - self.positions
