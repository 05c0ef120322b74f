"""A blend space as a plot, in which its samples and the point that it plays can be dragged."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

from ...runtime.maths.triangulation import Triangulation
from ..editor.editing.pin_value import PinValue, pin_value_of
from ..live.view import View
from .draw_list import DIM, GREY, PICKED, PLAYING, TEXT, Box, DrawList, Handle, Point, faded, hand, mixed

_GRID = faded(GREY, 0.45)


def round_step(length: float) -> float:
    """The 1, 2 or 5 times a power of ten that is just above a length."""
    power = 10.0 ** math.floor(math.log10(length))
    return next(power * each for each in (1, 2, 5, 10) if power * each >= length)


class Plot:
    def __init__(self, view: View, draw_list: DrawList) -> None:
        self._draw_list, self._node = draw_list, view.node
        node, rig = view.node, view.rig.obj if view.rig else None
        axes, self._mode = node.declaration.axes, getattr(node.settings, "input_mode", "line")
        self.size = (360, 130) if self._mode == "line" else (300, 320)
        pins = [pin for pin in node.all_settings() if pin.key in axes]
        rows = [pins[first : first + len(axes)] for first in range(0, len(pins), len(axes))]
        #: For the point, and then for each sample.
        self._pin_values = [[pin_value_of(node, pin, rig) for pin in row] for row in rows]
        self._values = [
            tuple(
                pin_value.value if isinstance(pin_value, PinValue) else pin.value
                for pin_value, pin in zip(*pair, strict=True)
            )
            for pair in zip(self._pin_values, rows, strict=True)
        ]
        self._weights: dict[int, float] = {}
        if (activity := view.activity(node)) and len(activity.samples) + 1 == len(rows):
            self._values = [activity.point, *activity.samples]
            self._weights = {index: weight / activity.weight for index, weight in activity.inputs.items()}
        self._names = [node.input_name(index) for index in range(len(rows) - 1)]

    def buttons(self) -> dict[str, Callable[[Point], None]]:
        return {}

    def hint(self) -> str:
        point = self._pin_values[0]
        if all(isinstance(pin_value, str) for pin_value in point):
            return str(point[0])
        return "Drag the cross or a sample"

    def draw(self, box: Box) -> None:
        draw_list, scale = self._draw_list, self._draw_list.scale
        self._box = box = box.inset(30 * scale, 8 * scale)._replace(bottom=box.bottom + 18 * scale)
        kept = hand.handle.kept if hand.handle else None
        self._range = kept if isinstance(kept, Box) else self._fitted()
        self._draw_grid()
        point, *samples = (self._pixel(self._flat(values)) for values in self._values)
        if self._mode == "triangulated":
            unique = list(dict.fromkeys(samples))
            for corners in Triangulation(unique).triangles:
                draw_list.lines([unique[i] for pair in pairwise((*corners, corners[0])) for i in pair], GREY)
        self._handle("plot", box, 0)
        for index, at in enumerate(samples):
            weight = self._weights.get(index, 0.0)
            draw_list.dot(at, 5 + 5 * math.sqrt(weight), mixed(DIM, PLAYING, min(3 * weight, 1.0)))
            # The clips of one blend mostly differ in how their names end.
            name = draw_list.shortened(self._names[index], 90 * scale, tail=0.72)
            name += f" {weight:.0%}" * bool(weight)
            is_low = self._mode == "line" and sorted(samples).index(at) % 2 and len(samples) > 3
            draw_list.text(name, (at[0], at[1] + (-18 if is_low else 19) * scale), TEXT if weight else DIM)
            self._handle(f"sample {index}", draw_list.square(at, 10), index + 1)
        x, y = box.at([min(max(fraction, 0.0), 1.0) for fraction in box.fractions(point)])
        # On a line it has a row of its own, so that a sample that it rests on can still be dragged.
        y, arm = box.bottom + 7 * scale if self._mode == "line" else y, 7 * scale
        top = box.centre[1] if self._mode == "line" else y + arm
        draw_list.lines(((x - arm, y), (x + arm, y), (x, y - arm), (x, top)), PICKED, 2.5)
        self._handle("point", draw_list.square((x, y), 5), 0)

    def _flat(self, values: Sequence[float]) -> Point:
        """On the plane of the plot."""
        if self._mode == "polar":
            return math.cos(values[0]) * values[1], math.sin(values[0]) * values[1]
        return values[0], 0.0 if self._mode == "line" else values[1]

    def _pixel(self, flat: Point) -> Point:
        return self._box.at(self._range.fractions(flat))

    def _fitted(self) -> Box:
        """The samples, with room round them. Both axes have one scale, as weights go by distance."""
        points = [self._flat(values) for values in self._values[1:]] + [(0.0, 0.0)] * (self._mode != "line")
        xs, ys = zip(*points or [(0.0, 0.0)], strict=True)
        box = self._box
        per_pixel = 1.3 * max((max(xs) - min(xs)) / box.width, (max(ys) - min(ys)) / box.height)
        centre = (max(xs) + min(xs)) / 2, (max(ys) + min(ys)) / 2
        per_pixel = max(per_pixel or 2 / box.width, 1e-7 * max(map(abs, centre)))
        return Box.around(centre, box.width * per_pixel, box.height * per_pixel)

    def _draw_grid(self) -> None:
        draw_list, box, shown = self._draw_list, self._box, self._range
        step = round_step(45 * draw_list.scale * shown.width / box.width)
        for axis in range(1 if self._mode == "line" else 2):
            for count in range(math.ceil(shown[axis] / step), math.floor(shown[axis + 2] / step) + 1):
                at = self._pixel((count * step,) * 2)[axis]
                ends = ((box.left, at), (box.right, at)) if axis else ((at, box.bottom), (at, box.top))
                draw_list.lines(ends, _GRID if count else GREY)
                beside = (
                    (box.left - 4 * draw_list.scale, at) if axis else (at, box.bottom - 9 * draw_list.scale)
                )
                draw_list.text(f"{count * step:g}", beside, DIM, 10, align=1.0 if axis else 0.5)
        if self._mode == "line":
            draw_list.lines((box.at((0, 0.5)), box.at((1, 0.5))), GREY, 2)
        for radius in {abs(values[1]) for values in self._values[1:]} if self._mode == "polar" else ():
            ring = Box(*self._pixel((-radius, -radius)), *self._pixel((radius, radius)))
            if box.holds(ring[:2]) and box.holds(ring[2:]):
                draw_list.outline(ring, GREY, math.inf)

    def _handle(self, name: str, box: Box, row: int) -> None:
        pin_values = {
            axis: pin for axis, pin in enumerate(self._pin_values[row]) if isinstance(pin, PinValue)
        }

        def move(pixel: Point) -> None:
            step = round_step(self._range.width / self._box.width) / 2
            values: Any = [round(part / step) * step for part in self._range.at(self._box.fractions(pixel))]
            if self._mode == "polar":
                values = math.atan2(values[1], values[0]), math.hypot(*values)
            for axis, pin_value in pin_values.items():
                pin_value.write(values[axis])

        def drop(pixel: Point) -> None:
            move(pixel)
            for pin_value in pin_values.values():
                pin_value.commit()

        def restore() -> None:
            for pin_value in pin_values.values():
                pin_value.write(pin_value.value)

        if pin_values:
            click = None if row else drop
            handle = Handle(name, box, move, drop, click, restore, name == "plot", self._range)
            self._draw_list.handles.append(handle)
