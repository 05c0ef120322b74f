"""The pictures of a biped and a quadruped, in a box of `SIZE` whose bottom middle is the origin."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from ....runtime.rig.recognition.joints import FINGERS, NECK, SPINE, TAIL
from ..draw_list import Point

SIZE = 250.0, 290.0
#: The centre and the radius of a circle. A part of the body is the hull of two.
Circle = tuple[float, float, float]


@dataclass
class Figure:
    joints: dict[str, Point] = field(default_factory=dict)
    #: The silhouette, and the part of it that is farther from the viewer.
    near: list[tuple[Circle, Circle]] = field(default_factory=list)
    far: list[tuple[Circle, Circle]] = field(default_factory=list)
    captions: list[tuple[str, Point]] = field(default_factory=list)

    def add_part(self, *circles: Circle, is_far: bool = False) -> None:
        (self.far if is_far else self.near).extend(pairwise(circles))

    def add_limb(self, side: str, parts: Sequence[str], *circles: Circle, is_far: bool = False) -> None:
        """A joint at each of the first circles."""
        self.add_part(*circles, is_far=is_far)
        self.joints |= {f"{side}_{part}": (x, y) for part, (x, y, _) in zip(parts, circles, strict=False)}

    def add_chain(self, chain: Sequence[str], used: Collection[str], *path: Point) -> None:
        """The joints that are in use and one more, evenly along a path."""
        last = max((index for index, joint in enumerate(chain) if joint in used), default=-1)
        shown = chain[: last + 2]
        along = np.linspace(0, len(path) - 1, len(shown) + 2)[1:-1]
        xs, ys = (np.interp(along, range(len(path)), axis).tolist() for axis in zip(*path, strict=True))
        self.joints |= dict(zip(shown, zip(xs, ys, strict=True), strict=True))


def biped(used: Collection[str]) -> Figure:
    """From the front, with its hands enlarged beside its legs."""
    figure = Figure({"hips": (0, 142), "head": (0, 264)})
    figure.add_part((0, 273, 16), (0, 265, 13))
    figure.add_part((0, 260, 7), (0, 226, 8))
    figure.add_chain(SPINE, used, (0, 142), (0, 228))
    figure.add_chain(NECK, used, (0, 220), (0, 264))
    if any(joint in used for joint in TAIL):
        figure.add_part((0, 140, 5), (0, 40, 2), is_far=True)
        figure.add_chain(TAIL, used, (0, 128), (0, 34))
    for side, x in (("left", 1), ("right", -1)):
        figure.add_part((9 * x, 211, 19), (5 * x, 170, 15), (8 * x, 140, 18))
        arm = (15 * x, 222, 9), (33 * x, 219, 10), (65 * x, 200, 7.5), (95 * x, 182, 5), (106 * x, 175, 7)
        figure.add_limb(side, ("shoulder", "upper_arm", "forearm", "hand"), *arm)
        leg = (15 * x, 130, 12.5), (19 * x, 76, 9), (21 * x, 24, 6), (30 * x, 8, 6.5)
        figure.add_limb(side, ("thigh", "shin", "foot", "toe"), *leg)
        _add_hand(figure, side, x)
        figure.captions.append((side.title(), (88 * x, 262)))
    return figure


#: For each finger of the left hand, where its first joint is and the step to the next.
_FINGERS = ((70, 48, -7, 12), (72, 78, -2, 14), (85, 81, 0, 15), (98, 79, 2, 14), (110, 73, 3.5, 12))


def _add_hand(figure: Figure, side: str, x: int) -> None:
    figure.add_part((90 * x, 24, 11), (90 * x, 46, 16))
    figure.add_part((82 * x, 66, 15), (88 * x, 46, 17), (100 * x, 64, 15), (82 * x, 66, 15))
    figure.add_part((84 * x, 40, 10), (70 * x, 48, 6))
    for finger, (across, up, out, rise) in zip(FINGERS, _FINGERS, strict=True):
        steps = (0, 1, 2, 2.6)
        circles = [((across + out * step) * x, up + rise * step, 5.8 - 0.3 * step) for step in steps]
        figure.add_limb(side, [f"{finger}_{index}" for index in (1, 2, 3)], *circles)


def quadruped(used: Collection[str]) -> Figure:
    """From its left, so that the right legs are the farther ones."""
    figure = Figure({"hips": (48, 178), "head": (-86, 224)})
    figure.add_part((-40, 166, 29), (10, 171, 22), (46, 169, 24))
    figure.add_part((-44, 174, 21), (-82, 220, 13))
    figure.add_part((-86, 224, 16), (-115, 212, 7))
    figure.add_part((-82, 234, 6), (-76, 254, 1.5))
    tail = (58, 182, 7), (84, 190, 6.5), (104, 208, 6), (114, 232, 5), (113, 258, 2.5)
    figure.add_part(*tail)
    figure.add_chain(SPINE, used, (48, 178), (4, 180), (-48, 184))
    figure.add_chain(NECK, used, (-44, 182), (-86, 224))
    figure.add_chain(TAIL, used, *((x, y) for x, y, _ in tail))
    for side, x in (("right", -24), ("left", 0)):
        front = (x - 34, 166, 10), (x - 40, 146, 12), (x - 32, 112, 8), (x - 36, 70, 5.5), (x - 40, 48, 6)
        parts = "shoulder", "upper_arm", "forearm", "hand", "front_toe"
        figure.add_limb(side, parts, *front, (x - 49, 46, 4), is_far=bool(x))
        hind = (x + 56, 158, 16), (x + 44, 118, 9), (x + 66, 84, 5.5), (x + 60, 48, 6), (x + 51, 46, 4)
        figure.add_limb(side, ("thigh", "shin", "foot", "toe"), *hind, is_far=bool(x))
        figure.captions += [(side[0].upper(), (x + foot, 28)) for foot in (-42, 58)]
    return figure


FIGURES = {"biped": biped, "quadruped": quadruped}
