"""A character's meshes as Blender deforms them, with the bone that each vertex follows."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...runtime import AnimGraphError
from ...runtime.maths.arrays import Floats
from ..data import handler_lists
from ..data.arrays import read_array
from ..jobs import Job
from . import placement

#: The vertices whose weights are read between two pauses.
_BATCH = 5000


class SkinMesh:
    """A mesh that the rig deforms or that hangs on one of its bones."""

    def __init__(self, obj: Any, rig: Any, bone_index: Mapping[str, int]) -> None:
        self.obj = obj
        #: The bone of a vertex that has no weights.
        self._carrier = bone_index.get(_parent_bone(obj, rig), 0)
        groups = obj.vertex_groups if obj.find_armature() == rig else ()
        deforming = {bone.name for bone in rig.data.bones if bone.use_deform}
        self._bones = {group.index: bone_index[group.name] for group in groups if group.name in deforming}

    def points(self, depsgraph: Any) -> Floats:
        """(vertex, 3) in the world. Each axis is contiguous, which makes bounds many times as quick."""
        shown = self.obj.evaluated_get(depsgraph)
        world, own = np.array(shown.matrix_world), read_array(shown.data.vertices, "co", 3).reshape(-1, 3)
        points = (
            np.einsum("ij,jv->iv", world[:3, :3], own.T.astype(np.float64, order="C")) + world[:3, 3:]
        ).T
        if not np.isfinite(points).all():
            raise AnimGraphError(f"Mesh '{self.obj.name}' has vertices with no finite position")
        return points

    def triangles(self, depsgraph: Any) -> Any:
        """(triangle, 3) vertices, in the order that faces outwards in the world."""
        shown = self.obj.evaluated_get(depsgraph)
        corners = read_array(shown.data.loop_triangles, "vertices", 3, np.int32).reshape(-1, 3)
        return corners[:, ::-1] if shown.matrix_world.is_negative else corners

    def bone_of(self, vertex: int, depsgraph: Any) -> int:
        return self._heaviest(self.obj.evaluated_get(depsgraph).data.vertices[vertex])

    def bones(self, depsgraph: Any) -> Job[Any]:
        """Of every vertex. Blender gives weights only one by one."""
        bones = np.full(len(self.obj.evaluated_get(depsgraph).data.vertices), self._carrier)
        for start in range(0, len(bones) if self._bones else 0, _BATCH):
            yield start / len(bones)
            # Blender may have evaluated the mesh again meanwhile.
            vertices, stop = self.obj.evaluated_get(depsgraph).data.vertices, min(start + _BATCH, len(bones))
            bones[start:stop] = [self._heaviest(vertices[index]) for index in range(start, stop)]
        return bones

    def _heaviest(self, vertex: Any) -> int:
        most, bone = 0.0, self._carrier
        for each in vertex.groups:
            if each.weight > most and each.group in self._bones:
                most, bone = each.weight, self._bones[each.group]
        return bone


def rendered_meshes(rig: Any, scene: Any) -> list[Any]:
    """Those of the rig's meshes that a render shows."""
    collections = set(_rendered_collections(scene.collection))
    return [
        obj
        for obj in sorted(scene.objects, key=lambda obj: obj.name_full)
        if obj.type == "MESH"
        and (obj.find_armature() == rig or _parent_bone(obj, rig))
        and not (obj.hide_render or collections.isdisjoint(obj.users_collection))
    ]


@contextmanager
def at_rest(rig: Any, depsgraph: Any) -> Iterator[None]:
    """Meanwhile the meshes are evaluated in Rest Position. No graph takes that for an edit."""
    position = rig.data.pose_position
    with handler_lists.suspended():
        try:
            rig.data.pose_position = "REST"
            depsgraph.update()
            yield
        finally:
            rig.data.pose_position = position
            depsgraph.update()


def _rendered_collections(collection: Any) -> Iterator[Any]:
    if not collection.hide_render:
        yield collection
        for child in collection.children:
            yield from _rendered_collections(child)


def _parent_bone(obj: Any, rig: Any) -> str:
    """The rig's bone that the object hangs on, also by way of other objects."""
    on_bones = (each for each in placement.lineage(obj) if each.parent == rig and each.parent_type == "BONE")
    return next((each.parent_bone for each in on_bones), "")
