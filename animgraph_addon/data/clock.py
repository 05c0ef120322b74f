"""The animation time of a scene, which differs from the scene's frame under Time Stretching.

Graphs, their keys, recorded inputs and bakes all count in animation time, as Blender's own keys do.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

#: Blender computes the time in 32 bits, so it may miss a whole frame by this relative error.
_ROUNDING = 2.0**-22


def is_stretched(scene: Any) -> bool:
    return bool(scene.render.frame_map_old != scene.render.frame_map_new)


def now(scene: Any) -> float:
    time = float(scene.frame_current_final)
    is_rounded = abs(time - round(time)) <= abs(time) * _ROUNDING and is_stretched(scene)
    return float(round(time)) if is_rounded else time


def current_frame(scene: Any) -> int:
    """The whole frame whose step is being shown."""
    return math.ceil(now(scene)) if is_stretched(scene) else int(scene.frame_current)


def frame_range(scene: Any) -> tuple[int, int]:
    """The first and last of the whole frames that cover the scene's range."""
    old, new = scene.render.frame_map_old, scene.render.frame_map_new
    return scene.frame_start * old // new, -(-scene.frame_end * old // new)


@contextmanager
def unstretched(scene: Any) -> Iterator[None]:
    """Switch Time Stretching off for the block, so that `frame_set` takes animation time."""
    new = scene.render.frame_map_new
    if is_stretched(scene):
        scene.render.frame_map_new = scene.render.frame_map_old
    try:
        yield
    finally:
        if scene.render.frame_map_new != new:
            scene.render.frame_map_new = new
