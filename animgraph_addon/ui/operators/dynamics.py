"""Operators that set up Bone Dynamics nodes, and their buttons."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Operator
from bpy_extras.io_utils import ImportHelper

from ....runtime import AnimGraphError
from ....runtime.dynamics.presets import ABOUT, PRESETS
from ....runtime.errors import listing
from ...editor.editing.masks import chosen_bones
from ...editor.groups import users_of
from ...storage.settings import graph_of
from ...tools.dynamics import set_up
from ...tools.dynamics.automatic import add_dynamics
from ...tools.dynamics.capsules import fit_capsules
from ...tools.dynamics.links import link_ring
from ...tools.dynamics.vrm import import_springs
from ..workspace import show_graph
from .command import Command, edited_graph
from .graphs import NodeCommand

_PRESETS = [(name.upper(), name.title(), ABOUT[name]) for name in PRESETS]
_KIND = "The kind of part that the bones move"


class _RigCommand(Command):
    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("The active object is not an armature")  # type: ignore[attr-defined]
        return context.object is not None and context.object.type == "ARMATURE"


class ANIMGRAPH_OT_add_dynamics(_RigCommand, Operator):
    """Let the selected bones and all beneath them swing as hair, a tail or cloth, clear of the body"""

    bl_idname = "animgraph.add_dynamics"
    bl_label = "Add Dynamics"

    preset: EnumProperty(
        name="Preset",
        description=_KIND,
        items=[
            ("AUTOMATIC", "Automatic", "Tell by where the bones are, and how the mesh joins them"),
            *_PRESETS,
        ],
        options={"SKIP_SAVE"},
    )

    def run(self, context: Any) -> None:
        rig, preset = context.object, "" if self.preset == "AUTOMATIC" else self.preset.lower()
        added = add_dynamics(rig, chosen_bones(rig, "SELECTION"), preset)
        if len(added) == 1:
            # Adjust Last Operation shows the guess, and takes another.
            self.preset = added[0][0].upper()
        show_graph(context, graph_of(rig))
        self.report({"INFO"}, "Added " + "; ".join(_summary(node) for _, node in added))


def _summary(node: Any) -> str:
    own = node.settings
    counts = len(own.additional_root_bones) + 1, len(own.bone_constraints), len(own.capsule_limits)
    nouns = zip(counts, ("chain", "link", "capsule"), strict=True)
    return f"{node.name}: " + ", ".join(f"{count} {noun}{'s' * (count != 1)}" for count, noun in nouns)


class ANIMGRAPH_OT_import_vrm_springs(_RigCommand, Operator, ImportHelper):  # type: ignore[misc]
    """Give the active rig the spring bones and colliders of a VRM file"""

    bl_idname = "animgraph.import_vrm_springs"
    bl_label = "Import VRM Springs"

    filter_glob: StringProperty(default="*.vrm;*.glb", options={"HIDDEN"})
    filepath: StringProperty(name="File Path", description="The VRM file", subtype="FILE_PATH")

    def run(self, context: Any) -> None:
        nodes, warnings = import_springs(context.object, Path(bpy.path.abspath(self.filepath)))
        show_graph(context, graph_of(context.object))
        self.report({"INFO"}, f"Added {listing([node.name for node in nodes], 3)}")
        for warning in warnings:
            self.report({"WARNING"}, warning)


class _DynamicsCommand(NodeCommand):
    bl_options: Any = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        if not super().poll(context):
            return False
        cls.poll_message_set("The graph has no Bone Dynamics node")  # type: ignore[attr-defined]
        return bool(set_up.dynamics_nodes(edited_graph(context)))

    def node_in(self, tree: Any) -> Any:
        """A graph's only Bone Dynamics node need not be active."""
        node, nodes = super().node_in(tree), set_up.dynamics_nodes(tree)
        if node in nodes:
            return node
        if self.node:
            raise AnimGraphError(f"The graph has no Bone Dynamics node '{self.node}'")
        if len(nodes) != 1:
            raise AnimGraphError("Select a Bone Dynamics node in the graph")
        return nodes[0]

    def rig_of(self, tree: Any) -> Any:
        """The active armature if it runs the graph, or else any that does."""
        graphs, context = (tree, *users_of(tree)), bpy.context
        for obj in (context.object, *getattr(context.scene, "objects", ())):
            if obj and obj.type == "ARMATURE" and graph_of(obj) in graphs:
                return obj
        raise AnimGraphError("No armature in the scene has this graph")


class ANIMGRAPH_OT_dynamics_preset(_DynamicsCommand, Operator):
    """Set how the node's chains move. Its bones, links and colliders stay"""

    bl_idname = "animgraph.dynamics_preset"
    bl_label = "Apply Preset"

    preset: EnumProperty(name="Preset", description=_KIND, items=_PRESETS)

    def edit(self, tree: Any) -> None:
        set_up.write(self.node_in(tree), PRESETS[self.preset.lower()])


class ANIMGRAPH_OT_link_ring(_DynamicsCommand, Operator):
    """Link each of the node's chains to its neighbours, so that they move as one cloth"""

    bl_idname = "animgraph.link_ring"
    bl_label = "Link Ring"

    closed: BoolProperty(
        name="Closed", description="Go all the way round, as a skirt does and a cape does not", default=True
    )

    def edit(self, tree: Any) -> None:
        count = link_ring(self.rig_of(tree), self.node_in(tree), self.closed)
        self.report({"INFO"}, f"Links made: {count}")


class ANIMGRAPH_OT_fit_capsules(_DynamicsCommand, Operator):
    """Fit colliders to the mesh round the selected bones, or else round the bones near the node's chains"""

    bl_idname = "animgraph.fit_capsules"
    bl_label = "Fit Capsules"

    def edit(self, tree: Any) -> None:
        names = fit_capsules(self.rig_of(tree), self.node_in(tree))
        self.report({"INFO"}, f"Fitted capsules to {listing(names, 8)}")


def draw_node_buttons(layout: Any) -> None:
    column = layout.column(align=True)
    column.operator_menu_enum("animgraph.dynamics_preset", "preset", text="Preset", icon="PRESET")
    row = column.row(align=True)
    row.operator("animgraph.link_ring")
    row.operator("animgraph.fit_capsules")


def draw_rig_buttons(layout: Any, rig: Any) -> None:
    header, body = layout.panel("animgraph_rig_dynamics", default_closed=True)
    header.label(text="Dynamics")
    if body:
        body.use_property_split = False
        body.operator("animgraph.add_dynamics", text="Add to Selected Bones", icon="ADD")
        body.operator("animgraph.import_vrm_springs", icon="IMPORT")
        if graph_of(rig):
            draw_node_buttons(body)
            body.prop(rig.animgraph, "show_dynamics")
            body.prop(rig.animgraph, "swing_on_drag")
