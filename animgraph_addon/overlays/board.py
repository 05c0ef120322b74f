"""The board in the corner of the editor, which draws the selected blend space or state machine."""

from typing import Any

from ...runtime.nodes.blend.blend_space import BlendSpace
from ...runtime.nodes.flow.state_machine import StateMachine
from ..live.view import View
from .diagram import Diagram
from .draw_list import DARK, DIM, GREY, Box, DrawList, Handle, faded
from .plot import Plot

_MARGIN, _HEADER, _HINT = 10.0, 26.0, 18.0


def has_board(node: Any) -> bool:
    return node is not None and issubclass(node.declaration, BlendSpace | StateMachine)


def draw_board(view: View, room: Box, scale: float, settings: Any) -> DrawList:
    """`room` is the part of the region that no sidebar covers."""
    draw_list, node = DrawList(scale), view.node
    if not (settings.show_board and has_board(node)):
        return draw_list
    subject = (Plot if issubclass(node.declaration, BlendSpace) else Diagram)(view, draw_list)
    box = room.inset(_MARGIN * scale, _MARGIN * scale)
    if not settings.is_board_large:
        width, height = (part * scale for part in subject.size)
        box = box._replace(right=min(box.left + width, box.right), top=min(box.bottom + height, box.top))
    if box.width < 200 * scale or box.height < 100 * scale:
        return draw_list
    draw_list.fill(box, faded(DARK, 1.0), 6)
    draw_list.outline(box, GREY, 6)
    # A click that misses must not reach the nodes beneath, and so put the board away.
    draw_list.handles.append(Handle("board", box))

    def resize(_: object) -> None:
        settings.is_board_large = not settings.is_board_large

    buttons = {"Shrink" if settings.is_board_large else "Enlarge": resize} | subject.buttons()
    right, middle = box.right - 6 * scale, box.top - _HEADER / 2 * scale
    for text, click in buttons.items():
        width = draw_list.width_of(text) + 16 * scale
        button = Box.around((right - width / 2, middle), width, 18 * scale)
        draw_list.fill(button, GREY, 4)
        draw_list.text(text, button.centre)
        draw_list.handles.append(Handle(text, button, click=click))
        right = button.left - 4 * scale
    left = box.left + _MARGIN * scale
    heading = draw_list.shortened(node.label or node.name, right - left, 12)
    draw_list.text(heading, (left, middle), size=12, align=0)
    hint = draw_list.shortened(subject.hint(), box.width - 2 * _MARGIN * scale, 10)
    draw_list.text(hint, (left, box.bottom + 0.6 * _HINT * scale), DIM, 10, align=0)
    subject.draw(Box(box.left, box.bottom + _HINT * scale, box.right, box.top - _HEADER * scale))
    return draw_list
