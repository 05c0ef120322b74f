"""A mesh's vertices and faces as arrays."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...runtime.maths.arrays import Floats, unit
from ..data.arrays import read_array


class Faces(NamedTuple):
    """In bytes, so that they can be the key of a cache."""

    #: The vertex at each corner, and the first corner of each face.
    corners: bytes
    starts: bytes

    def arrays(self) -> tuple[Any, Any, Any]:
        """For each corner: its vertex, its face, and the next corner of that face."""
        corners, starts = np.frombuffer(self.corners, "i"), np.frombuffer(self.starts, "i")
        sizes, following = np.diff(starts, append=len(corners)), np.arange(1, len(corners) + 1)
        following[starts + sizes - 1] = starts
        return corners, np.repeat(np.arange(len(starts)), sizes), following

    def fans(self) -> Any:
        """(triangle, 3): each face as the triangles that share its first corner."""
        corners, face, following = self.arrays()
        first, own = np.frombuffer(self.starts, "i")[face], np.arange(len(corners))
        return corners[np.column_stack((first, own, following))[(own != first) & (following != first)]]

    @staticmethod
    def of_triangles(triangles: Any) -> "Faces":
        return Faces(triangles.astype("i").tobytes(), np.arange(0, triangles.size, 3, dtype="i").tobytes())


def faces_of(mesh: Any) -> Faces:
    corners = read_array(mesh.loops, "vertex_index", dtype=np.int32)
    return Faces(corners.tobytes(), read_array(mesh.polygons, "loop_start", dtype=np.int32).tobytes())


def triangles_of(mesh: Any) -> Any:
    """(triangle, 3). A face of over four corners may be concave, so Blender cuts it up, which is slow."""
    if read_array(mesh.polygons, "loop_total", dtype=np.int32).max(initial=0) <= 4:
        return _fans(faces_of(mesh))
    return read_array(mesh.loop_triangles, "vertices", 3, np.int32).reshape(-1, 3)


_fans = lru_cache(maxsize=32)(Faces.fans)


def vertices(mesh: Any) -> Floats:
    return read_array(mesh.vertices, "co", 3).reshape(-1, 3).astype(np.float64)


def vertex_normals(points: Floats, faces: Faces) -> Floats:
    """As in Blender, faces count by their angles, and a loose vertex points away from the origin."""
    corners, face, following = faces.arrays()
    here, ahead = points[corners], points[corners[following]]
    of_faces, normals = np.zeros((len(corners), 3)), np.zeros_like(points)
    np.add.at(of_faces, face, np.cross(here, ahead))
    sides = unit(ahead - here)
    angles = np.arccos(np.clip(-(sides * sides[following]).sum(axis=1), -1, 1))
    np.add.at(normals, corners[following], unit(of_faces[face]) * angles[:, None])
    return unit(np.where(normals.any(axis=1, keepdims=True), normals, points))
