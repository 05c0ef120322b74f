"""Showing problems, on nodes and in panels."""

import textwrap
from collections.abc import Iterable
from typing import Any

from bpy.types import Context

from ...runtime import Problem

_CHARACTER_WIDTH, _MARGINS = 6.0, 50


def draw_problems(layout: Any, problems: Iterable[Problem], width: float, with_node: bool = False) -> None:
    """`with_node` heads each with a button that leads to its node."""
    for problem in problems:
        column = layout.box().column(align=True)
        column.alert = problem.is_error
        if with_node and problem.node:
            column.operator("animgraph.show_node", text=problem.node, icon="NODE").node = problem.node
        draw_text(column, problem.message, width, "ERROR" if problem.is_error else "INFO")


def draw_text(layout: Any, text: str, width: float, icon: str = "NONE") -> None:
    """Blender's labels do not wrap, so break the text to fit `width`, in unscaled pixels."""
    column = layout.column(align=True)
    column.scale_y, margins = 0.8, _MARGINS - 25 * (icon == "NONE")
    for i, line in enumerate(textwrap.wrap(text, max(int((width - margins) / _CHARACTER_WIDTH), 10))):
        column.label(text=line, icon="BLANK1" if i and icon != "NONE" else icon, translate=False)


def panel_width(context: Context) -> float:
    scale = context.preferences.system.ui_scale if context.preferences else 1.0
    return (context.region.width if context.region else 300) / (scale or 1.0) - 45
