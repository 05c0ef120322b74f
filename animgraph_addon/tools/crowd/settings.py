"""The settings of a crowd, which are stored on its collection."""

from typing import Any

import bpy
from bpy import props
from bpy.types import Collection, Object, PropertyGroup

from ...data.hierarchy import hierarchy_of, is_copy, shape_keys_of
from ...storage.settings import graph_of

MOST_COPIES = 10_000


def _variable_names(variation: Any, _context: Any, _text: str) -> list[str]:
    if not (rig := variation.id_data.animgraph.character) or not graph_of(rig):
        return []
    keys = shape_keys_of(hierarchy_of(rig))
    shape_names = (shape.name for key in keys for shape in key.key_blocks[1:])
    return [*rig.animgraph.graph.definition().parameters, *shape_names]


def _number(name: str, about: str, default: float, **more: Any) -> Any:
    return props.FloatProperty(name=name, description=about, default=default, options=set(), **more)


class AnimGraphVariation(PropertyGroup):
    name: props.StringProperty(name="Name", description="A parameter or a shape key", search=_variable_names)
    low: _number("From", "The least that a copy gets", 0.0)
    high: _number("To", "The most that a copy gets", 1.0)


class AnimGraphCrowd(PropertyGroup):
    character: props.PointerProperty(
        type=Object, name="Character", description="The rig to copy", poll=lambda _, obj: bool(graph_of(obj))
    )
    surface: props.PointerProperty(
        type=Object,
        name="Surface",
        description="The mesh to scatter over, if there are no paths",
        poll=lambda _, obj: obj.type == "MESH",
    )
    paths: props.PointerProperty(
        type=Object,
        name="Paths",
        description="The curve to scatter along, together with any curves that are its children",
        poll=lambda _, obj: obj.type in ("CURVE", "EMPTY"),
    )
    count: props.IntProperty(
        name="Count",
        description="How many copies",
        default=20,
        min=1,
        max=MOST_COPIES,
        soft_max=1000,
        options=set(),
    )
    seed: props.IntProperty(
        name="Seed", description="Each seed gives a different crowd", min=0, options=set()
    )
    spacing: _number("Spacing", "The least distance between two copies", 1.0, min=0.0, unit="LENGTH")
    turn: _number(
        "Turn",
        "On a surface, the most that a copy is turned from the character's facing",
        3.141593,
        min=0.0,
        max=3.141593,
        subtype="ANGLE",
    )
    size: _number("Size", "The fraction by which a copy may be larger or smaller", 0.05, min=0.0, max=0.9)
    pre_roll: _number(
        "Pre-Roll",
        "Each copy starts between half of this and all of it before the character does",
        4.0,
        min=0.0,
        max=120.0,
        unit="TIME_ABSOLUTE",
    )
    mix_sets: props.BoolProperty(
        name="Mix Sets", description="Give each copy any one of the graph's sets", default=True, options=set()
    )
    variations: props.CollectionProperty(type=AnimGraphVariation, name="Variations")


def crowd_of(obj: Any) -> Any:
    """The crowd that an object is in, or else the first that is made of it."""
    crowds: list[Any] = [each for each in bpy.data.collections if each.is_property_set("animgraph")]
    holding = (
        each for each in crowds if (each.animgraph.character or is_copy(obj)) and obj.name in each.objects
    )
    return next(holding, None) or next((each for each in crowds if each.animgraph.character == obj), None)


def register() -> None:
    Collection.animgraph = props.PointerProperty(type=AnimGraphCrowd)  # type: ignore[attr-defined]
    Object.animgraph_member = props.StringProperty(  # type: ignore[attr-defined]
        description="Of a copy's rig: its index in the crowd, and how the copy was made", options={"HIDDEN"}
    )


def unregister() -> None:
    del Object.animgraph_member  # type: ignore[attr-defined]
    del Collection.animgraph  # type: ignore[attr-defined]
