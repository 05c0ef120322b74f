"""The overlays that each kind of editor shows, given Blender's context for one of its regions."""

from collections.abc import Callable
from typing import Any

from ..live.session import session
from ..live.view import View, active_rig, is_our_editor, ready, rigs_behind
from ..storage.settings import rig_of
from ..tools.clip_preview import preview
from ..tools.dynamics.drag_preview import drag_preview
from . import viewport
from .activity import Activities
from .board import draw_board
from .bone_map.board import draw_bone_map
from .bone_map.state import editor as bone_map_editor
from .canvas import Canvas, pixels_of, uncovered, view_of
from .draw_list import DrawList
from .handles import draw_handles, has_colliders
from .lanes import draw_lanes
from .mask import draw_mask, shown_mask
from .view_projection import ViewProjection


def activities(context: Any) -> Activities | None:
    space = context.space_data
    if not (is_our_editor(space) and space.overlay.show_overlays and context.scene.animgraph.show_activity):
        return None
    view, scale = View.of(space, context.object), _scale(context)
    curving = context.preferences.themes[0].node_editor.noodle_curving
    return Activities(view, Canvas(context.region, scale), scale, curving) if view.rig else None


def board(context: Any) -> DrawList:
    space = context.space_data
    if not (is_our_editor(space) and space.overlay.show_overlays):
        return DrawList()
    view = View.of(space, context.object)
    return draw_board(view, uncovered(context), _scale(context), context.scene.animgraph)


def timeline(context: Any) -> DrawList:
    rig = active_rig(context)
    if not (rig and context.scene.animgraph.show_lanes):
        return DrawList()
    scale, room = _scale(context), pixels_of(context.region)
    # The ruler is at the top, and the markers have a row at the foot.
    markers = bool(context.space_data.show_markers and context.scene.timeline_markers)
    room = room._replace(bottom=30 * scale * markers, top=room.top - 24 * scale)
    return draw_lanes(rig, view_of(context.region), room, scale, context.scene.frame_end)


def scene(context: Any) -> DrawList:
    draw_list, settings = DrawList(_scale(context)), context.scene.animgraph
    if preview.caption:
        viewport.draw_preview_caption(draw_list, uncovered(context), preview.caption)
        return draw_list
    if bone_map_editor.data:
        draw_bone_map(draw_list, _projection(context), uncovered(context), context)
        return draw_list
    if drag_preview.is_shown:
        viewport.draw_swinging(draw_list, uncovered(context))
    elif behind := rigs_behind():
        viewport.draw_catching_up(draw_list, uncovered(context), behind)
    if not (session.rigs and context.space_data.overlay.show_overlays):
        return draw_list
    projection = _projection(context)
    for obj in set(map(rig_of, (*context.selected_objects, context.pose_object))) - {None}:
        if (rig := ready(session.rigs.get(obj.session_uid))) and obj.mode != "EDIT":
            for is_shown, draw in (
                (obj.animgraph.show_dynamics, viewport.draw_dynamics),
                (settings.show_root_path, viewport.draw_root_path),
                (settings.show_targets, viewport.draw_targets),
            ):
                if is_shown:
                    draw(draw_list, projection, rig)
    spaces = (area.spaces.active for area in context.screen.areas)
    for view in (View.of(space, context.object) for space in spaces if is_our_editor(space)):
        if view.rig and view.node and view.rig.obj.type == "ARMATURE" and view.rig.obj.mode != "EDIT":
            if settings.show_masks and (mask := shown_mask(view.node)):
                draw_mask(draw_list, projection, view.rig.obj, mask)
            if settings.show_handles and has_colliders(view.node):
                draw_handles(draw_list, projection, view.rig.obj, view.node)
            break
    return draw_list


#: The overlays that have handles, by the type of editor.
WITH_HANDLES: dict[str, Callable[[Any], DrawList]] = {"NODE_EDITOR": board, "VIEW_3D": scene}


def _projection(context: Any) -> ViewProjection:
    return ViewProjection(context.region_data.perspective_matrix, context.region.width, context.region.height)


def _scale(context: Any) -> float:
    return context.preferences.system.ui_scale or 1.0
