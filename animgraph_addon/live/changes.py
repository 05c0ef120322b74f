"""What has been edited, as far as Blender's dependency graph tells."""

from typing import Any, NamedTuple

import bpy

_WATCHED = {
    bpy.types.Object: "objects",
    bpy.types.Action: "actions",
    bpy.types.Armature: "armatures",
    bpy.types.Key: "shape_keys",
    bpy.types.Mesh: "meshes",
}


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


def depsgraph_of(scene: Any) -> Any:
    """As it stands, without evaluating it. None if the scene has none yet."""
    layer = bpy.context.view_layer
    return (layer if layer and layer.id_data == scene else scene.view_layers[0]).depsgraph


def pending_changes(scene: Any) -> Changes | None:
    """The edits that are tagged but not yet evaluated."""
    depsgraph = depsgraph_of(scene)
    return read_changes(depsgraph, is_pending=True) if depsgraph else None


def read_changes(depsgraph: Any, is_pending: bool = False) -> Changes | None:
    updated = depsgraph.id_type_updated
    objects, actions, trees = updated("OBJECT"), updated("ACTION"), updated("NODETREE")
    if not (objects or actions or trees or updated("KEY") or updated("ARMATURE")):
        return None
    named = [block for update in depsgraph.updates if isinstance(block := update.id, tuple(_WATCHED))]
    # Before an evaluation, `original` may point at a data-block that has been deleted.
    originals = [_namesakes(block) if is_pending else [block.original] for block in named]
    # Blender does not name an action that is new, removed, or used by no visible object.
    is_complete = all(originals) and (not actions or any(isinstance(b, bpy.types.Action) for b in named))
    # It tags the scene together with objects whenever their relations change.
    is_restructured = updated("COLLECTION") or (objects and updated("SCENE"))
    uids = {block.session_uid for blocks in originals for block in blocks}
    return Changes(uids, is_complete, actions, trees, is_restructured)


def _namesakes(copy: Any) -> list[Any]:
    blocks = next(getattr(bpy.data, name) for kind, name in _WATCHED.items() if isinstance(copy, kind))
    libraries = (None, *(library.filepath for library in bpy.data.libraries))
    return list(filter(None, (blocks.get((copy.name, library)) for library in libraries)))
