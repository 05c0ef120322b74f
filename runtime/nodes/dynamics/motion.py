"""What a script's force is given."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...dynamics.rows import transformed
from ...maths import rotations
from ...maths.arrays import Floats, unit
from ...maths.transforms import ZERO, Transform


class Motion(NamedTuple):
    """One step of a simulation. A force may change `positions`, which are in metres in its space.

    Each conversion takes one value or an array of them. Rotations are quaternions, in w, x, y, z order.
    """

    tag: str
    #: For each particle the name of its bone, or '' for one that is no bone.
    names: list[str]
    positions: Floats
    previous: Floats
    targets: Floats
    #: The seconds that the simulation had run when this step began, and those of the step.
    time: float
    dt: float
    #: From the simulation's space to the world, as the rig stands at the end of this step.
    world: Transform

    def point_to_world(self, points: ArrayLike) -> Floats:
        return transformed(self.world, np.asarray(points, np.float64))

    def point_from_world(self, points: ArrayLike) -> Floats:
        return transformed(self.world.inverted(), np.asarray(points, np.float64))

    def direction_to_world(self, directions: ArrayLike) -> Floats:
        """Each keeps its length, whatever the rig's scale."""
        return _turned(self.world, np.asarray(directions, np.float64))

    def direction_from_world(self, directions: ArrayLike) -> Floats:
        return _turned(self.world.inverted(), np.asarray(directions, np.float64))

    def rotation_to_world(self, quaternions: ArrayLike) -> Floats:
        turn = np.array(self.world.parts().rotation)
        return rotations.multiply(turn, np.asarray(quaternions, np.float64))

    def rotation_from_world(self, quaternions: ArrayLike) -> Floats:
        turn = np.array(self.world.parts().rotation.inverted())
        return rotations.multiply(turn, np.asarray(quaternions, np.float64))


def _turned(transform: Transform, directions: Floats) -> Floats:
    lengths = np.linalg.norm(directions, axis=-1, keepdims=True)
    return unit(transformed(transform.at(ZERO), unit(directions))) * lengths
