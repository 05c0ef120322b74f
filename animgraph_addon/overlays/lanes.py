"""Lanes at the foot of the timeline: the active rig's states, its events, and which frames are cached."""

from colorsys import hsv_to_rgb

from ...runtime.playback.history import Interval
from ..live.rig import LiveRig
from .draw_list import DARK, DIM, ERROR, PLAYING, TEXT, Box, Colour, DrawList, faded

CACHED: Colour = (0.3, 0.55, 0.95, 0.9)
STALE = faded(PLAYING, 0.7)
UNRECORDED = faded(ERROR, 0.9)
_LANE, _STRIP, _SCROLLER = 16.0, 4.0, 13.0


def draw_lanes(rig: LiveRig, frames: Box, region: Box, scale: float, last: int) -> DrawList:
    """The `region` shows the `frames` from their left to their right. `last` is the scene's."""
    draw_list, history = DrawList(scale), rig.player.history

    def x_of(frame: float) -> float:
        return region.at((min(max(frames.fractions((frame, 0))[0], -0.01), 1.01), 0))[0]

    top = region.top - _STRIP * scale
    strips = [(history.until, history.once_until, STALE), (history.start, history.until, CACHED)]
    if recording := rig.inputs.recording:
        strips.append((max(recording.valid_until, history.start), max(last, history.until), UNRECORDED))
    for begin, end, colour in strips:
        if end > begin:
            draw_list.fill(Box(x_of(max(begin, history.start)), top, x_of(end), region.top), colour)

    stretches, moments = history.lanes()
    rows, names = _rows(stretches), list(dict.fromkeys(stretch.name for stretch in stretches))
    # A timeline as low as Blender's first one has only the row of the keys, which must show through.
    is_low = top - region.bottom < (2 * _LANE + _SCROLLER) * scale
    bottom = top - _LANE * scale if is_low else region.bottom + _SCROLLER * scale
    room = 1 if is_low else int((top - bottom) / (_LANE * scale))
    rows = rows[: max(room - bool(moments), 1)]
    for row in rows:
        for stretch in (each for each in row if each.end > frames.left and each.begin < frames.right):
            box = Box(x_of(stretch.begin), bottom, x_of(stretch.end), bottom + (_LANE - 1) * scale)
            colour = _colour_of(names.index(stretch.name), 0.45 if is_low else 0.92)
            draw_list.fill(box.inset(min(0.5, box.width / 4), 0), colour, 3)
            left = max(box.left, region.left) + 5 * scale
            label = draw_list.shortened(stretch.name, box.right - left, 10)
            draw_list.text(label, (left, box.centre[1]), TEXT, 10, 0)
        bottom += _LANE * scale
    if moments and room > len(rows):
        # Of those that fall at one position, one is drawn.
        shown = {round(x_of(e.frame) / 3) * 3: e for e in moments if frames.left <= e.frame <= frames.right}
        pixels, y, half = sorted(shown), bottom + _LANE / 2 * scale, 4 * scale
        lane = Box(region.left, bottom, region.right, bottom + (_LANE - 1) * scale)
        draw_list.fill(lane, faded(DARK, 0.45))
        for pixel, following in zip(pixels, [*pixels[1:], region.right], strict=False):
            x, name = x_of(shown[pixel].frame), shown[pixel].name
            ends = (x, y - half), (x, y + half)
            draw_list.triangles((*ends, (x - half, y), *ends, (x + half, y)), TEXT)
            if (text := draw_list.shortened(name, following - x - 3 * half, 10))[3:] or text == name:
                draw_list.text(text, (x + 1.5 * half, y), DIM, 10, 0)
    return draw_list


def _rows(stretches: list[Interval]) -> list[list[Interval]]:
    """A row for each node, and more where its stretches overlap."""
    by_node: dict[str, list[list[Interval]]] = {}
    for stretch in stretches:
        rows = by_node.setdefault(stretch.node, [])
        if row := next((row for row in rows if row[-1].end <= stretch.begin + 1e-3), None):
            row.append(stretch)
        else:
            rows.append([stretch])
    return [row for rows in by_node.values() for row in rows]


def _colour_of(number: int, alpha: float) -> Colour:
    """Steps of the golden angle keep the hues apart."""
    return (*hsv_to_rgb((0.45 + 0.382 * number) % 1, 0.5, 0.5), alpha)
