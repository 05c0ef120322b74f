"""Importing clips, from the File menu or by drag and drop."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, StringProperty
from bpy.types import FileHandler, Operator, OperatorFileListElement

from ....runtime import AnimGraphError
from ....runtime.errors import listing
from ...files.characters import INPUTS
from ...jobs import Job
from ...tools.importing import import_clips
from .command import LongCommand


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
        name="Drop T-Pose", description="Leave out a first frame that only shows the skeleton", default=True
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
        paths = paths or sorted(
            path for path in folder.glob("*") if self.directory and path.suffix.lower() in INPUTS
        )
        if not paths:
            raise AnimGraphError(f"Choose files, or a folder with some: {', '.join(INPUTS)}")
        imported = yield from import_clips(paths, self.drop_t_pose)
        if not imported.actions:
            raise AnimGraphError(". ".join(imported.errors))
        trimmed = f", without the T-pose of {listing(a.name for a in imported.trimmed)}" * bool(
            imported.trimmed
        )
        self.report({"INFO"}, f"Imported {listing(action.name for action in imported.actions)}{trimmed}")
        if imported.errors:
            errors = ". ".join(imported.errors)
            self.report({"WARNING"}, f"Imported {len(imported.actions)} clip(s). {errors}")


class ANIMGRAPH_FH_clips(FileHandler):
    """Files that are dropped on the editor."""

    bl_label = "AnimGraph Clips"
    bl_import_operator = ANIMGRAPH_OT_import_clips.bl_idname
    bl_file_extensions = ";".join(suffix for suffix in INPUTS if suffix != ".blend")

    @classmethod
    def poll_drop(cls, context: Any) -> bool:
        return getattr(context.space_data, "tree_type", "") == "AnimGraphTree"
