"""The mouse on an overlay's grips.

In the viewport, a gizmo that draws nothing claims it there and starts the drag. In the editor, nodes
and their buttons come before any gizmo, so a modal operator holds the mouse while it is over the board.
"""

import math
from typing import Any

import bpy
from bpy.types import Gizmo, GizmoGroup, Operator

from .draw_list import Grip, Point, hand
from .editors import GRIPPED
from .screen import screen

_BUTTONS = ("LEFTMOUSE", "RIGHTMOUSE")


class Drag:
    """From a press on a grip to its release."""

    def __init__(self, grip: Grip, pressed: Point, threshold: float = 3.0) -> None:
        self._grip, self._pressed, self._threshold, self._has_moved = grip, pressed, threshold, False
        hand.grip, hand.point = grip, pressed

    def move(self, pointer: Point) -> None:
        grip = self._grip
        self._has_moved |= math.dist(pointer, self._pressed) > self._threshold
        x, y = self._pressed if grip.is_surface else grip.box.centre
        hand.point = x + pointer[0] - self._pressed[0], y + pointer[1] - self._pressed[1]
        if self._has_moved and grip.move:
            grip.move(hand.point)

    def release(self) -> bool:
        """Tells whether anything was done."""
        grip, hand.grip = self._grip, None
        if self._has_moved and grip.drop:
            grip.drop(hand.point)
        elif not self._has_moved and grip.click:
            grip.click(self._pressed)
        return bool(grip.move or grip.drop if self._has_moved else grip.click)

    def cancel(self) -> None:
        hand.grip = None
        if self._has_moved and self._grip.restore:
            self._grip.restore()


class ANIMGRAPH_OT_drag(Operator):
    """Drag or click this. On a bone, hold Shift to take its children too"""

    bl_idname = "animgraph.drag"
    bl_label = "AnimGraph Handle"
    bl_options = {"UNDO", "BLOCKING", "INTERNAL"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return context.region is not None and context.region.as_pointer() in screen.gripped

    def invoke(self, context: Any, event: Any) -> Any:
        pointer = event.mouse_region_x, event.mouse_region_y
        # Made anew, as what was painted may point to data that an undo has freed since.
        if (grip := GRIPPED[context.area.type](context).grip_at(pointer)) is None:
            return {"CANCELLED"}
        self._drag = Drag(grip, pointer, context.preferences.inputs.drag_threshold_mouse)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> Any:
        hand.is_shifted = event.shift
        for area in context.screen.areas:
            if area == context.area or area.type == "NODE_EDITOR":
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
        hand.grip = None


class ANIMGRAPH_OT_hover(Operator):
    """Keep the mouse from the nodes that lie beneath the plot or the diagram"""

    bl_idname = "animgraph.hover"
    bl_label = "Point at Plot or Diagram"
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return ANIMGRAPH_OT_drag.poll(context)

    def invoke(self, context: Any, event: Any) -> Any:
        if not _is_on_grip(context, (event.mouse_region_x, event.mouse_region_y)):
            return {"PASS_THROUGH"}
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> Any:
        if not _is_on_grip(context, (event.mouse_region_x, event.mouse_region_y)):
            return {"CANCELLED", "PASS_THROUGH"}
        if event.type == "LEFTMOUSE" and event.value == "PRESS" and context.area.type in GRIPPED:
            operators: Any = bpy.ops
            operators.animgraph.drag("INVOKE_DEFAULT", True)
        # A release is left to whatever took its press, such as a slider.
        is_taken = event.type == "MOUSEMOVE" or (event.type in _BUTTONS and event.value == "PRESS")
        return {"RUNNING_MODAL" if is_taken else "PASS_THROUGH"}


def _is_on_grip(context: Any, pointer: Point) -> bool:
    sketch = screen.gripped.get(context.region.as_pointer()) if context.region else None
    return bool(sketch and sketch.grip_at(pointer))


class ANIMGRAPH_GT_grips(Gizmo):
    bl_idname = "ANIMGRAPH_GT_grips"

    def draw(self, context: Any) -> None:
        """The overlay has."""

    def test_select(self, context: Any, location: Any) -> int:
        return 0 if _is_on_grip(context, location) else -1


class ANIMGRAPH_GGT_handles(GizmoGroup):
    bl_label = "AnimGraph Handles"
    bl_space_type = "VIEW_3D"
    bl_region_type: Any = "WINDOW"
    bl_options: Any = {"PERSISTENT", "SCALE"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(screen.gripped)

    def setup(self, context: Any) -> None:
        gizmo = self.gizmos.new(ANIMGRAPH_GT_grips.bl_idname)
        gizmo.target_set_operator(ANIMGRAPH_OT_drag.bl_idname)
        gizmo.use_tooltip = False


GIZMOS = [ANIMGRAPH_GT_grips, ANIMGRAPH_GGT_handles]
CLASSES = [ANIMGRAPH_OT_drag, ANIMGRAPH_OT_hover, *(() if bpy.app.background else GIZMOS)]
