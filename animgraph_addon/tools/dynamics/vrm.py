"""Importing a VRM file's springs as Bone Dynamics nodes, for a rig that has the same bones."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ....runtime import AnimGraphError
from ....runtime.errors import listing
from ....runtime.maths.arrays import TINY, Floats
from ....runtime.names import find
from ....runtime.nodes.dynamics.sets import ColliderSet
from ...editor.editing.additions import add_node
from ...files.vrm_file import Joint, Spring, Springs, read_springs
from ...storage.settings import graph_of
from . import set_up
from .capsules import Capsule

#: From glTF's axes, where Y is up, to Blender's.
_Z_UP = np.array([[1.0, 0.0, 0.0], [0.0, 0.0, -1.0], [0.0, 1.0, 0.0]])
#: The steps in a second that springs are tuned at, and the metres from a leaf to its tip in 0.x.
_RATE, _TIP = 60, 0.07


class Imported(NamedTuple):
    nodes: list[Any]
    warnings: list[str]


class _Strand(NamedTuple):
    spring: Spring
    #: The simulated bones, with the root first.
    bones: list[Any]
    has_tip: bool

    def joins(self, other: "_Strand") -> bool:
        """Whether one node can simulate both."""
        mine, theirs = self.bones[0], other.bones[0]
        is_nested = mine in (theirs, *theirs.parent_recursive) or theirs in mine.parent_recursive
        return self.spring[2:] == other.spring[2:] and self.has_tip == other.has_tip and not is_nested


def import_springs(rig: Any, path: Path) -> Imported:
    """Springs that have the same settings share a node, and nodes with the same colliders a Collider Set."""
    if rig.mode == "EDIT":
        rig.update_from_editmode()
    file, simulated = read_springs(path), set_up.simulated_bones(rig, graph_of(rig))
    lacking = [name for each in file.springs if not find(name := file.names[each.nodes[0]], rig.data.bones)]
    if len(lacking) == len(file.springs):
        raise AnimGraphError(f"Rig '{rig.name}' has none of the spring bones, such as {listing(lacking, 3)}")
    match = _Alignment(rig, file)
    strands = [match.strand(each) for each in file.springs if each.nodes[0] in match.bones]
    taken = [each.bones[0].name for each in strands if each.bones[0].name in simulated]
    if len(taken) == len(strands):
        raise AnimGraphError(f"These bones have dynamics already: {listing(taken, 3)}")
    nodes, sets = [], dict[tuple[int, ...], Any]()
    with set_up.extending(rig) as tree:
        for group in _grouped([each for each in strands if each.bones[0].name not in taken]):
            spring = group[0].spring
            nodes.append(
                node := set_up.insert(tree, spring.name or group[0].bones[0].name, match.settings(group))
            )
            if spring.shapes not in sets and any((colliders := match.colliders(spring.shapes)).values()):
                x, y = node.location
                sets[spring.shapes] = add_node(tree, ColliderSet, x - set_up.COLUMN, y + 200)
                set_up.write(sets[spring.shapes], colliders)
            if spring.shapes in sets:
                socket = node.inputs[list(node.pins()).index("limits_data_asset")]
                tree.links.new(sets[spring.shapes].outputs[0], socket)
    skipped = {"that the rig lacks": lacking, "that have dynamics already": taken}
    return Imported(
        nodes, [f"Left out bones {why}: {listing(names, 3)}" for why, names in skipped.items() if names]
    )


def _grouped(strands: list[_Strand]) -> list[list[_Strand]]:
    """Group the strands by node, so that a strand comes after the one that it hangs from."""
    groups: list[list[_Strand]] = []
    node_of: dict[Any, int] = {}
    for strand in sorted(strands, key=lambda each: len(each.bones[0].parent_recursive)):
        if all(bone in node_of for bone in strand.bones):
            continue
        first = max((node_of.get(bone, -1) for bone in strand.bones[0].parent_recursive), default=-1) + 1
        fitting = (at for at in range(first, len(groups)) if all(map(strand.joins, groups[at])))
        if (at := next(fitting, len(groups))) == len(groups):
            groups.append([])
        groups[at].append(strand)
        node_of |= dict.fromkeys(strand.bones, at)
    return groups


class _Alignment:
    """Aligns a file's nodes with a rig, which may be rotated or scaled, and whose bones have other axes."""

    def __init__(self, rig: Any, file: Springs) -> None:
        self._file, self._unit = file, set_up.unit_of(rig)
        self.bones = {at: bone for at, name in enumerate(file.names) if (bone := find(name, rig.data.bones))}
        theirs, ours = file.positions[list(self.bones)], set_up.heads(self.bones.values())
        theirs, ours = theirs - theirs.mean(axis=0), ours - ours.mean(axis=0)
        # Where the joints do not determine the rotation, as in a straight line, the usual Y-up to Z-up one is
        # taken.
        covariance = ours.T @ theirs
        left, _, right = np.linalg.svd(covariance + _Z_UP * (1e-5 * np.abs(covariance).max() or 1.0))
        self._rotation = left * (1, 1, np.sign(np.linalg.det(left @ right))) @ right
        # A VRM 0.x character may have been turned to face the front.
        is_turned = (np.array(rig.matrix_world)[:3, :3] @ self._rotation)[0, 0] < 0
        self._to_world = _Z_UP * (-1, 1, -1) if is_turned else _Z_UP
        #: The armature's units in a metre of the file.
        self._scale = (
            float(np.linalg.norm(ours) / np.linalg.norm(theirs)) if theirs.any() and ours.any() else 1.0
        )

    def strand(self, spring: Spring) -> _Strand:
        root = self.bones[spring.nodes[0]]
        if len(spring.nodes) == 1:
            return _Strand(spring, [root, *root.children_recursive], True)
        # Blender makes no bone of an end joint that is not in the skin.
        last = [self.bones[node] for node in spring.nodes if node in self.bones][-1]
        line = [last, *last.parent_recursive]
        line = line[line.index(root) :: -1] if root in line else [root]
        return _Strand(spring, line, spring.nodes[-1] not in self.bones or len(line) == 1)

    def settings(self, group: Sequence[_Strand]) -> dict[str, Any]:
        spring, metres = group[0].spring, self._scale / self._unit
        bones = {bone for strand in group for bone in strand.bones}
        lengths = np.mean([self._lengths(strand) for strand in group], axis=0) + TINY
        drags, pulls, radii, powers = np.array([joint[:4] for joint in spring.joints]).T
        # A spring adds stiffness / rate along the pose to a segment, and then restores its length.
        along = {"damping": drags, "stiffness": pulls / (pulls + lengths * _RATE), "radius": radii * metres}
        values = set_up.roots_settings([strand.bones[0].name for strand in group]) | {
            "exclude_bones": sorted(
                {child.name for bone in bones for child in bone.children if child not in bones}
            ),
            "tip_mode": "automatic" if group[0].has_tip else "none",
            "dummy_bone_length": _TIP * metres * (len(spring.nodes) == 1),
            "gravity": (self._to_world @ _direction(spring.joints) * powers.mean() * _RATE * metres).tolist(),
            "simulation_space": "world_space",
            # The file's colliders are sized for the joints alone, and would bend whole bones out of shape.
            "continuous_collision": False,
        }
        for key, each in along.items():
            values[key] = float(each.max())
            if np.ptp(each) > 1e-3 * each.max():
                points = np.column_stack((lengths.cumsum() / lengths.sum(), each / each.max()))
                values[f"{key}_curve_data"] = points.tolist()
        if spring.centre >= 0:
            centre = self._nearest_bone(spring.centre)
            values |= {
                "simulation_space": "component_space" if centre is None else "base_bone_space",
                "simulation_base_bone": "" if centre is None else self.bones[centre].name,
                "world_damping_location": 1.0,
                "world_damping_rotation": 1.0,
            }
        return values

    def colliders(self, shapes: Sequence[int]) -> dict[str, list[dict[str, Any]]]:
        spheres, capsules = [], []
        for shape in (self._file.shapes[at] for at in shapes):
            if (node := self._nearest_bone(shape.node)) is None or shape.radius <= 0:
                continue
            bone, axis = self.bones[node], self._rotation @ (shape.end - shape.start) * self._scale
            middle = (shape.start + shape.end) / 2
            offset = self._rotation @ (middle - self._file.positions[node]) * self._scale
            length = float(np.linalg.norm(axis))
            centre = set_up.heads([bone])[0] + offset
            capsule = Capsule(centre, axis / (length or 1.0), shape.radius * self._scale, length)
            entry = capsule.entry(bone, self._unit)
            if entry["length"] > 1e-6:
                capsules.append(entry)
            else:
                spheres.append({key: entry[key] for key in ("driving_bone", "offset_location", "radius")})
        return {"spherical_limits": spheres, "capsule_limits": capsules}

    def _nearest_bone(self, node: int) -> int | None:
        """The nearest node, from this one up, that is a bone."""
        return next((each for each in self._file.ancestry(node) if each in self.bones), None)

    def _lengths(self, strand: _Strand) -> Floats:
        """The segment length, in the file's metres, for each of the spring's joints."""
        if len(strand.spring.nodes) > 1:
            return np.linalg.norm(np.diff(self._file.positions[strand.spring.nodes], axis=0), axis=1)
        steps = [(bone.head_local - bone.parent.head_local).length / self._scale for bone in strand.bones[1:]]
        return np.array([np.mean(steps or [_TIP])])


def _direction(joints: Sequence[Joint]) -> Floats:
    """Gravity's direction in the file. A node has only one, so the strongest joint decides."""
    return np.array(max(joints, key=lambda joint: abs(joint.gravity_power)).gravity_direction)
