"""The version of the format, which graph files and node trees share, and the steps between versions."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..errors import AnimGraphError


class Migration(NamedTuple):
    """The step from one version to the next. Each function changes what it is given."""

    #: Takes the JSON of a graph file, which has not been checked yet.
    document: Callable[[dict[str, Any]], None]
    #: Takes one of Blender's node trees. Each group is a tree of its own, and gets its own call.
    tree: Callable[[Any], None]


#: The first migration leads from version 1 to 2. Adding a migration raises the version.
MIGRATIONS: list[Migration] = []


def current_version() -> int:
    return len(MIGRATIONS) + 1


def too_new(what: str, version: int, known: int) -> AnimGraphError:
    return AnimGraphError(
        f"{what} has format version {version}, newer than this AnimGraph's {known}; update the add-on"
    )


def run_step(step: Callable[[Any], None], subject: Any, what: str, version: int) -> None:
    """A step meets data that nothing has checked, so whatever it raises is an error in that data."""
    try:
        step(subject)
    except Exception as error:
        raise AnimGraphError(f"{what} cannot be migrated from format version {version}: {error!r}") from error
