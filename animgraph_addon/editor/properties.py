"""Making Blender properties from a node's fields, and reading and writing their values."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from bpy import props
from bpy.types import Action, Collection, Context, NodeTree, Object, PropertyGroup

from ...runtime import fields
from ...runtime.fields import Field
from ...runtime.names import title
from ..clips.actions import action_name, find_action, is_clip
from ..data.animated_ids import can_be_rig, find_animated_ids, property_names
from ..data.floats import tidy as tidy
from ..storage.settings import graph_of, rig_of
from ..storage.targets import find_collection, find_object
from . import curve_widgets

_UNITS = {"": "NONE", "seconds": "TIME_ABSOLUTE", "length": "LENGTH", "angle": "ROTATION"}
#: For each kind of data-block that a setting can name, its type and the way to find one.
_DATA: dict[type, tuple[type, Callable[[str], Any]]] = {
    fields.ActionName: (Action, find_action),
    fields.ObjectName: (Object, find_object),
    fields.CollectionName: (Collection, find_collection),
}
_SUBTYPES: dict[str, Any] = {"": "XYZ", "length": "TRANSLATION", "angle": "EULER"}


def name_of(block: Any) -> str:
    """A linked data-block may share its plain name."""
    if isinstance(block, Action):
        return action_name(block)
    find = find_object if isinstance(block, Object) else find_collection
    return block.name if not block.library or find(block.name) == block else block.name_full


def label_of(key: str, field: Field[Any]) -> str:
    return field.label or title(key)


def settings_classes(name: str, declared: Mapping[str, Field[Any]], is_entry: bool = False) -> list[type]:
    """A property group for these fields, after those that its lists need."""
    classes, annotations = [], {}
    for key, field in declared.items():
        if isinstance(field, fields.Entries):
            classes += settings_classes(name + key.title(), field.entry.fields, is_entry=True)
            annotations[key] = props.CollectionProperty(
                type=classes[-1], name=title(key), description=field.help
            )
        elif not isinstance(field, fields.PoseInput | fields.Bundle):
            annotations |= properties_for(key, field)
    if is_entry:
        annotations["uid"] = props.IntProperty(description="Ties the entry to its sockets", options=set())
        annotations["spot"] = props.FloatVectorProperty(
            description="The entry's position in a diagram", size=2, options=set()
        )
        annotations["is_open"] = props.BoolProperty(
            name="Settings", description="Show the settings", options=set()
        )
    return [*classes, type(name, (PropertyGroup,), {"__annotations__": annotations})]


def edited(settings: Any, _context: Context) -> None:
    settings.id_data.edited(settings)


def _node_of(settings: Any) -> Any:
    """The node that a group of settings, or an entry in one of its lists, belongs to."""
    nodes = settings.id_data.graph_nodes()
    return next(node for node in nodes if node.holds(settings))


def _is_offered(_settings: Any, block: Any) -> bool:
    return not isinstance(block, Action) or is_clip(block)


def rig_for(settings: Any, context: Any) -> Any:
    """The active rig, or else any that runs the graph."""
    rig = rig_of(context.object)
    running = (obj for obj in context.scene.objects if graph_of(obj) == settings.id_data)
    return rig if can_be_rig(rig) else next(running, None)


def _parameter_names(settings: Any, _context: Context, _text: str) -> list[str]:
    return list(settings.id_data.visible_parameters())


def _slot_names(settings: Any, _context: Context, _text: str) -> list[str]:
    return list(settings.id_data.slots.keys())


def _input_names(settings: Any, _context: Context, _text: str) -> list[str]:
    return [entry.name for entry in _node_of(settings).settings.inputs if entry.name]


def bone_names(settings: Any, context: Any, _text: str) -> list[str]:
    rig = rig_for(settings, context)
    if not rig or rig.type != "ARMATURE":
        return []
    return list((rig.data.edit_bones if rig.mode == "EDIT" else rig.data.bones).keys())


def _curve_names(settings: Any, context: Any, _text: str) -> list[str]:
    rig = rig_for(settings, context)
    return sorted(property_names(find_animated_ids([rig])[rig]) - {"animgraph"}) if rig else []


_SUGGESTIONS: dict[type, Callable[..., list[str]]] = {
    fields.ParameterName: _parameter_names,
    fields.SlotName: _slot_names,
    fields.InputReference: _input_names,
    fields.BoneName: bone_names,
    fields.PairedName: bone_names,
    fields.CurveName: _curve_names,
}


class AnimGraphBoneWeight(PropertyGroup):
    name: props.StringProperty(
        name="Bone", description="A bone, a shape key or a custom property", search=bone_names, update=edited
    )
    weight: props.FloatProperty(
        name="Weight",
        description="The bone's weight in the mask",
        default=1.0,
        min=0.0,
        max=1.0,
        subtype="FACTOR",
        options=set(),
        update=edited,
    )


def properties_for(key: str, field: Field[Any]) -> dict[str, Any]:
    """The property of that name, and any that it needs beside it."""
    # A graph is shared between rigs, so what changes over time is a parameter and settings take no keys.
    common: dict[str, Any] = {"name": label_of(key, field), "description": field.help, "options": set()}

    def remember_block(settings: Any, context: Context) -> None:
        block = getattr(settings, key)
        setattr(settings, f"{key}_name", name_of(block) if block else "")
        edited(settings, context)

    def follow_name(entry: Any, context: Context) -> None:
        old, entry.settled_name = entry.settled_name, getattr(entry, key)
        if old:
            _node_of(entry).follow_rename(old, entry.settled_name)
        edited(entry, context)

    match field:
        case fields.DataName():
            kept = props.StringProperty(description="Names it if it goes missing")
            kind: Any = _DATA[type(field)][0]
            pointer = props.PointerProperty(type=kind, update=remember_block, poll=_is_offered, **common)
            return {key: pointer, f"{key}_name": kept}
        case fields.InputName():
            kept = props.StringProperty(description="The name before the one being typed")
            return {key: props.StringProperty(update=follow_name, **common), "settled_name": kept}
        case fields.Curve():
            return {key: props.PointerProperty(type=NodeTree, update=edited, **common)}
        case fields.BoneWeights() | fields.BoneList():
            active = props.IntProperty(name="Active Bone", description="The one being edited", options=set())
            joints = props.StringProperty(description="The bones of the humanoid that it was filled from")
            rows = props.CollectionProperty(type=AnimGraphBoneWeight, **common)
            return {key: rows, f"{key}_index": active, f"{key}_joints": joints}
    made = {key: _plain_property(field, common | {"default": field.default, "update": edited})}
    if field.optional:
        about: Any = {"name": "Override", "description": "Use this value in place of the node's"}
        made[f"use_{key}"] = props.BoolProperty(**common | about, update=edited)
    return made


def _plain_property(field: Field[Any], common: dict[str, Any]) -> Any:
    match field:
        case fields.Number():
            unit: Any = _UNITS[field.unit]
            # A fraction would go through its whole range in a short drag.
            common["step"] = 1 if field.maximum - field.minimum <= 1 else 3
            return props.FloatProperty(min=field.minimum, max=field.maximum, unit=unit, precision=3, **common)
        case fields.Integer():
            return props.IntProperty(min=field.minimum, max=field.maximum, **common)
        case fields.Boolean():
            return props.BoolProperty(**common)
        case fields.Vector():
            return props.FloatVectorProperty(subtype=_SUBTYPES[field.unit], **common)
        case fields.Choice():
            return props.EnumProperty(items=[(k, title(k), v) for k, v in field.options.items()], **common)
    if search := _SUGGESTIONS.get(type(field)):
        return props.StringProperty(search=search, search_options={"SUGGESTION"}, **common)
    return props.StringProperty(**common)


def read(settings: Any, key: str, field: Field[Any]) -> Any:
    if isinstance(field, fields.PoseInput | fields.Bundle) or (
        field.optional and not getattr(settings, f"use_{key}")
    ):
        return None
    value = getattr(settings, key)
    match field:
        case fields.DataName():
            return name_of(value) if value else getattr(settings, f"{key}_name")
        case fields.BoneWeights():
            weights = {row.name: tidy(row.weight) for row in value if row.name}
            joints = getattr(settings, f"{key}_joints")
            return weights | ({fields.JOINTS: json.loads(joints)} if weights and joints else {})
        case fields.BoneList():
            return tuple(dict.fromkeys(row.name for row in value if row.name))
        case fields.Curve():
            return curve_widgets.read(value)
        case fields.Vector():
            return tuple(map(tidy, value))
    return _declared_number(value, field) if isinstance(field, fields.Number) else value


def _declared_number(stored: float, field: fields.Number) -> float:
    """A default or a limit, such as an angle in radians, may have more digits than Blender stores."""
    exact = (field.default, field.minimum, field.maximum)
    return next((number for number in exact if np.float32(number) == stored), tidy(stored))


def write(settings: Any, key: str, field: Field[Any], value: Any) -> None:
    """None leaves the property as it is."""
    if value is None:
        return
    if isinstance(field, fields.DataName):
        setattr(settings, key, _DATA[type(field)][1](value))
        if not getattr(settings, key):
            setattr(settings, f"{key}_name", value)
    elif isinstance(field, fields.Curve):
        setattr(settings, key, curve_widgets.new_holder(value))
    elif isinstance(field, fields.BoneWeights | fields.BoneList):
        getattr(settings, key).clear()
        weights = dict(value) if isinstance(value, dict) else dict.fromkeys(value, 1.0)
        joints = weights.pop(fields.JOINTS, None)
        setattr(settings, f"{key}_joints", json.dumps(joints) if joints else "")
        for name, weight in weights.items():
            row = getattr(settings, key).add()
            row.name, row.weight = name, weight
    else:
        setattr(settings, key, value)
    if field.optional:
        setattr(settings, f"use_{key}", True)


def is_needed(field: Field[Any], *owners: Any) -> bool:
    """`owners` are an entry, if the field is one's, and the node's settings."""
    if field.needs is None:
        return True
    keys, *values = field.needs
    for key in (keys,) if isinstance(keys, str) else keys:
        for owner in owners:
            if hasattr(owner, key) and getattr(owner, f"use_{key}", True):
                return getattr(owner, key) in values
    return False
