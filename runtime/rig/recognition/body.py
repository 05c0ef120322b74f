"""The one analysis of a rig, which every feature uses."""

from collections.abc import Hashable
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from ...maths.arrays import Floats, length, unit
from ..skeleton import Skeleton
from .bone_tree import BoneTree
from .by_constraints import along_ik_chains
from .by_names import by_names
from .by_shape import by_shape
from .checks import doubts_about
from .completion import complete
from .helper_bones import HelperBones
from .joints import ALL_JOINTS, ARM, LEG, REQUIRED, SIDES, TOES, Joints, both, limb
from .orientation import Orientation

#: The metres in the units that files come in, the last that of CMU's database, and in a person's leg.
_UNITS, _LEG = (1.0, 0.1, 0.01, 0.001, 0.0254, 0.0254 / 0.45), 0.83


class Leg(NamedTuple):
    #: 'L' or 'R', after 'front.' for a front leg.
    label: str
    #: The thigh, the shin and the foot. A stub leg has fewer. The foot may hang from another bone.
    bones: list[int]
    toe: int | None


class Body:
    """Positions and directions are in armature space. Get it from `body_of`."""

    def __init__(self, skeleton: Skeleton) -> None:
        self._tree = tree = BoneTree(skeleton)
        given = {j: skeleton.index[b] for j, b in skeleton.bone_map.items() if b in skeleton.index}
        limbs = given or along_ik_chains(tree, _limbs(tree))
        joints, self._side_doubts = _with_sides(tree, limbs, is_guess=not given)
        orientation = Orientation(tree, joints) if both(joints, "thigh") else None
        #: (bone, 4, 4): the body as it stands. That is the rest pose, unless the clips stand in another way.
        self.stance = orientation.stance if orientation else skeleton.rest
        #: Whether the stance is the rest pose, but for its `shift`.
        self.stands_at_rest = self.stance is skeleton.rest
        self._heads = self.stance[:, :3, 3]
        #: The bone of each joint.
        self.joints: Joints = joints
        #: Along one of the armature's axes.
        self.up = orientation.up if orientation else self._up_without_legs()
        #: A rig of the kind "other" has no legs.
        self.kind: Literal["biped", "quadruped", "other"] = "other"
        if orientation:
            self.kind = "quadruped" if self._stands_on_hands() else "biped"
        if not given:
            self.joints = complete(tree, joints, self._heads, self.up, self.kind == "quadruped")
        #: From the rest pose to the stance, for a character that rests away from where its clips stand.
        self.shift = self._shift()
        #: (vertex, 3): a sample of its meshes in the stance, which may be empty.
        self.skin = skeleton.samples.skin + self.shift
        if self.shift.any():
            self.stance = self.stance.copy()
            self._heads = self.stance[:, :3, 3]
            self._heads += self.shift

    @cached_property
    def bone_map(self) -> dict[str, str]:
        return {joint: self._tree.names[self.joints[joint]] for joint in ALL_JOINTS if joint in self.joints}

    @cached_property
    def doubts(self) -> dict[str, str]:
        """The joints that failed a check, each with the reason."""
        return self._side_doubts | dict(doubts_about(self._tree, self.joints))

    @cached_property
    def hips(self) -> int:
        """The bone that carries the legs and the trunk. On a control rig, that is not the hips' own bone."""
        skeleton = self._tree.skeleton
        if "hips" in self.joints and not self._tree.prefix:
            return self.joints["hips"]
        return skeleton.index.get(self._tree.anatomy.hips() or "", skeleton.children[-1][0])

    @cached_property
    def root(self) -> int:
        """The topmost bone above the hips. A control rig's hips hang from its root by a constraint."""
        skeleton = self._tree.skeleton
        bones, top = skeleton.bones, skeleton.ancestry(self.hips)[-1]
        held = (skeleton.index[name] for each in bones[top].constraints for name, _ in each.targets)
        roots = (bone for bone in held if bones[bone].parent is None and bones[bone].is_control)
        return top if bones[top].is_control else next(roots, top)

    @cached_property
    def left(self) -> Floats:
        """From the right limbs to the left ones, of any length. Zero if there are none."""
        pairs = [pair for part in ("shoulder", *ARM, *LEG) if (pair := both(self.joints, part))]
        # Limbs in mid-stride do not tell where the body faces, as their tops do.
        tops = [pair for part in (ARM[0], LEG[0]) if (pair := both(self.joints, part))]
        spans = [
            sum((self._heads[a] - self._heads[b] for a, b in each), np.zeros(3)) for each in (tops, pairs)
        ]
        return spans[0] if spans[0].any() else spans[1]

    @cached_property
    def legs(self) -> list[Leg]:
        """The hind legs first, and the left before the right."""
        kinds = {"quadruped": {"": LEG, "front.": ARM}, "biped": {"": LEG}}.get(self.kind, {})
        return [
            Leg(
                label + side[0].upper(),
                limb(self.joints, side, parts),
                self.joints.get(f"{side}_{TOES[parts]}"),
            )
            for label, parts in kinds.items()
            for side in SIDES
        ]

    @cached_property
    def floor(self) -> float:
        """The height of the ground under the stance: that of the skin, the origin or the lowest joint."""
        return self._floor_under(self.skin)

    @cached_property
    def leg_length(self) -> float:
        """From the hip joint to the ankle, or to the floor for a stub. Without legs, half the rig."""
        spans = [
            self._tree.span(*leg.bones[:2]) + self._tree.span(*leg.bones[1:])
            if len(leg.bones) == 3
            else float(self._heads[leg.bones[0]] @ self.up) - self.floor
            for leg in self.legs[:2]
        ]
        return (float(np.mean(spans)) if spans else 0.0) or self._tree.size / 2

    @cached_property
    def helpers(self) -> HelperBones:
        return HelperBones(self._tree, self.joints, self.leg_length)

    @cached_property
    def sample_matrices(self) -> Floats:
        """(pose, bone, 4, 4): the body in poses from its own clips, of which there may be none."""
        return self._tree.skeleton.matrices(self._tree.sample_poses)

    @property
    def likely_unit(self) -> float:
        """The metres in one unit, if the rig is as large as a person."""
        return min(_UNITS, key=lambda metres: abs(np.log(self.leg_length * metres / _LEG)))

    def _floor_under(self, vertices: Floats) -> float:
        feet = [bone for leg in self.legs for bone in self._tree.branch(leg.bones[-1])]
        lowest = float((self._heads[feet or slice(None)] @ self.up).min())
        top = float((self._heads[[leg.bones[0] for leg in self.legs] or slice(None)] @ self.up).max())
        has_feet = all(len(leg.bones) == 3 for leg in self.legs)
        skin = vertices @ self.up if self.stands_at_rest else ()
        for height in (*([min(skin)] if len(skin) else []), 0.0):
            if -0.05 * (top - height) <= lowest - height <= (0.45 if has_feet else 1.0) * (top - height):
                return 0.0 if abs(height) < 0.01 * (top - height) else float(height)
        return lowest

    def _shift(self) -> Floats:
        """A glTF file's bind pose may count from any mesh's origin, while its clips stand on the rig's."""
        skin, poses = self._tree.skeleton.samples.skin, self._tree.motion
        if not (self.legs and len(poses) and (self.stands_at_rest or len(skin))):
            return np.zeros(3)
        # A capture's skeleton rests around its origin too, but it has no skin, and no root that holds still.
        if not len(skin) and np.ptp(poses[:, self.root], axis=0).max() > 1e-4 * self._tree.size:
            return np.zeros(3)
        floor, tops = self._floor_under(skin), [leg.bones[0] for leg in self.legs]
        feet = [bone for leg in self.legs for bone in self._tree.branch(leg.bones[-1])]
        height = float((self._heads[tops] @ self.up).max()) - floor
        lifts = (poses[:, feet] @ self.up).min(axis=1) - (self._heads[feet] @ self.up).min()
        miss = abs(floor + np.quantile(lifts, 0.25))
        if not miss < 0.1 * height < abs(floor) - miss:
            return np.zeros(3)
        at_rest, usual = self._heads[tops].mean(axis=0), np.median(poses[:, tops].mean(axis=1), axis=0)
        away, near = (length(np.cross(each, self.up)) / height for each in (at_rest, usual))
        aside = at_rest - self.up * (at_rest @ self.up)
        return -floor * self.up - aside * (near < 0.3 < away - near)

    def _stands_on_hands(self) -> bool:
        if not (arms := [limb(self.joints, side, ARM) for side in SIDES if both(self.joints, ARM[0])]):
            return False
        heights, leg = self._heads @ self.up, limb(self.joints, "left", LEG)
        if len(leg) == 1:
            trunk = unit(self._heads[arms[0][0]] - self._heads[leg[0]])
            return bool(abs(trunk @ self.up) < 0.3)
        foot, hand = (heights[self._tree.branch(bones[-1])].min() for bones in (leg, arms[0]))
        return bool(hand - foot < 0.3 * (heights[leg[0]] - foot))

    def _up_without_legs(self) -> Floats:
        """A rig that stands on its origin has next to nothing below it, and its hips well above."""
        heights, size = np.hstack((self._heads, -self._heads)), self._tree.size
        rises = np.where(heights.min(axis=0) > -0.05 * size, heights[self.hips], 0.0)
        axis = int(rises.argmax()) if rises[2] < 0.25 * size < rises.max() else 2
        return np.identity(3)[axis % 3] * (1 if axis < 3 else -1)


#: The latest bodies. The rigs of a crowd have equal skeletons, and share one.
_KNOWN: dict[Hashable, Body] = {}
_MOST_KNOWN = 32


def body_of(skeleton: Skeleton) -> Body:
    """The skeleton must have bones."""
    if (body := _KNOWN.pop(skeleton.key, None)) is None:
        body = Body(skeleton)
    _KNOWN[skeleton.key] = body
    if len(_KNOWN) > _MOST_KNOWN:
        del _KNOWN[next(iter(_KNOWN))]
    return body


def _limbs(tree: BoneTree) -> Joints:
    """What the names say, unless the geometry finds a body with fewer holes and doubts."""

    def flaws(joints: Joints) -> int:
        return len(set(REQUIRED) - joints.keys() | dict(doubts_about(tree, joints)).keys())

    named = by_names(tree)
    if tree.prefix or not flaws(named) or not (shaped := by_shape(tree)) or flaws(shaped) >= flaws(named):
        return named
    # The names still tell the head and the fingers, if those are where the limbs put them.
    for joint, bone in named.items():
        carriers = [j for j in ("left_hand", "right_hand") if shaped.get(j) in tree.above(bone)]
        if joint[-1].isdigit() and carriers:
            shaped[f"{carriers[0].partition('_')[0]}_{joint.partition('_')[2]}"] = bone
        elif joint == "head" and not set(shaped.values()) - {shaped.get("hips")} & {bone, *tree.above(bone)}:
            shaped[joint] = bone
    return shaped


def _with_sides(tree: BoneTree, joints: Joints, is_guess: bool) -> tuple[Joints, dict[str, str]]:
    """A guess gets left and right as the geometry has them. Returns the doubts about the sides too."""
    if not (thighs := both(joints, LEG[0])):
        return joints, {}
    heads = Orientation(tree, joints).stance[:, :3, 3]
    if (
        is_guess
        and (arms := both(joints, ARM[0]))
        and np.subtract(*heads[arms]) @ np.subtract(*heads[thighs]) < 0
    ):
        joints = _swapped(joints, [joint for joint in joints if not joint.endswith((*LEG, "_" + TOES[LEG]))])
    votes = Orientation(tree, joints).votes()
    total, doubt = sum(votes.values()), ""
    if not is_guess:
        doubt = "By the way that the body faces, this is the other side" if total < -0.25 else ""
    elif total * votes.get("names", 0.0) < 0:
        doubt = "The bone's name says the other side, but the body faces the other way"
    elif abs(total) < 0.25:
        doubt = "Nothing shows which way the body faces, so left and right may be swapped"
    joints = _swapped(joints, list(joints)) if is_guess and total < 0 else joints
    return joints, {joint: doubt for joint in joints if doubt and joint.endswith((ARM[0], LEG[0]))}


def _swapped(joints: Joints, chosen: list[str]) -> Joints:
    def other(joint: str) -> str:
        side, _, part = joint.partition("_")
        return f"{SIDES[side == 'left']}_{part}" if side in SIDES and joint in chosen else joint

    return {other(joint): bone for joint, bone in joints.items()}
