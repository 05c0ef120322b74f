"""What has been edited, as far as Blender's dependency graph tells."""

from typing import Any, NamedTuple

import bpy


class Changes(NamedTuple):
    #: The session IDs of the edited data-blocks.
    uids: set[int]
    #: False if some are missing from `uids`, so that anything may have changed.
    is_complete: bool
    #: Whether any action, or any node tree, was edited.
    actions: bool
    trees: bool
    #: Whether data-blocks may have come, gone or changed parents.
    is_restructured: bool
    #: Whether `uids` has every action that may have been edited, even if it lacks other data-blocks.
    lists_actions: bool = False


def layer_of(scene: Any) -> Any:
    layer = bpy.context.view_layer
    return layer if layer and layer.id_data == scene else scene.view_layers[0]


def depsgraph_of(scene: Any) -> Any:
    """As it stands, without evaluating it. None if the scene has none yet."""
    return layer_of(scene).depsgraph


def pending_changes(scene: Any) -> Changes | None:
    """The edits that are tagged but not yet evaluated."""
    depsgraph = depsgraph_of(scene)
    return read_changes(depsgraph, is_pending=True) if depsgraph else None


def read_changes(depsgraph: Any, is_pending: bool = False) -> Changes | None:
    updated = depsgraph.id_type_updated
    objects, actions, trees = updated("OBJECT"), updated("ACTION"), updated("NODETREE")
    if not (objects or actions or trees or any(map(updated, ("KEY", "ARMATURE", "CURVE", "MESH")))):
        return None
    # Blender tags the scene whenever relations change, which every deletion does.
    is_rewired = updated("SCENE")
    is_restructured = updated("COLLECTION") or (objects and is_rewired)
    if is_pending and is_rewired:
        # Until it is rebuilt, the graph may list data-blocks that were freed. Reading those crashes.
        return Changes(set(), False, actions, trees, is_restructured)
    named = [update.id.original for update in depsgraph.updates]
    uids = {block.session_uid for block in named}
    # Blender does not name an action that is new, removed, or used by no visible object.
    names_action = any(isinstance(block, bpy.types.Action) for block in named)
    if actions and not names_action:
        uids |= unseen_actions(depsgraph)
    return Changes(uids, names_action or not actions, actions, trees, is_restructured, lists_actions=True)


def unseen_actions(depsgraph: Any) -> set[int]:
    """The session IDs of those that the depsgraph does not have, and so never names."""
    return {each.session_uid for each in bpy.data.actions if not each.evaluated_get(depsgraph).is_evaluated}


def action_names() -> list[tuple[int, str]]:
    """With their session IDs. A graph's description holds nothing else of the actions."""
    return [(action.session_uid, name) for name, action in bpy.data.actions.items()]
