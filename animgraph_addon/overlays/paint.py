"""Putting a draw list on the screen."""

from itertools import groupby
from typing import Any

import blf
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix

from .draw_list import DrawList


def paint(draw_list: DrawList) -> None:
    gpu.state.blend_set("ALPHA")
    for width, run in groupby(draw_list.strokes, key=lambda stroke: stroke.width):
        strokes = list(run)
        counts = [len(stroke.points) for stroke in strokes]
        points = np.zeros((sum(counts), 3), np.float32)
        points[:, :2] = np.concatenate([stroke.points for stroke in strokes])
        colours = np.repeat(np.array([stroke.colour for stroke in strokes], np.float32), counts, axis=0)
        shader: Any = gpu.shader.from_builtin("POLYLINE_SMOOTH_COLOR" if width else "SMOOTH_COLOR")
        shader.bind()
        if width:
            shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
            shader.uniform_float("lineWidth", width)
        content: Any = {"pos": points, "color": colours}
        batch_for_shader(shader, "LINES" if width else "TRIS", content).draw(shader)
    for text, (x, y), size, colour, align in draw_list.labels:
        blf.size(0, size)
        blf.color(0, *colour)
        blf.position(0, round(x - align * blf.dimensions(0, text)[0]), round(y - 0.36 * size), 0)
        blf.draw(0, text)
    gpu.state.blend_set("NONE")


def paint_in_pixels(draw_list: DrawList) -> None:
    """For a stage at which Blender draws in other coordinates than the region's."""
    width, height = gpu.state.viewport_get()[2:]
    matrices: Any = gpu.matrix
    with matrices.push_pop(), matrices.push_pop_projection():
        matrices.load_identity()
        matrices.load_projection_matrix(
            Matrix.Translation((-1, -1, 0)) @ Matrix.Diagonal((2 / width, 2 / height, 1, 1))
        )
        paint(draw_list)
