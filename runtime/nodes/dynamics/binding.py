"""How a node's particles are tied to the rig: which bones they are, and the ways from a pose and back."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...dynamics import sync
from ...dynamics.chains import ChainPose, Chains
from ...dynamics.entries import BoneConstraint, SyncBone
from ...dynamics.particles import Particles
from ...dynamics.rows import units, wide
from ...errors import listing
from ...maths.arrays import Floats
from ...maths.transforms import Vec
from ...rig.pose import Pose
from ...rig.posture import Posture
from .base import DynamicsNode
from .collision_scene import Attachment, CollisionScene

#: The height of a rig for which a unit is a metre.
_HUMAN = 1.7


class ParticleTargets(NamedTuple):
    """What a pose asks of the particles, in armature space."""

    particles: Particles
    chain_pose: ChainPose
    positions: Floats


def guess_unit(heads: Floats) -> float:
    """An armature's units in a metre: the power of 100 that makes it nearest to a person's size."""
    size = float(np.ptp(np.vstack((heads, np.zeros(3))), axis=0).max()) or _HUMAN
    return 100.0 ** round(math.log(size / _HUMAN, 100))


def chains_of(node: DynamicsNode) -> Chains:
    roots, skeleton = node.additional_root_bones, node.context.skeleton
    trees = [(node.find_bone("root_bone"), node.exclude_bones)]
    for root in roots:
        excluded = root.override_exclude_bones if root.use_override_exclude_bones else node.exclude_bones
        trees.append((node.find_bone("root_bone", root), excluded))
    lists = (node.exclude_bones, *(root.override_exclude_bones for root in roots))
    if unknown := [name for names in lists for name in names if name not in skeleton.index]:
        node.warn(f"Exclude: the rig has no bone {listing(unknown, 3)}")
    for number, force in enumerate(node.external_forces, 1):
        names = (*force.apply_bone_filter, *force.ignore_bone_filter)
        if unknown := [name for name in names if name not in skeleton.index]:
            node.warn(f"Force {number}: the rig has no bone {listing(unknown, 3)}")
    return Chains(skeleton, trees)


class Binding:
    def __init__(self, node: DynamicsNode, scene: CollisionScene) -> None:
        self._node, self._chains, self._unit = node, node.chains, node.unit
        tips = node.chains.tips(node.tip_mode, node.dummy_bone_length * node.unit, node.bone_forward_axis)
        self._tip_bones = np.array(list(tips), dtype=np.intp)
        self._tip_ways = np.array(list(tips.values())).reshape(-1, 3)
        self._tip_lengths = wide(np.linalg.norm(self._tip_ways, axis=1))
        self._anchors = [scene.bone(bone) for bone in node.chains.anchors]
        self._links, self._syncs = list(self._find_links()), list(self._find_syncs(scene))
        self.has_syncs = bool(self._syncs)

    def read(self, pose: Pose, posture: Posture, particles: Particles | None) -> ParticleTargets:
        """Without particles, it builds them on this pose."""
        chain_pose = self._chains.read(pose, posture, [anchor(posture) for anchor in self._anchors])
        heads, leaves = chain_pose.matrices[:, :3, 3], chain_pose.matrices[self._tip_bones]
        ways = units(np.einsum("nij,nj->ni", leaves[:, :3, :3], self._tip_ways))
        tips = leaves[:, :3, 3] + ways * self._tip_lengths
        if particles is None:
            unit = self._unit
            tip_positions = dict(zip(self._tip_bones.tolist(), tips / unit, strict=True))
            particles = Particles(self._node, self._chains, heads / unit, tip_positions, unit, self._links)
        positions = np.concatenate((heads, tips)).take(particles.sources, axis=0)
        for between in (particles.subdivisions, particles.bridges):
            if len(between.rows):
                positions[between.rows] = between.positions(positions)
        return ParticleTargets(particles, chain_pose, positions)

    def synced(self, reading: ParticleTargets, posture: Posture, x: Floats | None) -> Floats:
        """The positions as sync bones move them. `x` is where the particles are, in metres, if known."""
        particles, metres = reading.particles, 1 / self._unit
        entries = [
            (entry, particles.of_bone[top], attachment(posture).location * metres, rest * metres)
            for entry, top, attachment, rest in self._syncs
        ]
        positions = reading.positions * metres
        return sync.shift(particles, positions, positions if x is None else x, entries) * self._unit

    def write(
        self, reading: ParticleTargets, under: Pose, targets: Floats, points: Floats, alpha: float
    ) -> Pose:
        particles, chain_pose, positions = reading
        own, aims, roots = particles.of_bone, particles.aims, self._chains.roots
        starts = positions.take(aims, axis=0) - positions.take(own, axis=0)
        if self.has_syncs:
            # Sync bones move heads, but a connected bone can only follow by turning.
            starts = np.where(particles.is_rigid, starts, targets[aims] - targets[own])
        heads = points.take(own, axis=0)
        ends = points.take(aims, axis=0) - heads
        heads[roots] = positions[: len(roots)]
        return self._chains.write(chain_pose, under, heads, starts, ends, alpha)

    def _simulated(self, name: str, where: str) -> int | None:
        index = self._chains.index.get(self._chains.skeleton.index.get(name, -1))
        if index is None:
            self._node.warn(f"{where} does nothing, as '{name}' is not a simulated bone")
        return index

    def _find_links(self) -> Iterator[tuple[int, int, BoneConstraint]]:
        more = getattr(self._node.bone_constraints_data_asset, "bone_constraints", ())
        for number, link in enumerate((*self._node.bone_constraints, *more), 1):
            first, second = (self._simulated(name, f"Link {number}") for name in (link.bone1, link.bone2))
            if first is not None and second is not None:
                yield first, second, link

    def _find_syncs(self, scene: CollisionScene) -> Iterator[tuple[SyncBone, int, Attachment, Vec]]:
        node = self._node
        for number, entry in enumerate(node.sync_bones, 1):
            if (top := self._simulated(entry.target_root, f"Sync Bone {number}")) is not None:
                bone = node.find_bone("bone", entry)
                yield entry, top, scene.bone(bone), node.context.constraint_graph.rest[bone].location
