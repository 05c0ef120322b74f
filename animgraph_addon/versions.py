"""Everything that differs between the supported Blender versions.

Blender 4.4 split actions into slots, and 5.0 removed the older interface. Callers name a slot by
its identifier, which is the empty string where Blender has no slots.
"""

from collections.abc import Iterator
from typing import Any

import bpy
from bpy.types import ID, Action, AnimData, FCurve, Node

HAS_SLOTS = "slots" in bpy.types.Action.bl_rna.properties
#: Blender 5 draws the same number of points for each span between knots. Earlier ones go by control points.
SAMPLES_NURBS_BY_SPAN = bpy.app.version >= (5, 0)
_HAS_SYSTEM_PROPERTIES = "bl_system_properties_get" in getattr(Node.bl_rna, "functions")  # noqa: B009


def slots(action: Action, id_type: str) -> list[str]:
    """The slots of `action` that can animate a data-block of `id_type`, such as 'OBJECT'."""
    if not HAS_SLOTS:
        return [""]
    return [s.identifier for s in action.slots if s.target_id_type in (id_type, "UNSPECIFIED")]


def slot_of(user: Any) -> str:
    """The slot that animation data or an NLA strip plays."""
    return user.action_slot.identifier if HAS_SLOTS and user.action_slot else ""


def fcurves(action: Action | None, slot: str) -> Any:
    """The F-curve collection of one slot, or None if it has none."""
    if action is None:
        return None
    if not HAS_SLOTS:
        return getattr(action, "fcurves")  # noqa: B009
    handle = getattr(action.slots.get(slot), "handle", None)
    return next((bag.fcurves for bag in _channelbags(action) if bag.slot_handle == handle), None)


def all_fcurves(action: Action) -> Iterator[FCurve]:
    """The F-curves of every slot."""
    bags: list[Any] = _channelbags(action) if HAS_SLOTS else [action]
    for bag in bags:
        yield from bag.fcurves


def count_fcurves(action: Action) -> int:
    """In all slots."""
    bags: list[Any] = _channelbags(action) if HAS_SLOTS else [action]
    return sum(len(bag.fcurves) for bag in bags)


def all_groups(action: Action) -> Iterator[Any]:
    """The groups of F-curves of every slot."""
    bags: list[Any] = _channelbags(action) if HAS_SLOTS else [action]
    for bag in bags:
        yield from bag.groups


def ensure_slot(action: Action, owner: ID) -> str:
    """Make `action` ready to take keys for `owner`, in a slot named after it."""
    if not HAS_SLOTS:
        setattr(action, "id_root", owner.id_type)  # noqa: B010
        return ""
    named = (s for s in action.slots if (s.target_id_type, s.name_display) == (owner.id_type, owner.name))
    slot = next(named, None) or action.slots.new(owner.id_type, owner.name)
    return slot.identifier


def add_slot(action: Action, id_type: str, name: str) -> str:
    """Without slots, one action holds the curves of an object and of shape keys side by side."""
    return action.slots.new(id_type, name).identifier if HAS_SLOTS else ""  # type: ignore[arg-type]


def isolate_slot(action: Action, slot: str, name: str) -> str:
    """Remove all other slots and rename this one. Returns its new identifier."""
    if not HAS_SLOTS:
        return ""
    for other in [each.identifier for each in action.slots if each.identifier != slot]:
        action.slots.remove(action.slots[other])
    action.slots[0].name_display = name
    return action.slots[0].identifier


def new_fcurve(action: Action, slot: str, path: str, index: int, group: str = "") -> FCurve:
    """Add an empty F-curve to a slot."""
    bag: Any = action
    if HAS_SLOTS:
        layer = action.layers[0] if action.layers else action.layers.new("Layer")
        strip: Any = layer.strips[0] if layer.strips else layer.strips.new(type="KEYFRAME")
        bag = strip.channelbag(action.slots[slot], ensure=True)
    curve: FCurve = bag.fcurves.new(path, index=index)
    if group:
        curve.group = bag.groups.get(group) or bag.groups.new(group)
    return curve


def assign(animation: AnimData, action: Action | None, slot: str = "") -> None:
    """Make `action` the active one. Without its slot, Blender would play nothing."""
    animation.action = action
    if HAS_SLOTS and action is not None and slot in action.slots:
        animation.action_slot = action.slots[slot]


def canvas_location(node: Node) -> tuple[float, float]:
    """Where a node is in the editor. `location` counts from its frame, and only 4.4 added another."""
    x, y = node.location[0], node.location[1]
    while node.parent:
        node = node.parent
        x, y = x + node.location[0], y + node.location[1]
    return x, y


def stored_properties(node: Any) -> dict[str, Any]:
    """The properties that were set on a node, as plain data. Blender 5 keeps them apart from custom ones."""
    owner = node.bl_system_properties_get() if _HAS_SYSTEM_PROPERTIES else node
    return {} if owner is None else owner.id_properties_ensure().to_dict()


def handlers_after_reading() -> list[Any]:
    """The handler lists for a file that was opened, and from 4.3 on for data that was appended or linked."""
    names = ("load_post", "blend_import_post")
    return [getattr(bpy.app.handlers, name) for name in names if hasattr(bpy.app.handlers, name)]


def selected_bones(rig: Any) -> list[str]:
    """Blender 5 keeps the selection on pose bones."""
    if rig.mode == "EDIT":
        return [bone.name for bone in rig.data.edit_bones if bone.select]
    return [bone.name for bone in rig.pose.bones if (bone if hasattr(bone, "select") else bone.bone).select]


def is_bone_visible(posed: Any) -> bool:
    """Blender 5 hides pose bones apart from edit bones."""
    collections = posed.bone.collections
    is_listed = not collections or any(collection.is_visible_effectively for collection in collections)
    return is_listed and not (posed if hasattr(posed, "hide") else posed.bone).hide


def modifier_inputs(modifier: Any) -> dict[str, Any]:
    """What a Geometry Nodes modifier gives its node group, by the path that keys it."""
    if modifier.type != "NODES":
        return {}
    if not hasattr(modifier, "properties"):
        return {f'{modifier.path_from_id()}["{name}"]': given for name, given in modifier.items()}
    inputs = modifier.properties.inputs if modifier.properties else None
    sockets = [getattr(inputs, rna.identifier) for rna in inputs.bl_rna.properties] if inputs else []
    return {each.path_from_id("value"): each.value for each in sockets if hasattr(each, "value")}


def _channelbags(action: Any) -> list[Any]:
    # A struct that is reached through collections carries its ancestors, and Blender copies those for each
    # key that is read. One that a function returns has none, so its keys are read three times as fast.
    strips = (strip for layer in action.layers for strip in layer.strips)
    return [strip.channelbag(bag.slot) if bag.slot else bag for strip in strips for bag in strip.channelbags]
