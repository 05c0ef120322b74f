"""The properties that AnimGraph adds to objects, actions and armatures."""

from collections.abc import Callable
from typing import Any

import bpy
from bpy import props
from bpy.types import Context, NodeTree, Object, PropertyGroup

from ...runtime.limits import EARLIEST_START, LAST_FRAME
from ...runtime.names import title
from ...runtime.nodes.output import ROOT_MOTIONS
from ...runtime.playback.checkpoints import DEFAULT_BUDGET
from ...runtime.rig.ground_space import UP_AXES
from . import bakes, ownership, targets
from .armature import pose_bones
from .backup_record import OVERRIDABLE, AnimGraphRigBackup
from .takes import AnimGraphTake, TakeOptions
from .targets import AnimGraphTarget, target_list

#: Called with a rig when its settings change.
observers: list[Callable[[Object], None]] = []
#: Called when what all rigs depend on changes, such as a bone map.
#: Blender does not tell of an armature that no object uses.
map_observers: list[Callable[[], None]] = []


def graph_of(obj: Any) -> Any:
    """The object's graph, enabled or not. None if its library has lost it."""
    # Merely reading the property would add it to every object in the file.
    graph = obj.animgraph.graph if obj.is_property_set("animgraph") else None
    return None if graph is None or graph.is_missing else graph


def lost_graph(obj: Any) -> str:
    """A message if the object's graph is linked and was not found."""
    graph = obj.animgraph.graph if obj.is_property_set("animgraph") else None
    if graph and graph.is_missing:
        return f"Graph '{graph.name}' is missing; it is linked from '{graph.library.filepath}'"
    return ""


def rig_of(obj: Any) -> Any:
    """The object, or else the rig that deforms or carries it, as a click on a character selects its mesh."""
    while obj and not graph_of(obj) and obj.type != "ARMATURE":
        if not (above := obj.find_armature() or obj.parent):
            break
        obj = above
    return obj


def is_enabled(obj: Any) -> bool:
    return graph_of(obj) is not None and bool(obj.animgraph.enabled)


def root_motion_of(obj: Any) -> str:
    """Where a live rig is set to add root motion up."""
    if not is_enabled(obj):
        return "in_place"
    own = obj.animgraph.root_motion.lower()
    return obj.animgraph.graph.definition().output.settings["root_motion"] if own == "graph" else own


def scene_rate(scene: Any) -> float:
    render = scene.render
    return float(render.fps / render.fps_base)


def _changed(settings: Any, _context: Context) -> None:
    if is_enabled(settings.id_data):
        bakes.set_silenced(settings.id_data, "")
    for observer in observers:
        observer(settings.id_data)


def _tag(settings: Any, _context: Context) -> None:
    settings.id_data.update_tag()


def _set_names(settings: Any, _context: Context, _text: str) -> list[str]:
    return list(settings.graph.sets.keys()) if settings.graph else []


def _bone_names(settings: Any, _context: Context, _text: str) -> list[str]:
    return [bone.name for bone in pose_bones(settings.id_data)]


def _is_graph(_settings: Any, tree: NodeTree) -> bool:
    return tree.bl_idname == "AnimGraphTree"


class AnimGraphRig(TakeOptions, PropertyGroup):
    graph: props.PointerProperty(
        type=NodeTree,
        name="Graph",
        description="The graph that drives this rig",
        poll=_is_graph,
        update=_changed,
        **OVERRIDABLE,
    )
    enabled: props.BoolProperty(
        name="Live",
        description="Let the graph drive the rig. Switching it off restores the rig",
        default=True,
        update=_changed,
        **OVERRIDABLE,
    )
    start_frame: props.IntProperty(
        name="Start Frame",
        description="The frame on which the graph starts to play. Before it, the first pose is held",
        default=1,
        min=EARLIEST_START,
        max=LAST_FRAME,
        update=_changed,
        **OVERRIDABLE,
    )
    unkeyed: props.EnumProperty(
        name="Unkeyed Bones",
        description="What bones do where a clip has no keys for them",
        items=[
            ("REST", "Rest Pose", "Go to rest"),
            ("POSE", "Rig's Pose", "Keep the pose that the rig had when the graph was switched on"),
        ],
        update=_changed,
        **OVERRIDABLE,
    )
    seed: props.IntProperty(
        name="Seed",
        description="Decides what Random Sequence nodes draw, unless they have a seed of their own",
        min=0,
        update=_tag,
        **OVERRIDABLE,
    )
    detail_level: props.IntProperty(
        name="Detail Level",
        description="0 is full detail. Controls and events whose Detail Limit is below this are skipped",
        min=0,
        soft_max=4,
        update=_changed,
        **OVERRIDABLE,
    )
    default_set: props.StringProperty(
        name="Default Set",
        description="The set that fills the graph's slots at the start, or empty for its first",
        search=_set_names,
        update=_changed,
        **OVERRIDABLE,
    )
    root_motion: props.EnumProperty(
        name="Root Motion",
        description="Where root motion adds up",
        items=[
            ("GRAPH", "As in the Graph", "Follow the graph's Output node"),
            *((name.upper(), title(name), about) for name, about in ROOT_MOTIONS.items()),
        ],
        update=_changed,
        **OVERRIDABLE,
    )
    root_bone: props.StringProperty(
        name="Root Bone",
        description="The bone that clips move the character by, or empty for the graph's choice",
        search=_bone_names,
        update=_changed,
        **OVERRIDABLE,
    )
    path: props.PointerProperty(
        type=Object,
        name="Path",
        description="What the graph's Follow Path follows for this rig, from where it stands",
        update=_changed,
        **OVERRIDABLE,
    )
    targets: target_list()
    own_mesh: props.PointerProperty(
        type=bpy.types.ID, description="The override that was made of its linked mesh", **OVERRIDABLE
    )
    stands_for: props.PointerProperty(
        type=Object, description="Of a copy in a crowd: the library override whose targets it uses"
    )
    up_axis: props.EnumProperty(
        name="Up Axis",
        description="The armature's axis that root motion turns about",
        items=[("AUTO", "Automatic", "From the feet to the hips"), *((axis, axis, "") for axis in UP_AXES)],
        update=_changed,
        **OVERRIDABLE,
    )
    show_dynamics: props.BoolProperty(
        name="Show Dynamics",
        description="Draw particles, links and colliders in the viewport while the rig is selected",
        default=True,
        **OVERRIDABLE,
    )
    swing_on_drag: props.BoolProperty(
        name="Swing on Drag",
        description="Swing the chains in the viewport while you move the rig, a target or a collider by hand",
        default=True,
        **OVERRIDABLE,
    )
    takes: props.CollectionProperty(
        type=AnimGraphTake, name="Takes", override={"LIBRARY_OVERRIDABLE", "USE_INSERTION"}
    )
    active_take: props.IntProperty(name="Active Take", description="The one being edited", **OVERRIDABLE)
    silenced: props.StringProperty(description="What a bake of final transforms has muted", **OVERRIDABLE)
    former_names: props.StringProperty(description="The names that its constraints once had", **OVERRIDABLE)
    recording: props.StringProperty(description="Driven parameters, frame by frame", **OVERRIDABLE)
    takeover: props.PointerProperty(type=AnimGraphRigBackup, **OVERRIDABLE)


def _map_changed(_settings: Any, _context: Context) -> None:
    for observer in map_observers:
        observer()


def _own_bones(row: Any, _context: Context, _text: str) -> list[str]:
    return list(row.id_data.bones.keys())


class AnimGraphJoint(PropertyGroup):
    """Its name is that of the joint."""

    bone: props.StringProperty(
        name="Bone", description="The bone that starts at this joint", search=_own_bones, update=_map_changed
    )


class AnimGraphSkeleton(PropertyGroup):
    bone_map: props.CollectionProperty(type=AnimGraphJoint, name="Bone Map")
    #: Of a skeleton that clips came with and whose origin is at its hips: the floor's height. Otherwise 0.
    floor: props.FloatProperty(options={"HIDDEN"})
    unit: props.FloatProperty(
        name="Unit",
        description="The metres in one unit of the skeleton that clips came with, for Keep Distances",
        default=1.0,
        min=1e-6,
        precision=4,
        options=set(),
        update=_map_changed,
    )
    rotation_modes: props.StringProperty(description="Of the bones of a skeleton that clips came with")
    former_names: props.StringProperty(description="The names that its bones once had")
    samples: props.StringProperty(description="Some vertices and poses, from which its body is recognised")


class AnimGraphCompanion(PropertyGroup):
    action: props.PointerProperty(type=bpy.types.Action)


class AnimGraphAction(PropertyGroup):
    skeleton: props.PointerProperty(
        type=bpy.types.Armature,
        name="Made For",
        description="The skeleton that the action was made for. On any other, it is retargeted",
        update=_tag,
    )
    solved: props.PointerProperty(
        type=bpy.types.Action, description="The action as it played on that skeleton's rig", update=_tag
    )
    solved_keys: props.StringProperty(description="Of such an action: a digest of the keys that were played")
    keep_distances: props.BoolProperty(
        name="Keep Distances",
        description="Travel as many metres as the source did, not as many leg lengths. The feet will slide",
        options=set(),
        update=_tag,
    )
    frame_rate: props.FloatProperty(
        name="Frame Rate",
        description="The frames per second that the action was made for, or 0 for the scene's",
        min=0.0,
        max=10_000.0,
        soft_max=240.0,
        step=100,
        options=set(),
        update=_tag,
    )
    is_for_keys: props.BoolProperty(
        description="Made to hold keys of ours, and not a clip", options={"HIDDEN"}
    )
    stands_for: props.PointerProperty(
        type=bpy.types.Action, description="The action whose place in a strip it takes while a graph is live"
    )
    stood_in: props.StringProperty(description="Of such an action: its strip, and a digest of its source")
    written_for: props.StringProperty(description="Of an action of ours: the slot of each rig or shape keys")
    rename_tags: props.StringProperty(description="The names in it that have been given to something else")
    baked_range: props.IntVectorProperty(size=2, description="Of a bake: its first and last frame")
    seam: props.StringProperty(description="Of a baked loop: what is left of its seam")
    companions: props.CollectionProperty(
        type=AnimGraphCompanion, description="Of a baked take: its shape keys, where Blender has no slots"
    )


CLASSES = [AnimGraphRigBackup, AnimGraphJoint, AnimGraphSkeleton, AnimGraphTake, AnimGraphTarget]
CLASSES += [AnimGraphRig, AnimGraphCompanion, AnimGraphAction]
_OWNERS = {
    bpy.types.Object: AnimGraphRig,
    bpy.types.Key: AnimGraphRigBackup,
    bpy.types.Action: AnimGraphAction,
    bpy.types.Armature: AnimGraphSkeleton,
}


def detach_graphs() -> list[tuple[Any, int]]:
    """Take the graphs out of Blender's evaluation, and return each rig with its graph's session ID.

    A reference to the graph itself would point at freed memory once its type is unregistered.
    """
    objects = getattr(bpy.data, "objects", ())
    attached = [(obj, graph.session_uid) for obj in objects if (graph := graph_of(obj))]
    for obj, _ in attached:
        obj.animgraph.graph = None
    for layer in (layer for scene in bpy.data.scenes for layer in scene.view_layers) if attached else ():
        if layer.depsgraph:
            layer.update()
    # With Persistent Data, a renderer keeps copies too. Switching that off frees them.
    for render in (scene.render for scene in getattr(bpy.data, "scenes", ())):
        if render.use_persistent_data and not render.is_property_readonly("use_persistent_data"):
            render.use_persistent_data = False
            render.use_persistent_data = True
    return attached


def attach_graphs(attached: list[tuple[Any, int]]) -> None:
    """Undo `detach_graphs`."""
    # Looking at a tree also makes Blender drop the Python object that it keeps of the freed type.
    trees = {tree.session_uid: tree for tree in getattr(bpy.data, "node_groups", ())}
    for obj, uid in attached:
        obj.animgraph.graph = trees[uid]


def register() -> None:
    targets.register()
    ownership.register()
    bpy.types.Scene.animgraph_posed_frame = props.StringProperty(  # type: ignore[attr-defined]
        description="In a saved file, the frame whose exact poses the rigs hold", options={"HIDDEN"}
    )
    bpy.types.Scene.animgraph_fault_markers = props.StringProperty(  # type: ignore[attr-defined]
        description="The frame and name of each marker that the last Quality Report made", options={"HIDDEN"}
    )
    bpy.types.Scene.animgraph_cache = props.IntProperty(  # type: ignore[attr-defined]
        name="Cache",
        description="The megabytes that all rigs together may keep, to jump to frames quickly",
        default=DEFAULT_BUDGET // 2**20,
        min=1,
        options=set(),
        update=_map_changed,
    )
    for owner, group in _OWNERS.items():
        owner.animgraph = props.PointerProperty(type=group, **OVERRIDABLE)  # type: ignore[attr-defined]


def unregister() -> None:
    targets.unregister()
    ownership.unregister()
    del bpy.types.Scene.animgraph_posed_frame  # type: ignore[attr-defined]
    del bpy.types.Scene.animgraph_fault_markers  # type: ignore[attr-defined]
    del bpy.types.Scene.animgraph_cache  # type: ignore[attr-defined]
    for owner in _OWNERS:
        del owner.animgraph  # type: ignore[attr-defined]
