"""Which way a body stands and faces, and so which of its sides is the left."""

from functools import cached_property

import numpy as np

from ...maths import rotations
from ...maths.arrays import Floats, dot, length, unit
from ..bone_names import is_facial, side
from ..pose import LOCATION, Pose, quaternions
from .bone_tree import DIRECTIONS, BoneTree, nearest_axis
from .joints import ARM, LEG, SIDES, Joints, both, limb


class Orientation:
    """Of a body that has at least its two thighs."""

    def __init__(self, tree: BoneTree, joints: Joints) -> None:
        self._tree, self._joints = tree, joints
        self._thighs, self._shoulders = both(joints, "thigh"), both(joints, "upper_arm")
        self._feet = [limb(joints, side, LEG)[-1] for side in SIDES]

    @cached_property
    def is_rest_a_pose(self) -> bool:
        """False if the bones lie in a heap until they are rotated, as in some BVH files."""
        rest = self._tree.rest
        across, rise, trunk = unit(self._across(rest)), unit(self._rise(rest)), unit(self._trunk(rest))
        return bool(max(abs(rise @ across), abs(trunk @ across), -(rise @ trunk)) < 0.6)

    @cached_property
    def stance(self) -> Floats:
        """(bone, 4, 4): the body as it stands in its clips. That is the rest pose, if it can be."""
        tree = self._tree
        if not len(tree.motion):
            return tree.skeleton.rest
        up = nearest_axis(unit(self._rise(tree.motion)).mean(axis=0))
        if not self.is_rest_a_pose:
            mean = tree.skeleton.matrices(_mean(tree.sample_poses))
            heads = mean[:, :3, 3]
            rise, trunk = self._rise(heads), self._trunk(heads)
            rise = rise + trunk * (unit(rise) @ unit(trunk) > 0.5)
            return self._stood_up(mean, _frame(up, _usual_left(up)) @ _frame(rise, self._across(heads)).T)
        own = nearest_axis(self._rise(tree.rest)) if self._has_legs else up
        if own @ up < 0.5 and self._stands_on(up, own):
            left = self._across(tree.rest)
            turned = _frame(up, left if abs(unit(left) @ up) < 0.5 else own) @ _frame(own, left).T
            return self._stood_up(tree.skeleton.rest, turned)
        return tree.skeleton.rest

    @cached_property
    def up(self) -> Floats:
        """Along one of the armature's axes. Legs that sprawl count for less than a skin on the floor."""
        tree, rise = self._tree, unit(self._rise(self.stance[:, :3, 3]))
        if not self._has_legs:
            return tree.usual_up
        if len(skin := tree.skeleton.samples.skin):
            is_on_floor = np.abs((skin @ DIRECTIONS.T).min(axis=0)) < 0.02 * np.ptp(skin, axis=0).max()
            if (scores := (DIRECTIONS @ rise) * is_on_floor).max() > 0.2:
                return DIRECTIONS[int(scores.argmax())]
        return nearest_axis(rise)

    def votes(self) -> dict[str, float]:
        """Each clue, with how strongly it says that the map's left is the body's left."""
        tree, joints, heads = self._tree, self._joints, self.stance[:, :3, 3]
        ahead, leg = (
            unit(np.cross(self._across(heads), self.up)),
            float(length(self._rise(heads))[0]) or tree.size,
        )

        def lead(offset: Floats, clear: float) -> float:
            return float(np.clip(offset @ ahead / (clear * leg), -1, 1))

        names = sum({"left": 1, "right": -1}.get(side(tree.names[b]), 0) * s for b, s in self._sided())
        found = {"names": float(np.sign(names)), "usual facing": 0.1 * float(ahead @ (0, -1, 0))}
        if feet := both(joints, "foot"):
            toes = both(joints, "toe") or [tree.line(foot)[-1] for foot in feet]
            found["toes"] = 1.3 * lead(heads[toes].mean(axis=0) - heads[feet].mean(axis=0), 0.08)
            heights = (skin := tree.skeleton.samples.skin) @ self.up
            if len(soles := skin[heights <= (heads[feet] @ self.up).mean() + 0.02 * leg]) > 3:
                found["soles"] = 0.6 * lead(soles.mean(axis=0) - heads[feet].mean(axis=0), 0.04)
        face = [bone for bone, name in enumerate(tree.names) if is_facial(name)]
        if face and "head" in joints:
            found["face"] = 0.5 * lead(heads[face].mean(axis=0) - heads[joints["head"]], 0.04)
        lean = float(unit(self._trunk(heads)) @ unit(np.cross(self._across(heads), self._rise(heads))))
        if abs(lean) > 0.6:
            # An animal's legs bend either way.
            return found | {"trunk": 3 * lean}
        for poses, weight in ((heads[None], 0.3), (tree.motion, 1.0)):
            found["knees"] = found.get("knees", 0.0) + weight * float(self.bends(poses, LEG).mean())
            found["elbows"] = found.get("elbows", 0.0) - 0.4 * weight * float(self.bends(poses, ARM).mean())
        return found

    def bends(self, poses: Floats, parts: tuple[str, ...]) -> Floats:
        """For each side, from -1 to 1: how surely a limb's middle joint stands out to the front."""
        bones = [both(self._joints, part) for part in parts]
        if not (len(poses) and all(bones)):
            return np.zeros(2)
        top, middle, end = (poses[:, pair] for pair in bones)
        rise = self._trunk(poses) + self._rise(poses)
        ahead = unit(np.cross(self._across(poses), rise))[:, None]
        line = unit(end - top)
        out = np.cross(line, np.cross(middle - top, line)) / (length(middle - top) + 1e-9)
        forwards = dot(out, ahead)[..., 0]
        sureness = forwards.mean(axis=0) / (length(out).mean(axis=0)[:, 0] + 0.04)
        return sureness * np.abs(sureness)

    @property
    def _has_legs(self) -> bool:
        """False for stubs."""
        return bool(length(self._rise(self._tree.rest))[0] > 1e-3 * self._tree.size)

    def _sided(self) -> list[tuple[int, int]]:
        limbs = (
            (limb(self._joints, side, (*LEG, *ARM)), sign) for side, sign in zip(SIDES, (1, -1), strict=True)
        )
        return [(bone, sign) for bones, sign in limbs for bone in bones]

    def _across(self, heads: Floats) -> Floats:
        """To the left. Two thighs may start at one point."""
        pair = self._thighs if self._tree.span(*self._thighs) > 1e-3 * self._tree.size else self._feet
        return heads[..., pair[0], :] - heads[..., pair[1], :]

    def _rise(self, heads: Floats) -> Floats:
        return (heads[..., self._thighs, :] - heads[..., self._feet, :]).mean(axis=-2)

    def _trunk(self, heads: Floats) -> Floats:
        return (heads[..., self._shoulders or self._thighs, :] - heads[..., self._thighs, :]).mean(axis=-2)

    def _stands_on(self, up: Floats, own_up: Floats) -> bool:
        """Whether the clips stand along another axis than the rest pose does, rather than lie down."""
        motion, leg = self._tree.motion, float(length(self._rise(self._tree.rest))[0])
        is_upright = (unit(self._rise(motion)) @ up > 0.7).mean() > 0.85
        is_on_floor = abs(np.median((motion[:, self._feet] @ up).min(axis=1))) < 0.3 * leg
        heights = motion[:, self._thighs].mean(axis=1) @ own_up
        may_lie = np.ptp(heights) <= leg and 0.05 * leg < heights.mean() < 0.3 * leg
        return bool(is_upright and is_on_floor and not may_lie)

    def _stood_up(self, matrices: Floats, rotation: Floats) -> Floats:
        """With all that the hips carry rotated about them, and the hips where they are at rest."""
        tree = self._tree
        hips, stance = self._joints.get("hips", self._thighs[0]), tree.skeleton.rest.copy()
        bones = tree.branch(hips if "hips" in self._joints else -1)
        stance[bones, :3, :3] = rotation @ matrices[bones, :3, :3]
        stance[bones, :3, 3] = (matrices[bones, :3, 3] - matrices[hips, :3, 3]) @ rotation.T + tree.rest[hips]
        return stance


def _mean(poses: Pose) -> Pose:
    data = poses.data[0].copy()
    data[LOCATION] = np.median(poses.data[:, LOCATION], axis=0)
    signs = np.sign(dot(poses.rotation, poses.rotation[0]))
    quaternions(data)[:] = unit((poses.rotation * signs).sum(axis=0) + 1e-9 * rotations.IDENTITY)
    return Pose(data, poses.layout)


def _usual_left(up: Floats) -> Floats:
    return np.array((0.0, 1.0, 0.0) if up[0] else (1.0, 0.0, 0.0))


def _frame(up: Floats, left: Floats) -> Floats:
    ahead = unit(np.cross(left, up))
    return np.column_stack((unit(np.cross(up, ahead)), ahead, unit(up)))
