"""What nodes read from the scene, besides the parameters."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..maths.arrays import Floats, Indices
from ..maths.polyline import Polyline
from ..maths.transforms import IDENTITY, ONES, Transform, Vec

Reading = tuple[float, ...]


@dataclass(frozen=True)
class SceneQuery:
    #: 'rig': the rig's world transform without its root motion. 'object': that of the object `name`, or
    #: of its `bone`. 'body': where the rigid body `name` puts the rig's `bone`, and then 1 if it is
    #: simulated. 'value': the rig's own value of the curve `name`. 'node': what `function` gives.
    #: 'bone': the rig's own `bone` as Blender ends up with it. 'weather': the wind, and then gravity.
    #: 'fan': how the Wind field `name` blows and falls off. 'route': the curve `name` with its modifiers.
    #: 'surface': the vertices of the mesh `name`, in its own space. 'absorption': how much wind it absorbs.
    kind: str
    name: str = ""
    bone: str = ""
    #: What it reads without a scene.
    default: Reading = IDENTITY
    function: Callable[..., Any] | None = field(default=None, compare=False)
    #: For a 'surface': how many vertices the mesh has, and the 32-bit indices of those to read, if not all.
    vertex_count: int = 0
    kept: bytes = field(default=b"", repr=False)


class Skin(NamedTuple):
    """A mesh that the rig deforms, at rest and in armature space."""

    points: Floats
    triangles: Indices
    #: An empty name stands for the armature itself.
    bones: tuple[str, ...]
    #: (vertex, influence), the heaviest first: an index among the bones, and its weight.
    influences: Indices
    weights: Floats


@dataclass(frozen=True)
class CollisionObject:
    """An object of a collection, as far as particles and feet can meet it."""

    name: str
    #: The rig's bone that it hangs on, if any, and whether it hangs under the rig at all.
    bone: str = ""
    is_own: bool = False
    #: Where it is, as its bone or else the object itself sees it.
    offset: Transform = IDENTITY
    #: Its rigid body's, if that is 'sphere', 'capsule' or 'box', with the size in the armature's units.
    shape: str = ""
    size: tuple[float, ...] = ()
    #: Changes whenever its mesh does.
    version: int = 0
    #: Given a point and a distance, the nearest point of its surface within that, and the normal there.
    nearest: Callable[[Vec, float], tuple[Vec, Vec] | None] | None = field(default=None, compare=False)
    #: The same for the first point that a ray from a point in a direction meets.
    cast: Callable[[Vec, Vec], tuple[Vec, Vec] | None] | None = field(default=None, compare=False)
    #: Blender's name for the shape of any other rigid body, and `nearest` for that unless it is the mesh.
    body: str = ""
    hull: Callable[[Vec, float], tuple[Vec, Vec] | None] | None = field(default=None, compare=False)
    #: What its vertices are scaled by, to be in the space that these work in.
    stretch: Vec = ONES
    #: For a mesh that changes shape: what gives its vertices, and what makes a rigid prop of those.
    query: SceneQuery | None = None
    shaped: "Callable[[Floats], CollisionObject] | None" = field(default=None, compare=False)
    #: (triangle, 3), among the vertices that the query gives.
    triangles: Indices = field(default_factory=lambda: np.empty((0, 3), np.intp), compare=False)
    #: Of a mesh that the rig deforms. If it has a query too, each of those vertices has its heaviest bone.
    skin: Skin | None = field(default=None, compare=False)
    main_bones: Indices = field(default_factory=lambda: np.empty(0, np.intp), compare=False)
    #: On one that `shaped` has made for a frame, the (vertex, 3) that it was given.
    vertices: Floats | None = field(default=None, compare=False)
    #: Gives its vertices and their normals, in the object's own space.
    every_point: Callable[[], tuple[Floats, Floats]] | None = field(default=None, compare=False)
    #: For a Wind field, whether its Absorption is on.
    is_absorbed: bool = False
    #: Whether it may move in the world, and whether it may against the `vehicle`. That is the nearest moving
    #: parent of the rig that also moves an object of the collection, or the world if it is empty.
    is_animated: bool = False
    is_platform: bool = False
    vehicle: str = ""
    #: What it has that cannot be honoured.
    caveat: str = ""

    @property
    def is_solid(self) -> bool:
        return bool(self.nearest or self.shaped)


class CurvePoints(NamedTuple):
    """A curve, as a line through points."""

    points: tuple[Vec, ...]
    is_closed: bool
    #: Whether modifiers bend a surface that is made of it, which the line does not follow.
    is_partial: bool = False
    #: For one that only Blender can evaluate, what gives it on each frame. It then has no points.
    query: SceneQuery | None = None

    def transformed(self, world: Transform) -> Polyline:
        return Polyline(map(world.point, self.points), self.is_closed)

    def as_reading(self, room: int) -> Reading:
        """With just so many points. The last is repeated, or they are thinned out evenly."""
        count = len(self.points)
        rows = np.linspace(0, count - 1, room).round() if count > room else np.minimum(range(room), count - 1)
        numbers = np.array(self.points or [Vec()])[rows.astype(int)].ravel().tolist()
        return (min(count, room), self.is_closed, self.is_partial, *numbers)

    @staticmethod
    def from_reading(reading: Reading) -> "CurvePoints":
        count, is_closed, is_partial = reading[:3]
        points = (Vec(*reading[at : at + 3]) for at in range(3, 3 + 3 * math.ceil(count), 3))
        return CurvePoints(tuple(points), is_closed > 0.5, is_partial > 0.5)
