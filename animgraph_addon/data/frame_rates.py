"""Setting the frame rate of a scene, and noting that of an action."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any


def set_rate(scene: Any, rate: float) -> None:
    scene.render.fps = max(round(rate), 1)
    scene.render.fps_base = scene.render.fps / rate


@contextmanager
def whole_rate(scene: Any) -> Iterator[int]:
    """Give the scene the nearest whole rate for the block.

    Blender's glTF add-on multiplies `fps` by `fps_base` where it should divide, so it is right only then.
    """
    render = scene.render
    fps, base = render.fps, render.fps_base
    try:
        set_rate(scene, max(round(fps / base), 1))
        yield render.fps
    finally:
        render.fps, render.fps_base = fps, base


def note_rate(actions: Iterable[Any], rate: float) -> None:
    """Store the frame rate on the actions that have none yet."""
    for action in actions:
        if not action.animgraph.frame_rate:
            action.animgraph.frame_rate = rate
