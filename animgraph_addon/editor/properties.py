"""Blender properties made from a node's fields, and their values as a description has them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from bpy import props
from bpy.types import Action, Context, PropertyGroup

from ...runtime import fields
from ...runtime.fields import Field, title
from ..scene.actions import action_name, find_action

_UNITS = {"": "NONE", "seconds": "TIME_ABSOLUTE", "length": "LENGTH", "angle": "ROTATION"}


def tidy(number: float) -> float:
    """0.1 for the 0.10000000149 that Blender stores."""
    return float(str(np.float32(number)))


def settings_classes(name: str, declared: Mapping[str, Field[Any]], is_entry: bool = False) -> list[type]:
    """A property group for these fields, after those that its lists need."""
    classes, annotations = [], {}
    for key, field in declared.items():
        if isinstance(field, fields.Entries):
            classes += settings_classes(name + key.title(), field.entry.fields, is_entry=True)
            annotations[key] = props.CollectionProperty(
                type=classes[-1], name=title(key), description=field.help
            )
        elif not isinstance(field, fields.PoseInput):
            annotations[key] = _property(key, field)
        if isinstance(field, fields.ActionName):
            annotations[f"{key}_name"] = props.StringProperty(
                description="Names the action if it goes missing"
            )
    if is_entry:
        annotations["uid"] = props.IntProperty(description="Ties the entry to its sockets", options=set())
    return [*classes, type(name, (PropertyGroup,), {"__annotations__": annotations})]


def _edited(settings: PropertyGroup, _context: Context) -> None:
    settings.id_data.edited()  # type: ignore[union-attr]


def _parameter_names(settings: Any, _context: Context, _text: str) -> list[str]:
    return list(settings.id_data.parameters.keys())


def _property(key: str, field: Field[Any]) -> Any:
    # A graph is shared between rigs, so what changes over time is a parameter and settings take no keys.
    common: dict[str, Any] = {"name": title(key), "description": field.help, "options": set()}
    if isinstance(field, fields.ActionName):

        def remember(settings: Any, context: Context) -> None:
            action = getattr(settings, key)
            setattr(settings, f"{key}_name", action_name(action) if action else "")
            _edited(settings, context)

        return props.PointerProperty(type=Action, update=remember, **common)
    common |= {"default": field.default, "update": _edited}
    match field:
        case fields.Number():
            unit: Any = _UNITS[field.unit]
            return props.FloatProperty(min=field.minimum, max=field.maximum, unit=unit, precision=3, **common)
        case fields.Integer():
            return props.IntProperty(min=field.minimum, max=field.maximum, **common)
        case fields.Boolean():
            return props.BoolProperty(**common)
        case fields.Vector():
            return props.FloatVectorProperty(subtype="XYZ", **common)
        case fields.Choice():
            return props.EnumProperty(items=[(k, title(k), v) for k, v in field.options.items()], **common)
        case fields.ParameterName():
            return props.StringProperty(search=_parameter_names, search_options=set(), **common)
    return props.StringProperty(**common)


def read(settings: Any, key: str, field: Field[Any]) -> Any:
    if isinstance(field, fields.PoseInput):
        return None
    value = getattr(settings, key)
    if isinstance(field, fields.ActionName):
        return action_name(value) if value else getattr(settings, f"{key}_name")
    if isinstance(field, fields.Vector):
        return tuple(map(tidy, value))
    return tidy(value) if isinstance(field, fields.Number) else value


def write(settings: Any, key: str, field: Field[Any], value: Any) -> None:
    if isinstance(field, fields.ActionName):
        setattr(settings, key, find_action(value))
        if not getattr(settings, key):
            setattr(settings, f"{key}_name", value)
    elif value is not None:
        setattr(settings, key, value)


def is_needed(settings: Any, field: Field[Any]) -> bool:
    return field.needs is None or getattr(settings, field.needs[0]) == field.needs[1]
