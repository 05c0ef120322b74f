"""Bringing a graph into view."""

from contextlib import suppress
from functools import partial
from typing import Any

import bpy

from ..editor.nodes import TREE_TYPE
from ..overlays.canvas import Canvas, uncovered
from ..overlays.draw_list import Box

#: The fraction of its width that an area keeps when the editor opens beside it.
_SPLIT = 0.34
#: One step of Blender's zoom is a little less than this ratio.
_MOST_ZOOMS, _ZOOM_STEP = 60, 0.92
_waiting: list[Any] = []


def editors_of(screen: Any) -> list[Any]:
    areas = screen.areas if screen else ()
    return [
        area for area in areas if area.type == "NODE_EDITOR" and area.spaces.active.tree_type == TREE_TYPE
    ]


def show_graph(context: Any, tree: Any) -> None:
    """Show a graph in every AnimGraph editor of the window that is not pinned."""
    for area in editors_of(context.screen):
        if not area.spaces.active.pin:
            area.spaces.active.node_tree = tree


def open_graph(context: Any, tree: Any) -> None:
    """As `show_graph`, and frame all nodes. If there is no editor, the largest area is split for one."""
    if bpy.app.background or not context.screen:
        return
    if not editors_of(context.screen):
        before = context.screen.areas[:]
        largest = max(before, key=lambda area: area.width * area.height)
        with context.temp_override(area=largest):
            bpy.ops.screen.area_split(direction="VERTICAL", factor=_SPLIT)
        parts = [area for area in context.screen.areas if area == largest or area not in before]
        area = max(parts, key=lambda area: area.x)
        for part in (part for part in parts if part.type == "VIEW_3D"):
            # The viewport's sidebar would cover the character, and the editor's has the same panels.
            part.spaces.active.show_region_ui = False
        area.ui_type = TREE_TYPE
        area.spaces.active.show_region_ui = True
    show_graph(context, tree)
    frame_later(context)


def frame_later(context: Any, only_selected: bool = False) -> None:
    """Nodes have no size, and sidebars no tabs, until they have been drawn."""
    if not bpy.app.background:
        _waiting.append(partial(_frame, context.window.as_pointer(), only_selected))
        bpy.app.timers.register(_waiting[-1], first_interval=0.1)


def frame(only_selected: bool) -> None:
    """Fill the editor with the nodes, at most at full size. Blender's own framing leaves wide margins."""
    context: Any = bpy.context
    scale, room = context.preferences.system.ui_scale, uncovered(context).inset(25, 35)
    all_nodes = getattr(context.space_data.edit_tree, "nodes", ())
    nodes = [node for node in all_nodes if node.select or not only_selected]

    def bounds() -> Box:
        lefts, bottoms, rights, tops = zip(*map(Canvas(context.region, scale).box, nodes), strict=True)
        return Box(min(lefts), min(bottoms), max(rights), max(tops))

    def excess() -> float:
        zoom = Canvas(context.region, scale).zoom / scale
        return max(bounds().width / max(room.width, 1), bounds().height / max(room.height, 1), zoom / 1.05)

    if nodes:
        for _ in range(_MOST_ZOOMS):
            if not _ZOOM_STEP < excess() <= 1:
                (bpy.ops.view2d.zoom_out if excess() > 1 else bpy.ops.view2d.zoom_in)()
        across, up = (round(part - middle) for part, middle in zip(bounds().centre, room.centre, strict=True))
        bpy.ops.view2d.pan(deltax=across, deltay=up)


def _frame(address: int, only_selected: bool) -> None:
    context: Any = bpy.context
    del _waiting[0]
    for window in (each for each in context.window_manager.windows if each.as_pointer() == address):
        for area in editors_of(window.screen):
            regions = {region.type: region for region in area.regions}
            with context.temp_override(window=window, area=area, region=regions["WINDOW"]):
                frame(only_selected)
            # A sidebar that is hidden has no tabs.
            with suppress(TypeError, AttributeError):
                regions["UI"].active_panel_category = "AnimGraph"
            area.tag_redraw()


def unregister() -> None:
    while _waiting:
        if bpy.app.timers.is_registered(timer := _waiting.pop()):
            bpy.app.timers.unregister(timer)
