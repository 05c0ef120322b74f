"""The ground under a character: the meshes of a collection, seen from above."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ..errors import DegenerateError
from ..graph.context import Context
from ..maths.transforms import Transform, Vec, ratio
from ..rig.scene_query import SceneQuery

#: A face that is steeper than this is a wall, and is stood on as if it were level.
STEEPEST = math.cos(math.radians(50))
#: A rise of less than this fraction of what can be climbed is no edge.
_EDGE = 0.03


class GroundPlane(NamedTuple):
    """The plane that something stands on, in the world."""

    point: Vec
    normal: Vec
    #: What is left of the last edge that it crossed: the height to add, and the normal as it is shown.
    lag: float
    facing: Vec

    def height(self, position: Vec, up: Vec) -> float:
        """Of the plane above the position."""
        return ratio((self.point - position).dot(self.normal), up.dot(self.normal))


class Terrain:
    def __init__(self, context: Context, collection: str) -> None:
        objects = (
            [obj for obj in context.collision_objects(collection) if not obj.is_own] if collection else []
        )
        self.left_out = [obj for obj in objects if not obj.is_solid]
        self._meshes = [
            (context.shape_reader(obj), obj.offset, context.query(SceneQuery("object", obj.name)))
            for obj in objects
            if obj.is_solid
        ]

    def __bool__(self) -> bool:
        return bool(self._meshes)

    def under(
        self, positions: Sequence[Vec], up: Vec, climb: float, earlier: GroundPlane | None, kept: float
    ) -> GroundPlane:
        """For what stands at the first position, and must not enter a step at the others.

        A slope is followed at once. Of an edge, such as a stair's, the fraction `kept` is left for later.
        """
        position = positions[0]
        level = earlier.height(position, up) if earlier else 0.0
        hit = self._cast(position + up * (level + climb), up)
        for other in positions[1:]:
            if hit and (step := self._cast(other + up * (level + climb), up)):
                # Its plane is above the first position only if there is an edge between them.
                rise = GroundPlane(*step, 0.0, up).height(hit[0], up)
                if _EDGE * climb < rise and (step[0] - hit[0]).dot(hit[1]) > _EDGE * climb:
                    hit = hit[0] + up * rise, step[1]
        if not earlier:
            point, normal = hit or self._cast(position + up * (100 * climb), up) or (position, up)
            return GroundPlane(point, normal, 0.0, normal)
        point, normal = hit or (position + up * level, up)
        lag = (earlier.lag + level - (point - position).dot(up)) * kept
        return GroundPlane(point, normal, lag, normal.mixed(earlier.facing, kept).unit())

    def _cast(self, start: Vec, up: Vec) -> tuple[Vec, Vec] | None:
        meshes = ((shape().cast, Transform(read()) @ offset) for shape, offset, read in self._meshes)
        return highest_hit(meshes, start, up)


def highest_hit(meshes: Iterable[tuple[Any, Transform]], start: Vec, up: Vec) -> tuple[Vec, Vec] | None:
    """The position and the normal of the ground beneath a point, given each mesh's cast and its transform."""
    hits = []
    for cast, transform in meshes:
        try:
            into = transform.inverted()
        except DegenerateError:
            continue
        if hit := cast(into.point(start), into.direction(up * -1.0).unit()):
            normal = transform.direction(hit[1]).unit()
            normal *= math.copysign(1.0, normal.dot(up))
            hits.append((transform.point(hit[0]), normal if normal.dot(up) > STEEPEST else up))
    return max(hits, key=lambda hit: hit[0].dot(up), default=None)
