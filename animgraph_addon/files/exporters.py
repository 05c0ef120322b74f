"""Writing a file with Blender's own operators, and making sure that it is complete."""

from pathlib import Path
from typing import Any

import bpy

from ...runtime import AnimGraphError
from ...runtime.formats.text_files import ends_in, raise_truncated
from ..data.temporary_changes import TemporaryChanges
from .file_operations import run_file_operator

_GLTF_OPTIONS: dict[str, Any] = {
    "export_format": "GLB",
    "export_animation_mode": "ACTIVE_ACTIONS",
    "export_nla_strips_merged_animation_name": "Baked",
    # Otherwise Blender 4.2 merges every action in the file into the one animation.
    "export_anim_single_armature": False,
    "export_frame_range": True,
    "export_optimize_animation_size": False,
    "export_all_influences": True,
    "use_active_scene": True,
}
_FBX_OPTIONS: dict[str, Any] = {
    "add_leaf_bones": False,
    "bake_anim_use_all_actions": False,
    "bake_anim_use_nla_strips": False,
    "bake_anim_simplify_factor": 0.0,
}
_SCENE_SETTINGS = {
    "unit_settings": ("system", "system_rotation", "scale_length"),
    "render": ("use_simplify", "simplify_subdivision"),
}
#: A compressed .blend file ends in Zstandard's seek table, and that in these bytes.
_SEEK_TABLE_END = (0x8F92EAB1).to_bytes(4, "little")


def write(partial: Path, path: Path, **more: Any) -> None:
    """Write what is to become `path`. `more` are options for the exporter."""
    operators: Any = bpy.ops
    suffix = path.suffix.lower()
    if suffix == ".blend":
        operator, options = operators.wm.save_as_mainfile, {"copy": True, "compress": True}
    elif suffix == ".glb":
        operator, options = operators.export_scene.gltf, _GLTF_OPTIONS
        scene: Any = bpy.context.scene
        if "collection" not in more and any(obj.constraints for obj in scene.objects):
            # Otherwise only objects with keys are sampled, and a prop that a constraint holds stays behind.
            options = options | {"export_bake_animation": True}
    else:
        operator, options = operators.export_scene.fbx, _FBX_OPTIONS
    partial.touch()  # Fails with the system's own reason, where an exporter gives a traceback.
    partial.unlink()
    try:
        run_file_operator(path, operator, "write", filepath=str(partial.absolute()), **options | more)
    except AnimGraphError as error:
        if not str(error).endswith("Failed to write blendfile"):
            raise
    # Where a compressed save fails, Blender 4 reports success, and Blender 5 gives no reason.
    if suffix == ".blend" and not _is_whole_blend(partial):
        raise_truncated(partial)


def stand_in(apart: Any, scene: Any, temporary: TemporaryChanges) -> None:
    """Give a temporary scene all that exporters read of the user's, besides its objects and its time."""
    name = scene.name
    if not scene.library:
        temporary.change(scene, name=".AnimGraph Aside")
    temporary.change(apart, name=name, world=scene.world)
    for part, settings in _SCENE_SETTINGS.items():
        for setting in settings:
            setattr(getattr(apart, part), setting, getattr(getattr(scene, part), setting))
    if window := bpy.context.window:
        _note_window(window, temporary)


def _note_window(window: Any, temporary: TemporaryChanges) -> None:
    """The glTF exporter shows its scene in the window, where the views lose their cameras."""
    views = [space for area in window.screen.areas for space in area.spaces if space.type == "VIEW_3D"]
    regions = [region for view in views for region in (view.region_3d, *view.region_quadviews) if region]
    # Last to first.
    for owners, name in (
        (regions, "view_perspective"),
        (views, "camera"),
        ([window], "view_layer"),
        ([window], "scene"),
    ):
        for owner in owners:
            temporary.callback(_restore, owner, name, getattr(owner, name))


def _restore(owner: Any, name: str, value: Any) -> None:
    if getattr(owner, name) != value:
        setattr(owner, name, value)


def _is_whole_blend(path: Path) -> bool:
    if not path.exists() or not ends_in(path, _SEEK_TABLE_END):
        return False
    data: Any = bpy.data
    try:
        # To list a file's contents, Blender goes through all its blocks.
        with data.temp_data() as scratch, scratch.libraries.load(str(path.absolute())):
            return True
    except OSError:
        return False
