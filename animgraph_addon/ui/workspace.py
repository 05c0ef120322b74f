"""Bringing a graph or a bone map into view."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

from ...runtime import AnimGraphError
from ...runtime.maths.arrays import Floats
from ..editor.nodes import TREE_TYPE
from ..live.scheduler import windows
from ..overlays.bone_map.board import board_box
from ..overlays.bone_map.bones import candidates, posed_ends
from ..overlays.bone_map.state import editor, rig_with
from ..overlays.canvas import Canvas, uncovered
from ..overlays.draw_list import Box
from ..overlays.view_projection import ViewProjection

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


def redraw(context: Any) -> None:
    for area in context.screen.areas if context.screen else ():
        area.tag_redraw()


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


def show_bone_map(context: Any, data: Any) -> None:
    """Open it in the viewports, and turn the largest one to the rig."""
    if not (areas := [area for area in context.screen.areas if area.type == "VIEW_3D"]):
        raise AnimGraphError("The Bone Map needs a 3D viewport")
    editor.open(data)
    area = max(areas, key=lambda area: area.width * area.height)
    space, region = area.spaces.active, next(each for each in area.regions if each.type == "WINDOW")
    # The mouse reaches an overlay through a gizmo.
    space.show_gizmo, view = True, space.region_3d
    if (rig := rig_with(data, context)) and view.view_perspective != "CAMERA":
        report = editor.report(data)
        points = posed_ends(report, rig)[candidates(report)].reshape(-1, 3)
        with context.temp_override(area=area, region=region):
            room = uncovered(context)
        board = board_box(room, context.preferences.system.ui_scale or 1.0)
        _frame_points(view, region, points, room._replace(left=min(board.right, room.at((0.7, 0))[0])))


def _frame_points(view: Any, region: Any, points: Floats, room: Box) -> None:
    """Zoom and pan a viewport so that the points fill a part of it."""
    centre = Vector((points.min(axis=0) + points.max(axis=0)) / 2)
    view.view_location = centre
    view.update()
    projection = ViewProjection(view.perspective_matrix, region.width, region.height)
    across = projection.point((region.width / 2 + 1, region.height / 2), centre) - centre
    spans = np.ptp(points @ np.array((projection.right, projection.up)).T, axis=0) / (room.width, room.height)
    zoom = max(spans) / (0.75 * across.length) or 1.0
    view.view_distance *= zoom
    view.view_location = centre + (centre - projection.point(room.centre, centre)) * zoom


def frame_selected_objects(context: Any) -> None:
    """In each viewport that does not look through a camera, once the editor has opened."""
    _later(context, _frame_selected_objects)


def frame_later(context: Any, only_selected: bool = False) -> None:
    """Nodes have no size, and sidebars no tabs, until they have been drawn."""
    _later(context, partial(_frame, only_selected))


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


def _later(context: Any, work: Callable[[Any], None]) -> None:
    """It is given the window, if that is still open."""

    def run(address: int) -> None:
        del _waiting[0]
        for window in (each for each in windows() if each.as_pointer() == address):
            work(window)

    if not bpy.app.background:
        _waiting.append(partial(run, context.window.as_pointer()))
        bpy.app.timers.register(_waiting[-1], first_interval=0.1)


def _frame(only_selected: bool, window: Any) -> None:
    for area in editors_of(window.screen):
        regions = {region.type: region for region in area.regions}
        with bpy.context.temp_override(window=window, area=area, region=regions["WINDOW"]):
            frame(only_selected)
        # A sidebar that is hidden has no tabs.
        with suppress(TypeError, AttributeError):
            regions["UI"].active_panel_category = "AnimGraph"
        area.tag_redraw()


def _frame_selected_objects(window: Any) -> None:
    for area in (each for each in window.screen.areas if each.type == "VIEW_3D"):
        region = next(each for each in area.regions if each.type == "WINDOW")
        if region.data.view_perspective != "CAMERA":
            with bpy.context.temp_override(window=window, area=area, region=region):
                bpy.ops.view3d.view_selected()


def unregister() -> None:
    while _waiting:
        if bpy.app.timers.is_registered(timer := _waiting.pop()):
            bpy.app.timers.unregister(timer)
