"""Choosing the action of a node or a set, and adding Clip nodes, from a list of clips."""

from typing import Any

import bpy
from bpy.props import StringProperty
from bpy.types import Operator

from ....runtime import AnimGraphError
from ....runtime.fields import ActionName
from ....runtime.names import find
from ...clips.actions import find_action
from ...editor.editing.additions import add_clips
from ...editor.properties import rig_for
from ...editor.sets import cells
from ...editor.setting import Setting
from ...live.view import is_our_editor
from ..workspace import frame_later
from .action_picker import TRANSIENT, ActionChooser, ActionPicker
from .command import edited_graph
from .graphs import GraphCommand, NodeCommand


class ANIMGRAPH_OT_choose_clip(ActionChooser, NodeCommand, Operator):
    """Choose the action from a list, in which each can be previewed on the rig"""

    bl_idname = "animgraph.choose_clip"
    bl_label = "Choose Clip"
    bl_options: Any = {"UNDO", "INTERNAL"}
    bl_property = "search"
    confirmation = "Choose"

    setting: StringProperty(
        name="Setting",
        description="The node's setting, or the set's slot",
        default="action",
        options=TRANSIENT,
    )
    clip_set: StringProperty(name="Set", description="A set, in place of a node", options=TRANSIENT)
    action: StringProperty(name="Action", description="Its name, or none", options={"SKIP_SAVE"})

    def invoke(self, context: Any, event: Any) -> Any:
        setting = self._setting_in(
            find(self.tree, bpy.data.node_groups) if self.tree else edited_graph(context)
        )
        self.action = setting.value
        return self.choose(context, rig_for(setting.settings, context), ["action"])

    def edit(self, tree: Any) -> None:
        setting = self._setting_in(tree)
        if self.action != setting.value:
            if self.action and not find_action(self.action):
                raise AnimGraphError(f"There is no action '{self.action}'")
            setting.write(self.action)

    def _setting_in(self, tree: Any) -> Setting:
        if self.clip_set:
            cell = getattr(tree.sets.get(self.clip_set), "cells", {}).get(self.setting)
            found = [each for each in cells(tree) if each.settings == cell]
        else:
            settings: Any = getattr(self.node_in(tree), "all_settings", list)()
            found = [each for each in settings if each.identifier == self.setting]
        if not (found and isinstance(found[0].field, ActionName)):
            raise AnimGraphError(f"There is no setting '{self.setting}' that takes an action")
        return found[0]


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
