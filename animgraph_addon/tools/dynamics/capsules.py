"""Fitting capsules to the meshes that a rig deforms. Everything is in the rest pose and in armature space."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Vector

from ....runtime import AnimGraphError
from ....runtime.errors import listing
from ....runtime.maths.arrays import Floats
from ... import versions
from . import set_up

_FEWEST_VERTICES = 6
#: A fit looks at about this many of a bone's vertices.
_SAMPLE = 2000
#: The most capsules that are chosen unasked, and the thinnest of them relative to the thickest.
_MOST, _THINNEST = 8, 0.25


class Capsule(NamedTuple):
    centre: Floats
    axis: Floats
    radius: float
    length: float

    def distances(self, points: Floats) -> Floats:
        """The distances from the capsule's surface, and negative inside."""
        away = points - self.centre
        along = (away @ self.axis).clip(-self.length / 2, self.length / 2)
        return np.linalg.norm(away - along[:, None] * self.axis, axis=1) - self.radius

    def entry(self, bone: Any, unit: float) -> dict[str, Any]:
        """The capsule as an entry in a node's list, attached to this bone."""
        into = bone.matrix_local.inverted()
        axis = into.to_3x3() @ Vector(self.axis.tolist())
        return {
            "driving_bone": bone.name,
            "offset_location": into @ Vector(self.centre.tolist()) / unit,
            "offset_rotation": Vector((0, 0, 1)).rotation_difference(axis).to_euler("XYZ"),
            "radius": self.radius / unit,
            "length": self.length / unit,
        }


def fit_capsules(rig: Any, node: Any) -> list[str]:
    """Give the node a capsule on each selected bone, or else on those near its chains. Returns the bones."""
    trees, bones = set_up.whole_trees_of(rig, node), rig.data.bones
    simulated, vertices = set_up.simulated_bones(rig, node.id_data), _vertices_by_bone(rig)
    simulated |= {bone.name for tree in trees for bone in tree}
    selected = [name for name in versions.selected_bones(rig) if name not in simulated]
    capsules = {
        name: capsule
        for name in selected or vertices
        if name not in simulated and (capsule := _fitted(bones[name], vertices.get(name, np.empty((0, 3)))))
    }
    if selected and not capsules:
        raise AnimGraphError(f"Too few vertices follow {listing(selected, 3)} to fit a capsule to")
    names = list(capsules) if selected else _within_reach(capsules, trees)
    if not names:
        raise AnimGraphError("No part of the body is near the chains. Select the bones to fit capsules to")
    unit, moving = set_up.unit_of(rig, node), set_up.heads(bone for tree in trees for bone in tree[1:])
    entries = [
        _clear_of(capsules[n], moving, node.settings.radius * unit).entry(bones[n], unit) for n in names
    ]
    new = dict(zip(names, entries, strict=True))
    return set_up.replace_entries(
        node, "capsule_limits", new, lambda old: old.driving_object or old.driving_bone
    )


def _vertices_by_bone(rig: Any) -> dict[str, Floats]:
    """For each bone, the vertices that no other bone weighs more on."""
    meshes: list[Any] = [obj for obj in bpy.data.objects if obj.type == "MESH" and obj.find_armature() == rig]
    if not meshes:
        raise AnimGraphError(f"Rig '{rig.name}' deforms no mesh")
    found: dict[str, list[Any]] = {}
    deforming = {bone.name for bone in rig.data.bones if bone.use_deform}
    for mesh in meshes:
        names = {group.index: group.name for group in mesh.vertex_groups if group.name in deforming}
        into = rig.matrix_world.inverted_safe() @ mesh.matrix_world
        for vertex in mesh.data.vertices:
            weights = ((each.weight, names[each.group]) for each in vertex.groups if each.group in names)
            weight, name = max(weights, default=(0.0, ""))
            if weight > 0:
                found.setdefault(name, []).append((into @ vertex.co)[:])
    # Imported meshes have several vertices in one place along their seams.
    return {name: np.unique(points, axis=0) for name, points in found.items()}


def _fitted(bone: Any, points: Floats) -> Capsule | None:
    """The capsule nearest to the points, along one of their own axes or towards a child's joint."""
    if len(points) < _FEWEST_VERTICES:
        return None
    points = points[:: len(points) // _SAMPLE + 1]
    principal_axes = np.linalg.eigh(np.cov(points.T))[1].T
    directions = [*principal_axes, *(set_up.heads(bone.children) - set_up.heads([bone]))]
    axes = (direction / np.linalg.norm(direction) for direction in directions if direction.any())
    tried = [each for axis in axes for each in _along(axis, points)]
    return min(tried, key=lambda each: np.square(each.distances(points)).mean(), default=None)


def _along(axis: Floats, points: Floats) -> Iterator[Capsule]:
    """Candidate capsules, from nearly a sphere to one whose caps lie beyond the points, as on a limb."""
    axes = np.linalg.svd(axis[None])[2]
    low, high = np.percentile(points @ axes.T, (2, 98), axis=0)
    for fraction in np.linspace(0.02, 1, 12):
        line = Capsule((low + high) / 2 @ axes, axis, 0.0, float((high - low)[0] * fraction))
        radius = float(line.distances(points).mean())
        if min(radius, line.length) > 1e-3 * (high - low).max():
            yield line._replace(radius=radius)


def _within_reach(capsules: dict[str, Capsule], trees: Sequence[list[Any]]) -> list[str]:
    """The thick capsules that a chain can swing to, with the nearest first."""
    least = _THINNEST * max((capsule.radius for capsule in capsules.values()), default=0.0)
    gaps: dict[str, float] = {}
    for tree in trees:
        points = set_up.heads(tree)
        if len(tree) > 1:
            # The tip is about one more step away.
            points = np.vstack((points, 2 * points[-1] - set_up.heads([tree[-1].parent])))
        reach = np.linalg.norm(points - points[0], axis=1).max() or tree[0].length
        for name, capsule in capsules.items():
            gap = capsule.distances(points[1:] if len(tree) > 1 else points).min()
            if capsule.radius >= least and gap < reach / 2:
                gaps[name] = min(gap, gaps.get(name, np.inf))
    return sorted(gaps, key=gaps.__getitem__)[:_MOST]


def _clear_of(capsule: Capsule, particles: Floats, radius: float) -> Capsule:
    """The capsule, thinned by half at most until it no longer pushes the particles at rest."""
    overlap = radius - float(capsule.distances(particles).min(initial=radius))
    return capsule._replace(radius=max(capsule.radius - overlap, capsule.radius / 2))
