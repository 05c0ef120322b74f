"""The entries of File > Import and File > Export."""

from typing import Any

import bpy
from bpy.props import StringProperty
from bpy.types import Operator
from bpy_extras.io_utils import ExportHelper, ImportHelper

from ....runtime import AnimGraphError
from ... import api
from ...editor.nodes import TREE_TYPE
from ...storage.settings import rig_of
from ...tools.parameter_export import export_parameters
from ..workspace import open_graph
from .command import Command, LiveRigCommand, edited_graph


class ANIMGRAPH_OT_import_graph(Command, Operator, ImportHelper):  # type: ignore[misc]
    """Make a graph from a JSON file"""

    bl_idname = "animgraph.import_graph"
    bl_label = "Import Graph"

    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})
    filepath: StringProperty(name="File Path", description="The graph file", subtype="FILE_PATH")

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("Leave Edit mode first, as its undo steps hold no graphs")
        return not context.mode.startswith("EDIT")

    def run(self, context: Any) -> None:
        tree = api.import_graph(bpy.path.abspath(self.filepath))
        open_graph(context, tree)
        self.report({"INFO"}, f"Imported graph '{tree.name}'")


class ANIMGRAPH_OT_export_graph(Command, Operator, ExportHelper):
    """Save a graph as a JSON file"""

    bl_idname = "animgraph.export_graph"
    bl_label = "Export Graph"
    bl_options: Any = {"REGISTER"}
    filename_ext = ".json"

    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})
    filepath: StringProperty(name="File Path", description="The graph file", subtype="FILE_PATH")
    graph: StringProperty(
        name="Graph",
        description="The graph to save. By default the one being edited, or the active rig's",
        search=lambda _operator, _context, _text: list(_graphs()),
        options={"SKIP_SAVE"},
    )

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("The file has no graph")
        return bool(_graphs())

    def invoke(self, context: Any, event: Any) -> Any:
        self.graph = (edited_graph(context) or next(iter(_graphs().values()))).name
        self.filepath = bpy.path.clean_name(self.graph) + self.filename_ext
        return ExportHelper.invoke(self, context, event)

    def run(self, context: Any) -> None:
        graphs = _graphs()
        only = next(iter(graphs.values())) if len(graphs) == 1 else None
        tree = graphs.get(self.graph) if self.graph else edited_graph(context) or only
        if tree is None:
            raise AnimGraphError(
                f"There is no graph '{self.graph}'" if self.graph else "Choose a graph to export"
            )
        api.export_graph(tree, bpy.path.abspath(self.filepath))


class ANIMGRAPH_OT_import_parameters(LiveRigCommand, Operator, ImportHelper):  # type: ignore[misc]
    """Key the active rig's parameters from a CSV file"""

    bl_idname = "animgraph.import_parameters"
    bl_label = "Import Parameters"

    filter_glob: StringProperty(default="*.csv;*.tsv;*.txt", options={"HIDDEN"})
    filepath: StringProperty(
        name="File Path", description="The table of frames and values", subtype="FILE_PATH"
    )

    def run(self, context: Any) -> None:
        api.import_parameters(rig_of(context.object), bpy.path.abspath(self.filepath))


class ANIMGRAPH_OT_export_parameters(LiveRigCommand, Operator, ExportHelper):
    """Save the keys of the active rig's parameters as a CSV file"""

    bl_idname = "animgraph.export_parameters"
    bl_label = "Export Parameters"
    bl_options: Any = {"REGISTER"}
    filename_ext = ".csv"

    filter_glob: StringProperty(default="*.csv", options={"HIDDEN"})
    filepath: StringProperty(
        name="File Path", description="The table of frames and values", subtype="FILE_PATH"
    )

    def invoke(self, context: Any, event: Any) -> Any:
        self.filepath = bpy.path.clean_name(rig_of(context.object).name) + self.filename_ext
        return ExportHelper.invoke(self, context, event)

    def run(self, context: Any) -> None:
        export_parameters(rig_of(context.object), context.scene, bpy.path.abspath(self.filepath))


def _graphs() -> dict[str, Any]:
    return {tree.name: tree for tree in bpy.data.node_groups if tree.bl_idname == TREE_TYPE}
