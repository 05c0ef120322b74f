"""Telling our handlers from those of other scripts, and changing Blender's lists of them for a while."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from bpy.app import handlers

_PACKAGE = __name__.rsplit(".", 2)[0]


def is_ours(handler: Any) -> bool:
    return getattr(handler, "__module__", "").startswith(_PACKAGE)


@contextmanager
def suspended(*more_lists: Any) -> Iterator[None]:
    """Meanwhile no rig is posed for a frame change or an edit. Each handler then returns to its position."""
    posing = handlers.frame_change_pre, handlers.frame_change_post, handlers.depsgraph_update_post
    installed: Any
    with ExitStack() as stack:
        for installed in (*posing, *more_lists):
            for handler in list(filter(is_ours, installed)):
                stack.callback(_reinstall, installed, installed.index(handler), handler)
                installed.remove(handler)
        yield


@contextmanager
def before_each_update(handler: Callable[..., None]) -> Iterator[None]:
    """Meanwhile it is called before Blender evaluates the scene."""
    handlers.depsgraph_update_pre.append(handler)
    try:
        yield
    finally:
        handlers.depsgraph_update_pre.remove(handler)


def _reinstall(installed: Any, position: int, handler: Any) -> None:
    if handler not in installed:
        installed.insert(position, handler)
