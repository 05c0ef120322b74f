"""Script functions that scatter crowds."""

from collections.abc import Mapping
from typing import Any

import bpy
from bpy.types import Collection, Object

from ...runtime import AnimGraphError
from ...runtime.errors import suggestion
from .. import notices
from ..jobs import finish
from ..live.session import scene_of
from ..tools.crowd import scatter as scattering
from .arguments import as_rig

_SETTINGS = ("count", "seed", "spacing", "turn", "size", "pre_roll", "mix_sets")


def add_crowd(
    rig: Object, on: Object, vary: Mapping[str, tuple[float, float]] | None = None, **settings: Any
) -> Collection:
    """Scatter copies of a character over a mesh, or along a curve and the curves under it."""
    crowd: Any = new_crowd(as_rig(rig), on)
    try:
        for name, value in settings.items():
            if name not in _SETTINGS:
                raise AnimGraphError(f"A crowd has no setting '{name}'{suggestion(name, _SETTINGS)}")
            field = crowd.animgraph.bl_rna.properties[name]
            if not getattr(field, "hard_min", 0) <= value <= getattr(field, "hard_max", 1):
                raise AnimGraphError(f"A crowd's {name} cannot be {value!r}")
            setattr(crowd.animgraph, name, value)
        for name, ends in (vary or {}).items():
            variation = crowd.animgraph.variations.add()
            variation.name, (variation.low, variation.high) = name, ends
        scatter(crowd)
    except BaseException:
        bpy.data.collections.remove(crowd)
        raise
    return crowd


def scatter(crowd: Collection) -> list[Object]:
    """Make a crowd again from its settings, and return its rigs. Copies that were changed or used stay."""
    if not isinstance(crowd, Collection) or not crowd.is_property_set("animgraph"):
        raise AnimGraphError(f"{getattr(crowd, 'name', crowd)!r} is not a crowd")
    rigs, warnings = finish(scattering.scatter(crowd))
    notices.tell(*warnings)
    return rigs


def new_crowd(rig: Any, on: Any) -> Any:
    """A crowd with no copies yet."""
    if getattr(on, "type", None) not in ("MESH", "CURVE", "EMPTY"):
        raise AnimGraphError("A crowd needs a mesh or a curve to be scattered on")
    crowd: Any = bpy.data.collections.new("Crowd")
    scene_of(rig).collection.children.link(crowd)
    crowd.animgraph.character = rig
    setattr(crowd.animgraph, "surface" if on.type == "MESH" else "paths", on)
    return crowd
