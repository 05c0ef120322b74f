"""The meshes that a rig deforms, in the rest pose and in armature space."""

from collections.abc import Collection, Sequence
from typing import Any

import bpy
import numpy as np

from ....runtime.maths.arrays import Floats

#: A bone moves a vertex noticeably from this share of its weights on, and owns it from the second.
_MOVED, _OWNED = 0.1, 0.4
#: A part with fewer vertices is measured along its edges too, as a limb may have a ring at each end only.
_COARSE = 100


class Skin:
    def __init__(self, rig: Any) -> None:
        meshes: list[Any] = [
            obj for obj in bpy.data.objects if obj.type == "MESH" and obj.find_armature() == rig
        ]
        self.is_empty, self._index = not meshes, {bone.name: at for at, bone in enumerate(rig.data.bones)}
        deforming = {bone.name: self._index[bone.name] for bone in rig.data.bones if bone.use_deform}
        points, edges, weights, first = [np.empty((0, 3))], [np.empty((0, 2), np.int32)], [], 0
        for obj in meshes:
            mesh, into = obj.data, np.array(rig.matrix_world.inverted_safe() @ obj.matrix_world)
            bones = {
                group.index: deforming[group.name] for group in obj.vertex_groups if group.name in deforming
            }
            mesh.vertices.foreach_get("co", own := np.empty(3 * len(mesh.vertices), np.float32))
            mesh.edges.foreach_get("vertices", ends := np.empty(2 * len(mesh.edges), np.int32))
            points.append(own.reshape(-1, 3) @ into[:3, :3].T + into[:3, 3])
            edges.append(ends.reshape(-1, 2) + first)
            weights += [
                (at, bones[each.group], each.weight)
                for at, vertex in enumerate(mesh.vertices, first)
                for each in vertex.groups
                if each.group in bones
            ]
            first += len(mesh.vertices)
        self._points, self._edges = np.vstack(points), np.vstack(edges)
        table = np.array(weights).reshape(-1, 3)
        table = table[table[:, 2] > 0]
        #: For each weight: its vertex, its bone, and its share of the vertex.
        self._vertices, self._bones = table[:, :2].T.astype(np.intp)
        self._shares = table[:, 2] / np.bincount(self._vertices, table[:, 2])[self._vertices]
        np.maximum.at(most := np.zeros(first), self._vertices, self._shares)
        self._is_owner = self._shares >= np.minimum(most[self._vertices], _OWNED)

    def moved_by(self, names: Collection[str]) -> Any:
        """For each vertex, whether these bones move it."""
        shares = self._shares * np.isin(self._bones, [self._index[name] for name in names])
        return np.bincount(self._vertices, shares, len(self._points)) >= _MOVED

    def points_of(self, name: str, but: Any = None) -> Floats:
        """Points on what mainly follows a bone. `but` says of each vertex whether to leave it out."""
        is_own = np.zeros(len(self._points), bool)
        is_own[self._vertices[self._is_owner & (self._bones == self._index[name])]] = True
        if but is not None:
            is_own &= ~but
        # Imported meshes have several vertices in one place along their seams.
        points = np.unique(self._points[is_own], axis=0)
        if len(points) >= _COARSE:
            return points
        edges = np.vstack((self._edges, self._edges[:, ::-1]))
        starts, ends = self._points[edges[is_own[edges[:, 0]]].T]
        return np.unique(np.vstack([points, *(starts + (ends - starts) * at for at in (0.25, 0.5))]), axis=0)

    def joins(self, groups: Sequence[Collection[str]]) -> Any:
        """(group, group): whether an edge leads from what one group of bones moves to what the other does."""
        moved = np.array([self.moved_by(names) for names in groups])
        edges = self._edges[moved.any(axis=0)[self._edges].all(axis=1)]
        counts = moved[:, edges[:, 0]].astype(float) @ moved[:, edges[:, 1]].T
        return (counts + counts.T > 0) & ~np.identity(len(groups), bool)
