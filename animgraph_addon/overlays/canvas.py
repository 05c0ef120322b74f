"""Where nodes and their sockets are, in the pixels of a node editor."""

from collections.abc import Iterable, Iterator
from typing import Any

from .. import versions
from ..editor.sockets import is_fed
from .draw_list import Box, Point

#: Blender's measures of a node, which it does not tell: a row, and the gap between two sockets.
_ROW, _GAP = 20.0, 2.0


def pixels_of(region: Any) -> Box:
    return Box(0, 0, region.width, region.height)


def uncovered(context: Any) -> Box:
    """The part of the region that no sidebar or header covers."""
    room = pixels_of(context.region)
    for other in context.area.regions:
        left = other.x - context.region.x
        if other.type in ("UI", "TOOLS") and other.width > 1 and 0 <= left < room.right:
            is_left = other.alignment == "LEFT"
            room = room._replace(left=left + other.width) if is_left else room._replace(right=left)
        elif other.type in ("HEADER", "TOOL_HEADER") and other.height > 1 and other.alignment == "TOP":
            room = room._replace(top=min(room.top, other.y - context.region.y))
    return room


def view_of(region: Any) -> Box:
    """What a region shows of its editor's plane."""
    return Box(
        *region.view2d.region_to_view(0, 0), *region.view2d.region_to_view(region.width, region.height)
    )


class Canvas:
    def __init__(self, region: Any, scale: float) -> None:
        """`scale` is that of the interface."""
        self.region, self._shown = pixels_of(region), Box(*(part / scale for part in view_of(region)))
        self.zoom = self.region.width / self._shown.width

    def pixel(self, location: Point) -> Point:
        return self.region.at(self._shown.fractions(location))

    def box(self, node: Any) -> Box:
        left, top = versions.canvas_location(node)
        width, height = node.dimensions
        height *= node.width / (width or 1.0)
        top += (height - _ROW) / 2 * node.hide
        return Box(*self.pixel((left, top - height)), *self.pixel((left + node.width, top)))

    def socket(self, node: Any, socket: Any) -> Point:
        if node.bl_idname == "NodeReroute":
            return self.pixel(versions.canvas_location(node))
        box = self.box(node)
        if node.hide:
            return box.at((socket.is_output, 0.5))
        if socket.is_output:
            above = next((index for index, each in enumerate(_shown(node.outputs)) if each == socket), 0)
            return box.right, box.top - (1.75 * _ROW + above * (_ROW + _GAP)) * self.zoom
        rise = 0.85 * _ROW
        for each in _shown(reversed(node.inputs[:])):
            is_tall = getattr(each, "kind", "") == "vector" and not is_fed(each)
            rise += 3 * _ROW * is_tall
            if each == socket:
                break
            rise += _GAP + _ROW
        return box.left, box.bottom + rise * self.zoom


def _shown(sockets: Iterable[Any]) -> Iterator[Any]:
    return (socket for socket in sockets if socket.enabled and not socket.hide)
