"""Importing clips and VRM characters, from the File menu or by drag and drop."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, StringProperty
from bpy.types import FileHandler, Operator, OperatorFileListElement
from bpy_extras.io_utils import ImportHelper

from ....runtime import AnimGraphError
from ....runtime.errors import listing
from ...editor.nodes import TREE_TYPE
from ...files.characters import INPUTS
from ...files.vrm_character import import_vrm
from ...jobs import Job
from ...storage.settings import rig_of
from ...tools.importing import import_clips
from .command import Command, LongCommand


class ANIMGRAPH_OT_import_clips(LongCommand, Operator):
    """Bring in the actions of many files, ready to be played on any humanoid"""

    bl_idname = "animgraph.import_clips"
    bl_label = "Import Clips"
    bl_options: Any = {"UNDO"}

    directory: StringProperty(
        name="Folder",
        description="The folder that holds the files",
        subtype="DIR_PATH",
        options={"SKIP_SAVE", "HIDDEN"},
    )
    files: CollectionProperty(
        type=OperatorFileListElement,
        description="Their names. By default, all in the folder",
        options={"SKIP_SAVE", "HIDDEN"},
    )
    filter_glob: StringProperty(default=";".join(f"*{suffix}" for suffix in INPUTS), options={"HIDDEN"})
    drop_t_pose: BoolProperty(
        name="Drop T-Pose",
        description="Leave out a first frame or a whole take that only shows the skeleton",
        default=True,
    )
    _has_waited = False

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("Switch to Object or Pose mode first")
        return context.mode in ("OBJECT", "POSE")

    def invoke(self, context: Any, event: Any) -> Any:
        if self.files:
            return self.execute(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def _run_slice(self, context: Any) -> set[Any]:
        """Wait until the file browser has closed, as closing it makes an undo step of any work done."""
        if not self._has_waited:
            self._has_waited = True
            return {"RUNNING_MODAL"}
        return super()._run_slice(context)

    def work(self, context: Any) -> Job[None]:
        folder = Path(bpy.path.abspath(self.directory))
        paths = [folder / each.name for each in self.files if each.name]
        if not (paths or self.directory):
            raise AnimGraphError(f"Choose files, or a folder with some: {', '.join(INPUTS)}")
        imported = yield from import_clips(paths or [folder], self.drop_t_pose)
        report = f"Imported {listing(action.name for action in imported.actions)}"
        if imported.trimmed:
            report += f", without the T-pose of {listing(action.name for action in imported.trimmed)}"
        if imported.characters:
            report += f". There is only a character in {listing(path.name for path in imported.characters)}"
        self.report({"INFO"}, report)
        if imported.errors:
            errors = ". ".join(imported.errors)
            self.report({"WARNING"}, f"Imported {len(imported.actions)} clip(s). {errors}")


class ANIMGRAPH_OT_import_vrm(Command, Operator, ImportHelper):
    """Add the character of a VRM file to the scene, with its bone map, ready to play any humanoid's clips"""

    bl_idname = "animgraph.import_vrm"
    bl_label = "Import VRM Character"
    bl_options: Any = {"UNDO"}

    filter_glob: StringProperty(default="*.vrm", options={"HIDDEN"})
    filepath: StringProperty(
        name="File Path", description="The VRM 0.x or 1.0 file", subtype="FILE_PATH", options={"SKIP_SAVE"}
    )

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("Switch to Object or Pose mode first")
        return context.mode in ("OBJECT", "POSE")

    def invoke(self, context: Any, event: Any) -> Any:
        return self.execute(context) if self.filepath else ImportHelper.invoke(self, context, event)

    def run(self, context: Any) -> None:
        rig = import_vrm(Path(bpy.path.abspath(self.filepath)), context)
        self.report({"INFO"}, f"Imported character '{rig.name}'")


class ANIMGRAPH_FH_clips(FileHandler):
    """Blender opens these files itself, so in the viewport they are offered as clips only for a rig."""

    bl_label = "AnimGraph Clips"
    bl_import_operator = ANIMGRAPH_OT_import_clips.bl_idname
    bl_file_extensions = ".bvh;.fbx;.glb;.gltf"

    @classmethod
    def poll_drop(cls, context: Any) -> bool:
        has_rig = getattr(rig_of(context.object), "type", "") == "ARMATURE"
        return _is_graph_editor(context) or (has_rig and _is_viewport(context))


class ANIMGRAPH_FH_vrm_animations(FileHandler):
    bl_label = "AnimGraph Clips"
    bl_import_operator = ANIMGRAPH_OT_import_clips.bl_idname
    bl_file_extensions = ".vrma"

    @classmethod
    def poll_drop(cls, context: Any) -> bool:
        return _is_graph_editor(context) or _is_viewport(context)


class ANIMGRAPH_FH_vrm(FileHandler):
    bl_label = "AnimGraph VRM Character"
    bl_import_operator = ANIMGRAPH_OT_import_vrm.bl_idname
    bl_file_extensions = ".vrm"

    @classmethod
    def poll_drop(cls, context: Any) -> bool:
        return _is_graph_editor(context) or _is_viewport(context)


def _is_graph_editor(context: Any) -> bool:
    return getattr(context.space_data, "tree_type", "") == TREE_TYPE


def _is_viewport(context: Any) -> bool:
    return getattr(context.space_data, "type", "") == "VIEW_3D"
