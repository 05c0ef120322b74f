"""The ground under a character: the meshes of a collection, seen from above."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ..graph.context import Context
from ..maths.rows import anywhere, rarely, sign, where
from ..maths.stacking import row_by_row
from ..maths.transforms import IDENTITY, ZERO, Transform, Vec, ratio
from ..rig.scene_query import SceneQuery

#: A face that is steeper than this is a wall, and is stood on as if it were level.
STEEPEST = math.cos(math.radians(50))
#: Meshes are level with each other if their distances differ by less than this fraction.
_FLUSH = 1e-4
#: In place of the index of a mesh.
NO_MESH = -1.0

#: Given a point and a direction in a mesh's own space, the position and the normal where they meet it.
Cast = Callable[[Vec, Vec], tuple[Vec, Vec] | None]


class Hit(NamedTuple):
    is_found: bool = False
    point: Vec = ZERO
    normal: Vec = ZERO
    #: Its index among the meshes, as a float, like every number of a batch.
    mesh: float = NO_MESH


_MISS = Hit()


class GroundPlane(NamedTuple):
    """The plane that something stands on, in the world."""

    point: Vec
    normal: Vec
    mesh: float = NO_MESH

    def carried(self, move: Transform) -> "GroundPlane":
        return GroundPlane(move.point(self.point), move.direction(self.normal).unit(), self.mesh)

    def height(self, position: Vec, up: Vec) -> float:
        """Of the plane above the position."""
        return ratio((self.point - position).dot(self.normal), up.dot(self.normal))

    def over(self, position: Vec, up: Vec) -> Vec:
        """Its point that is straight above or below a position."""
        return position + up * self.height(position, up)


class Terrain:
    def __init__(self, context: Context, collection: str) -> None:
        objects = (
            [obj for obj in context.collision_objects(collection) if not obj.is_own] if collection else []
        )
        self.left_out = [obj for obj in objects if not obj.is_solid]
        #: The animated ones come first, so that a deck counts before a floor that it is level with.
        self.objects = sorted((obj for obj in objects if obj.is_solid), key=lambda obj: not obj.is_animated)
        self._meshes = [
            (context.shape_reader(obj), obj.offset, context.query(SceneQuery("object", obj.name)))
            for obj in self.objects
        ]

    def __len__(self) -> int:
        return len(self._meshes)

    def capture(self) -> tuple[tuple[Any, Transform], ...]:
        """Each mesh's cast and its transform, as they are now."""
        if not self._meshes:
            return ()
        return tuple(
            (shape().cast, Transform(read()) if offset == IDENTITY else Transform(read()) @ offset)
            for shape, offset, read in self._meshes
        )


class Surface(NamedTuple):
    """Meshes as they are on one frame, seen along `up`."""

    #: For each, its index, its cast, its transform, the inverse of that, and down in its own space.
    meshes: tuple[tuple[float, Cast, Transform, Transform, Vec], ...]
    up: Vec

    @staticmethod
    def of(meshes: Iterable[tuple[Cast, Transform]], up: Vec) -> "Surface":
        solid = [
            (float(index), cast, placed, placed.inverted())
            for index, (cast, placed) in enumerate(meshes)
            if not rarely(placed.volume == 0)
        ]
        return Surface(tuple((*mesh, mesh[3].direction(up * -1.0).unit()) for mesh in solid), up)

    def beneath(self, start: Vec) -> Hit:
        """The highest ground below a point."""
        highest, up = _MISS, self.up
        for mesh, cast, transform, into, down in self.meshes:
            is_found, point, normal, _ = row_by_row(_cast, cast, into.point(start), down)
            if anywhere(is_found):
                point, normal = transform.point(point), transform.direction(normal).unit()
                slope = normal.dot(up)
                hit = Hit(True, point, where(abs(slope) > STEEPEST, normal * sign(slope), up), mesh)
                is_above = (start - point).dot(up) < (start - highest.point).dot(up) * (1 - _FLUSH)
                is_higher = where(highest.is_found, is_above, True)
                highest = where(is_found & is_higher, hit, highest)
        return highest


def _cast(cast: Cast, start: Vec, down: Vec) -> Hit:
    return Hit(True, *hit) if (hit := cast(start, down)) else _MISS
