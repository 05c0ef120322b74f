"""Operators that edit a node's mask."""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Operator, UIList

from ....runtime import AnimGraphError
from ....runtime.fields import BoneList, BoneWeights
from ....runtime.names import spelled, title
from ....runtime.rig.humanoid import BODY_PARTS
from ...editor.editing import masks
from ...editor.nodes import GraphNode
from ...editor.setting import Setting
from ...storage.settings import graph_of
from ...storage.targets import find_object
from .command import armature_names
from .graphs import NodeCommand, checked_index


class ANIMGRAPH_UL_bone_weights(UIList):
    def draw_item(  # type: ignore[override]
        self, context: Any, layout: Any, data: Any, item: Any, icon: Any, active: Any, name: Any
    ) -> None:
        row = layout.split(factor=0.76, align=True)
        row.prop(item, "name", text="", emboss=not item.name)
        row.prop(item, "weight", text="")


class _MaskCommand(NodeCommand):
    mask: StringProperty(
        name="Mask", description="By default, the node's first", options={"SKIP_SAVE", "HIDDEN"}
    )

    def edit(self, tree: Any) -> None:
        node = self.node_in(tree)
        for setting in node.all_settings() if isinstance(node, GraphNode) else ():
            if isinstance(setting.field, BoneWeights | BoneList) and self.mask in ("", setting.identifier):
                node.shown_mask = setting.identifier
                return self.edit_mask(setting)
        raise AnimGraphError("The node has no such mask")

    def edit_mask(self, mask: Setting) -> None:
        raise NotImplementedError


class ANIMGRAPH_OT_show_mask(_MaskCommand, Operator):
    """Colour the bones in the viewport by this mask. Click or drag one there to change its weight"""

    bl_idname = "animgraph.show_mask"
    bl_label = "Show Mask"

    def edit_mask(self, mask: Setting) -> None:
        scene: Any = bpy.context.scene
        scene.animgraph.show_masks = True


class ANIMGRAPH_OT_add_mask_bone(_MaskCommand, Operator):
    """Add a row to the mask"""

    bl_idname = "animgraph.add_mask_bone"
    bl_label = "Add Bone"

    def edit_mask(self, mask: Setting) -> None:
        rows = getattr(mask.settings, mask.key)
        rows.add()
        setattr(mask.settings, f"{mask.key}_index", len(rows) - 1)


class ANIMGRAPH_OT_remove_mask_bone(_MaskCommand, Operator):
    """Remove the active row from the mask"""

    bl_idname = "animgraph.remove_mask_bone"
    bl_label = "Remove Bone"

    def edit_mask(self, mask: Setting) -> None:
        rows, active = getattr(mask.settings, mask.key), getattr(mask.settings, f"{mask.key}_index")
        rows.remove(checked_index(rows, active, "row"))
        setattr(mask.settings, f"{mask.key}_index", max(min(active, len(rows) - 1), 0))


class ANIMGRAPH_OT_fill_mask(_MaskCommand, Operator):
    """Fill the mask with bones of a rig"""

    bl_idname = "animgraph.fill_mask"
    bl_label = "Fill Mask"

    rig: StringProperty(
        name="Rig", description="By default, the active one", search=armature_names, options={"SKIP_SAVE"}
    )
    source: EnumProperty(
        name="From",
        description="Which bones",
        items=[
            ("BODY_PART", "Body Part", "A part of a humanoid, which then serves any other humanoid"),
            ("BONE", "Bone", "One bone"),
            ("SELECTION", "Selected Bones", "The bones that are selected on the rig"),
            ("COLLECTION", "Bone Collection", "The bones in a collection and those within it"),
            ("ALL", "All Bones", "Every bone of the rig"),
        ],
    )
    body_part: EnumProperty(
        name="Part",
        description="The part",
        items=[(name, title(name), about) for name, about in BODY_PARTS.items()],
    )
    bone: StringProperty(name="Bone", description="The bone's name")
    collection: StringProperty(name="Collection", description="The bone collection's name")
    with_children: BoolProperty(
        name="With Children", description="Also take all bones beneath the chosen ones"
    )
    weight: FloatProperty(
        name="Weight",
        description="The weight that the bones get",
        default=1.0,
        min=0.0,
        max=1.0,
        subtype="FACTOR",
    )
    feather: IntProperty(
        name="Feather",
        description="The number of bones down each chain over which the weight rises",
        min=0,
        soft_max=5,
    )
    mode: EnumProperty(
        name="Mode",
        description="What happens to the rows that the mask has",
        items=[
            ("REPLACE", "Replace", "Clear the mask first"),
            ("ADD", "Add", "Keep the other bones"),
            ("REMOVE", "Remove", "Take these bones out"),
        ],
    )

    def invoke(self, context: Any, event: Any) -> Any:
        self.rig = getattr(self._rig(context), "name", "")
        return context.window_manager.invoke_props_dialog(self, confirm_text="Fill")

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        layout.prop(self, "rig")
        layout.prop(self, "source")
        rig = self._rig(context)
        if self.source == "BODY_PART":
            layout.prop(self, "body_part")
        elif rig and self.source in ("BONE", "COLLECTION"):
            layout.prop_search(
                self, self.source.lower(), rig.data, "bones" if self.source == "BONE" else "collections_all"
            )
        for name in ("with_children", "weight", "feather", "mode"):
            layout.prop(self, name)

    def edit_mask(self, mask: Setting) -> None:
        rig = self._rig(bpy.context)
        if rig is None:
            raise AnimGraphError(
                f"There is no armature '{self.rig}'" if self.rig else "Choose a rig to take bones from"
            )
        names = masks.chosen_bones(rig, self.source, getattr(self, self.source.lower(), ""))
        names = masks.with_children(rig, names) if self.with_children else names
        earlier = {} if self.mode == "REPLACE" else mask.value
        if isinstance(mask.field, BoneList):
            listed = dict.fromkeys((*(spelled(name, names) for name in earlier), *names))
            mask.write([name for name in listed if self.mode != "REMOVE" or name not in names])
            return
        weights = masks.feathered(rig, dict.fromkeys(names), self.feather)
        weights = {name: weight * self.weight for name, weight in weights.items()}
        mask.write(masks.filled(earlier, rig, weights, self.source == "BODY_PART", self.mode == "REMOVE"))

    def _rig(self, context: Any) -> Any:
        running = (obj for obj in context.scene.objects if graph_of(obj))
        candidates = [find_object(self.rig)] if self.rig else [context.object, *running]
        return next((obj for obj in candidates if obj and obj.type == "ARMATURE"), None)
