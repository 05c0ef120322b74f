"""Dialogs with a list of actions to tick, and the one that adds Clip nodes."""

from typing import Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, IntProperty
from bpy.types import Operator, PropertyGroup, UIList

from ....runtime import AnimGraphError
from ...clips.actions import action_name, clips_for, find_action
from ...editor.editing.additions import add_clips
from ...live.view import is_our_editor
from ...storage.settings import rig_of
from ..workspace import frame_later
from .command import edited_graph
from .graphs import GraphCommand


class AnimGraphActionItem(PropertyGroup):
    use: BoolProperty(name="Add", description="Use this action", default=True)


class ANIMGRAPH_UL_actions(UIList):
    def draw_item(  # type: ignore[override]
        self, context: Any, layout: Any, data: Any, item: Any, icon: Any, active: Any, name: Any
    ) -> None:
        layout.prop(item, "use", text=item.name, translate=False)


def _tick_all(operator: Any, _context: Any) -> None:
    for item in operator.actions:
        item.use = operator.use_all


class ActionPicker:
    """An operator whose dialog has a list of the rig's actions to tick."""

    actions: CollectionProperty(
        type=AnimGraphActionItem,
        name="Actions",
        description="By default, those that suit",
        options={"SKIP_SAVE"},
    )
    index: IntProperty(name="Action", description="Tick it to use it", options={"HIDDEN"})
    use_all: BoolProperty(
        name="All", description="Tick all or none", default=True, update=_tick_all, options={"SKIP_SAVE"}
    )
    layout: Any
    report: Any
    confirmation = "Add"

    def suitable(self, context: Any, actions: list[Any]) -> list[Any]:
        raise NotImplementedError

    def invoke(self, context: Any, event: Any) -> Any:
        self._fill_list(context)
        if not self.actions:
            self.report({"ERROR"}, "No action fits the rig")
            return {"CANCELLED"}
        return context.window_manager.invoke_props_dialog(self, confirm_text=self.confirmation)

    def draw(self, context: Any) -> None:
        self.layout.prop(self, "use_all")
        rows = min(len(self.actions), 14)
        self.layout.template_list("ANIMGRAPH_UL_actions", "", self, "actions", self, "index", rows=rows)

    def ticked(self, context: Any) -> list[Any]:
        self._fill_list(context)
        found = {item.name: find_action(item.name) for item in self.actions if item.use}
        if missing := [name for name, action in found.items() if not action]:
            raise AnimGraphError(f"There is no action '{missing[0]}'")
        if not found:
            raise AnimGraphError("No action is ticked")
        return list(found.values())

    def _fill_list(self, context: Any) -> None:
        if self.actions:
            return
        actions = clips_for(rig_of(context.object))
        suitable = self.suitable(context, actions)
        self.use_all = len(suitable) == len(actions)
        for action in sorted(actions, key=lambda action: action not in suitable):
            item = self.actions.add()
            item.name, item.use = action_name(action), action in suitable


class ANIMGRAPH_OT_add_clips(ActionPicker, GraphCommand, Operator):
    """Add a Clip node for each of several actions, by default those that are not yet in the graph"""

    bl_idname = "animgraph.add_clips"
    bl_label = "Clips from Actions"
    bl_options: Any = {"UNDO"}

    def suitable(self, context: Any, actions: list[Any]) -> list[Any]:
        tree = bpy.data.node_groups.get(self.tree) if self.tree else edited_graph(context)
        used = [use.action for use in getattr(tree, "action_uses", ())]
        return [action for action in actions if action not in used]

    def edit(self, tree: Any) -> None:
        context: Any = bpy.context
        add_clips(tree, self.ticked(context))
        if is_our_editor(context.space_data):
            frame_later(context)
