"""Showing problems, on nodes and in panels."""

import textwrap
from collections.abc import Iterable

from bpy.types import Context, UILayout

from ...runtime import Problem

_CHARACTER_WIDTH, _MARGINS = 6.0, 50


def draw_problems(
    layout: UILayout, problems: Iterable[Problem], width: float, with_node: bool = False
) -> None:
    """Blender's labels do not wrap, so break the text to fit `width`, in unscaled pixels."""
    for problem in problems:
        column = layout.box().column(align=True)
        column.alert, column.scale_y = problem.is_error, 0.8
        text = str(problem) if with_node else problem.message
        for i, line in enumerate(textwrap.wrap(text, max(int((width - _MARGINS) / _CHARACTER_WIDTH), 10))):
            column.label(text=line, icon="BLANK1" if i else "ERROR" if problem.is_error else "INFO")


def panel_width(context: Context) -> float:
    scale = context.preferences.system.ui_scale if context.preferences else 1.0
    return (context.region.width if context.region else 300) / (scale or 1.0) - 45
