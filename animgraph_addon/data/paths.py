"""Building, splitting and resolving Blender's data paths, such as `pose.bones["hand.L"].location`."""

import re
from functools import lru_cache
from typing import Any

from bpy.types import ID
from bpy.utils import escape_identifier, unescape_identifier

from ...runtime.names import spelled

#: One animatable number: a data path and an array index, which is 0 for a single value.
Address = tuple[str, int]
#: The properties of an object's delta transform.
DELTAS = ("delta_location", "delta_rotation_euler", "delta_rotation_quaternion", "delta_scale")

_QUOTED = r'\["((?:[^"\\]|\\.)*)"\]'
_BONE = re.compile(rf"pose\.bones{_QUOTED}\.?(.*)", re.DOTALL)
_LAST_STEP = re.compile(rf"(.*?)(?:{_QUOTED}|\.?(\w+))", re.DOTALL)


def custom_property(name: str) -> str:
    return f'["{escape_identifier(name)}"]'


def bone_property(bone: str, name: str) -> str:
    return f"pose.bones{custom_property(bone)}.{name}"


@lru_cache(maxsize=2**12)
def split_bone(path: str) -> tuple[str, str] | None:
    """The bone that a path leads into, and the rest of the path."""
    match = _BONE.fullmatch(path)
    return (unescape_identifier(match[1]), match[2]) if match else None


def first_name(path: str) -> str:
    """The first name in quotes, such as that of a bone or a shape key."""
    match = re.search(_QUOTED, path)
    return unescape_identifier(match[1]) if match else path


def last_owner(block: ID, path: str) -> tuple[Any, str]:
    """The last data-block that a path such as `data.lens` leads through, and the rest of the path."""
    owner, rest = block, path
    for step in re.finditer(rf"{_QUOTED}|\[\d+\]|\w+", path):
        try:
            found = block.path_resolve(path[: step.end()])
        except ValueError:
            break
        if isinstance(found, ID) and step.end() < len(path):
            owner, rest = found, path[step.end() :].removeprefix(".")
    return owner, rest


def spelled_for(block: ID, path: str) -> str:
    """The path with its quoted names in the Unicode normal form that the data-block uses."""
    if path.isascii():
        return path
    done, *rest = re.split(_QUOTED, path)
    for name, after in zip(rest[::2], rest[1::2], strict=True):
        try:
            owner: Any = block.path_resolve(done) if done else block
            known = owner.keys()
        except (AttributeError, TypeError, ValueError):
            return path
        done += custom_property(spelled(unescape_identifier(name), known)) + after
    return done


class PropertyRef:
    """Reads and writes one address. It keeps no reference, as Blender may free what it points at."""

    def __init__(self, address: Address) -> None:
        self.path, self.index = self.address = address
        match = _LAST_STEP.fullmatch(self.path)
        owner, custom, name = match.groups() if match else ("", None, "")
        self._owner_path: str = owner
        self.name: str = name if custom is None else unescape_identifier(custom)
        self._is_custom = custom is not None

    def get(self, block: ID) -> Any:
        """A float, an int or a bool, or None if `block` has no such number that can be animated."""
        try:
            owner = self.owner(block)
            if self._is_custom:
                value = owner[self.name]
            else:
                rna = owner.bl_rna.properties[self.name]
                value = getattr(owner, self.name) if rna.is_animatable and not rna.is_readonly else None
            value = (value if hasattr(value, "__len__") else [value])[self.index]
        except (AttributeError, IndexError, KeyError, TypeError, ValueError):
            return None
        return value if isinstance(value, int | float) else None

    def set(self, block: ID, value: float) -> bool:
        """Write a value, keeping the property's type. Tells whether that changed anything."""
        old = self.get(block)
        if old is None or old == (new := type(old)(value if isinstance(old, float) else round(value))):
            return False
        owner = self.owner(block)
        stored = owner[self.name] if self._is_custom else getattr(owner, self.name)
        if hasattr(stored, "__len__"):
            stored[self.index] = new
        elif self._is_custom:
            owner[self.name] = new
        else:
            setattr(owner, self.name, new)
        return True

    def owner(self, block: ID) -> Any:
        """The struct that has the property. Raises ValueError if `block` has no such struct."""
        return block.path_resolve(self._owner_path) if self._owner_path else block
