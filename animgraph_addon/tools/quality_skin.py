"""The part of the quality report that measures the meshes: against the ground, and against cloth."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...runtime import AnimGraphError, Skeleton
from ...runtime.analysis.quality_faults import Series
from ...runtime.errors import listing, suggestion
from ...runtime.nodes.dynamics.bone_dynamics import BoneDynamics
from ..jobs import Job
from ..scene.cloth_depth import ClothDepth
from ..scene.ground_and_path import GroundMeshes
from ..scene.skin_meshes import SkinMesh, rendered_meshes
from ..storage.settings import graph_of

#: In sizes of the rig: how deep cloth is looked for, and the finest spacing of the search in the ground.
_REACH, _FINEST = 0.05, 0.002


def swinging_bones(rig: Any, skeleton: Skeleton, roots: Sequence[str] | None) -> list[int]:
    """The bones from these roots down, or else those of the graph's Bone Dynamics nodes."""
    trees: list[tuple[str, Sequence[str]]] = [(root, ()) for root in roots or ()]
    for name in (name for name, _ in trees if skeleton.present_name(name) not in skeleton.index):
        raise AnimGraphError(f"Cloth: the rig has no bone '{name}'{suggestion(name, skeleton.index)}")
    nodes = graph.definition().nodes if roots is None and (graph := graph_of(rig)) else ()
    for own in (node.settings for node in nodes if node.type is BoneDynamics):
        trees.append((own["root_bone"], own["exclude_bones"]))
        for more in own["additional_root_bones"]:
            is_own = more["use_override_exclude_bones"]
            trees.append(
                (more["root_bone"], more["override_exclude_bones"] if is_own else own["exclude_bones"])
            )
    found: list[int] = []
    for root, excluded in trees:
        tree = [skeleton.index[name]] if (name := skeleton.present_name(root)) in skeleton.index else []
        left_out = set(map(skeleton.present_name, excluded))
        for bone in tree:
            tree += [child for child in skeleton.children[bone] if skeleton.bones[child].name not in left_out]
        found += tree
    return _with_followers(skeleton, found)


def _with_followers(skeleton: Skeleton, bones: list[int]) -> list[int]:
    """On a control rig, the deform bones follow those that swing by constraints."""
    names = {skeleton.bones[bone].name for bone in bones}
    while followers := {
        bone.name
        for bone in skeleton.bones
        if bone.name not in names
        and any(name in names for each in bone.constraints for name, _ in each.targets)
    }:
        names |= followers
    return [skeleton.index[name] for name in names]


class SkinSampler:
    """Its series have a value for each sample. One that cannot be measured is None."""

    def __init__(
        self, rig: Any, skeleton: Skeleton, swinging: Sequence[int], ground: GroundMeshes | None, count: int
    ) -> None:
        self._rig, self._skeleton, self._swinging, self._ground = rig, skeleton, swinging, ground
        self._count = count
        self._meshes: list[SkinMesh] = []
        self._cloth: ClothDepth | None = None
        #: The depths in the ground's meshes. Without those, the depths under a height of 0.
        self.in_ground: Series | None = None
        self.in_body: Series | None = None
        self.notes: list[str] = []

    def prepare(self, scene: Any, depsgraph: Any, size: float) -> Job[None]:
        """`size` is the rig's, in the world."""
        rig, objects, self._size = self._rig, rendered_meshes(self._rig, scene), size
        unseen = [
            obj for obj in objects if obj.mode == "EDIT" or not obj.evaluated_get(depsgraph).is_evaluated
        ]
        if unseen:
            names = listing((obj.name for obj in unseen), 3)
            self.notes.append(
                f"The skin leaves out what is disabled in the viewport or being edited: {names}"
            )
        self._meshes = [SkinMesh(obj, rig, self._skeleton.index) for obj in objects if obj not in unseen]
        if not (self._meshes and size):
            return
        self.in_ground = Series.empty(self._count)
        if self._swinging:
            cloth = ClothDepth(self._meshes, _REACH * size)
            yield from cloth.prepare(rig, self._swinging, depsgraph)
            if cloth.is_empty:
                self.notes.append(
                    "Cloth is not measured, as the meshes have no part that swings beside one that does not"
                )
            else:
                self._cloth, self.in_body = cloth, Series.empty(self._count)

    def sample(self, sample: int, frame: float, depsgraph: Any) -> Job[None]:
        """It pauses without telling any progress."""
        if not self.in_ground:
            return
        parts = []
        for mesh in self._meshes:
            yield 0.0
            parts.append(mesh.points(depsgraph))
        points, counts = np.concatenate(parts), [len(each) for each in parts]
        if len(points):
            if self._ground:
                depth, vertex = yield from self._ground.deepest(
                    points, _FINEST * self._size, depsgraph, frame
                )
            else:
                depth = -points[vertex := int(points[:, 2].argmin()), 2]
            owner = int(np.searchsorted(np.cumsum(counts), vertex, side="right"))
            bone = self._meshes[owner].bone_of(vertex - sum(counts[:owner]), depsgraph)
            self.in_ground.values[sample], self.in_ground.bones[sample] = depth, bone
        if self._cloth and counts != self._cloth.counts:
            self.notes.append(f"Cloth is not measured, as a mesh gains or loses vertices on frame {frame:g}")
            self._cloth = self.in_body = None
        if self._cloth and self.in_body:
            self.in_body.values[sample], self.in_body.bones[sample] = yield from self._cloth.deepest(points)
