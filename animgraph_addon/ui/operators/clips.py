"""A clip's source rig, and the bone maps that retarget it."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import EnumProperty, StringProperty
from bpy.types import Operator
from bpy_extras.io_utils import ExportHelper, ImportHelper

from ....runtime import AnimGraphError
from ....runtime.formats.bone_map_file import save_map
from ....runtime.names import find
from ... import api
from ...api.clips import armature_of
from ...clips import retarget_rigs
from ...clips.actions import find_action
from ...overlays.bone_map.state import editor
from ...storage.settings import rig_of
from ...tools.bone_mapping import BoneMapReport, set_joint
from ..workspace import redraw, show_bone_map
from .command import Command, armature_names


class ANIMGRAPH_OT_set_source(Command, Operator):
    """Say which armature this action was made for, so that it is retargeted to any other"""

    bl_idname = "animgraph.set_source"
    bl_label = "Set Source Rig"
    bl_options: Any = {"UNDO", "INTERNAL"}

    action: StringProperty(name="Action", description="The action", options={"HIDDEN"})
    rig: StringProperty(
        name="Rig", description="The armature, or none to play it as it is", search=armature_names
    )

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(bpy.data.actions)

    def invoke(self, context: Any, event: Any) -> Any:
        if self.properties.is_property_set("rig", ghost=False):
            return self.execute(context)
        return context.window_manager.invoke_props_dialog(self)

    def run(self, context: Any) -> None:
        rig: Any = find(self.rig, bpy.data.objects, self.rig) if self.rig else None
        api.set_source(find_action(self.action) or self.action, rig)


class _MapCommand(Command):
    armature: StringProperty(
        name="Armature", description="By default, the active rig's", options={"SKIP_SAVE", "HIDDEN"}
    )

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("The file has no armature")  # type: ignore[attr-defined]
        return bool(bpy.data.armatures)

    def data(self, context: Any) -> Any:
        own = getattr(rig_of(context.object), "data", None)
        return find(self.armature, bpy.data.armatures, self.armature) if self.armature else own


class ANIMGRAPH_OT_guess_bone_map(_MapCommand, Operator):
    """Go back to the bone map that is guessed from the skeleton"""

    bl_idname = "animgraph.guess_bone_map"
    bl_label = "Reset Bone Map"

    def run(self, context: Any) -> None:
        api.set_bone_map(self.data(context), {})


class ANIMGRAPH_OT_edit_bone_map(_MapCommand, Operator):
    """See which bone is which part of the body, and correct that by picking bones in the viewport"""

    bl_idname = "animgraph.edit_bone_map"
    bl_label = "Bone Map"
    bl_options: Any = {"UNDO"}

    def run(self, context: Any) -> None:
        data = armature_of(self.data(context))
        report = BoneMapReport(data)
        if not self.options.is_invoke:
            # A script goes on to edit the rows, which it needs even if no joint is recognised.
            api.set_bone_map(data, report.bones)
            retarget_rigs.store_map(data, report.bones or {"hips": ""})
        elif data.is_editmode:
            raise AnimGraphError("Leave Edit mode first")
        elif editor.data == data:
            editor.close()
        else:
            show_bone_map(context, data)
        redraw(context)


#: Blender does not keep the texts of a menu's items alive.
_bone_items: list[tuple[str, str, str]] = []


def _bones(operator: Any, context: Any) -> list[tuple[str, str, str]]:
    bones = getattr(_MapCommand.data(operator, context), "bones", ())
    _bone_items[:] = [(bone.name, bone.name, "") for bone in bones]
    return _bone_items


class ANIMGRAPH_OT_set_joint(_MapCommand, Operator):
    """Choose the bone of one joint of the bone map"""

    bl_idname = "animgraph.set_joint"
    bl_label = "Set Joint"
    bl_options: Any = {"UNDO", "INTERNAL"}
    bl_property = "bone"

    joint: StringProperty(name="Joint", description="Such as left_hand", options={"HIDDEN"})
    bone: EnumProperty(name="Bone", description="The bone that starts at the joint", items=_bones)

    def invoke(self, context: Any, event: Any) -> Any:
        context.window_manager.invoke_search_popup(self)
        return {"INTERFACE"}

    def run(self, context: Any) -> None:
        set_joint(armature_of(self.data(context)), self.joint, self.bone)
        redraw(context)


class ANIMGRAPH_OT_import_bone_map(_MapCommand, Operator, ImportHelper):  # type: ignore[misc]
    """Take the bone map from a file that was saved here, or from a VRM file"""

    bl_idname = "animgraph.import_bone_map"
    bl_label = "Load"

    filter_glob: StringProperty(default="*.json;*.vrm", options={"HIDDEN"})
    filepath: StringProperty(name="File Path", description="The file", subtype="FILE_PATH")

    def run(self, context: Any) -> None:
        api.set_bone_map(self.data(context), bpy.path.abspath(self.filepath))
        redraw(context)


class ANIMGRAPH_OT_export_bone_map(_MapCommand, Operator, ExportHelper):  # type: ignore[misc]
    """Save the bone map, to use it for other rigs with these bone names"""

    bl_idname = "animgraph.export_bone_map"
    bl_label = "Save"
    bl_options: Any = {"REGISTER"}
    filename_ext = ".json"

    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})
    filepath: StringProperty(name="File Path", description="The file", subtype="FILE_PATH")

    def run(self, context: Any) -> None:
        save_map(api.bone_map(self.data(context)), Path(bpy.path.abspath(self.filepath)))


def unregister() -> None:
    editor.close()
