"""Operators that measure clips: their contacts, their loops and their speeds."""

from typing import Any

import bpy
from bpy.props import FloatProperty
from bpy.types import Operator

from ....runtime import AnimGraphError
from ....runtime.errors import listing
from ....runtime.nodes.blend.blend_space import BlendSpace
from ....runtime.nodes.input.clip import ClipNode
from ...editor.groups import users_of
from ...storage import ownership
from ...storage.settings import graph_of, rig_of
from ...tools.clip_analyser import ClipAnalyser
from .graphs import NodeCommand


class _GaitCommand(NodeCommand):
    bl_options: Any = {"REGISTER", "UNDO"}

    def analyser(self, tree: Any) -> ClipAnalyser:
        """The active rig if it has the graph, or else any that does."""
        context: Any = bpy.context
        graphs = (tree, *users_of(tree))
        for obj in (rig_of(context.object), *context.scene.objects):
            if obj and graph_of(obj) in graphs:
                return ClipAnalyser(obj)
        raise AnimGraphError("No rig in the scene has this graph")

    def clips_in(self, tree: Any) -> list[Any]:
        """The node that is named, or else the selected ones."""
        nodes = [self.node_in(tree)] if self.node else [node for node in tree.nodes if node.select]
        clips = [
            node for node in nodes if getattr(node, "declaration", None) is ClipNode and node.settings.action
        ]
        if not clips:
            raise AnimGraphError("Select Clip nodes that have an action")
        return clips


class ANIMGRAPH_OT_mark_contacts(_GaitCommand, Operator):
    """Mark when each foot is on the ground in the selected Clips' actions, for marker sync and as events"""

    bl_idname = "animgraph.mark_contacts"
    bl_label = "Mark Contacts"

    def edit(self, tree: Any) -> None:
        analyser, messages = self.analyser(tree), []
        actions = list(dict.fromkeys(node.settings.action for node in self.clips_in(tree)))
        # First all are measured, so that an error in one leaves the others as they were.
        for action, gait in [(action, analyser.gait(action)) for action in actions]:
            analyser.mark_contacts(action)
            where = " on the spot" if gait.is_in_place else ""
            messages.append(f"{action.name} goes {gait.speed:.3g} a second{where}")
        self.report({"INFO"}, ". ".join(messages))


class ANIMGRAPH_OT_make_loop(_GaitCommand, Operator):
    """Cut the best loop out of each selected Clip's action, close its seam, and play that new action"""

    bl_idname = "animgraph.make_loop"
    bl_label = "Make Loop"

    shortest: FloatProperty(
        name="Shortest",
        description="The least length of the loop",
        default=0.5,
        min=0.1,
        unit="TIME_ABSOLUTE",
    )

    def edit(self, tree: Any) -> None:
        analyser = self.analyser(tree)
        for node in self.clips_in(tree):
            source = node.settings.action
            node.settings.action, loop = analyser.make_loop(source, self.shortest)
            # The node may have been its only user.
            ownership.keep(source)
            node.settings.trim = node.settings.close_loop = False
            self.report(
                {"INFO"}, f"Looped frames {loop.first} to {loop.last}, closing a gap of {loop.gap:.2g}"
            )


class ANIMGRAPH_OT_place_samples(_GaitCommand, Operator):
    """Put each Clip of this blend space at its measured speed and direction"""

    bl_idname = "animgraph.place_samples"
    bl_label = "Place by Speed"

    def edit(self, tree: Any) -> None:
        node = self.node_in(tree)
        if not issubclass(getattr(node, "declaration", object), BlendSpace):
            raise AnimGraphError("Select a Blend 1D or a Blend 2D")
        self.report({"INFO"}, f"Placed {listing(self.analyser(tree).place_samples(node))}")


def draw_gait_buttons(layout: Any, node: Any) -> None:
    if issubclass(node.declaration, BlendSpace):
        layout.operator("animgraph.place_samples")
    elif node.declaration is ClipNode and node.settings.action:
        row = layout.row(align=True)
        row.operator("animgraph.mark_contacts")
        row.operator("animgraph.make_loop")
