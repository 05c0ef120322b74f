"""How a node's particles are tied to the rig: which bones they are, and the ways from a pose and back."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import attrgetter

import numpy as np

from ...dynamics import sync
from ...dynamics.chains import ChainPoses, Chains
from ...dynamics.entries import BoneConstraint, SyncBone
from ...dynamics.hierarchy import Hierarchy
from ...dynamics.particles import Particles
from ...dynamics.settings import Settings
from ...errors import DegenerateError, listing
from ...maths.arrays import Floats
from ...maths.transforms import Transform, Vec
from ...rig.pose import ROWS, Pose
from ...rig.posture import Posture
from .base import DynamicsNode
from .collision_scene import Attachment, CollisionScene, Readings

#: The height of a rig for which a unit is a metre.
_HUMAN = 1.7
#: Fewer bones than this are evaluated more quickly one by one than as arrays.
_FEWEST = 3
_INHERITANCE = attrgetter("parent", "connected", "inherit_rotation", "inherit_scale", "local_location")
_LOST = Transform((math.nan,) * 12)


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
    tip = node.tip_mode, node.dummy_bone_length * node.unit, node.bone_forward_axis
    return Chains(skeleton, node.context.layout, trees, tip)


class Binding:
    """Make it once all else has asked the scene for its bones."""

    def __init__(self, node: DynamicsNode, scene: CollisionScene) -> None:
        self._node, self.chains, self._unit = node, node.chains, node.unit
        self._anchors = [scene.bone(bone) for bone in node.chains.anchors]
        self._links, self._syncs = list(self._find_links()), list(self._find_syncs(scene))
        metres = Transform.of(scale=(1 / node.unit,) * 3)
        self._colliders = [each and each.moved(metres).transform for each in scene.colliders_at_rest()]
        self.has_syncs = bool(self._syncs)
        self._find_carriers(scene.posed_bones)

    @cached_property
    def key(self) -> bytes:
        """Equal for bindings that read and write poses alike, so that one can do it for a crowd."""
        chains, skeleton = self.chains, self.chains.skeleton
        bones = [*chains.bones.tolist(), *(self._body.bones.tolist() if self._body else ())]
        about = [_INHERITANCE(skeleton.bones[bone]) for bone in bones]
        described = repr((bones, about, chains.tips, self._carriers)).encode()
        return hashlib.blake2b(described + skeleton.offsets[bones].tobytes()).digest()

    def place_carriers(self, poses: Pose, postures: Sequence[Posture]) -> None:
        """Tell each frame's Posture where the bones that carry chains and colliders are, all at once."""
        if body := self._body:
            matrices = body.matrices(body.channels(poses)).take(self._carrier_rows, axis=1)
            rows = matrices[:, :, :3].reshape(len(postures), -1, 12).tolist()
            for posture, found in zip(postures, rows, strict=True):
                for bone, numbers in zip(self._carriers, found, strict=True):
                    posture.assume(bone, Transform(numbers))

    def anchors(self, posture: Posture, readings: Readings) -> list[Transform]:
        """In a degenerate pose they are not finite."""
        try:
            return [anchor(posture, readings) for anchor in self._anchors]
        except DegenerateError:
            return [_LOST] * len(self._anchors)

    def particles(self, settings: Settings, joints: Floats) -> Particles:
        """Build them on one frame's pose."""
        points = list(map(Vec._make, (joints / self._unit).tolist()))
        return Particles(settings, self.chains, points, self._unit, self._links, self._colliders)

    def synced(
        self, particles: Particles, positions: Floats, posture: Posture, readings: Readings, x: Floats | None
    ) -> Floats:
        """The positions as sync bones move them. `x` is where the particles are, in metres, if known."""
        metres = 1 / self._unit
        entries = [
            (entry, particles.of_bone[top], attachment(posture, readings).location * metres, rest * metres)
            for entry, top, attachment, rest in self._syncs
        ]
        positions = positions * metres
        return sync.shift(particles, positions, positions if x is None else x, entries) * self._unit

    def segments(self, particles: Particles, positions: Floats, targets: Floats, points: Floats) -> Floats:
        """What `write` needs of one frame: the two ends of each bone, as posed and as simulated."""
        both = np.array((positions, points)).take(particles.segments, 1)
        if self.has_syncs:
            # Sync bones move heads, but a connected bone can only follow by turning.
            both[0] = np.where(particles.is_rigid, both[0], targets.take(particles.segments, 0))
        return both

    def write(
        self,
        posed: ChainPoses,
        under: Pose,
        rows: list[int],
        segments: Sequence[Floats],
        alphas: Sequence[float],
    ) -> Pose:
        """Only the frames in `rows` are changed. Each comes with its segments and its alpha."""
        heads, ends = np.array(segments).transpose(2, 1, 0, 4, 3)
        ways, data = np.subtract(ends, heads, order="C"), under.data.copy()
        if len(rows) == len(data):
            data[:, :, self.chains.columns] = self.chains.write(posed, heads[1], ways[0], ways[1], alphas)
        else:
            channels = self.chains.write(posed.take(rows), heads[1], ways[0], ways[1], alphas)
            data[np.ix_(np.array(rows), np.arange(ROWS), self.chains.bones)] = channels
        return Pose(data, under.layout, under.is_full)

    def _find_carriers(self, wanted: Sequence[int]) -> None:
        """Of the bones that carry chains and colliders, those that arrays can evaluate, parents first."""
        context = self._node.context
        skeleton, graph = context.skeleton, context.constraint_graph
        lines = (skeleton.ancestry(bone)[::-1] for bone in wanted)
        plain = [
            line
            for line in lines
            if graph.carries(line[0], line[-1]) and all(skeleton.bones[bone].local_location for bone in line)
        ]
        bones = list(dict.fromkeys(bone for line in plain for bone in line))
        self._body = Hierarchy(skeleton, context.layout, bones) if len(bones) >= _FEWEST else None
        self._carrier_rows = sorted(bones.index(line[-1]) for line in plain)
        self._carriers = [bones[row] for row in self._carrier_rows]

    def _simulated(self, name: str, where: str) -> int | None:
        index = self.chains.index.get(self.chains.skeleton.index.get(name, -1))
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
