"""The ground and the path that the quality report measures a character against."""

import math
from functools import partial
from typing import Any

import bpy
import numpy as np

from ...runtime import AnimGraphError, Transform, Vec
from ...runtime.analysis.skin_points import deepest
from ...runtime.errors import suggestion
from ...runtime.locomotion.terrain import Hit, Surface
from ...runtime.maths.arrays import Floats
from ...runtime.maths.polyline import Polyline
from ...runtime.rig.scene_query import CollisionObject
from ..jobs import Job
from ..storage.targets import find_collection, find_object
from . import placement
from .collision_objects import NO_FACES, as_shown, collision_objects_in
from .curve_points import read_curve_points, shown_curve_points

_UP = Vec(z=1.0)


def _world_transform(obj: Any, depsgraph: Any, frame: float) -> Transform:
    """Blender does not update an object that is disabled in the viewport, as a proxy ground often is."""
    shown = obj.evaluated_get(depsgraph)
    rows = shown.matrix_world if shown.is_evaluated else placement.world(obj, [frame])[0].tolist()
    return Transform.from_rows(rows)


class GroundMeshes:
    """The meshes of a collection, without the rig's own."""

    def __init__(self, name: str, rig: Any) -> None:
        if (collection := find_collection(name, rig)) is None:
            known = (each.name for each in bpy.data.collections)
            raise AnimGraphError(f"There is no collection '{name}'{suggestion(name, known)}")
        colliders = [collider for collider in collision_objects_in(collection, rig) if not collider.is_own]
        self.name = name
        self.left_out = [collider.name for collider in colliders if collider.caveat == NO_FACES]
        self._meshes = [(each, find_object(each.name)) for each in colliders if each.caveat != NO_FACES]
        self._shown: tuple[float, list[tuple[CollisionObject, Transform, Any]]] = math.nan, []
        self._placed: list[Transform] = []
        if not self._meshes:
            raise AnimGraphError(f"Collection '{name}' has no mesh with faces")

    def under(self, points: list[Vec], climb: float, depsgraph: Any, frame: float) -> list[Any]:
        """For each point: the ground's height, the Z of its normal, and its X and Y move since the last call.

        All are NaN where there is no ground. Rays start `climb` above the point, so that a roof is not taken
        for ground, and then from far above.
        """
        shown = self._on(frame, depsgraph)
        placed = [world @ collider.offset for collider, world, _ in shown]
        earlier, self._placed = self._placed or placed, placed
        # Those that move come first, so that a deck counts before a floor that it is level with.
        order = sorted(range(len(shown)), key=lambda index: placed[index] == earlier[index])
        meshes: Any = [(shown[index][0].cast, placed[index]) for index in order]
        surface = Surface.of(meshes, _UP)
        hits = (
            near
            if (near := surface.beneath(point + _UP * climb)).is_found
            else surface.beneath(point + _UP * (100 * climb))
            for point in points
        )

        def described(hit: Hit) -> tuple[float, ...]:
            then, now, point = earlier[index := order[int(hit.mesh)]], placed[index], hit.point
            was_at = point if then == now else then.point(now.inverted().point(point))
            return point.z, hit.normal.z, *(point - was_at)[:2]

        return [described(hit) if hit.is_found else (math.nan,) * 4 for hit in hits]

    def deepest(self, points: Floats, finest: float, depsgraph: Any, frame: float) -> Job[tuple[float, int]]:
        """How far the deepest of many points is inside the ground, and which it is."""
        best, low, high = (0.0, 0), points.min(axis=0), points.max(axis=0)
        for collider, world, box in self._on(frame, depsgraph):
            corners = np.array([world.point(corner) for corner in box])
            least, most = corners.min(axis=0), corners.max(axis=0)
            # All that is under a surface is inside it.
            least[2] = -math.inf
            if (least > high).any() or (most < low).any() or not world.volume:
                continue
            near = np.flatnonzero(((points >= least) & (points <= most)).all(axis=1))
            placed = world @ collider.offset
            depth_of = partial(_depth, collider, placed, placed.inverted(), float(high[2]), finest / 100)
            depth, index = yield from deepest(points[near], depth_of, finest)
            best = (depth, int(near[index])) if depth > best[0] else best
        return best

    def _on(self, frame: float, depsgraph: Any) -> list[tuple[CollisionObject, Transform, Any]]:
        """Each mesh as it is shown, with its object's transform and the corners of its own bounds."""
        if self._shown[0] != frame:
            self._shown = (
                frame,
                [
                    (
                        collider if collider.cast else as_shown(collider, obj, depsgraph),
                        _world_transform(obj, depsgraph, frame),
                        [corner[:] for corner in obj.evaluated_get(depsgraph).bound_box],
                    )
                    for collider, obj in self._meshes
                ],
            )
        return self._shown[1]


def _depth(mesh: Any, placed: Transform, into: Transform, top: float, gap: float, point: Vec) -> float:
    """A point's distance from a mesh, which is negative outside it. What is above `top` is a roof."""
    own, up = into.point(point), into.direction(_UP)
    nearest, above = mesh.nearest(own, 1e18), mesh.cast(own, up)
    distance = placed.point(nearest[0]).distance(point) if nearest else 0.0
    if not above or placed.point(above[0]).z > top:
        return -distance
    # A face that looks down is the underside of something, unless it is a floor with flipped normals.
    is_inside = above[1].dot(up) > 0 or not mesh.cast(above[0] + up * gap, up)
    return distance if is_inside else -distance


class PathCurve:
    """A curve object that a character should keep to."""

    def __init__(self, name: str, rig: Any) -> None:
        if find_object(name, rig) is None:
            known = (obj.name for obj in bpy.data.objects if obj.type == "CURVE")
            raise AnimGraphError(f"There is no curve '{name}'{suggestion(name, known)}")
        if isinstance(curve_points := read_curve_points(name, rig), str):
            raise AnimGraphError(curve_points)
        if not curve_points.query and len(set(curve_points.points)) < 2:
            raise AnimGraphError(f"The curve '{name}' has no length")
        self.name, self._curve_points, self._object = name, curve_points, find_object(name, rig)
        self._rig = rig
        self._polyline: tuple[Transform, Polyline] | None = None

    @property
    def length(self) -> float:
        """As seen from above."""
        return self._curve_points.transformed(Transform.from_rows(self._object.matrix_world)).length

    def distance(self, point: Vec, depsgraph: Any, frame: float) -> float:
        """The horizontal distance from a point to the path."""
        world = _world_transform(self._object, depsgraph, frame)
        if self._curve_points.query and not isinstance(
            curve_points := shown_curve_points(self.name, self._rig, depsgraph), str
        ):
            self._curve_points, self._polyline = curve_points._replace(query=self._curve_points.query), None
        if not self._polyline or self._polyline[0] != world:
            self._polyline = world, self._curve_points.transformed(world)
        if (polyline := self._polyline[1]).length:
            return math.dist(polyline.at(polyline.nearest(point, 0.0, math.inf))[:2], point[:2])
        return math.dist(world.point(self._curve_points.points[0])[:2], point[:2])
