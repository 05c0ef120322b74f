"""What is drawn over a rig in the viewport: its dynamics, its root path, its targets and a preview's name."""

import math
import textwrap
from collections.abc import Sequence

import numpy as np
from mathutils import Matrix

from ...runtime.names import title
from ..live.catching_up import progress
from ..live.rig import LiveRig
from ..live.scheduler import scheduler
from ..tools.dynamics.drag_preview import drag_preview
from ..tools.dynamics.outlines import COLOURS, segments
from .draw_list import PICKED, PLAYING, TEXT, Box, DrawList, faded
from .view_projection import ViewProjection

#: The frames before and after the present one that the root path shows at most.
_PATH_FRAMES = 600


def draw_dynamics(draw_list: DrawList, projection: ViewProjection, rig: LiveRig) -> None:
    for kind, ends in segments(rig, drag_preview.results(rig)).items():
        draw_list.lines(projection.lines(ends, rig.obj.matrix_world), COLOURS[kind], 1.2)


def draw_root_path(draw_list: DrawList, projection: ViewProjection, rig: LiveRig) -> None:
    """Bright where it has been and faint where it will go, with a dot for each second."""
    history = rig.player.history
    frame = max(math.ceil(rig.frame), history.start)
    first = max(frame - _PATH_FRAMES, history.start)
    root_deltas = history.root_delta(first, frame + _PATH_FRAMES)
    if len(root_deltas) <= frame - first:
        return
    space = rig.obj.matrix_world
    if rig.evaluator.root_motion != "root_bone":
        # The object has gone along the path, or else the path runs beneath it as a treadmill does.
        space = space @ _carried(rig).inverted_safe()
    pixels = projection.pixels(rig.evaluator.ground.to_armature(root_deltas)[0], space)
    now = frame - first
    for part, alpha in ((pixels[: now + 1], 1.0), (pixels[now:], 0.45)):
        ends = np.stack((part[:-1], part[1:]), axis=1)
        draw_list.lines(ends[np.isfinite(ends).all(axis=(1, 2))], faded(PLAYING, alpha), 2)
    step = max(round(rig.frame_rate), 1)
    for pixel in pixels[(history.start - first) % step :: step]:
        if np.isfinite(pixel).all():
            draw_list.fill(draw_list.square(pixel, 2.5), TEXT, 2.5)


def draw_targets(draw_list: DrawList, projection: ViewProjection, rig: LiveRig) -> None:
    space = rig.obj.matrix_world
    if rig.evaluator.root_motion == "root_bone":
        space = space @ _carried(rig)
    targets = {(target.node, target.name): target.transform for target in rig.debug.targets}
    for (node, name), target in targets.items():
        if pixel := projection.pixel(space @ Matrix(target.rows).translation):
            draw_list.outline(draw_list.square(pixel, 7), PICKED, 7, 2)
            draw_list.fill(draw_list.square(pixel, 2), PICKED, 2)
            beside = pixel[0] + 12 * draw_list.scale, pixel[1]
            draw_list.tag(f"{node}: {title(name)}", beside, size=10, align=0)


def draw_preview_caption(draw_list: DrawList, room: Box, caption: str) -> None:
    scale = draw_list.scale
    draw_list.outline(room.inset(3 * scale, 3 * scale), PLAYING, 4, 2)
    for index, line in enumerate(textwrap.wrap(caption, max(int(room.width / (8 * scale)), 10))[::-1]):
        draw_list.tag(line, (room.left + 12 * scale, room.bottom + (24 + 21 * index) * scale), PLAYING, 13, 0)


def draw_catching_up(draw_list: DrawList, room: Box, rigs: Sequence[LiveRig]) -> None:
    """Say that the poses of these rigs are provisional."""
    if scheduler.is_stopped:
        caption = "Provisional pose. Change the frame to catch up"
    else:
        done = sum(map(progress, rigs)) / len(rigs)
        caption = f"Provisional pose. Catching up{f', {done:.0%}' * (done > 0.005)} (Esc stops)"
    at = room.left + 12 * draw_list.scale, room.bottom + 24 * draw_list.scale
    draw_list.tag(caption, at, PICKED, 13, 0)


def draw_swinging(draw_list: DrawList, room: Box) -> None:
    """At the top, as Blender's Adjust Last Operation panel covers the foot after a move."""
    at = room.left + 12 * draw_list.scale, room.top - 72 * draw_list.scale
    draw_list.tag("Swing preview, not the frame's pose", at, PICKED, 13, 0)


def _carried(rig: LiveRig) -> Matrix:
    """How far root motion has come on the frame that is shown, in armature space."""
    return Matrix(rig.evaluator.ground.transform(rig.debug.root_delta).rows)
