"""AnimGraph: a game engine's animation graph for Blender. `docs/scripting.md` describes this API.

Blender is imported only when something here is used, so `animgraph.runtime` works without it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .animgraph_addon.api import *  # noqa: F403

_API = (
    "AnimGraphError",
    "add_crowd",
    "add_demo",
    "add_hook",
    "add_state_takes",
    "add_take",
    "apply_set",
    "attach",
    "bake",
    "bake_takes",
    "bone_map",
    "bone_map_doubts",
    "bone_names",
    "bone_transforms",
    "clear_quality_markers",
    "dump",
    "evaluate",
    "events",
    "export_graph",
    "export_takes",
    "get_parameter",
    "import_clips",
    "import_graph",
    "import_parameters",
    "make_loop",
    "mark_contacts",
    "measure_clip",
    "play_montage",
    "problems",
    "quality",
    "read_skeleton",
    "record_inputs",
    "register_node",
    "reinitialise",
    "remove_hook",
    "remove_take",
    "root_motion",
    "sample_clip",
    "scatter",
    "set_bone_map",
    "set_parameter",
    "set_source",
    "skinned_positions",
    "stop_montage",
    "subscribe",
    "tagged_nodes",
    "teleport",
    "unregister_node",
    "unsubscribe",
)


def register() -> None:
    """Add AnimGraph to Blender. Safe to call twice."""
    from .animgraph_addon import registration

    registration.register()


def unregister() -> None:
    """Take AnimGraph out of Blender. Graphs and rigs keep their data. Safe to call twice."""
    from .animgraph_addon import registration

    registration.unregister()


def __getattr__(name: str) -> Any:
    if name == "runtime":
        return import_module(".runtime", __name__)
    if name == "glTF2ExportUserExtension":
        return import_module(".animgraph_addon.files.stock_exports", __name__).GltfExtension
    if name not in _API:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".animgraph_addon.api", __name__), name)


def __dir__() -> list[str]:
    return [*globals(), *_API]
