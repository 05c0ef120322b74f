"""Choosing some vertices of a dense mesh that changes shape, and the triangles that join them.

The choice depends on the mesh at rest, and never on the frame that is shown.
"""

from functools import lru_cache
from typing import Any, NamedTuple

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
#: A mesh is simplified to so many vertices, as each takes 24 bytes a frame to record.
FEW_VERTICES = 5000
#: One that loses its shape that way has up to so many recorded. A denser one is thinned out to the second.
MOST_VERTICES, _THINNED_VERTICES = 50_000, 20_000
#: Thinning leaves each loose piece about so many vertices at least.
_LEAST_OF_PIECE = 16


class Simplified(NamedTuple):
    #: The 32-bit indices of the vertices that are kept. Empty if that is all of them.
    kept: bytes
    #: Among those.
    faces: Faces
    #: Whether some loose pieces had to be left out.
    is_partial: bool = False

    @staticmethod
    def of(triangles: Any) -> "Simplified":
        """The vertices that these use. A triangle that has collapsed is dropped."""
        whole = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
        kept, among = np.unique(whole, return_inverse=True)
        return Simplified(kept.astype("i").tobytes(), Faces.of_triangles(among))


def simplified(obj: Any, faces: Faces, count: int) -> Simplified:
    """For the `count` vertices of an evaluated mesh."""
    if count <= FEW_VERTICES:
        return Simplified(b"", faces)
    rest = _rest_vertices(obj, count)
    return simplified_at_rest(b"" if rest is None else rest.tobytes(), faces, count)


@lru_cache(maxsize=16)
def simplified_at_rest(rest: bytes, faces: Faces, count: int) -> Simplified:
    """`rest` has the first vertices, or none if the modifiers make some whose place at rest is unknown."""
    if rest:
        points = _spread(np.frombuffer(rest).reshape(-1, 3), _edges(faces, count)[0], count)
        # A file from a game has its faces split apart wherever normals or texture coordinates differ.
        _, first, same = np.unique(points.round(7) + 0.0, axis=0, return_index=True, return_inverse=True)
        welded = faces._replace(corners=first[same.ravel()][faces.arrays()[0]].astype("i").tobytes())
        for each in dict.fromkeys((faces, welded)):
            merged = _collapsed(points, each, FEW_VERTICES, np.full(count, count))[each.fans()]
            if _area(points[merged]) > _LEAST_AREA * _area(points[each.fans()]):
                return Simplified.of(merged)
    return Simplified(b"", faces) if count <= MOST_VERTICES else _thinned(faces, count)


def _thinned(faces: Faces, count: int) -> Simplified:
    """By how the faces are joined alone. Of too many loose pieces, an even selection stays."""
    pieces = _pieces(_edges(faces, count)[0], count)
    largest = np.bincount(pieces)[pieces] / _LEAST_OF_PIECE
    triangles = _collapsed(np.zeros((count, 3)), faces, _THINNED_VERTICES, largest)[faces.fans()]
    if (used := np.unique(triangles)).size <= MOST_VERTICES:
        return Simplified.of(triangles)
    sizes = np.bincount(pieces[used])
    order = np.lexsort((_scattered(len(sizes)), -sizes))
    chosen = order[: max(np.searchsorted(np.cumsum(sizes[order]), MOST_VERTICES, "right"), 1)]
    return Simplified.of(triangles[np.isin(pieces[triangles[:, 0]], chosen)])._replace(is_partial=True)


def mirrored(points: Floats, modifier: Any, axis: int) -> tuple[Floats, Any]:
    """The points after a Mirror modifier has worked along one axis, and the index of each one's image."""
    is_merged = 2 * np.abs(points[:, axis]) < modifier.merge_threshold * modifier.use_mirror_merge
    images = np.where(is_merged, np.arange(len(points)), len(points) - 1 + np.cumsum(~is_merged))
    return np.vstack((points, points[~is_merged] * np.where(np.arange(3) == axis, -1, 1))), images


def is_plain_mirror(modifier: Any) -> bool:
    return modifier.type == "MIRROR" and not (modifier.mirror_object or any(modifier.use_bisect_axis))


def _rest_vertices(obj: Any, count: int) -> Floats | None:
    """The first vertices of the evaluated mesh, as they are at rest. Subdivision has made any others."""
    points, is_subdivided = vertices(obj.data), False
    for modifier in modifiers_of(obj) if len(points) != count else ():
        if is_plain_mirror(modifier) and not is_subdivided:
            for axis in np.flatnonzero(modifier.use_axis):
                points = mirrored(points, modifier, axis)[0]
        elif modifier.type in _SUBDIVIDING:
            is_subdivided = True
        elif modifier.type not in _DEFORMING:
            return None
    return points if len(points) == count or (is_subdivided and len(points) < count) else None


def _collapsed(points: Floats, faces: Faces, most: int, largest: Any) -> Any:
    """Collapse the shortest edges, many at a time, so that coarse parts keep the vertices that they have.

    Gives the vertex that each has gone into. None comes to stand for more than its `largest` number.
    """
    count, corners = len(points), faces.arrays()[0]
    edges, uses = _edges(faces, count)
    # An open mesh keeps its outline, as a corner outlasts the rim, and the rim outlasts the inside.
    rank = np.full(count, len(corners))
    rank[edges[uses == 1]] = np.bincount(corners, minlength=count)[edges[uses == 1]]
    merged_into, sizes = np.arange(count), np.ones(count)
    while (excess := len(np.unique(edges)) - most) > 0:
        if not len(free := edges[sizes[edges].sum(axis=1) <= largest[edges[:, 0]]]):
            break
        lengths = np.linalg.norm(points[free[:, 0]] - points[free[:, 1]], axis=1).round(6)
        order = np.lexsort((_scattered(len(free)), sizes[free].sum(axis=1), lengths))
        shortest = free[order[: len(free) // 3 + 1]]
        # Only an edge that comes first at both its ends collapses, so no vertex is in two collapses.
        is_first = np.zeros(shortest.size, bool)
        is_first[np.unique(shortest, return_index=True)[1]] = True
        pairs = shortest[is_first.reshape(-1, 2).all(axis=1)][:excess]
        staying, going = np.where(rank[pairs[:, :1]] <= rank[pairs[:, 1:]], pairs, pairs[:, ::-1]).T
        step = np.arange(count)
        step[going] = staying
        sizes[staying] += sizes[going]
        merged_into, edges = step[merged_into], _unique_edges(step[edges], count)[0]
    return merged_into


def _pieces(edges: Any, count: int) -> Any:
    """For each vertex, the number of its loose piece."""
    lowest = np.arange(count)
    while len(edges := (ends := lowest[edges])[ends[:, 0] != ends[:, 1]]):
        np.minimum.at(lowest, edges.max(axis=1), edges.min(axis=1))
        while (lowest != (further := lowest[lowest])).any():
            lowest = further
    return np.unique(lowest, return_inverse=True)[1]


def _scattered(count: int) -> Any:
    """Keys that sort into no regular order."""
    return np.arange(count, dtype=np.int64) * 2654435761 % 2**32


def _edges(faces: Faces, count: int) -> tuple[Any, Any]:
    corners, _, following = faces.arrays()
    return _unique_edges(np.column_stack((corners, corners[following])), count)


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
