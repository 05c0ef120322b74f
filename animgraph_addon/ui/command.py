"""What all our operators share."""

from typing import Any

from bpy.types import Context

from ...runtime import AnimGraphError
from ..editor.nodes import TREE_TYPE
from ..scene.settings import graph_of


class Command:
    """An operator that can be undone, and that reports a fault in the input as one message."""

    bl_options: Any = {"REGISTER", "UNDO"}
    report: Any

    def run(self, context: Any) -> None:
        raise NotImplementedError

    def execute(self, context: Context) -> set[Any]:
        try:
            self.run(context)
        except AnimGraphError as fault:
            self.report({"ERROR"}, str(fault))
            return {"CANCELLED"}
        return {"FINISHED"}


def edited_graph(context: Any) -> Any:
    """The graph in this node editor, or else the active object's."""
    tree = getattr(context.space_data, "edit_tree", None)
    if tree and tree.bl_idname == TREE_TYPE:
        return tree
    return graph_of(context.object) if context.object else None


def show_graph(context: Any, tree: Any) -> None:
    """Open a graph in every AnimGraph editor of the window that is not pinned."""
    for area in context.screen.areas if context.screen else ():
        space = area.spaces.active
        if area.type == "NODE_EDITOR" and space.tree_type == TREE_TYPE and not space.pin:
            space.node_tree = tree
