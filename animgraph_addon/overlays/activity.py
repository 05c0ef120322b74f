"""The live view of a graph: weights on links, playheads, active inputs and values."""

from typing import Any

import numpy as np

from ...runtime.compiler.groups import SEPARATOR
from ...runtime.playback.debug_info import Activity
from ..live.view import View
from .canvas import Canvas
from .draw_list import DARK, DIM, PICKED, PLAYING, TEXT, Box, DrawList, faded

_ALONG = np.linspace(0, 1, 33)[:, None]
_BEZIER = np.hstack([k * _ALONG**i * (1 - _ALONG) ** (3 - i) for i, k in enumerate((1, 3, 3, 1))])
#: Text that would be smaller than this is left out.
_SMALLEST_TEXT = 6.0


def shown_value(value: Any) -> str:
    """Empty for what has no short form, such as a mask."""
    if isinstance(value, bool | str) or hasattr(value, "name"):
        return str(getattr(value, "name", value))
    if isinstance(value, tuple):
        return ", ".join(map(shown_value, value))
    return f"{round(value, 3) + 0:.6g}" if isinstance(value, int | float) else ""


def sizes_of(tree: Any) -> list[float]:
    return [node.dimensions.y for node in tree.nodes]


class Activities:
    """`under` is painted beneath the nodes, and `over` upon them."""

    def __init__(self, view: View, canvas: Canvas, scale: float, curving: float) -> None:
        assert view.rig
        self._view, self._canvas, self._zoom, self._curving = view, canvas, canvas.zoom, curving
        self.under, self.over = DrawList(self._zoom), DrawList(max(self._zoom, 0.8 * scale))
        #: Of the nodes, as they were last drawn.
        self.sizes = sizes_of(view.tree)
        self._is_legible = 11 * self._zoom >= _SMALLEST_TEXT * scale / 1.5
        debug_info, prefix = view.rig.debug_info(), view.prefix
        self._playing = debug_info.heaviest()
        #: The weight of each pose pin, by the name of its node and its index.
        self._weights: dict[tuple[str, int], float] = {}
        for each in debug_info.playing:
            for index, weight in each.inputs.items():
                self._weights[each.name, index] = self._weights.get((each.name, index), 0.0) + weight
        self._onward: dict[str, list[Any]] = {}
        for link in view.tree.links:
            if not link.is_muted and getattr(link.from_socket, "kind", "pose") == "pose":
                self._onward.setdefault(link.from_node.name, []).append(link)
        for link in (link for links in self._onward.values() for link in links):
            if weight := min(self._weight(link, ()), 1.0):
                self._draw_link(link, weight)
        for node in view.tree.nodes:
            name = prefix + node.name
            if name in self._playing:
                self._draw_node(node, self._playing[name])
            elif _gives_one_value(node) and (text := shown_value(debug_info.values.get(name))):
                self._caption(node, text, TEXT)
            if name == view.rig.debug.preview:
                box = self._canvas.box(node).inset(-3, -3)
                self.over.outline(box, PICKED, 6, 2)
                self.over.tag("Preview", (box.centre[0], box.bottom - 10 * self.over.scale), PICKED)

    def _weight(self, link: Any, passed: tuple[str, ...]) -> float:
        user, prefix = link.to_node, self._view.prefix
        if user.name in passed or getattr(link.to_socket, "kind", "pose") != "pose":
            return 0.0
        if prefix + user.name in self._playing:
            return self._weights.get((prefix + user.name, _pose_pins(user).index(link.to_socket)), 0.0)
        if user.bl_idname == "NodeReroute" or (user.mute and link.to_socket in _pose_pins(user)[:1]):
            return sum(self._weight(each, (*passed, user.name)) for each in self._onward.get(user.name, ()))
        # A group's port is not a running node, so go by what lies behind it.
        return self._weight_behind(link.from_node) if hasattr(user, "ports") else 0.0

    def _weight_behind(self, node: Any) -> float:
        name = self._view.prefix + node.name
        within = (
            each for key, each in self._playing.items() if key == name or key.startswith(name + SEPARATOR)
        )
        return max((each.weight for each in within), default=0.0)

    def _draw_link(self, link: Any, weight: float) -> None:
        start = self._canvas.socket(link.from_node, link.from_socket)
        end = self._canvas.socket(link.to_node, link.to_socket)
        across, up = abs(end[0] - start[0]), abs(end[1] - start[1])
        arm = 0.1 * self._curving * min(across, up * (4.5 - 0.25 * self._curving))
        points = _BEZIER @ (start, (start[0] + arm, start[1]), (end[0] - arm, end[1]), end)
        self.under.path(points, faded(PLAYING, 0.2 + 0.35 * weight), 5 + round(6 * weight))
        if self._is_legible and link.to_node.bl_idname != "NodeReroute":
            self.over.tag(f"{weight:.0%}", tuple(points[len(points) // 2]), PLAYING, 10)

    def _draw_node(self, node: Any, activity: Activity) -> None:
        box, zoom = self._canvas.box(node), self._zoom
        if playhead := activity.playhead:
            self._bar(box, playhead.time / playhead.length if playhead.length else 1.0)
            self._caption(node, f"{playhead.time:.2f} / {playhead.length:.2f} s", PLAYING)
        elif activity.active is not None:
            text = activity.line
            if activity.progress < 1 and (transition_record := activity.transition_record):
                self._bar(box, activity.progress)
                text = f"{transition_record.source} → {transition_record.target} {activity.progress:.0%}"
            self._caption(node, text, PLAYING)
            for pin in _pose_pins(node)[activity.active :][: not node.hide]:
                row = Box.around(
                    (box.centre[0], self._canvas.socket(node, pin)[1]), box.width - 14 * zoom, 21 * zoom
                )
                self.over.outline(row, PLAYING, 4, 1.5)
        elif activity.line:
            self._caption(node, activity.line, DIM)

    def _bar(self, box: Box, fraction: float) -> None:
        bar = Box(box.left, box.top + self._zoom, box.right, box.top + 5 * self._zoom)
        self.over.fill(bar, DARK, 2)
        self.over.fill(bar._replace(right=bar.at((fraction, 0))[0]), PLAYING, 2)

    def _caption(self, node: Any, text: str, colour: Any) -> None:
        box = self._canvas.box(node)
        if self._is_legible and box.right > 0 and box.left < self._canvas.region.right:
            at = box.left, box.top + 5 * self._zoom + 10 * self.over.scale
            self.over.tag(self.over.shortened(text, 1.1 * box.width), at, colour, align=0)


def _pose_pins(node: Any) -> list[Any]:
    return [socket for socket in node.inputs if getattr(socket, "kind", "") == "pose"]


def _gives_one_value(node: Any) -> bool:
    """All the ports of a group run under its name, and the last of them is an output."""
    return len(node.outputs) == 1 and getattr(node.outputs[0], "kind", "pose") != "pose"
