"""Fitting capsules to the meshes that a rig deforms. Everything is in the rest pose and in armature space."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from mathutils import Vector

from ....runtime import AnimGraphError
from ....runtime.dynamics.particles import along
from ....runtime.dynamics.surface import BY_THE_ROOT
from ....runtime.errors import listing
from ....runtime.maths.arrays import Floats
from ... import versions
from . import set_up
from .kinds import Figure

_FEWEST_VERTICES = 6
#: A fit looks at about this many of a bone's vertices.
_SAMPLE = 2000
#: The most capsules that are chosen unasked, which cloth doubles, and the thinnest relative to the thickest.
_MOST, _THINNEST = 8, 0.2
#: The percentage of a part's vertices that its capsule holds under cloth.
_HELD = 90
#: A leg may begin above a skirt's roots by this fraction of its first bone.
_ABOVE = 0.25


class Capsule(NamedTuple):
    centre: Floats
    axis: Floats
    radius: float
    length: float

    def distances(self, points: Floats) -> Floats:
        """The distances from the capsule's surface, and negative inside."""
        away = points - self.centre
        level = (away @ self.axis).clip(-self.length / 2, self.length / 2)
        return np.linalg.norm(away - level[:, None] * self.axis, axis=1) - self.radius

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
    simulated, figure = _simulated(rig, node), Figure(rig)
    if figure.skin.is_empty:
        raise AnimGraphError(f"Rig '{rig.name}' deforms no mesh")
    if selected := [name for name in versions.selected_bones(rig) if name not in simulated]:
        if not (capsules := _fitted_to(figure, node, selected)):
            raise AnimGraphError(f"Too few vertices follow {listing(selected, 3)} to fit a capsule to")
    elif not (capsules := _near_chains(figure, node)):
        raise AnimGraphError("No part of the body is near the chains. Select the bones to fit capsules to")
    return _write(rig, node, capsules)


def fit_near_chains(figure: Figure, node: Any) -> list[str]:
    """As `fit_capsules` without a selection, but there may be nothing to fit."""
    return _write(figure.rig, node, _near_chains(figure, node))


def _write(rig: Any, node: Any, capsules: dict[str, Capsule]) -> list[str]:
    unit = set_up.unit_of(rig, node)
    new = {name: capsule.entry(rig.data.bones[name], unit) for name, capsule in capsules.items()}
    return set_up.replace_entries(
        node, "capsule_limits", new, lambda old: old.driving_object or old.driving_bone
    )


def _simulated(rig: Any, node: Any) -> set[str]:
    own = {bone.name for tree in set_up.whole_trees_of(rig, node) for bone in tree}
    return own | set_up.simulated_bones(rig, node.id_data)


def _fitted_to(figure: Figure, node: Any, names: Iterable[str]) -> dict[str, Capsule]:
    """Under cloth a capsule holds nearly all of the flesh, as whatever is left outside it shows."""
    rig, capsules = figure.rig, {}
    is_loose, (resting, radii) = figure.skin.moved_by(_simulated(rig, node)), _resting(rig, node)
    carriers = {bone.name for tree in set_up.trees_of(rig, node) for bone in tree[0].parent_recursive}
    for name in names:
        points = figure.skin.points_of(name, but=is_loose)
        if capsule := _fitted(rig.data.bones[name], points):
            if node.settings.bone_constraints:
                grown = capsule.radius + float(np.percentile(capsule.distances(points), _HELD))
                capsule = capsule._replace(radius=grown)
            is_limb = node.settings.bone_constraints and name not in carriers
            capsules[name] = (_shortened if is_limb else _thinned)(capsule, resting, radii)
    return capsules


def _near_chains(figure: Figure, node: Any) -> dict[str, Capsule]:
    """The thick capsules that can meet a chain and that leave it at rest, with the nearest first."""
    rig, is_cloth = figure.rig, bool(node.settings.bone_constraints)
    roots, simulated = [tree[0] for tree in set_up.trees_of(rig, node)], _simulated(rig, node)
    bones = [bone for bone in rig.data.bones if bone.name not in simulated]
    if is_cloth and figure.is_low(roots):
        bones = _beneath(roots, bones, figure.up)
    lines = [set_up.joints_of(set_up.longest_line(root)) for root in roots]
    # A chain has to swing to the body, while a leg comes to meet cloth.
    reach = max(np.linalg.norm(line - line[0], axis=1).max() for line in lines) * (1.0 if is_cloth else 0.5)
    capsules, (resting, radii) = _fitted_to(figure, node, (bone.name for bone in bones)), _resting(rig, node)
    gaps = {name: float((capsule.distances(resting) - radii).min()) for name, capsule in capsules.items()}
    near = [name for name in sorted(gaps, key=gaps.__getitem__) if gaps[name] < reach]
    near = [
        name for name in near if gaps[name] > -0.1 * radii.max() or (is_cloth and name in figure.limb_bones)
    ]
    # The body itself comes before what it wears.
    near.sort(key=lambda name: name not in figure.body_bones)
    least = _THINNEST * max((capsules[name].radius for name in near), default=0.0)
    return {
        name: capsules[name]
        for name in [each for each in near if capsules[each].radius >= least][: _MOST * (1 + is_cloth)]
    }


def _beneath(roots: Sequence[Any], bones: Sequence[Any], up: Floats) -> list[Any]:
    """The bones that are under a skirt. Hands may be as low, but they hang from higher up."""
    waist, carriers = (
        (set_up.heads(roots) @ up).max(),
        {bone for root in roots for bone in root.parent_recursive},
    )
    legs = {
        bone
        for bone in bones
        if bone in carriers or set_up.heads([bone])[0] @ up < waist + _ABOVE * bone.length
    }
    return [bone for bone in bones if legs.issuperset(set(bone.parent_recursive) - carriers | {bone})]


def _resting(rig: Any, node: Any) -> tuple[Floats, Floats]:
    """Points on the node's bones and on the cloth between them at rest, and the particles' radius at each."""
    own, strips, segments = node.settings, dict[str, list[Floats]](), list[Floats]()
    for tree in set_up.trees_of(rig, node):
        included = set(tree)
        for leaf in (bone for bone in tree if included.isdisjoint(bone.children)):
            line = [bone for bone in (*reversed(leaf.parent_recursive), leaf) if bone in included]
            joints = set_up.joints_of(line)
            lengths = np.append(0.0, np.linalg.norm(np.diff(joints, axis=0), axis=1).cumsum())
            particles = np.column_stack((joints, lengths / (lengths[-1] or 1.0)))
            particles[0] += (particles[1] - particles[0]) * BY_THE_ROOT
            segments += (rows := [np.linspace(a, b, 6) for a, b in pairwise(particles)])
            # A link spans the segment above its bones, and that to the tip below a leaf.
            strips |= {bone.name: rows[max(at - 1, 0) : at + (bone == leaf)] for at, bone in enumerate(line)}
    for link in own.bone_constraints:
        for a, b in zip(strips.get(link.bone1, ()), strips.get(link.bone2, ()), strict=False):
            segments += list(np.linspace(a, b, 7))
    points, curve = np.vstack(segments), node.setting("radius_curve_data").value
    return points[:, :3], own.radius * set_up.unit_of(rig, node) * along(curve, points[:, 3])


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


def _thinned(capsule: Capsule, points: Floats, radii: Floats, least: float = 0.5) -> Capsule:
    """The capsule, thinned until it no longer pushes the chains at rest, but to no less than a fraction."""
    return capsule._replace(
        radius=max(capsule.radius - _overlap(capsule, points, radii), capsule.radius * least)
    )


def _shortened(capsule: Capsule, points: Floats, radii: Floats) -> Capsule:
    """As `_thinned`, for a limb under cloth. It gives way at its top, which hardly moves, and stays thick."""
    tried = [
        capsule._replace(centre=capsule.centre + capsule.axis * (side * cut / 2), length=capsule.length - cut)
        for cut in np.linspace(0.0, 0.4, 5) * capsule.length
        for side in (1, -1)
    ]
    overlaps = np.array([_overlap(each, points, radii) for each in tried])
    return _thinned(tried[(overlaps <= overlaps.min() + 0.05 * capsule.radius).argmax()], points, radii, 0.85)


def _overlap(capsule: Capsule, points: Floats, radii: Floats) -> float:
    return float((radii - capsule.distances(points)).max(initial=0.0))
