"""Skinning on the CPU, as the Armature modifier does it with its default options."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...runtime import AnimGraphError
from ...runtime.maths.arrays import Floats
from .arrays import read_array

#: Blender leaves a vertex with less weight than this where it is.
_LEAST_WEIGHT = 1e-4


class Skin:
    """Some or all of a mesh's vertices, with their weights."""

    def __init__(self, mesh: Any, rig: Any, vertex: int | None) -> None:
        count = len(mesh.data.vertices)
        if vertex is not None and not (isinstance(vertex, int | np.integer) and 0 <= vertex < count):
            raise AnimGraphError(f"Mesh '{mesh.name}' has no vertex {vertex}; it has {count}")
        if mesh.data.shape_keys and not (mesh.data.shape_keys.use_relative or mesh.show_only_shape_key):
            raise AnimGraphError(
                f"Mesh '{mesh.name}' has absolute shape keys, which only Blender can evaluate"
            )
        self._mesh, self._rig, self._chosen = mesh, rig, range(count) if vertex is None else [vertex]
        vertices = mesh.data.vertices
        rows = [
            (row, each.group, each.weight)
            for row, i in enumerate(self._chosen)
            for each in vertices[i].groups
        ]
        table = np.array(rows, dtype=np.float64).reshape(-1, 3)
        self._rows, self._groups = table[:, 0].astype(int), table[:, 1].astype(int)
        self._weights = table[:, 2]
        used, bones = set(self._groups[self._weights > 0].tolist()), rig.data.bones
        #: The bones that deform these vertices, by the index of their vertex group.
        self.bones = {
            group.index: group.name
            for group in mesh.vertex_groups
            if group.index in used and group.name in bones and bones[group.name].use_deform
        }

    def positions(self, matrices: Mapping[str, Any], shapes: Mapping[str, float], into: Floats) -> Floats:
        """(vertex, 3) in the mesh's own space, given the bones' matrices and the shape keys' values.

        `into` transforms from the mesh's space to the rig's.
        """
        points = self._shaped(shapes)
        if self._rig.data.pose_position == "REST":
            return points
        moved, total = np.zeros_like(points), np.zeros((len(points), 1))
        for group, name in self.bones.items():
            rest = np.array(self._rig.data.bones[name].matrix_local)
            matrix = np.linalg.inv(into) @ np.array(matrices[name]) @ np.linalg.inv(rest) @ into
            weights = self._weights_in(group)
            moved += weights * (points @ matrix[:3, :3].T + matrix[:3, 3])
            total += weights
        moved = np.where(total > _LEAST_WEIGHT, moved / np.maximum(total, _LEAST_WEIGHT), points)
        return points + (moved - points) * self._mask()

    def _mask(self) -> Floats | float:
        """How much of the deformation the modifier's own vertex group lets through."""
        modifiers = (each for each in self._mesh.modifiers if each.type == "ARMATURE")
        modifier = next((each for each in modifiers if each.object == self._rig), None)
        if not (modifier and (group := self._mesh.vertex_groups.get(modifier.vertex_group))):
            return 1.0
        weights = self._weights_in(group.index)
        return 1 - weights if modifier.invert_vertex_group else weights

    def _shaped(self, values: Mapping[str, float]) -> Floats:
        key = self._mesh.data.shape_keys
        points = self._points(key.reference_key.data if key else self._mesh.data.vertices)
        if key and self._mesh.show_only_shape_key:
            shape = self._mesh.active_shape_key or key.reference_key
            if shape.mute:
                return points
            return points + (self._points(shape.data) - points) * self._shape_weights(shape)
        for shape in key.key_blocks[1:] if key else ():
            if not shape.mute and (value := min(max(values[shape.name], shape.slider_min), shape.slider_max)):
                change = self._points(shape.data) - self._points(shape.relative_key.data)
                points = points + change * value * self._shape_weights(shape)
        return points

    def _shape_weights(self, shape: Any) -> Floats | float:
        group = self._mesh.vertex_groups.get(shape.vertex_group)
        return self._weights_in(group.index) if group else 1.0

    def _points(self, items: Any) -> Floats:
        if len(self._chosen) == 1:
            return np.array([items[self._chosen[0]].co], dtype=np.float64)
        return read_array(items, "co", 3).reshape(-1, 3).astype(np.float64)

    def _weights_in(self, group: int) -> Floats:
        weights, is_in = np.zeros((len(self._chosen), 1)), self._groups == group
        weights[self._rows[is_in], 0] = self._weights[is_in]
        return weights
