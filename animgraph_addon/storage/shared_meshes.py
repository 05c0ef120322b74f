"""Which rig drives the shape keys of a mesh that several rigs share.

Blender keeps the values of shape keys on the mesh, so all objects with that mesh show one face.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import bakes
from .backup_record import record_of
from .key_actions import origin_of


def choose_drivers(
    animated_ids: Mapping[Any, Sequence[Any]], rank: Callable[[Any, Any], tuple[bool, ...]]
) -> dict[Any, Any]:
    """The rig for each mesh's shape keys. Of the rigs with the lowest `rank`, the last driver stays on.

    The choice is stored, so that neither a new copy nor a new name changes a face.
    """
    sharers: dict[Any, list[Any]] = {}
    for rig, group in animated_ids.items():
        for key in group[1:]:
            sharers.setdefault(key, []).append(rig)
    drivers = {}
    for key, rigs in sharers.items():
        # A copy is younger than its original. Linked shape keys store no choice, and must go by name.
        rigs.sort(key=lambda rig: rig.name_full if key.library else rig.session_uid)
        drivers[key] = rig = min(rigs, key=lambda rig: (rank(rig, key), not is_driver(rig, key)))
        if (len(rigs) > 1 or bakes.is_baked(key)) and not key.library and _driver_of(key) != origin_of(rig):
            record_of(key).driver = origin_of(rig)
    return drivers


def is_driver(rig: Any, key: Any) -> bool:
    """Whether no other rig was last chosen to drive these shape keys."""
    return _driver_of(key) in ("", origin_of(rig))


def _driver_of(key: Any) -> str:
    return record_of(key).driver if key.is_property_set("animgraph") else ""
