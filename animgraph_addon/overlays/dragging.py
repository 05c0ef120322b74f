"""The mouse on an overlay's handles.

In the viewport, a gizmo that draws nothing claims it there and starts the drag. In the editor, nodes
and their buttons come before any gizmo, so a modal operator holds the mouse while it is over the board.
"""

import math
from typing import Any

import bpy
from bpy.types import Gizmo, GizmoGroup, Operator

from .bone_map.state import editor as bone_map_editor
from .draw_list import Handle, Point, hand
from .editors import WITH_HANDLES
from .screen import screen

_BUTTONS = ("LEFTMOUSE", "RIGHTMOUSE")


class Drag:
    """From a press on a handle to its release."""

    def __init__(self, handle: Handle, pressed: Point, threshold: float = 3.0) -> None:
        self._handle, self._pressed, self._threshold, self._has_moved = handle, pressed, threshold, False
        hand.handle, hand.point = handle, pressed

    def move(self, pointer: Point) -> None:
        handle = self._handle
        if not (handle.move or handle.drop) and handle.holds(pointer):
            # What cannot be dragged is still clicked by a mouse that slips.
            return
        self._has_moved |= math.dist(pointer, self._pressed) > self._threshold
        x, y = self._pressed if handle.is_surface else handle.box.centre
        hand.point = x + pointer[0] - self._pressed[0], y + pointer[1] - self._pressed[1]
        if self._has_moved and handle.move:
            handle.move(hand.point)

    def release(self) -> bool:
        """Tells whether the file was changed."""
        handle, hand.handle = self._handle, None
        if self._has_moved and handle.drop:
            handle.drop(hand.point)
        elif not self._has_moved and handle.click:
            handle.click(self._pressed)
        return handle.is_edit and bool(handle.move or handle.drop if self._has_moved else handle.click)

    def cancel(self) -> None:
        hand.handle = None
        if self._has_moved and self._handle.restore:
            self._handle.restore()


class ANIMGRAPH_OT_drag(Operator):
    """Drag or click this. On a bone, hold Shift to take its children too"""

    bl_idname = "animgraph.drag"
    bl_label = "AnimGraph Handle"
    bl_options = {"UNDO", "BLOCKING", "INTERNAL"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return context.region is not None and context.region.as_pointer() in screen.with_handles

    def invoke(self, context: Any, event: Any) -> Any:
        pointer = event.mouse_region_x, event.mouse_region_y
        # Made anew, as what was painted may point to data that an undo has freed since.
        if (handle := WITH_HANDLES[context.area.type](context).handle_at(pointer)) is None:
            return {"CANCELLED"}
        self._drag = Drag(handle, pointer, context.preferences.inputs.drag_threshold_mouse)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> Any:
        hand.is_shifted = event.shift
        for area in context.screen.areas:
            if area.type in WITH_HANDLES:
                area.tag_redraw()
        if event.type == "MOUSEMOVE":
            self._drag.move((event.mouse_region_x, event.mouse_region_y))
        elif event.type in ("ESC", "RIGHTMOUSE") and event.value == "PRESS":
            self._drag.cancel()
            return {"CANCELLED"}
        elif event.type in ("LEFTMOUSE", "RIGHTMOUSE") and event.value == "RELEASE":
            return {"FINISHED" if self._drag.release() else "CANCELLED"}
        return {"RUNNING_MODAL"}

    def cancel(self, context: Any) -> None:
        hand.handle = None


class ANIMGRAPH_OT_hover(Operator):
    """Keep the mouse from the nodes that lie beneath the plot or the diagram"""

    bl_idname = "animgraph.hover"
    bl_label = "Point at Plot or Diagram"
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return ANIMGRAPH_OT_drag.poll(context)

    def invoke(self, context: Any, event: Any) -> Any:
        if not _handle_at(context, (event.mouse_region_x, event.mouse_region_y)):
            return {"PASS_THROUGH"}
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> Any:
        if not _handle_at(context, (event.mouse_region_x, event.mouse_region_y)):
            return {"CANCELLED", "PASS_THROUGH"}
        if event.type == "LEFTMOUSE" and event.value == "PRESS" and context.area.type in WITH_HANDLES:
            operators: Any = bpy.ops
            operators.animgraph.drag("INVOKE_DEFAULT", True)
        # A release is left to whatever took its press, such as a slider.
        is_taken = event.type == "MOUSEMOVE" or (event.type in _BUTTONS and event.value == "PRESS")
        return {"RUNNING_MODAL" if is_taken else "PASS_THROUGH"}


def _handle_at(context: Any, pointer: Point) -> Handle | None:
    draw_list = screen.with_handles.get(context.region.as_pointer()) if context.region else None
    return draw_list.handle_at(pointer) if draw_list else None


class ANIMGRAPH_GT_handles(Gizmo):
    bl_idname = "ANIMGRAPH_GT_handles"

    def draw(self, context: Any) -> None:
        """The overlay has."""

    def test_select(self, context: Any, location: Any) -> int:
        handle = _handle_at(context, tuple(location))
        if (name := handle.name if handle else "") != hand.over:
            hand.over = name
            context.region.tag_redraw()
        return 0 if handle else -1


class ANIMGRAPH_GGT_handles(GizmoGroup):
    bl_label = "AnimGraph Handles"
    bl_space_type = "VIEW_3D"
    bl_region_type: Any = "WINDOW"
    bl_options: Any = {"PERSISTENT", "SCALE"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        # Blender asks before the overlay has been painted for the first time.
        return bool(screen.with_handles or bone_map_editor.uid)

    def setup(self, context: Any) -> None:
        gizmo = self.gizmos.new(ANIMGRAPH_GT_handles.bl_idname)
        gizmo.target_set_operator(ANIMGRAPH_OT_drag.bl_idname)
        gizmo.use_tooltip = False


GIZMOS = [ANIMGRAPH_GT_handles, ANIMGRAPH_GGT_handles]
CLASSES = [ANIMGRAPH_OT_drag, ANIMGRAPH_OT_hover, *(() if bpy.app.background else GIZMOS)]
