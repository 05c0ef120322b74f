"""Operators for a rig's takes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Operator
from bpy_extras.io_utils import ExportHelper

from ....runtime import AnimGraphError
from ....runtime.errors import listing
from ... import api
from ...api.arguments import keyable
from ...api.takes import options_with
from ...bake.pipeline import switched_on
from ...jobs import Job
from ...live.session import session
from ...storage.settings import graph_of, is_enabled, rig_of
from ...takes import editing
from ...takes.baking import TakeResult, bake_takes
from ...takes.exporting import FORMATS, deliveries, export_takes
from .command import Command, LongCommand
from .rigs import selected_rigs


def active_take(context: Any) -> Any:
    rig = rig_of(context.object)
    settings = rig.animgraph if rig and graph_of(rig) else None
    if settings and 0 <= settings.active_take < len(settings.takes):
        return settings.takes[settings.active_take]
    return None


class _OnRig(Command):
    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("The active object has no graph")  # type: ignore[attr-defined]
        return context.object is not None and graph_of(rig_of(context.object)) is not None


class _OnKeys(Command):
    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("The active object needs a take and a live graph")  # type: ignore[attr-defined]
        return active_take(context) is not None and is_enabled(rig_of(context.object))

    def invoke(self, context: Any, event: Any) -> Any:
        if active_take(context).timeline:
            return context.window_manager.invoke_confirm(
                self, event, message=self.question, confirm_text="Replace"
            )
        return self.execute(context)

    question = ""


class _OnTakes(LongCommand):
    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("Select a rig that has takes")  # type: ignore[attr-defined]
        return bool(_rigs_with_takes(context))

    def tell(self, results: Sequence[TakeResult], summary: str) -> None:
        for warning in dict.fromkeys(warning for result in results for warning in result.warnings):
            self.report({"WARNING"}, str(warning))
        for result in (result for result in results if result.seam):
            self.report({"INFO"}, f"Take '{result.name}' of '{result.rig.name}': {result.seam}")
        self.report({"INFO"}, summary)


def _rigs_with_takes(context: Any) -> list[Any]:
    return [rig for rig in selected_rigs(context) if rig.animgraph.takes]


class ANIMGRAPH_OT_add_take(_OnRig, Operator):
    """Add a take of the scene's frames or the preview range, with a copy of the rig's parameter keys"""

    bl_idname = "animgraph.add_take"
    bl_label = "Add Take"

    name: StringProperty(name="Name", description="What the take is called", default="Take")
    copy_keys: BoolProperty(
        name="Copy Keys",
        description="Keep the keys as they are now, rather than follow the shot",
        default=True,
    )

    def run(self, context: Any) -> None:
        rig, scene = rig_of(context.object), context.scene
        prefix = "frame_preview" if scene.use_preview_range else "frame"
        first, last = (getattr(scene, f"{prefix}_{end}") for end in ("start", "end"))
        with switched_on([rig]):
            live = session.rig(rig)
            take = editing.add_take(rig, editing.free_name(rig, self.name), first, last)
            if self.copy_keys:
                editing.store_keys(live, take)


class ANIMGRAPH_OT_add_state_takes(_OnRig, Operator):
    """Add a take of one cycle for each state and blend sample that has none yet"""

    bl_idname = "animgraph.add_state_takes"
    bl_label = "Add a Take for Each State"

    def run(self, context: Any) -> None:
        self.report({"INFO"}, f"The states' takes are {listing(api.add_state_takes(rig_of(context.object)))}")


class ANIMGRAPH_OT_remove_take(Command, Operator):
    """Remove the active take and its parameter keys. What was baked from it stays"""

    bl_idname = "animgraph.remove_take"
    bl_label = "Remove Take"

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("The active object has no take")
        return active_take(context) is not None

    def run(self, context: Any) -> None:
        rig = rig_of(context.object)
        editing.remove_take(rig, rig.animgraph.active_take)


class ANIMGRAPH_OT_store_take_keys(_OnKeys, Operator):
    """Give the active take a copy of the rig's parameter keys and values, in place of its own"""

    bl_idname = "animgraph.store_take_keys"
    bl_label = "Store Keys"
    question = "The rig's parameter keys replace the take's"

    def run(self, context: Any) -> None:
        editing.store_keys(session.rig(rig_of(context.object)), active_take(context))


class ANIMGRAPH_OT_load_take_keys(_OnKeys, Operator):
    """Put the active take's parameter keys on the rig, in place of its own, to watch or change them"""

    bl_idname = "animgraph.load_take_keys"
    bl_label = "Load Keys"
    question = "The take's parameter keys replace the rig's. To keep those, add a take first"

    def run(self, context: Any) -> None:
        keyable(live := session.rig(rig_of(context.object)))
        editing.load_keys(live, active_take(context))


class ANIMGRAPH_OT_bake_takes(_OnTakes, Operator):
    """Bake the ticked takes of the selected rigs, each to an action. The graphs stay as they are"""

    bl_idname = "animgraph.bake_takes"
    bl_label = "Bake Takes"

    def work(self, context: Any) -> Job[None]:
        results = yield from bake_takes(_rigs_with_takes(context), None, options_with({}))
        self.tell(results, f"Baked {listing(result.action.name for result in results if result.action)}")


class ANIMGRAPH_OT_export_takes(_OnTakes, Operator, ExportHelper):  # type: ignore[misc]
    """Write the ticked takes of the selected rigs to .glb or .fbx files for a game engine"""

    bl_idname = "animgraph.export_takes"
    bl_label = "Export Takes"
    bl_options: Any = {"REGISTER"}

    filter_glob: StringProperty(default="*.glb;*.fbx", options={"HIDDEN"})
    filepath: StringProperty(name="File Path", description="The .glb or .fbx file", subtype="FILE_PATH")
    format: EnumProperty(
        name="Format",
        description="The kind of file, unless its name tells",
        items=[
            ("GLB", "glTF Binary (.glb)", "For Godot and the web"),
            ("FBX", "FBX (.fbx)", "For Unity and Unreal"),
        ],
    )
    split: BoolProperty(name="A File for Each Take", description="Add each take's name to the file's")
    events: EnumProperty(
        name="Events",
        description="The file of events to write beside each",
        items=[
            ("NONE", "None", "No file"),
            ("JSON", "JSON", "For programs"),
            ("CSV", "CSV", "For spreadsheets"),
        ],
    )
    overwrite: BoolProperty(
        name="Replace Files",
        description="Also replace files whose names are made from those of takes or rigs",
        options={"SKIP_SAVE"},
    )

    _shown_format = ""

    @property
    def filename_ext(self) -> str:
        return f".{self.format.lower()}"

    def check(self, context: Any) -> Any:
        """The name follows the format when that is changed, and otherwise the format follows the name."""
        suffix = Path(self.filepath).suffix.lower()
        if suffix in FORMATS and self._shown_format == self.format:
            self.format = suffix[1:].upper()
        self._shown_format = self.format
        return ExportHelper.check(self, context)

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        for name in ("format", "events", "split", "overwrite"):
            layout.prop(self, name)

    def work(self, context: Any) -> Job[None]:
        path = Path(bpy.path.abspath(self.filepath))
        if not self.filepath or path.is_dir():
            raise AnimGraphError("Choose a file to export to")
        path = path if path.suffix else path.with_suffix(self.filename_ext)
        events = None if self.events == "NONE" else self.events.lower()
        wanted = deliveries(_rigs_with_takes(context), None, path, self.split, events)
        # The file browser has warned of the one that was named. Others may well be the character's clips.
        present = [each.path.name for each in wanted if each.path != path and each.path.exists()]
        if present and not self.overwrite:
            raise AnimGraphError(f"The folder already has {listing(present)}; switch on Replace Files")
        results = yield from export_takes(wanted, options_with({}))
        self.tell(results, f"Wrote {listing(each.path.name for each in wanted)}")
