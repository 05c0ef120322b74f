"""Bringing a graph into view."""

from contextlib import suppress
from functools import partial
from typing import Any

import bpy

from ..editor.nodes import TREE_TYPE

#: The share of its width that an area keeps when the editor opens beside it.
_SPLIT = 0.34
_waiting: list[Any] = []


def editors_of(screen: Any) -> list[Any]:
    areas = screen.areas if screen else ()
    return [
        area for area in areas if area.type == "NODE_EDITOR" and area.spaces.active.tree_type == TREE_TYPE
    ]


def show_graph(context: Any, tree: Any) -> None:
    """In every AnimGraph editor of the window that is not pinned."""
    for area in editors_of(context.screen):
        if not area.spaces.active.pin:
            area.spaces.active.node_tree = tree


def open_graph(context: Any, tree: Any) -> None:
    """As `show_graph`, whole. If there is no editor, the largest area is split for one."""
    if bpy.app.background or not context.screen:
        return
    if not editors_of(context.screen):
        before = context.screen.areas[:]
        largest = max(before, key=lambda area: area.width * area.height)
        if any(
            region.active_panel_category == "AnimGraph" for region in largest.regions if region.type == "UI"
        ):
            # The same panel is about to open in the editor, and there is no room for both.
            largest.spaces.active.show_region_ui = False
        with context.temp_override(area=largest):
            bpy.ops.screen.area_split(direction="VERTICAL", factor=_SPLIT)
        parts = [area for area in context.screen.areas if area == largest or area not in before]
        area = max(parts, key=lambda area: area.x)
        area.ui_type = TREE_TYPE
        area.spaces.active.show_region_ui = True
    show_graph(context, tree)
    frame_later(context, "view_all")


def frame_later(context: Any, operator: str) -> None:
    """Nodes have no size, and sidebars no tabs, until they have been drawn."""
    if not bpy.app.background:
        _waiting.append(partial(_frame, context.window.as_pointer(), operator))
        bpy.app.timers.register(_waiting[-1], first_interval=0.1)


def _frame(address: int, operator: str) -> None:
    context: Any = bpy.context
    del _waiting[0]
    for window in (each for each in context.window_manager.windows if each.as_pointer() == address):
        for area in editors_of(window.screen):
            regions = {region.type: region for region in area.regions}
            with context.temp_override(window=window, area=area, region=regions["WINDOW"]):
                if (run := getattr(bpy.ops.node, operator)).poll():
                    run()
            # A sidebar that is hidden has no tabs.
            with suppress(TypeError, AttributeError):
                regions["UI"].active_panel_category = "AnimGraph"
            area.tag_redraw()


def unregister() -> None:
    while _waiting:
        if bpy.app.timers.is_registered(timer := _waiting.pop()):
            bpy.app.timers.unregister(timer)
