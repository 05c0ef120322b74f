"""Finding the data-blocks that a data-block's settings point at."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from bpy.types import ID, DriverTarget, MaterialSlot

from ...storage.armature import pose_bones

#: The properties that only lead back to settings that are walked anyway, or to a simulation's results.
_NOT_FOLLOWED = {"rna_type", "parent", "active_material", "internal_links", "node", "paired_output", "bakes"}
_NOT_FOLLOWED |= {"point_cache", "particles", "child_particles", "panels", "panel_states", "node_warnings"}
_NOT_FOLLOWED |= {"solver_result", "sampled_points"}


class IDPointer(NamedTuple):
    owner: Any
    name: str
    is_custom: bool = False

    @property
    def target(self) -> Any:
        return self.owner[self.name] if self.is_custom else getattr(self.owner, self.name)

    @property
    def is_read(self) -> bool:
        """Whether a driver only reads the target, which is then no part of the owner."""
        return isinstance(self.owner, DriverTarget)

    def point_at(self, target: Any) -> None:
        if self.is_custom:
            self.owner[self.name] = target
            return
        if isinstance(self.owner, MaterialSlot):
            # So that the mesh stays shared.
            self.owner.link = "OBJECT"
        setattr(self.owner, self.name, target)


def pieces(block: Any) -> list[Any]:
    """A data-block, and the shape keys or nodes that Blender copies with it."""
    return [block, *filter(None, (getattr(block, name, None) for name in ("shape_keys", "node_tree")))]


def sections(block: Any) -> dict[str, list[Any]]:
    """The structs that hold its settings, in groups."""
    data = getattr(block, "animation_data", None)
    found = {"own": [block], "drivers": _within(curve.driver for curve in (data.drivers if data else ()))}
    if block.id_type == "NODETREE":
        found["nodes"] = _within(block.nodes)
    elif block.id_type == "OBJECT":
        bones, bodies = list(pose_bones(block)), (block.rigid_body, block.rigid_body_constraint)
        field = block.field if block.field and block.field.type != "NONE" else None
        found |= {
            "modifiers": _within(block.modifiers),
            "constraints": _within(block.constraints),
            "bones": bones,
            "bone constraints": _within(each for bone in bones for each in bone.constraints),
            "materials": list(block.material_slots),
            "physics": list(filter(None, (*bodies, field))),
        }
    return found


def pointers_in(block: Any) -> Iterator[IDPointer]:
    """All pointers that are set, except an object's parent."""
    for piece in pieces(block):
        for structs in sections(piece).values():
            for struct in structs:
                yield from pointers_of(struct)


def pointers_of(struct: Any) -> Iterator[IDPointer]:
    yield from (IDPointer(struct, name) for name in _fields(struct).pointers if getattr(struct, name))
    custom = custom_values(struct)
    yield from (IDPointer(struct, name, True) for name, value in custom.items() if isinstance(value, ID))


def custom_values(struct: Any) -> dict[str, Any]:
    """Before Blender 5, the inputs of a Geometry Nodes modifier are among them."""
    try:
        return {name: value for name, value in struct.items() if name not in struct.bl_rna.properties}
    except TypeError:
        # This kind of struct can have none.
        return {}


class _Fields(NamedTuple):
    pointers: list[str]
    structs: list[str]
    lists: list[str]


_known: dict[tuple[str, ...], _Fields] = {}


def _fields(struct: Any) -> _Fields:
    rna = struct.bl_rna
    # Blender 5 makes a type for each input of a node group, and their names repeat.
    key = rna.identifier, getattr(rna.properties.get("value"), "type", ""), *rna.properties.keys()
    if key not in _known:
        found = _known[key] = _Fields([], [], [])
        for field in rna.properties:
            if field.type in ("POINTER", "COLLECTION") and field.identifier not in _NOT_FOLLOWED:
                if not _is_block(field.fixed_type):
                    (found.lists if field.type == "COLLECTION" else found.structs).append(field.identifier)
                elif not field.is_readonly:
                    found.pointers.append(field.identifier)
    return _known[key]


def _is_block(rna: Any) -> bool:
    return rna is not None and (rna.identifier == "ID" or _is_block(rna.base))


def _within(structs: Iterable[Any]) -> list[Any]:
    """These structs, and all the structs nested in them."""
    found = list(structs)
    seen = set(found)
    for struct in found:
        fields = _fields(struct)
        inner = [getattr(struct, name) for name in fields.structs]
        for each in (*inner, *(item for name in fields.lists for item in getattr(struct, name))):
            if each is not None and each not in seen and not isinstance(each, ID):
                seen.add(each)
                found.append(each)
    return found
