"""A picture as plain data, in a region's pixels, with the handles at which the mouse can take hold of it."""

import math
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...runtime.maths.arrays import Floats, unit

Colour = tuple[float, float, float, float]
Point = tuple[float, float]

#: What plays has the colour of a pose socket.
PLAYING: Colour = (0.95, 0.55, 0.2, 1.0)
PICKED: Colour = (0.35, 0.6, 1.0, 1.0)
ERROR: Colour = (0.9, 0.25, 0.2, 1.0)
TEXT: Colour = (0.92, 0.92, 0.92, 1.0)
DIM: Colour = (0.6, 0.6, 0.6, 1.0)
GREY: Colour = (0.33, 0.33, 0.33, 1.0)
DARK: Colour = (0.09, 0.09, 0.09, 0.94)

#: Round a box from its top right corner: the corner that each point belongs to, and its way out from there.
_CORNERS = np.repeat([(1, 1), (0, 1), (0, 0), (1, 0)], 6, axis=0)
_ANGLES = (np.repeat(np.arange(4), 6) + np.tile(np.linspace(0, 1, 6), 4)) * np.pi / 2
_ROUND = np.column_stack((np.cos(_ANGLES), np.sin(_ANGLES)))
_WIND_FIELD = np.array([(0, corner, corner + 1) for corner in range(1, len(_ROUND) - 1)]).ravel()


def faded(colour: Colour, alpha: float) -> Colour:
    return (*colour[:3], alpha)


def mixed(a: Colour, b: Colour, fraction: float) -> Colour:
    red, green, blue, alpha = (x + (y - x) * fraction for x, y in zip(a, b, strict=True))
    return red, green, blue, alpha


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @classmethod
    def around(cls, centre: Sequence[float], width: float, height: float) -> "Box":
        x, y = centre
        return cls(x - width / 2, y - height / 2, x + width / 2, y + height / 2)

    @property
    def centre(self) -> Point:
        return (self.left + self.right) / 2, (self.bottom + self.top) / 2

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    def holds(self, point: Point) -> bool:
        return self.left <= point[0] <= self.right and self.bottom <= point[1] <= self.top

    def inset(self, across: float, up: float) -> "Box":
        return Box(self.left + across, self.bottom + up, self.right - across, self.top - up)

    def at(self, fractions: Sequence[float]) -> Point:
        return self.left + self.width * fractions[0], self.bottom + self.height * fractions[1]

    def fractions(self, point: Sequence[float]) -> Point:
        return (point[0] - self.left) / (self.width or 1.0), (point[1] - self.bottom) / (self.height or 1.0)


class Stroke(NamedTuple):
    #: Three for each triangle if the width is 0, and otherwise two for each line.
    points: Floats
    colour: Colour
    width: float


class Label(NamedTuple):
    text: str
    at: Point
    size: float
    colour: Colour
    #: The fraction of its width that lies left of `at`.
    align: float


@dataclass
class Handle:
    """An area that the mouse can take hold of."""

    name: str
    box: Box
    #: Given where the middle of the box has been dragged to, on each move and on release.
    move: Callable[[Point], object] | None = None
    drop: Callable[[Point], object] | None = None
    #: Given where it was pressed, if it is released there.
    click: Callable[[Point], object] | None = None
    #: Takes back what `move` has done.
    restore: Callable[[], object] | None = None
    #: Whether it has no middle, so that `move` is given the pointer itself.
    is_surface: bool = False
    #: What the overlay must keep as it was while this is held, such as the range of a plot.
    kept: Any = None
    #: Whether it changes the file, and so makes an undo step.
    is_edit: bool = True
    #: If it is taken by a line or a point: the two ends, and how near to them the mouse must be.
    line: tuple[Floats, float] | None = None

    @classmethod
    def along(
        cls, name: str, ends: ArrayLike, reach: float, press: Callable[[], object], is_edit: bool
    ) -> "Handle":
        """One that is clicked anywhere near a line."""
        points = np.asarray(ends, dtype=np.float64)
        box = Box(*points.min(axis=0).tolist(), *points.max(axis=0).tolist())
        return cls(
            name, box.inset(-reach, -reach), click=lambda _: press(), is_edit=is_edit, line=(points, reach)
        )

    def holds(self, point: Point) -> bool:
        return self.box.holds(point) and (self.line is None or self.distance(point) <= self.line[1])

    def distance(self, point: Point) -> float:
        if self.line is None:
            return 0.0
        start, end = self.line[0]
        along, out = end - start, point - start
        return float(np.linalg.norm(out - along * np.clip(out @ along / (along @ along or 1.0), 0, 1)))


@dataclass
class Hand:
    """The mouse, and the drag that is going on."""

    handle: Handle | None = None
    point: Point = (0.0, 0.0)
    is_shifted: bool = False
    #: The name of the handle in the viewport that the mouse is over.
    over: str = ""


hand = Hand()


@dataclass
class DrawList:
    """Sizes and widths are in pixels of the interface, which `scale` turns into the region's."""

    scale: float = 1.0
    strokes: list[Stroke] = field(default_factory=list)
    #: Painted after all the strokes.
    labels: list[Label] = field(default_factory=list)
    #: A later one covers an earlier one.
    handles: list[Handle] = field(default_factory=list)

    def fill(self, box: Box, colour: Colour, radius: float = 0.0) -> None:
        self.strokes.append(Stroke(self._rounded(box, radius)[_WIND_FIELD], colour, 0.0))

    def outline(self, box: Box, colour: Colour, radius: float = 0.0, width: float = 1.0) -> None:
        points = self._rounded(box, radius)
        self.path(np.concatenate((points, points[:1])), colour, width)

    def triangles(self, points: ArrayLike, colour: Colour) -> None:
        self.strokes.append(Stroke(np.reshape(points, (-1, 2)), colour, 0.0))

    def capsules(self, ends: ArrayLike, colour: Colour) -> None:
        """`ends` is (capsule, 2, 3): the x, y and radius of two circles, in the region's pixels."""
        circles = np.reshape(ends, (-1, 2, 1, 3))
        centres, radii = circles[..., :2], circles[..., 2:]
        along = unit(centres[:, 1] - centres[:, 0])
        sides = centres + np.concatenate((along, -along), axis=1)[:, None, :, ::-1] * (1, -1) * radii
        self.triangles((centres + _ROUND * radii)[:, :, _WIND_FIELD], colour)
        self.triangles(sides.reshape(-1, 4, 2)[:, (0, 1, 2, 1, 2, 3)], colour)

    def lines(self, ends: ArrayLike, colour: Colour, width: float = 1.0) -> None:
        if np.size(ends):
            self.strokes.append(Stroke(np.reshape(ends, (-1, 2)), colour, width * self.scale))

    def path(self, points: ArrayLike, colour: Colour, width: float = 1.0) -> None:
        self.lines(np.repeat(points, 2, axis=0)[1:-1], colour, width)

    def square(self, centre: Sequence[float], radius: float) -> Box:
        return Box.around(centre, 2 * radius * self.scale, 2 * radius * self.scale)

    def dot(self, centre: Sequence[float], radius: float, colour: Colour, rim: Colour = DARK) -> None:
        self.fill(self.square(centre, radius), colour, radius)
        self.outline(self.square(centre, radius), rim, radius)

    def text(
        self, text: str, at: Point, colour: Colour = TEXT, size: float = 11.0, align: float = 0.5
    ) -> None:
        self.labels.append(Label(text, at, size * self.scale, colour, align))

    def tag(self, text: str, at: Point, colour: Colour = TEXT, size: float = 11.0, align: float = 0.5) -> Box:
        """Text on a dark ground."""
        width = self.width_of(text, size) + 0.9 * size * self.scale
        box = Box.around((at[0] + width * (0.5 - align), at[1]), width, 1.5 * size * self.scale)
        self.fill(box, DARK, size / 3)
        self.text(text, box.centre, colour, size)
        return box

    def width_of(self, text: str, size: float = 11.0) -> float:
        """Roughly, as a Blender without a window has no fonts to measure."""
        return sum(map(_letter_width, text)) * size * self.scale

    def shortened(self, text: str, width: float, size: float = 11.0, tail: float = 0.0) -> str:
        """`tail` is the fraction of what is kept that comes from its end."""
        if (whole := self.width_of(text, size)) <= width:
            return text
        count = math.floor(len(text) * width / whole) - 1
        last = round(count * tail)
        return f"{text[: count - last]}…{text[len(text) - last :]}" if count > 0 else ""

    def handle_at(self, point: Point) -> Handle | None:
        """The topmost. Of lines it is the nearest, and of those that are as near the first."""
        held = [handle for handle in self.handles if handle.holds(point)]
        lines = list(takewhile(lambda handle: handle.line, reversed(held)))[::-1]
        return min(lines, key=lambda line: round(line.distance(point)), default=held[-1] if held else None)

    def _rounded(self, box: Box, radius: float) -> Floats:
        radius = min(radius * self.scale, box.width / 2, box.height / 2)
        size = box.width - 2 * radius, box.height - 2 * radius
        return _CORNERS * size + _ROUND * radius + (box.left + radius, box.bottom + radius)


def _letter_width(letter: str) -> float:
    if letter in "%→MWmw" or unicodedata.east_asian_width(letter) in "WF":
        return 0.95
    return 0.3 if letter in " .,:;'()iljtfr" else 0.62
