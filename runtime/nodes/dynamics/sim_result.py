"""What one step of a Bone Dynamics node hands to the next."""

from collections.abc import Callable
from typing import NamedTuple

from ...dynamics.colliders import Collider, unscaled
from ...dynamics.sim_state import SimState
from ...graph.teleports import RigMotion
from ...maths.arrays import Floats
from ...maths.transforms import ZERO, Transform, Vec
from ...rig.pose import Pose
from ...rig.posture import Posture
from .collision_scene import Readings


class SimSpace(NamedTuple):
    """Relates the world to the simulation's, whose metre grows with the rig."""

    #: The rig's location, and the world's units in a metre.
    location: Vec
    size: float
    #: Keeps a change of size from counting as travel.
    origin: Vec = ZERO

    @staticmethod
    def of(world: Transform, unit: float, earlier: "SimSpace | None") -> "SimSpace":
        """`unit` is the armature's units in a metre."""
        size = world.axes[1].length * unit
        origin = earlier.origin + earlier.location * (1 / earlier.size - 1 / size) if earlier else ZERO
        return SimSpace(world.location, size, origin)

    def component(self, world: Transform) -> Transform:
        """The armature in the simulation's world, given the `world` that this was made of."""
        return unscaled(world).at(self.origin + self.location * (1 / self.size))


class Surroundings(NamedTuple):
    """The scene as one step sees it."""

    make_posture: Callable[[Pose], Posture]
    readings: Readings
    #: The colliders that other nodes share, in the world.
    borrowed: list[Collider]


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
    alpha: float
    surroundings: Surroundings

    @property
    def offsets(self) -> Floats:
        return self.points - self.positions
