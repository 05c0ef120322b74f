"""The limbs that a skeleton's geometry suggests: two pairs of branches that mirror each other."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations, permutations

import numpy as np

from ...maths.arrays import Floats, dot, length, unit
from .bone_tree import BoneTree
from .joints import ARM, LEG, SIDES, Joints
from .limb_fit import LimbFit, has_fingers

#: How many children of one bone are compared, and how many pairs are tried as limbs.
_MOST_BRANCHES, _MOST_PAIRS = 20, 8
#: The cost of having no arms, and the cost above which the branches are no body.
_ARMLESS, _NO_BODY = 3.0, 6.0


class LimbPair:
    """Two lines of bones whose segments have the same lengths, which holds in any pose."""

    def __init__(self, tree: BoneTree, first: int, second: int) -> None:
        self.tree, self.lines = tree, np.array(list(_mirrored(tree, first, second))).T
        self.width = max(tree.span(a, b) for a, b in self.lines.T[:3])
        self.size = float(length(np.diff(tree.rest[self.lines[0]], axis=0)).sum()) or self.width / 2
        self._fits: dict[tuple[str, ...], tuple[float, tuple[int, ...]]] = {}

    @cached_property
    def fit(self) -> LimbFit:
        left, right = self.tree.rest[self.lines]
        return LimbFit(self.tree, self.lines[0].tolist(), length(left - right)[:, 0] / 2)

    def as_limb(self, parts: tuple[str, ...]) -> tuple[float, Floats]:
        """The cost, and the bones as (side, joint)."""
        if parts not in self._fits:
            self._fits[parts] = self.fit.best(parts)
        return self._fits[parts][0], self.lines[:, self._fits[parts][1]]

    def is_beside(self, other: "LimbPair") -> bool:
        """Whether neither hangs from the other."""
        own, theirs = (set(pair.lines[:, 0].tolist()) for pair in (self, other))
        return not any(
            tops.intersection((bone, *self.tree.above(bone)))
            for tops, bones in ((own, theirs), (theirs, own))
            for bone in bones
        )


def by_shape(tree: BoneTree) -> Joints:
    """The hips and the limbs, or nothing. Which side is the left is still open."""
    pairs = sorted(limb_pairs(tree), key=lambda pair: -pair.size)[:_MOST_PAIRS]
    choices: list[tuple[LimbPair, LimbPair | None]] = [(legs, None) for legs in pairs]
    choices += [(legs, arms) for legs, arms in permutations(pairs, 2) if legs.is_beside(arms)]
    costs = [_cost(tree, *choice, pairs[0].size) for choice in choices]
    if min(costs, default=math.inf) > _NO_BODY:
        return {}
    found: Joints = {}
    for pair, parts in zip(choices[int(np.argmin(costs))], (LEG, ARM), strict=True):
        for side, bones in zip(SIDES, pair.as_limb(parts)[1].tolist(), strict=True) if pair else ():
            found |= {f"{side}_{part}": bone for part, bone in zip(parts, bones, strict=False)}
    hips = tree.fork(list(found.values()))
    return found | ({"hips": hips} if hips >= 0 else {})


def limb_pairs(tree: BoneTree) -> Iterator[LimbPair]:
    for fork in tree.branch(-1):
        branches = sorted(tree.children[fork], key=lambda bone: -tree.reach[bone])[:_MOST_BRANCHES]
        for first, second in combinations(branches, 2):
            if fork < 0 or _are_alike(tree, (fork, first), (fork, second)):
                pair = LimbPair(tree, first, second)
                is_whole = pair.size > 0.4 * max(tree.reach[first], tree.reach[second])
                is_large = min(pair.size, 4 * pair.width) > 0.08 * tree.size
                if is_whole and is_large and any(map(tree.deforms, pair.lines[0])):
                    yield pair


def _are_alike(tree: BoneTree, first: tuple[int, int], second: tuple[int, int]) -> bool:
    a, b = tree.span(*first), tree.span(*second)
    return abs(a - b) <= 0.2 * max(a, b) + 0.01 * tree.size


def _mirrored(tree: BoneTree, first: int, second: int) -> Iterator[tuple[int, int]]:
    """Down both branches at once, so that a prop in one hand does not lead astray."""
    yield first, second
    steps = [
        (min(tree.span(first, a) + tree.reach[a], tree.span(second, b) + tree.reach[b]), a, b)
        for a in tree.children[first][:_MOST_BRANCHES]
        for b in tree.children[second][:_MOST_BRANCHES]
        if _are_alike(tree, (first, a), (second, b))
    ]
    if steps:
        yield from _mirrored(tree, *max(steps)[1:])


def _cost(tree: BoneTree, legs: LimbPair, arms: LimbPair | None, largest: float) -> float:
    cost, leg_bones = legs.as_limb(LEG)
    cost += 1.5 * math.log(largest / legs.size)
    if leg_bones.shape[1] < 3 and not _may_be_stub_legs(tree, leg_bones):
        return math.inf
    if not arms:
        return cost + _ARMLESS if _stand(tree, leg_bones) else math.inf
    arm_cost, arm_bones = arms.as_limb(ARM)
    cost += arm_cost + 0.5 * math.log(largest / arms.size) - 0.4 * has_fingers(tree, arm_bones[0, -1])
    depths = [len(tree.above(tree.fork(bones[:, 0].tolist()))) for bones in (leg_bones, arm_bones)]
    # A rest pose may be no pose at all, so the sample poses get their own say.
    poses = [tree.rest[None], tree.motion] if len(tree.motion) else [tree.rest[None]]
    build = min(_build_cost(tree, each, leg_bones, arm_bones) for each in poses)
    return cost + build + 0.4 * float(np.sign(depths[0] - depths[1]))


def _stand(tree: BoneTree, legs: Floats) -> bool:
    """Whether limbs reach down further than any bone but the root."""
    heights = tree.rest @ tree.usual_up
    others = [bone for bone in tree.branch(-1)[1:] if bone not in tree.above(legs[0, 0])]
    drop = heights[legs[:, 0]] - heights[legs[:, -1]]
    is_lowest = heights[legs[:, -1]].max() - heights[others].min() < 0.2 * tree.size
    return bool(is_lowest and drop.min() >= 0.7 * tree.span(legs[0, 0], legs[0, -1]))


def _may_be_stub_legs(tree: BoneTree, legs: Floats) -> bool:
    """Only the skin can show that a single bone is a leg."""
    skin = tree.skeleton.samples.skin @ tree.usual_up
    below = tree.rest[legs[0, 0]] @ tree.usual_up - skin.min() if len(skin) else 0.0
    return below > 0.5 * tree.span(*legs[:, 0]) and _stand(tree, legs)


def _build_cost(tree: BoneTree, poses: Floats, legs: Floats, arms: Floats) -> float:
    """How unlike a body it is, for the legs and arms to be where they are in these poses."""
    thighs, shoulders = poses[:, legs[:, 0]], poses[:, arms[:, 0]]
    across, arms_across = (unit(tops[:, 0] - tops[:, 1]) for tops in (thighs, shoulders))
    trunk = shoulders.mean(axis=1) - thighs.mean(axis=1)
    leg = thighs.mean(axis=1) - poses[:, legs[:, -1]].mean(axis=1)
    up = unit(leg) if legs.shape[1] > 1 else tree.usual_up
    uprightness = float(dot(unit(trunk), up).mean())
    cost = 3 * np.abs(dot(unit(trunk), across)).mean() + 3 * np.abs(dot(up, across)).mean()
    cost += 2 * (1 - np.abs(dot(across, arms_across)).mean()) + 1.5 * (1 - uprightness)
    cost += 10 * max(0.3 - length(trunk).mean() / (length(leg).mean() + 1e-9), 0.0)
    # Both legs reach the same way, unlike arms that are held out.
    reach = length(thighs - poses[:, legs[:, -1]]).mean()
    cost += 2 * (1 - length(leg).mean() / reach) if reach else 0.0
    # A head lies beyond the shoulders.
    others = _trunk_bones(tree, legs, arms)
    beyond = dot(poses[:, others] - shoulders.mean(axis=1)[:, None], unit(trunk)[:, None]).mean(axis=0)
    cost += 0.8 * (beyond.max(initial=0.0) < 0.08 * length(trunk).mean())
    return float(cost) - (_head_votes(tree, legs, arms) if abs(uprightness) < 0.5 else 0.0)


def _trunk_bones(tree: BoneTree, legs: Floats, arms: Floats) -> list[int]:
    limbs = {bone for top in (*legs[:, 0], *arms[:, 0]) for bone in tree.branch(top)}
    top = tree.fork([*legs[:, 0], *arms[:, 0]])
    return [bone for bone in tree.branch(top) if bone >= 0 and bone not in limbs]


def _head_votes(tree: BoneTree, legs: Floats, arms: Floats) -> float:
    """For an animal, how sure it is that the head is at the arms' end and the tail at the legs'."""
    hips, chest = tree.rest[legs[:, 0]].mean(axis=0), tree.rest[arms[:, 0]].mean(axis=0)
    up = unit(hips + chest - tree.rest[legs[:, -1]].mean(axis=0) - tree.rest[arms[:, -1]].mean(axis=0))
    bones, skin, ends = _trunk_bones(tree, legs, arms), tree.skeleton.samples.skin, []
    for start, direction in ((chest, unit(chest - hips)), (hips, unit(hips - chest))):
        beyond = [bone for bone in bones if (tree.rest[bone] - start) @ direction > 0.02 * tree.size]
        tips = [tree.rest[bone] @ up for bone in beyond if not tree.children[bone]]
        toes = [tree.line(bone) for bone in (legs[0, -1], arms[0, -1])]
        ends.append(
            (
                max(tips, default=-math.inf),  # A head is carried higher than a tail's tip.
                len(tips),  # It has ears and a jaw.
                np.count_nonzero((skin - start) @ direction > 0),  # It has more vertices.
                sum(
                    np.sign(np.round((tree.rest[t[-1]] - tree.rest[t[0]]) @ direction / tree.size, 2))
                    for t in toes
                ),
                sum(tree.part(bone) in ("neck", "head") for bone in beyond),
            )
        )
    weights = (0.25, 0.25, 0.3, 0.3, 0.6)
    return sum(w * (int(a > b) - int(a < b)) for w, a, b in zip(weights, *ends, strict=True))
