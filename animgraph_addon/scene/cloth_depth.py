"""How far the part of a character's meshes that swings has entered the rest of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree
from mathutils.kdtree import KDTree

from ...runtime.analysis.skin_points import thinned
from ...runtime.maths.arrays import Flags, Floats
from ..jobs import Job, part
from .skin_meshes import SkinMesh, at_rest

#: Denser meshes are thinned out to so many vertices.
_MOST_CLOTH, _MOST_BODY = 8000, 12_000
#: The vertices that are measured between two pauses.
_BATCH = 2000
#: The cosine within which a point is straight behind a face, and not beside the edge of an open surface.
_SQUARE = 0.9
#: In reaches: cloth this near to any that is modelled inside the body is its root, and is not measured.
_ROOT = 0.5
#: The surfaces that a ray may pass inside the body, where its parts overlap.
_MOST_LAYERS = 4


class ClothDepth:
    """Cloth is the vertices that weigh most on the bones that swing. The body is the faces without any."""

    def __init__(self, meshes: Sequence[SkinMesh], reach: float) -> None:
        """A vertex that is further than `reach` under the skin is not found."""
        self._meshes, self._reach = meshes, reach
        #: The number of vertices of each mesh. Indices count through all of them.
        self.counts: list[int] = []
        self._bones: Any = None
        self._cloth: Any = np.zeros(0, int)
        #: The body's vertices, and its triangles among those.
        self._corners: Any = np.zeros(0, int)
        self._body: list[list[int]] = []

    @property
    def is_empty(self) -> bool:
        return not (len(self._cloth) and self._body)

    def prepare(self, rig: Any, swinging: Sequence[int], depsgraph: Any) -> Job[None]:
        bones = []
        for done, mesh in enumerate(self._meshes):
            bones.append((yield from part(mesh.bones(depsgraph), done, len(self._meshes))))
        self.counts, self._bones = [len(each) for each in bones], np.concatenate(bones)
        is_cloth = np.isin(self._bones, swinging)
        if is_cloth.all() or not is_cloth.any():
            return
        yield 1.0
        with at_rest(rig, depsgraph):
            rest = [mesh.points(depsgraph) for mesh in self._meshes]
        if [len(each) for each in rest] != self.counts:
            return
        points, faces = np.concatenate(rest), []
        for mesh, first in zip(self._meshes, np.cumsum([0, *self.counts]), strict=False):
            yield 1.0
            faces.append(mesh.triangles(depsgraph) + first)
        standing = np.arange(len(points))
        for own, most in ((np.flatnonzero(is_cloth), _MOST_CLOTH), (np.flatnonzero(~is_cloth), _MOST_BODY)):
            standing[own] = own[(yield from part(thinned(points[own], self._bones[own], most), 1, 1))]
        body = standing[np.concatenate(faces)]
        yield 1.0
        a, b, c = body.T
        body = body[(a != b) & (b != c) & (c != a)]
        self._corners, corners = np.unique(body[~is_cloth[body].any(axis=1)], return_inverse=True)
        self._body = corners.reshape(-1, 3).tolist()
        self._cloth = np.unique(standing[is_cloth])
        is_inside = (yield from part(self._depths(points), 1, 1)) > 0
        self._cloth = self._cloth[~_is_near(points[self._cloth], is_inside, _ROOT * self._reach)]

    def deepest(self, points: Floats) -> Job[tuple[float, int]]:
        """The depth, and the bone of the cloth there."""
        depths = yield from self._depths(points)
        return float(depths.max()), int(self._bones[self._cloth[depths.argmax()]])

    def _depths(self, points: Floats) -> Job[Floats]:
        yield 0.0
        cloth = points[self._cloth]
        tree = BVHTree.FromPolygons(points[self._corners].tolist(), self._body, all_triangles=True)
        depths = np.zeros(len(cloth))
        for start in range(0, len(cloth), _BATCH):
            yield 0.0
            batch = cloth[start : start + _BATCH].tolist()
            depths[start : start + _BATCH] = [self._depth(tree, Vector(point)) for point in batch]
        return depths

    def _depth(self, tree: Any, point: Vector) -> float:
        place, normal, _, distance = tree.find_nearest(point, self._reach)
        if place is None or (place - point).dot(normal) <= _SQUARE * distance:
            return 0.0
        # Behind a loose layer, such as a jacket, a ray inwards would enter the body before it left anything.
        inwards, entered = -normal, 0
        for _ in range(_MOST_LAYERS):
            point, facing, _, _ = tree.ray_cast(point + inwards * (1e-4 * self._reach), inwards)
            if point is None:
                break
            if (entered := entered + (1 if facing.dot(inwards) < 0 else -1)) < 0:
                return float(distance)
        return 0.0


def _is_near(points: Floats, chosen: Flags, distance: float) -> Flags:
    if not chosen.any():
        return chosen
    tree: Any = KDTree(int(chosen.sum()))
    for index, point in enumerate(points[chosen].tolist()):
        tree.insert(point, index)
    tree.balance()
    return np.array([tree.find(point)[2] <= distance for point in points.tolist()])
