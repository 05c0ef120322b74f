"""Making names unique."""

from collections.abc import Container, Iterable
from typing import Any

from ...runtime.graph.parameters import LONGEST_NAME
from ...runtime.names import truncated


def unique_name(name: str, taken: Container[str]) -> str:
    stem, number = truncated(name, LONGEST_NAME), 1
    candidate = stem
    while candidate in taken:
        number += 1
        candidate = truncated(stem, LONGEST_NAME - 5) + f"_{number}"
    return candidate


def commit_name(item: Any, siblings: Iterable[Any], fallback: str, reserved: str = "") -> str:
    """Call when an item's name was set. Makes the name unique, and returns the old one if it changed."""
    old, others = item.settled_name, [reserved, *(other.name for other in siblings if other != item)]
    new = unique_name(item.name if item.name.strip() else old or fallback, others)
    if new != item.name:
        # The assignment runs the update callback again, and that call handles the rename.
        item.name = new
        return ""
    item.settled_name = new
    return old if old != new else ""
