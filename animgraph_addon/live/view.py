"""The running rig that an editor or a panel is about.

Drawing may change none of Blender's data, so a rig that has not caught up with an edit is not shown.
"""

from typing import Any, NamedTuple

import bpy

from ...runtime.compiler.groups import SEPARATOR
from ...runtime.playback.debug_info import Activity
from ..editor.nodes import TREE_TYPE
from ..storage.settings import rig_of
from .rig import LiveRig
from .scheduler import scheduler
from .session import session


def ready(rig: LiveRig | None) -> LiveRig | None:
    is_ready = rig and rig.is_running and not (rig.is_stale or rig.playing_clip or session.needs_rescan)
    if rig and is_ready:
        with session.guarded(rig):
            rig.bring_up_to_date(scheduler.is_for_viewport())
    return rig if rig and is_ready and rig.is_running else None


def active_rig(context: Any) -> LiveRig | None:
    # A timer may run without a screen, and then the context has no `object`.
    obj = rig_of(context.view_layer.objects.active) if session.rigs and context.view_layer else None
    return ready(session.rigs.get(obj.session_uid)) if obj else None


def rigs_behind() -> list[LiveRig]:
    """Those that show a provisional pose in the current scene."""
    scene = getattr(bpy.context.scene, "session_uid", 0)
    shown = (rig for rig in session.rigs.values() if rig.is_running and rig.scene_uid == scene)
    return [rig for rig in shown if (rig.is_provisional or rig.lacks_inputs) and not rig.playing_clip]


def is_our_editor(space: Any) -> bool:
    is_ours = getattr(space, "tree_type", "") == TREE_TYPE
    return is_ours and getattr(space.edit_tree, "bl_idname", "") == TREE_TYPE


class View(NamedTuple):
    """What a node editor shows."""

    tree: Any
    rig: LiveRig | None
    #: With which the running copies of its nodes are named, in the use of a group that it has entered.
    prefix: str

    @classmethod
    def of(cls, space: Any, active: Any) -> "View":
        uses = [step.node_tree.nodes.active for step in space.path[:-1]]
        prefix = "".join(getattr(use, "name", "") + SEPARATOR for use in uses)
        return cls(space.edit_tree, ready(session.runner(space.node_tree, rig_of(active))), prefix)

    @property
    def node(self) -> Any:
        """The active one, while it is selected."""
        node = self.tree.nodes.active
        return node if node and node.select and hasattr(node, "declaration") else None

    def activity(self, node: Any) -> Activity | None:
        return self.rig.debug_info().heaviest().get(self.prefix + node.name) if self.rig else None
