"""The character's skin as a collider. It follows the pose that comes in, and so never the chains."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from ...dynamics.deforming_meshes import DeformingMesh
from ...dynamics.particles import Particles
from ...dynamics.rows import transformed
from ...maths.arrays import Floats, Indices
from ...maths.transforms import IDENTITY, Transform
from ...maths.triangles import are_inside
from ...rig.pose import Pose
from ...rig.posture import Posture
from ...rig.scene_query import CollisionObject, Skin
from .base import DynamicsNode

#: Put before a collection's name, or before none, this stands for the meshes in it that the rig deforms.
OWN_SKIN = "\t"
#: The share of its distance from the skin at rest that a particle's radius may take.
_ROOM = 0.9
#: In metres. A particle that rests further from the skin keeps its whole radius.
_FAR = 0.15


class OwnSkin:
    """All the meshes count as one, as a body is often closed only by its head and its clothes."""

    def __init__(
        self, node: DynamicsNode, meshes: Sequence[CollisionObject], is_ignored: Callable[[str], bool]
    ) -> None:
        self._node, skeleton = node, node.context.skeleton
        skins = [mesh.skin for mesh in meshes if mesh.skin]
        #: The meshes that Blender deforms, and then those that follow their bones alone.
        self.recorded = [mesh for mesh in meshes if mesh.query]
        self._skinned = [mesh.skin for mesh in meshes if mesh.skin and not mesh.query]
        #: The bones that those follow, where -1 stands for the armature.
        self.bones = sorted({skeleton.index.get(name, -1) for skin in self._skinned for name in skin.bones})
        self._columns = [
            np.searchsorted(self.bones, [skeleton.index.get(name, -1) for name in skin.bones])[
                skin.influences
            ]
            for skin in self._skinned
        ]
        self._unbinding = np.linalg.inv(np.vstack((skeleton.rest, np.identity(4)[None]))[self.bones])

        def heeded(skin: Skin, triangles: Indices, main_bones: Indices) -> tuple[int, Indices]:
            is_left_out = np.array(list(map(is_ignored, skin.bones)))[main_bones]
            return len(main_bones), triangles[~is_left_out[triangles].all(axis=1)]

        self._rest = np.vstack([skin.points for skin in skins])
        self._rest_triangles = _joined([heeded(s, s.triangles, s.influences[:, 0]) for s in skins])
        parts = [heeded(m.skin, m.triangles, m.main_bones) for m in self.recorded if m.skin]
        self._triangles = _joined(parts + [heeded(s, s.triangles, s.influences[:, 0]) for s in self._skinned])
        self._known: tuple[bytes, Floats] = b"", np.empty(0)

    def posed(
        self, recorded: Sequence[Floats], bones: Sequence[Transform], into: Transform, particles: Particles
    ) -> DeformingMesh:
        """Given the vertices of the `recorded` meshes and the `bones`, all in armature space."""
        matrices = (np.reshape(bones, (-1, 3, 4)) @ self._unbinding).reshape(-1, 12)
        parts = list(recorded)
        for skin, columns in zip(self._skinned, self._columns, strict=True):
            mixed = np.einsum("vk,vkm->vm", skin.weights, matrices.take(columns, 0)).reshape(-1, 3, 4)
            parts.append(np.einsum("vij,vj->vi", mixed[..., :3], skin.points) + mixed[..., 3])
        triangles = self._triangles if into.volume > 0 else self._triangles[:, ::-1]
        return DeformingMesh(transformed(into, np.vstack(parts)), triangles, -1, self._clearances(particles))

    def _clearances(self, particles: Particles) -> Floats:
        """So that the skin leaves the chains as they were modelled. One that is rooted in it has none."""
        points = particles.positions(self._rest_joints) / self._node.unit
        if self._known[0] != points.tobytes():
            rest = DeformingMesh(self._rest / self._node.unit, self._rest_triangles)
            clearances = rest.distances(points, _FAR) * _ROOM
            clearances[are_inside(points, rest.vertices, rest.triangles, leaks=1)] = 0.0
            self._known = points.tobytes(), clearances
        return self._known[1]

    @cached_property
    def _rest_joints(self) -> Floats:
        chains, context = self._node.chains, self._node.context
        graph, rest = context.constraint_graph, context.layout.neutral
        anchors = [graph.rest[bone] if bone >= 0 else IDENTITY for bone in chains.anchors]
        poses = Pose(rest.data[None], rest.layout, True)
        return chains.read(poses, [Posture(graph, rest)], [anchors]).joints[0]


def _joined(meshes: Sequence[tuple[int, Indices]]) -> Indices:
    """The triangles of several meshes, each given with the number of its vertices."""
    firsts = np.cumsum([0, *(count for count, _ in meshes)])
    return np.vstack([triangles + first for (_, triangles), first in zip(meshes, firsts, strict=False)])
