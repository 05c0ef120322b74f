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


class EarlierDefault(NamedTuple):
    """What version 1 meant by a setting that was left out, where today's default is another."""

    node_type: str
    #: A setting of the node itself, not of an entry in one of its lists.
    setting: str
    #: As a graph file has it.
    value: Any
    #: False gives today's default to a node that was written by hand, which has no "editor" member.
    applies_to_hand_written: bool = True


EARLIER_DEFAULTS: list[EarlierDefault] = [
    EarlierDefault("composite", "blend_time", 0.0, applies_to_hand_written=False),
    EarlierDefault("montage", "blend_time", 0.0, applies_to_hand_written=False),
    EarlierDefault("bone_dynamics", "continuous_collision", False),
    EarlierDefault("foot_lock", "release_time", 0.0, applies_to_hand_written=False),
    EarlierDefault("foot_lock", "landing_time", 0.04, applies_to_hand_written=False),
    EarlierDefault("foot_lock", "shorten_strides", False),
]


def _keep_defaults_in_document(document: dict[str, Any]) -> None:
    for canvas in (document, *_objects_in(document, "groups")):
        for node in _objects_in(canvas, "nodes"):
            for row in EARLIER_DEFAULTS:
                if node.get("type") == row.node_type and (row.applies_to_hand_written or "editor" in node):
                    node.setdefault(row.setting, row.value)


def _objects_in(owner: dict[str, Any], key: str) -> list[dict[str, Any]]:
    """Anything of another shape is left for the reader, whose error gives the line."""
    section = owner.get(key)
    return [each for each in section.values() if isinstance(each, dict)] if isinstance(section, dict) else []


def _keep_defaults_in_tree(tree: Any) -> None:
    for node in tree.graph_nodes():
        for row in EARLIER_DEFAULTS:
            if node.declaration.type == row.node_type and not node.settings.is_property_set(row.setting):
                setting = node.setting(row.setting)
                setting.write(setting.field.parse(row.value))


#: The first migration leads from version 1 to 2. Adding a migration raises the version.
MIGRATIONS: list[Migration] = [Migration(_keep_defaults_in_document, _keep_defaults_in_tree)]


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
