"""The demo figure's proportions and skeleton.

Lengths are in metres, in armature space: the figure faces -Y and its left is +X.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from mathutils import Vector

Point = tuple[float, float, float]

FORWARD: Point = (0.0, -1.0, 0.0)
BACKWARD: Point = (0.0, 1.0, 0.0)
UP: Point = (0.0, 0.0, 1.0)
SIDES = {"L": 1.0, "R": -1.0}  # a side's suffix, and the sign of X there

PELVIS: Point = (0.0, 0.0, 0.86)
WAIST: Point = (0.0, 0.0, 0.97)
RIBS: Point = (0.0, 0.0, 1.08)
NECK: Point = (0.0, 0.008, 1.235)
SKULL_BASE: Point = (0.0, 0.004, 1.31)
CROWN: Point = (0.0, 0.004, 1.6)

# Elbows and knees rest slightly bent, so that an IK solver can tell which way they fold.
COLLAR: Point = (0.025, 0.005, 1.2)
SHOULDER: Point = (0.126, 0.005, 1.17)
ELBOW: Point = (0.266, 0.02, 1.004)
WRIST: Point = (0.392, 0.0, 0.854)
FINGERTIPS: Point = (0.472, -0.012, 0.758)

STANCE = 0.072  # from the midline to each leg
HIP: Point = (STANCE, 0.0, 0.83)
KNEE: Point = (STANCE, -0.012, 0.465)
ANKLE: Point = (STANCE, 0.012, 0.09)
BALL: Point = (STANCE, -0.088, 0.022)
TOE_TIP: Point = (STANCE, -0.155, 0.022)
HEEL: Point = (STANCE, 0.064, 0.0)  # the back edge of the sole, on which the foot lands

PONYTAIL: Sequence[Point] = (
    (0.0, 0.112, 1.515),
    (0.0, 0.19, 1.545),
    (0.0, 0.245, 1.48),
    (0.0, 0.246, 1.39),
    (0.0, 0.222, 1.3),
    (0.0, 0.24, 1.205),
)

# The skirt's outline at each joint of its chains: half width, half depth and height.
SKIRT: Sequence[Point] = (
    (0.118, 0.098, 0.94),
    (0.174, 0.142, 0.825),
    (0.207, 0.178, 0.705),
    (0.232, 0.207, 0.585),
)
SKIRT_CHAINS = 8


class Bone(NamedTuple):
    parent: str | None
    head: Point
    tail: Point
    z_axis: Point = FORWARD  # sets the roll, so that elbows and knees fold about +X


def mirrored(point: Point, sign: float) -> Point:
    """A point of the left side, moved to the side with this sign."""
    return (sign * point[0], point[1], point[2])


def skirt_bearing(chain: int) -> float:
    """A chain's angle from the front towards the left. The half step puts one before each thigh."""
    return math.tau * (chain + 0.5) / SKIRT_CHAINS


def skirt_outward(chain: int) -> Point:
    """The level direction in which a chain swings away from the legs."""
    return (math.sin(skirt_bearing(chain)), -math.cos(skirt_bearing(chain)), 0.0)


def skirt_bones(chain: int) -> list[str]:
    """The names of one chain's bones, from waist to hem."""
    return [f"skirt.{chain + 1}.{link}" for link in range(1, len(SKIRT))]


def span(name: str) -> Vector:
    """From a bone's head to its tail, at rest."""
    return Vector(BONES[name].tail) - Vector(BONES[name].head)


def _chain(
    parent: str, names: Sequence[str], joints: Sequence[Point], z_axis: Point = FORWARD
) -> dict[str, Bone]:
    links = zip(names, [parent, *names], joints, joints[1:], strict=False)
    return {name: Bone(above, head, tail, z_axis) for name, above, head, tail in links}


def _skeleton() -> dict[str, Bone]:
    # The root lies along +Y so that its axes are the armature's.
    bones = {"root": Bone(None, (0.0, 0.0, 0.0), (0.0, 0.3, 0.0), UP)}
    trunk = (PELVIS, WAIST, RIBS, NECK, SKULL_BASE, CROWN)
    bones |= _chain("root", ("hips", "spine", "chest", "neck", "head"), trunk)
    limbs = (
        ("chest", "shoulder upper_arm forearm hand", (COLLAR, SHOULDER, ELBOW, WRIST, FINGERTIPS), FORWARD),
        ("hips", "thigh shin", (HIP, KNEE, ANKLE), BACKWARD),
        ("shin.{}", "foot toe", (ANKLE, BALL, TOE_TIP), UP),
    )
    for side, sign in SIDES.items():
        for parent, stems, joints, z_axis in limbs:
            names = [f"{stem}.{side}" for stem in stems.split()]
            bones |= _chain(parent.format(side), names, [mirrored(j, sign) for j in joints], z_axis)
    bones |= _chain("head", PONYTAIL_BONES, PONYTAIL, (0.0, 1.0, 0.5))
    for chain in range(SKIRT_CHAINS):
        x, y, _ = outward = skirt_outward(chain)
        seam = [(x * width, y * depth, height) for width, depth, height in SKIRT]
        bones |= _chain("hips", skirt_bones(chain), seam, outward)
    return bones


PONYTAIL_BONES = [f"ponytail.{link}" for link in range(1, len(PONYTAIL))]
BONES = _skeleton()  # parents come before their children
