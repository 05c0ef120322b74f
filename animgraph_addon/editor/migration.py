"""Migrating node trees that earlier versions saved to the current format.

That happens when a file is opened and when a tree is appended or linked, and otherwise before its first use.
A linked tree changes in memory only, so it is migrated again each time that it is read.
"""

from typing import Any

import bpy

from ...runtime import AnimGraphError
from ...runtime.formats.migration import MIGRATIONS, current_version, run_step, too_new
from .. import versions
from .groups import all_trees

#: By the session ID of each tree that is in the middle of a step, what has stopped it there, if anything.
#: A step must not run twice on one tree.
_unfinished: dict[int, str] = {}


def migrate(tree: Any) -> str:
    """Migrate a tree, and return the reason if that fails. A tree of a newer version is not touched."""
    if tree.format_version == current_version():
        return ""
    what, uid = f"Graph '{tree.name}'", tree.session_uid
    if tree.format_version > current_version():
        return str(too_new(what, tree.format_version, current_version()))
    if uid in _unfinished:
        return _unfinished[uid]
    try:
        tree.format_version = tree.format_version
    except AttributeError:
        # Blender allows no change while it draws.
        return f"{what} is of an older version, and is brought up to date on the next change of frame"
    _unfinished[uid] = ""
    try:
        with tree.unwatched():
            for migration in MIGRATIONS[tree.format_version - 1 :]:
                run_step(migration.tree, tree, what, tree.format_version)
                tree.format_version += 1
            for node in tree.graph_nodes():
                node.sync_sockets()
    except AnimGraphError as error:
        _unfinished[uid] = str(error)
        return str(error)
    del _unfinished[uid]
    return ""


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def after_reading(*_: Any) -> None:
    """Blender 4.2 has no handler for appending and linking, but then updates the trees, which does this."""
    for tree in all_trees():
        migrate(tree)


def register() -> None:
    for handlers in versions.handlers_after_reading():
        handlers.append(after_reading)


def unregister() -> None:
    for handlers in versions.handlers_after_reading():
        if after_reading in handlers:
            handlers.remove(after_reading)
