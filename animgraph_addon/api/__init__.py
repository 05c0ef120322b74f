"""The functions that `import animgraph` offers. Each raises AnimGraphError for bad input."""

from ...runtime import AnimGraphError
from ..demo import add_demo
from .clips import bone_map, bone_map_doubts, import_clips, set_bone_map, set_source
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
from .measuring import clear_quality_markers, make_loop, mark_contacts, measure_clip, quality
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
