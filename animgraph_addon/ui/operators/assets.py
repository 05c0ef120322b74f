"""Graphs in the Asset Browser. Blender cannot drop an add-on's node tree on an object."""

from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty
from bpy.types import Operator

from ....runtime import AnimGraphError
from ... import api
from ...data.animated_ids import can_be_rig
from ...editor.nodes import TREE_TYPE
from ...storage.settings import rig_of
from .command import Command

_MENU = "ASSETBROWSER_MT_context_menu"


def _rigs(context: Any) -> list[Any]:
    return list(filter(can_be_rig, dict.fromkeys(map(rig_of, context.view_layer.objects.selected))))


def _fetch(path: str, name: str, link: bool) -> Any:
    """Append or link a graph. If the tree is not a graph, nothing stays in the file."""
    before = set(bpy.data.user_map())
    loader: Any = bpy.data.libraries.load
    try:
        with loader(path, link=link) as (offered, wanted):
            wanted.node_groups = [name] if name in offered.node_groups else []
    except (OSError, ValueError):
        raise AnimGraphError(f"Cannot read '{path}' as a library") from None
    tree: Any = next(iter(wanted.node_groups), None)
    if getattr(tree, "bl_idname", "") != TREE_TYPE:
        bpy.data.batch_remove(set(bpy.data.user_map()) - before)
        raise AnimGraphError(f"'{path}' has no graph '{name}'")
    if not link:
        tree.asset_clear()
    return tree


class ANIMGRAPH_OT_use_asset(Command, Operator):
    """Bring the graph in with its clips and groups, and let it drive the selected rigs"""

    bl_idname = "animgraph.use_asset"
    bl_label = "Use Graph on Selected Rigs"
    bl_options: Any = {"UNDO"}

    filepath: StringProperty(name="File", description="The library, or empty for this file")
    name: StringProperty(name="Graph", description="The name of the graph")
    link: BoolProperty(name="Link", description="Follow the library's changes, rather than make a copy")

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("Select the rigs first")
        return bool(_rigs(context))

    def run(self, context: Any) -> None:
        if self.filepath:
            tree = _fetch(self.filepath, self.name, self.link)
        elif (tree := bpy.data.node_groups.get(self.name)) is None:
            raise AnimGraphError(f"This file has no graph '{self.name}'")
        api.attach(_rigs(context), tree)


def _draw(menu: Any, context: Any) -> None:
    asset = getattr(context, "asset", None)
    # Blender notes a tree's type on its asset. That of all add-ons' trees is -1.
    if asset and asset.id_type == "NODETREE" and asset.metadata.get("type", -1) < 0:
        menu.layout.separator()
        for link in (False,) if asset.local_id else (False, True):
            text = "Link Graph to Selected Rigs" if link else ANIMGRAPH_OT_use_asset.bl_label
            button = menu.layout.operator(ANIMGRAPH_OT_use_asset.bl_idname, text=text)
            button.filepath = "" if asset.local_id else asset.full_library_path
            button.name, button.link = asset.name, link


def register() -> None:
    getattr(bpy.types, _MENU).append(_draw)


def unregister() -> None:
    getattr(bpy.types, _MENU).remove(_draw)
