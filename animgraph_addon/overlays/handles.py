"""Handles in the viewport that move, resize and rotate the colliders of a node."""

from collections.abc import Callable, Iterator
from typing import Any

from mathutils import Euler, Matrix, Vector

from ...runtime.dynamics.entries import HasColliders
from ..tools.dynamics.outlines import COLOURS
from ..tools.dynamics.set_up import is_dynamics, unit_of
from .draw_list import PLAYING, TEXT, Colour, DrawList, Handle, Point, faded
from .view_projection import ViewProjection

#: In metres: the least size that a drag leaves, and how far out the handle that rotates a collider is.
_LEAST, _STALK = 0.001, 0.08


def has_colliders(node: Any) -> bool:
    return node is not None and issubclass(node.declaration, HasColliders) and not node.id_data.library


def draw_handles(draw_list: DrawList, projection: ViewProjection, rig: Any, node: Any) -> None:
    users = [link.to_node for link in node.outputs[0].links if is_dynamics(link.to_node)]
    unit = unit_of(rig, node if is_dynamics(node) else next(iter(users), None))
    for key in HasColliders.fields:
        for index, entry in enumerate(getattr(node.settings, key)):
            if entry.driving_object:
                carrier = entry.driving_object.matrix_world
            elif bone := rig.pose.bones.get(entry.driving_bone):
                carrier = rig.matrix_world @ bone.matrix @ Matrix.Scale(unit, 4)
            elif key == "planar_limits" and not entry.driving_bone:
                carrier = rig.matrix_world @ Matrix.Scale(unit, 4)
            else:
                continue
            metre = unit * rig.matrix_world.col[1].xyz.length
            _Handles(draw_list, projection, f"{key} {index}", entry, carrier.copy(), metre).draw()


class _Handles:
    """Of one collider. Its `carrier` leads from its offset to the world, in which a `metre` is so long."""

    def __init__(
        self,
        draw_list: DrawList,
        projection: ViewProjection,
        name: str,
        entry: Any,
        carrier: Any,
        metre: float,
    ) -> None:
        self._draw_list, self._projection, self._name, self._entry = draw_list, projection, name, entry
        self._carrier, self._metre = carrier, metre or 1.0
        self._centre = carrier @ entry.offset_location
        turned = carrier.to_3x3() @ Euler(entry.offset_rotation).to_matrix()
        self._axes = [axis.normalized() for axis in turned.col]

    def draw(self) -> None:
        entry, beyond = self._entry, 0.0
        for key, part, axis, ratio in self._sizes():
            size = getattr(entry, key) if part is None else getattr(entry, key)[part]
            beyond += size * ratio if key != "extent" or part == 2 else 0.0
            resize = self._resizer(key, part, axis, ratio)
            self._add(key, part, axis * size * ratio, resize, COLOURS["colliders"])
        if not hasattr(entry, "limit_type"):
            self._add("offset_rotation", None, self._axes[2] * (beyond + _STALK), self._rotate, PLAYING)
        self._add("offset_location", None, Vector(), self._move, TEXT)

    def _sizes(self) -> Iterator[tuple[str, int | None, Vector, float]]:
        """Each with the axis that it is measured along, and the part of it that lies beyond the centre."""
        entry, along = self._entry, self._axes[2]
        right: Any = self._projection.right
        if hasattr(entry, "length"):
            yield "length", None, along, 0.5
            is_across = right.cross(along).length > 0.1
            right = (right - right.project(along)).normalized() if is_across else self._axes[0]
        if hasattr(entry, "radius"):
            yield "radius", None, right, 1.0
        for part, axis in enumerate(self._axes) if hasattr(entry, "extent") else ():
            yield "extent", part, axis, 1.0

    def _add(
        self, key: str, part: int | None, out: Any, change: Callable[[Any], None], colour: Colour
    ) -> None:
        at, draw_list, entry = self._centre + out * self._metre, self._draw_list, self._entry
        pixel, middle = self._projection.pixel(at), self._projection.pixel(self._centre)
        if pixel and middle:
            value = getattr(entry, key)
            before = value if isinstance(value, float) else tuple(value)

            def move(to: Point) -> None:
                change(self._projection.point(to, at))

            draw_list.lines((middle, pixel), faded(colour, 0.5))
            draw_list.dot(pixel, 4.5, colour)
            name = f"{self._name} {key}" + ("" if part is None else f" {part}")
            box = draw_list.square(pixel, 7)
            draw_list.handles.append(Handle(name, box, move, restore=lambda: setattr(entry, key, before)))

    def _move(self, point: Vector) -> None:
        self._entry.offset_location = self._carrier.inverted_safe() @ point

    def _resizer(self, key: str, part: int | None, axis: Vector, ratio: float) -> Callable[[Vector], None]:
        def resize(point: Vector) -> None:
            size = max((point - self._centre).dot(axis) / (ratio * self._metre), _LEAST)
            if part is None:
                setattr(self._entry, key, size)
            else:
                getattr(self._entry, key)[part] = size

        return resize

    def _rotate(self, point: Vector) -> None:
        """Point its Z axis there, by the shortest arc."""
        angles = Euler(self._entry.offset_rotation)
        axis = self._carrier.to_3x3().inverted_safe() @ (point - self._centre)
        swing = (angles.to_quaternion() @ Vector((0, 0, 1))).rotation_difference(axis)
        self._entry.offset_rotation = (swing @ angles.to_quaternion()).to_euler("XYZ", angles)
