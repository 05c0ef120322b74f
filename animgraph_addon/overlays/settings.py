"""Which overlays a scene shows."""

from typing import Any

import bpy
from bpy.props import BoolProperty, PointerProperty
from bpy.types import PropertyGroup

from ..live.frame_change import frame_observers


def _redraw(_settings: Any, context: Any) -> None:
    # What is still shown asks again as it is drawn.
    frame_observers.clear()
    for window in context.window_manager.windows:
        for area in window.screen.areas:
            area.tag_redraw()


def _switch(name: str, description: str, default: bool = True) -> Any:
    return BoolProperty(name=name, description=description, default=default, options=set(), update=_redraw)


class AnimGraphOverlays(PropertyGroup):
    show_activity: _switch("Activity", "Show weights on links, playheads, active inputs and values")
    show_board: _switch("Plot and Diagram", "Draw the selected blend space or state machine")
    is_board_large: _switch("Large", "Let the plot or diagram fill the editor", default=False)
    show_lanes: _switch("AnimGraph Lanes", "Show the active rig's states, events and cached frames")
    show_root_path: _switch("Root Path", "Draw where root motion takes the selected rigs")
    show_targets: _switch("Targets", "Mark what the controls of the selected rigs aim for")
    show_masks: _switch("Mask Weights", "Colour the bones by the mask of the selected node")
    show_handles: _switch("Collider Handles", "Put handles on the colliders of the selected node")


def register() -> None:
    bpy.types.Scene.animgraph = PointerProperty(type=AnimGraphOverlays)  # type: ignore[attr-defined]


def unregister() -> None:
    del bpy.types.Scene.animgraph  # type: ignore[attr-defined]
