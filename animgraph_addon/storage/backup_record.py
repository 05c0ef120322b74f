"""What is stored on a data-block that a graph drives, so that it can be restored."""

import json
from typing import Any

from bpy.props import BoolProperty, PointerProperty, StringProperty
from bpy.types import ID, Action, PropertyGroup

from ..data.paths import Address

OVERRIDABLE: dict[str, Any] = {"override": {"LIBRARY_OVERRIDABLE"}, "options": set()}


class AnimGraphRigBackup(PropertyGroup):
    is_active: BoolProperty(description="A graph drives this data-block", **OVERRIDABLE)
    aside_action: PointerProperty(type=Action, description="The action that was active", **OVERRIDABLE)
    aside: StringProperty(description="That action's slot and mixing, and the tracks muted", **OVERRIDABLE)
    pose: StringProperty(description="The bones' channels before the graph", **OVERRIDABLE)
    values: StringProperty(description="The own values of the curves that are overwritten", **OVERRIDABLE)
    own_action: PointerProperty(type=Action, description="Keys that play with the graph", **OVERRIDABLE)
    own_slot: StringProperty(description="The slot of those keys", **OVERRIDABLE)
    own_mixing: StringProperty(description="How those keys mix with the NLA", **OVERRIDABLE)
    baked_action: PointerProperty(type=Action, description="The result of the last bake", **OVERRIDABLE)
    baked_path: StringProperty(description="Digests of the object's curves that it shares", **OVERRIDABLE)
    inherited: StringProperty(
        description="Digests of the curves copied from the earlier action", **OVERRIDABLE
    )
    bones: StringProperty(description="The bones as they were last seen", **OVERRIDABLE)
    stacks: StringProperty(description="The constraints or shape keys as they were last seen", **OVERRIDABLE)
    clips: StringProperty(description="The clips that there were when the graph stopped", **OVERRIDABLE)
    former_names: StringProperty(description="Of shape keys: the names that they once had", **OVERRIDABLE)
    driver: StringProperty(description="Of shape keys: which of their rigs drives them", **OVERRIDABLE)
    properties: StringProperty(description="The user's properties that parameters borrow", **OVERRIDABLE)
    unbaked_action: PointerProperty(type=Action, description="Set aside before any bake", **OVERRIDABLE)
    origin: StringProperty(description="The same on a rig and its copy, until they are parted", **OVERRIDABLE)
    kept_values: StringProperty(description="Parameters that a library override would lose", **OVERRIDABLE)
    unbaked: StringProperty(description="The rest of what was set aside then", **OVERRIDABLE)


def record_of(block: Any) -> Any:
    return block.animgraph.takeover if block.id_type == "OBJECT" else block.animgraph


def is_taken(block: ID) -> bool:
    # Merely reading the property would add it to the data-block.
    return block.is_property_set("animgraph") and bool(record_of(block).is_active)


def own_values(block: ID) -> dict[Address, float]:
    """What the curves that a graph is overwriting had been."""
    return {(path, index): value for path, index, value in json.loads(record_of(block).values or "[]")}


def store_own_values(block: ID, values: dict[Address, float]) -> None:
    record_of(block).values = json.dumps([[*address, value] for address, value in values.items()])
