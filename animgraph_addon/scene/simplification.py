"""Choosing some vertices of a dense mesh that changes shape, and the triangles that join them.

The choice depends on the mesh at rest, and never on the frame that is shown.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from ...runtime.maths.arrays import Floats
from .deformation import modifiers_of
from .mesh_arrays import Faces, vertices

#: Modifiers that leave the vertices that they are given in front of any that they add.
_SUBDIVIDING = {"SUBSURF", "MULTIRES"}
#: Modifiers that neither add nor remove vertices.
_DEFORMING = {"ARMATURE", "CAST", "CURVE", "DISPLACE", "HOOK", "LATTICE", "MESH_DEFORM", "SHRINKWRAP", "WARP"}
_DEFORMING |= {"SIMPLE_DEFORM", "SMOOTH", "CORRECTIVE_SMOOTH", "LAPLACIANSMOOTH", "LAPLACIANDEFORM", "WAVE"}
_DEFORMING |= {
    "SURFACE_DEFORM",
    "CLOTH",
    "SOFT_BODY",
    "COLLISION",
    "MESH_CACHE",
    "PARTICLE_SYSTEM",
    "SURFACE",
}
_DEFORMING |= {"DATA_TRANSFER", "NORMAL_EDIT", "WEIGHTED_NORMAL", "UV_PROJECT", "UV_WARP", "TRIANGULATE"}
_DEFORMING |= {"VERTEX_WEIGHT_EDIT", "VERTEX_WEIGHT_MIX", "VERTEX_WEIGHT_PROXIMITY"}
#: The share of the surface that must be left. Many small loose pieces, such as leaves, would vanish.
_LEAST_AREA = 0.9


def simplified(obj: Any, faces: Faces, count: int, most: int) -> tuple[bytes, Faces] | None:
    """The indices of at most so many of the `count` evaluated vertices, and triangles among those.

    None if the modifiers make vertices whose place at rest is unknown, or if too much surface would be lost.
    """
    rest = _rest_vertices(obj, count)
    return None if rest is None else _collapsed(rest.tobytes(), faces, count, most)


def _rest_vertices(obj: Any, count: int) -> Floats | None:
    """The first vertices of the evaluated mesh, as they are at rest. Subdivision has made any others."""
    points, is_subdivided = vertices(obj.data), False
    for modifier in modifiers_of(obj) if len(points) != count else ():
        if modifier.type == "MIRROR" and not (
            is_subdivided or modifier.mirror_object or any(modifier.use_bisect_axis)
        ):
            for axis in np.flatnonzero(modifier.use_axis):
                is_merged = 2 * np.abs(points[:, axis]) < modifier.merge_threshold * modifier.use_mirror_merge
                points = np.vstack((points, points[~is_merged] * np.where(np.arange(3) == axis, -1, 1)))
        elif modifier.type in _SUBDIVIDING:
            is_subdivided = True
        elif modifier.type not in _DEFORMING:
            return None
    return points if len(points) == count or (is_subdivided and len(points) < count) else None


@lru_cache(maxsize=16)
def _collapsed(rest: bytes, faces: Faces, count: int, most: int) -> tuple[bytes, Faces] | None:
    """Collapse the shortest edges, many at a time, so that coarse parts keep the vertices that they have."""
    corners, face, following = faces.arrays()
    edges, uses = _unique_edges(np.column_stack((corners, corners[following])), count)
    points = _spread(np.frombuffer(rest).reshape(-1, 3), edges, count)
    # An open mesh keeps its outline, as a corner outlasts the rim, and the rim outlasts the inside.
    rank = np.full(count, len(corners))
    rank[edges[uses == 1]] = np.bincount(corners, minlength=count)[edges[uses == 1]]
    merged_into, sizes = np.arange(count), np.ones(count)
    while (excess := len(np.unique(edges)) - most) > 0:
        lengths = np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1).round(6)
        scattered = np.arange(len(edges)) * 2654435761 % 2**32
        shortest = edges[np.lexsort((scattered, sizes[edges].sum(axis=1), lengths))[: len(edges) // 3 + 1]]
        # Only an edge that comes first at both its ends collapses, so no vertex is in two collapses.
        is_first = np.zeros(shortest.size, bool)
        is_first[np.unique(shortest, return_index=True)[1]] = True
        pairs = shortest[is_first.reshape(-1, 2).all(axis=1)][:excess]
        staying, going = np.where(rank[pairs[:, :1]] <= rank[pairs[:, 1:]], pairs, pairs[:, ::-1]).T
        step = np.arange(count)
        step[going] = staying
        sizes[staying] += sizes[going]
        merged_into, edges = step[merged_into], _unique_edges(step[edges], count)[0]
    first = np.frombuffer(faces.starts, "i")[face]
    whole = corners[np.column_stack((first, np.arange(len(corners)), following))]
    fans = merged_into[whole]
    if _area(points[fans]) <= _LEAST_AREA * _area(points[whole]):
        return None
    kept, triangles = np.unique(fans[(fans != np.roll(fans, 1, axis=1)).all(axis=1)], return_inverse=True)
    starts = np.arange(0, triangles.size, 3, dtype="i")
    return kept.astype("i").tobytes(), Faces(triangles.astype("i").tobytes(), starts.tobytes())


def _area(triangles: Floats) -> float:
    a, b, c = triangles.swapaxes(0, 1)
    return float(np.linalg.norm(np.cross(b - a, c - a), axis=1).sum()) / 2


def _unique_edges(edges: Any, count: int) -> tuple[Any, Any]:
    """Each with its lower vertex first, and how often each occurs."""
    low, high = np.sort(edges[edges[:, 0] != edges[:, 1]].astype(np.int64), axis=1).T
    codes, uses = np.unique(low * count + high, return_counts=True)
    return np.column_stack(np.divmod(codes, count)), uses


def _spread(known: Floats, edges: Any, count: int) -> Floats:
    """Give each vertex that subdivision has made the mean place of its neighbours that have one."""
    points, is_placed = np.zeros((count, 3)), np.arange(count) < len(known)
    points[is_placed], links = known, np.vstack((edges, edges[:, ::-1]))
    while len(front := links[is_placed[links[:, 0]] & ~is_placed[links[:, 1]]]):
        np.add.at(points, front[:, 1], points[front[:, 0]] / np.bincount(front[:, 1])[front[:, 1:]])
        is_placed[front[:, 1]] = True
    return points
