"""Takes and the options of a bake, as they are stored in the file."""

from typing import Any

from bpy import props
from bpy.types import Action, Context, PropertyGroup

from ...runtime.analysis.reduction import Tolerance
from ...runtime.limits import LAST_FRAME
from ...runtime.names import title
from ...runtime.nodes.output import ROOT_MOTIONS
from ...runtime.playback.solo import branches
from .backup_record import OVERRIDABLE
from .key_actions import is_made_for_keys

#: In bytes. An FBX take is named after an NLA strip, whose name Blender limits to this.
LONGEST_NAME = 63
MOST_RATE = 1000.0
PREFIX = "take_"


def _collections(settings: Any, context: Any, _text: str) -> list[str]:
    """An operator belongs to no rig, and means the active one."""
    rig = settings.id_data if hasattr(settings.id_data, "pose") else context.object
    return list(rig.data.collections_all.keys()) if rig and rig.pose else []


class BakeSettings:
    rate: props.FloatProperty(
        name="Sample Rate",
        description="Samples a second, or 0 for one on each frame. The last frame is always sampled",
        min=0.0,
        max=MOST_RATE,
        soft_max=240.0,
        step=100,
        **OVERRIDABLE,
    )
    bones: props.EnumProperty(
        name="Bones",
        description="The bones that get keys",
        items=[
            ("ALL", "All", "Every bone"),
            ("DEFORM", "Deforming", "The bones that deform meshes"),
            ("SELECTED", "Selected", "The bones that are selected"),
            ("COLLECTION", "Collection", "The bones of a bone collection"),
        ],
        **OVERRIDABLE,
    )
    bone_collection: props.StringProperty(
        name="Collection", description="The bone collection to bake", search=_collections, **OVERRIDABLE
    )
    reduce: props.BoolProperty(
        name="Reduce Keys", description="Leave out the keys that can be spared within an error", **OVERRIDABLE
    )
    max_distance: props.FloatProperty(
        name="Distance",
        description="How far a bone's own location may be off",
        default=Tolerance().distance,
        min=0.0,
        step=0.01,
        precision=4,
        subtype="DISTANCE",
        **OVERRIDABLE,
    )
    max_angle: props.FloatProperty(
        name="Angle",
        description="How far a bone's own rotation may be off. In radians, it also bounds scales and sliders",
        default=Tolerance().angle,
        min=0.0,
        max=1.0,
        step=1,
        precision=3,
        subtype="ANGLE",
        **OVERRIDABLE,
    )
    final: props.BoolProperty(
        name="Final Transforms",
        description="Key the bones where their constraints and drivers put them, to play without those",
        **OVERRIDABLE,
    )


class TakeOptions:
    """The same settings with `PREFIX`, for a rig's own group.

    Blender 5 loses an override within a nested group that the linked rig has never used.
    """

    take_nla: props.BoolProperty(
        name="NLA Strips", description="Also put each baked take on a muted NLA track", **OVERRIDABLE
    )


TakeOptions.__annotations__ |= {PREFIX + name: each for name, each in BakeSettings.__annotations__.items()}


def _branches(take: Any) -> list[Any]:
    graph = take.id_data.animgraph.graph
    return branches(graph.definition()) if graph else []


def _nodes(take: Any, _context: Context, _text: str) -> list[str]:
    return list(dict.fromkeys(branch.node for branch in _branches(take)))


def _inputs(take: Any, _context: Context, _text: str) -> list[str]:
    return [branch.input for branch in _branches(take) if branch.node == take.node]


class AnimGraphTake(PropertyGroup):
    name: props.StringProperty(name="Name", description="What the take is called in exports", **OVERRIDABLE)
    use: props.BoolProperty(name="Use", description="Bake and export this take", default=True, **OVERRIDABLE)
    frame_start: props.IntProperty(
        name="Start", description="The first frame", default=1, min=-LAST_FRAME, max=LAST_FRAME, **OVERRIDABLE
    )
    frame_end: props.IntProperty(
        name="End", description="The last frame", default=250, min=-LAST_FRAME, max=LAST_FRAME, **OVERRIDABLE
    )
    timeline: props.PointerProperty(
        type=Action,
        name="Parameter Keys",
        description="The action with the take's own parameter keys. Without one, it is a part of the shot",
        poll=lambda _take, action: is_made_for_keys(action),
        **OVERRIDABLE,
    )
    node: props.StringProperty(
        name="Node",
        description="The state machine or blend space that plays one input alone, or empty for none",
        search=_nodes,
        **OVERRIDABLE,
    )
    input: props.StringProperty(
        name="Input", description="The state or blend sample that plays alone", search=_inputs, **OVERRIDABLE
    )
    one_cycle: props.BoolProperty(
        name="One Cycle", description="Last as long as that input takes to play once", **OVERRIDABLE
    )
    loop: props.BoolProperty(
        name="Loop",
        description="Let dynamics settle, and make the last frame repeat the first in pose and speed",
        **OVERRIDABLE,
    )
    root_motion: props.EnumProperty(
        name="Root Motion",
        description="Where root motion adds up in this take",
        items=[
            ("RIG", "As on the Rig", "Follow the rig's settings"),
            *((name.upper(), title(name), about) for name, about in ROOT_MOTIONS.items()),
        ],
        **OVERRIDABLE,
    )
    action: props.PointerProperty(type=Action, name="Baked", description="The last bake", **OVERRIDABLE)
