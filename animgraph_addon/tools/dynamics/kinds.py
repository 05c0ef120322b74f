"""Telling hair from a tail or a skirt, by where the chains hang on the body and how the mesh joins them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ....runtime.maths.arrays import Floats, unit
from ....runtime.rig.bone_names import words
from ....runtime.rig.recognition.body import body_of
from ...data.animation import active_curves
from ...storage.armature import read_armature
from .set_up import heads, joints_of, longest_line, unit_of
from .skin import Skin

#: A person's height in metres, and how far from it the presets hold as they are.
_HUMAN, _ALIKE = 1.7, 1.3
#: As a fraction of the body's height, the length from which a strand swings as a ponytail does.
_LONG = 0.18
#: As a fraction of the way from the hips to the head, where skirts and tails end and capes begin.
_CHEST = 0.6


class Part(NamedTuple):
    """The chains that one node simulates."""

    #: The name of a preset.
    kind: str
    roots: list[Any]


class Figure:
    """A rig's body and meshes."""

    def __init__(self, rig: Any) -> None:
        self.rig, self.skin, self._body = rig, Skin(rig), body_of(read_armature(rig.data))
        self.up: Floats = self._body.up
        self._joints = {joint: rig.data.bones[name] for joint, name in self._body.bone_map.items()}
        self.body_bones = set(self._body.bone_map.values())
        self.limb_bones = {rig.data.bones[bone].name for leg in self._body.legs for bone in leg.bones}
        tops = np.vstack((self._body.stance[:, :3, 3], self._body.skin)) @ self.up
        self._height = float(tops.max() - self._body.floor) if self._body.legs else _HUMAN * unit_of(rig)

    def unit_scale(self) -> float:
        """The Unit Scale at which the presets suit the body, or 0 where the node's own guess does."""
        scale = self._height / _HUMAN
        return 0.0 if 1 / _ALIKE < scale / unit_of(self.rig) < _ALIKE else scale

    def travelling_bone(self, roots: Sequence[Any]) -> str:
        """The bone above the chains on which the rig's own action carries it away, if there is one."""
        curves = active_curves(self.rig)
        for bone in reversed(roots[0].parent_recursive):
            path = f"{self.rig.pose.bones[bone.name].path_from_id()}.location"
            own: list[Any] = [curves[path, axis] for axis in range(3) if (path, axis) in curves]
            spans = [
                np.ptp([each.evaluate(at) for at in np.linspace(each.range()[0], each.range()[1], 17)])
                for each in own
            ]
            if np.linalg.norm(spans) > self._height / 2:
                return str(bone.name)
        return ""

    def parts(self, roots: Sequence[Any]) -> list[Part]:
        on_head = [root for root in roots if self._is_on_head(root)]
        others = [root for root in roots if root not in on_head]
        cloths = list(self._cloths(others))
        strands: dict[str, list[Any]] = {}
        for root in roots:
            if not any(root in cloth for cloth in cloths):
                kind = self._kind_on_head(root, on_head) if root in on_head else self._kind_on_body(root)
                strands.setdefault(kind, []).append(root)
        parts = [Part(kind, own) for kind, own in strands.items()]
        return parts + [Part("skirt" if self.is_low(cloth) else "cape", cloth) for cloth in cloths]

    def joins(self, roots: Sequence[Any]) -> Any:
        """(chain, chain): whether the mesh joins them. Strands may well share the mesh at their roots."""
        trees = ([root, *root.children_recursive] for root in roots)
        return self.skin.joins([[bone.name for bone in tree[len(tree) > 2 :]] for tree in trees])

    def is_low(self, roots: Sequence[Any]) -> bool:
        """Whether chains hang from below the chest of a body that stands upright."""
        if self._body.kind != "biped" or not {"hips", "head"} <= self._joints.keys():
            return self._body.kind != "quadruped"
        hips, head = heads(self._joints[joint] for joint in ("hips", "head"))
        return bool(
            (heads(roots).mean(axis=0) - hips) @ (head - hips) < _CHEST * (head - hips) @ (head - hips)
        )

    def _is_on_head(self, root: Any) -> bool:
        if head := self._joints.get("head"):
            return head in root.parent_recursive
        return any("head" in words(bone.name) for bone in root.parent_recursive)

    def _cloths(self, roots: list[Any]) -> Iterator[list[Any]]:
        """The chains that a mesh joins, and of the rest those that hang side by side from one bone."""
        joins, seen = self.joins(roots) if roots else (), set[int]()
        for start in range(len(roots)):
            if start not in seen and joins[start].any():
                found = [start]
                for at in found:
                    found += [other for other in np.flatnonzero(joins[at]).tolist() if other not in found]
                seen.update(found)
                yield [roots[at] for at in sorted(found)]
        hanging: dict[Any, list[Any]] = {}
        for at, root in enumerate(roots):
            if at not in seen and unit(_span(root)) @ self.up < -0.5:
                hanging.setdefault(root.parent, []).append(root)
        yield from (each for each in hanging.values() if len(each) > 2)

    def _kind_on_head(self, root: Any, all_roots: list[Any]) -> str:
        said, span = words(root.name), _span(root)
        stands_up = len(all_roots) == 2 and unit(span) @ self.up > 0.5
        if {"ear", "ears"} & set(said) or (
            "hair" not in said and (stands_up or self._body.kind == "quadruped")
        ):
            return "ears"
        hangs = unit(span) @ self.up < -0.3
        return "ponytail" if hangs and _length(root) > _LONG * self._height else "hair"

    def _kind_on_body(self, root: Any) -> str:
        if self._body.kind == "quadruped" or self.is_low([root]):
            return "tail"
        if (length := _length(root)) < _LONG * self._height:
            return "hair"
        points = np.vstack([self.skin.points_of(bone.name) for bone in longest_line(root)])
        is_wide = len(points) and np.ptp(points @ unit(self._body.left)) > length / 4
        return "cape" if is_wide else "ponytail"


def _span(root: Any) -> Floats:
    joints = joints_of(longest_line(root))
    return np.asarray(joints[-1] - joints[0])


def _length(root: Any) -> float:
    return float(np.linalg.norm(np.diff(joints_of(longest_line(root)), axis=0), axis=1).sum())
