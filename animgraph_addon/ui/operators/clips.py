"""A clip's source rig, and the bone maps that retarget it."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import StringProperty
from bpy.types import Operator
from bpy_extras.io_utils import ExportHelper, ImportHelper

from ....runtime.formats.bone_map_file import save_map
from ....runtime.names import find, title
from ....runtime.rig.recognition.joints import JOINTS, REQUIRED
from ... import api
from ...clips import retarget_rigs
from ...clips.actions import find_action
from ...editor.messages import draw_text
from ...storage.settings import rig_of
from .command import Command, armature_names

_DIALOG_WIDTH = 360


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
    """Fill the bone map from the bones' names and their hierarchy, in place of what it has"""

    bl_idname = "animgraph.guess_bone_map"
    bl_label = "Guess"

    def run(self, context: Any) -> None:
        api.set_bone_map(data := self.data(context), {})
        api.set_bone_map(data, api.bone_map(data))


class ANIMGRAPH_OT_edit_bone_map(_MapCommand, Operator):
    """See and change which bone is which part of the body"""

    bl_idname = "animgraph.edit_bone_map"
    bl_label = "Bone Map"
    bl_options: Any = {"UNDO"}

    def invoke(self, context: Any, event: Any) -> Any:
        if "FINISHED" not in self.execute(context):
            return {"CANCELLED"}
        return context.window_manager.invoke_popup(self, width=_DIALOG_WIDTH)

    def run(self, context: Any) -> None:
        # With no joint recognised, the map still needs its rows.
        data = self.data(context)
        api.set_bone_map(data, api.bone_map(data))
        retarget_rigs.store_map(data, api.bone_map(data) or {"hips": ""})

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        data = self.data(context)
        layout.label(text=data.name, icon="ARMATURE_DATA", translate=False)
        row = layout.row(align=True)
        row.operator_context = "INVOKE_DEFAULT"
        for name in ("guess", "import", "export"):
            row.operator(f"animgraph.{name}_bone_map").armature = data.name
        if isinstance(humanoid := retarget_rigs.of_source(data).humanoid, str):
            draw_text(layout, "This " + humanoid, _DIALOG_WIDTH, "ERROR")
        layout.use_property_split, layout.use_property_decorate = True, False
        if data.animgraph.rotation_modes:
            layout.prop(data.animgraph, "unit")
        rows = data.animgraph.bone_map
        for group, joints in JOINTS.items():
            header, body = layout.panel(f"animgraph_joints_{group}", default_closed=group != "Trunk")
            own = [rows[joint] for joint in joints if joint in rows]
            header.alert = any(each.name in REQUIRED and not each.bone for each in own)
            header.label(text=f"{group} ({sum(bool(each.bone) for each in own)})")
            for before, each in zip([None, *own], own, strict=False) if body else ():
                # A chain shows one empty row after its last bone.
                is_first = not each.name[-1].isdigit() or each.name.endswith("_1")
                if each.bone or is_first or (before and before.bone):
                    line = body.row()
                    line.alert = each.name in REQUIRED and not each.bone
                    line.prop(
                        each, "bone", text=title(each.name.removeprefix("left_").removeprefix("right_"))
                    )


class ANIMGRAPH_OT_import_bone_map(_MapCommand, Operator, ImportHelper):  # type: ignore[misc]
    """Take the bone map from a file that was saved here, or from a VRM file"""

    bl_idname = "animgraph.import_bone_map"
    bl_label = "Load"

    filter_glob: StringProperty(default="*.json;*.vrm", options={"HIDDEN"})
    filepath: StringProperty(name="File Path", description="The file", subtype="FILE_PATH")

    def run(self, context: Any) -> None:
        api.set_bone_map(self.data(context), bpy.path.abspath(self.filepath))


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
