"""A glTF or FBX file that has been rewritten so that its takes can be told apart after the import.

Importers mix a take's name with those of objects and layers, in a way that differs by version, and cut the
result short. So each take is given a placeholder for a name.
"""

import re
from typing import NamedTuple

_PLACEHOLDER = re.compile(r"~(\d+)~")


class TakeHeader(NamedTuple):
    name: str
    #: Its start and end in seconds, if the file states them.
    span: tuple[float, float] | None = None


class ClipFile(NamedTuple):
    data: bytes
    takes: list[TakeHeader]
    has_mesh: bool
    #: The file's table of humanoid bones.
    bone_map: dict[str, str]
    #: The scales of root bones that the importer will leave out, by the bone's name.
    dropped_scales: dict[str, float]


def placeholder(index: int) -> str:
    return f"~{index}~"


def find_placeholder(name: str) -> tuple[str, int] | None:
    """What comes before the placeholder in an action's name, and the index of its take."""
    match = _PLACEHOLDER.search(name)
    return (name[: match.start()], int(match[1])) if match else None
