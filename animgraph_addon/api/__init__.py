"""The functions that `import animgraph` offers. Each raises AnimGraphError for bad input."""

from ...runtime import AnimGraphError
from ..demo import add_demo
from .clips import bone_map, import_clips, set_bone_map, set_source
from .crowds import add_crowd, scatter
from .extending import add_hook, register_node, remove_hook, subscribe, unregister_node, unsubscribe
from .graphs import (
    attach,
    bake,
    dump,
    export_graph,
    import_graph,
    problems,
    record_inputs,
    reinitialise,
    tagged_nodes,
)
from .measuring import make_loop, mark_contacts, measure_clip, quality
from .queries import (
    bone_names,
    bone_transforms,
    evaluate,
    events,
    read_skeleton,
    root_motion,
    sample_clip,
    skinned_positions,
)
from .takes import add_state_takes, add_take, bake_takes, export_takes, remove_take
from .timeline import (
    apply_set,
    get_parameter,
    import_parameters,
    play_montage,
    set_parameter,
    stop_montage,
    teleport,
)

__all__ = [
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
    "bone_names",
    "bone_transforms",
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
]
