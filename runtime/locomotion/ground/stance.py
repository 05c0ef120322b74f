"""A rig as the pose that comes into Foot Lock has it."""

from typing import NamedTuple

from ...maths.transforms import Transform, Vec
from ..foot_plant import Foot
from ..leg_solver import LegSpan
from ..terrain import Surface
from .strides import Shortening


class Stance(NamedTuple):
    #: From armature space to the world, and back.
    world: Transform
    into: Transform
    #: The rig's scale along its up axis, and the ground as seen along that.
    scale: float
    surface: Surface
    #: Where the body is at the rig's own level.
    below: Vec
    feet: tuple[Foot, ...]
    spans: tuple[LegSpan, ...]
    #: In the armature's units: how far each foot's skin is below the floor.
    depths: tuple[float, ...]
    #: Each foot's ankle and toe bone, in armature space.
    bones: tuple[tuple[Transform, Transform], ...]
    #: Only if there are meshes: how far a shorter stride has moved each of the `feet`, in armature space.
    shifts: tuple[Vec, ...]
    shortening: Shortening
    #: Whether the pose has lately lifted a foot. If it has not, any steps are Foot Lock's own.
    walks: bool = True
