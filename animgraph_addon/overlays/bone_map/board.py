"""The Bone Map's board: the figure, what is known of one joint, and the buttons."""

import textwrap
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import bpy

from ....runtime.names import title
from ...tools import bone_mapping
from ...tools.bone_mapping import BoneMapReport
from ..canvas import pixels_of
from ..draw_list import (
    DARK,
    DIM,
    ERROR,
    GREY,
    PICKED,
    TEXT,
    Box,
    Colour,
    DrawList,
    Handle,
    Point,
    faded,
    hand,
)
from ..view_projection import ViewProjection
from . import bones
from .figures import FIGURES, SIZE, Figure
from .state import COLOURS, editor, rig_with

_MARGIN, _ROW, _LINE = 8.0, 24.0, 15.0
#: The lines of text under the figure.
_LINES = 5
_WIDTH, _AROUND_FIGURE = SIZE[0] + 2 * _MARGIN, 5 * _ROW + _LINES * _LINE + 2 * _MARGIN
_NEAR, _FAR = (0.25, 0.26, 0.29, 1.0), (0.17, 0.175, 0.195, 1.0)


def board_box(room: Box, scale: float) -> Box:
    room = room.inset(_MARGIN * scale, _MARGIN * scale)
    top = min(room.bottom + (_AROUND_FIGURE + SIZE[1]) * scale, room.top)
    return room._replace(right=room.left + _WIDTH * scale, top=top)


def draw_bone_map(draw_list: DrawList, projection: ViewProjection, room: Box, context: Any) -> None:
    """`room` is the part of the viewport that no sidebar or header covers."""
    data, box = editor.data, board_box(room, draw_list.scale)
    report = editor.report(data)
    rig = rig_with(data, context)
    # The scene steps back, and more so from a skeleton that is not a part of it.
    draw_list.fill(pixels_of(context.region), faded(DARK, 0.35 if rig else 0.93))
    if rig:
        ends = bones.posed_ends(report, rig)
    else:
        beside = room._replace(left=box.right)
        ends = bones.standing_ends(report, projection, beside, context.region_data.view_location)
    bones.draw_bones(draw_list, report, projection.pixels(ends), data)
    draw_list.labels = [label for label in draw_list.labels if not box.holds(label.at)]
    _Board(draw_list, report, data, box).draw()


class _Board:
    def __init__(self, draw_list: DrawList, report: BoneMapReport, data: Any, box: Box) -> None:
        self._draw_list, self._report, self._data, self._box = draw_list, report, data, box
        self._scale = scale = draw_list.scale
        #: What is left of the board, as rows are taken from its top and its foot.
        self._room = box.inset(_MARGIN * scale, _MARGIN * scale / 2)

    def draw(self) -> None:
        draw_list, data = self._draw_list, self._data
        draw_list.fill(self._box, faded(DARK, 1.0), 6)
        draw_list.outline(self._box, GREY, 6)
        draw_list.handles.append(Handle("board", self._box))
        self._draw_heading(self._take_top(_ROW))
        kind = editor.kind or ("quadruped" if self._report.body.kind == "quadruped" else "biped")
        kinds = {title(each): partial(setattr, editor, "kind", each) for each in FIGURES}
        self._draw_buttons(self._take_top(_ROW), kinds, pressed=title(kind))
        self._draw_counts(self._take_top(_ROW))
        whole = {
            "Swap Sides": partial(bone_mapping.swap_sides, data),
            "Reset": None if self._report.is_guess else partial(bone_mapping.set_map, data, {}),
            "Load": self._operator("import_bone_map"),
        }
        whole = dict.fromkeys(whole) if data.library else whole
        saving = {"Save": self._operator("export_bone_map")}
        self._draw_buttons(self._take_foot(_ROW), whole | saving, edits=("Swap Sides", "Reset"))
        joint = "" if data.library else editor.joint
        clear = partial(bone_mapping.set_joint, data, joint, "") if joint in self._report.bones else None
        search = self._operator("set_joint", joint=joint) if joint else None
        own = {"Find Bone by Name": search, "Clear Joint": clear}
        self._draw_buttons(self._take_foot(_ROW), own, edits=("Clear Joint",))
        self._draw_details(self._take_foot(_LINES * _LINE + _MARGIN / 2))
        self._draw_figure(FIGURES[kind]({*self._report.bones}))

    def _draw_heading(self, row: Box) -> None:
        draw_list, close = self._draw_list, row._replace(left=row.right - 50 * self._scale)
        heading = draw_list.shortened(f"Bone Map: {self._data.name}", close.left - row.left, 12)
        draw_list.text(heading, row.at((0, 0.5)), size=12, align=0)
        self._draw_buttons(close, {"Close": editor.close})

    def _draw_counts(self, row: Box) -> None:
        """The key to the colours. A click on a count goes to the next of its joints."""
        draw_list, scale, left = self._draw_list, self._scale, row.left
        for status, colour in COLOURS.items():
            joints = self._report.joints(status)
            text = status if status == "optional" else f"{len(joints)} {status}"
            box = row._replace(left=left, right=left + draw_list.width_of(text, 9) + 17 * scale)
            self._draw_joint(
                (left + 4 * scale, box.centre[1]), 3.5, colour, status in ("missing", "optional")
            )
            is_notable = joints and status != "optional"
            draw_list.text(text, (left + 11 * scale, box.centre[1]), TEXT if is_notable else DIM, 9, align=0)
            if is_notable:
                following = joints[
                    (joints.index(editor.joint) + 1) % len(joints) if editor.joint in joints else 0
                ]
                self._add_handle(status, box, partial(setattr, editor, "joint", following))
            left = box.right

    def _draw_figure(self, figure: Figure) -> None:
        draw_list, room = self._draw_list, self._room
        zoom = max(min(room.width / SIZE[0], room.height / SIZE[1]), 0.0)
        size = zoom / self._scale

        def pixel(x: float, y: float) -> Point:
            return room.centre[0] + x * zoom, room.bottom + y * zoom

        for parts, colour in ((figure.far, _FAR), (figure.near, _NEAR)):
            draw_list.capsules([[(*pixel(x, y), r * zoom) for x, y, r in part] for part in parts], colour)
        for text, at in figure.captions:
            draw_list.text(text, pixel(*at), DIM, 10)
        for joint, at in figure.joints.items():
            status, centre = self._report.status(joint), pixel(*at)
            radius = (3.8 if joint[-1].isdigit() else 5.2) * max(size, 0.7)
            self._draw_joint(centre, radius, COLOURS[status], joint not in self._report.bones)
            if joint == editor.joint or joint == self._pointed():
                ring = draw_list.square(centre, radius + 3)
                draw_list.outline(ring, PICKED if joint == editor.joint else TEXT, radius + 3, 2)
            select, reach = partial(editor.select, joint), 9 * self._scale
            draw_list.handles.append(Handle.along(f"joint {joint}", (centre, centre), reach, select, False))

    def _draw_joint(self, centre: Point, radius: float, colour: Colour, is_hollow: bool) -> None:
        self._draw_list.dot(centre, radius, colour)
        if is_hollow:
            self._draw_list.fill(self._draw_list.square(centre, radius - 1.3 - (colour != DIM)), _FAR, radius)

    def _draw_details(self, box: Box) -> None:
        draw_list, scale = self._draw_list, self._scale
        inner, lines = box.inset(5 * scale, 0), []
        draw_list.fill(box.inset(0, scale), _FAR, 4)
        for text, colour in self._details():
            letters = int(len(text) * inner.width / draw_list.width_of(text) * 1.05)
            lines += [(line, colour) for line in textwrap.wrap(text, max(letters, 10))]
        for index, (line, colour) in enumerate(lines[:_LINES]):
            draw_list.text(line, (inner.left, box.top - (index + 0.7) * _LINE * scale), colour, align=0)

    def _details(self) -> list[tuple[str, Colour]]:
        report, joint = self._report, self._pointed() or editor.joint
        if self._data.library:
            advice = "The armature is linked. Set its map in its own file."
        elif joint and joint == editor.joint:
            advice = "Click its bone in the viewport."
        else:
            advice = "Click a joint, and then its bone in the viewport."
        if report.error and not joint:
            return [(f"{report.error}.", ERROR)]
        if not joint:
            return [("This map is a guess." if report.is_guess else "This map is set.", TEXT), (advice, DIM)]
        status, name = report.status(joint), title(joint)
        reasons = {"missing": "Retargeting needs this joint", "optional": "This joint is optional"}
        reason = report.doubts.get(joint) or reasons.get(status)
        heading = f"{name}: {report.bones.get(joint, 'no bone')}"
        return [(heading, TEXT), *([(f"{reason}.", COLOURS[status])] if reason else ()), (advice, DIM)]

    def _pointed(self) -> str:
        return hand.over.removeprefix("joint ") if hand.over.startswith("joint ") else ""

    def _draw_buttons(
        self,
        row: Box,
        buttons: Mapping[str, Callable[[], object] | None],
        pressed: str = "",
        edits: tuple[str, ...] = (),
    ) -> None:
        """A button without a function is greyed out."""
        draw_list, gap, left = self._draw_list, 2 * self._scale, row.left
        widths = [1.0 if pressed else draw_list.width_of(text) + 12 * gap for text in buttons]
        for (text, press), width in zip(buttons.items(), widths, strict=True):
            right = left + width * (row.width + gap) / sum(widths)
            box, left = row._replace(left=left, right=right - gap).inset(0, gap), right
            colour = (0.42, 0.42, 0.42, 1.0) if hand.over == text else GREY if press else _FAR
            draw_list.fill(box, (0.28, 0.45, 0.7, 1.0) if text == pressed else colour, 4)
            draw_list.text(text, box.centre, TEXT if press else faded(DIM, 0.6))
            if press:
                self._add_handle(text, box, press, text in edits)

    def _add_handle(self, name: str, box: Box, press: Callable[[], object], is_edit: bool = False) -> None:
        self._draw_list.handles.append(Handle(name, box, click=lambda _: press(), is_edit=is_edit))

    def _operator(self, name: str, **more: str) -> Callable[[], object]:
        operators: Any = bpy.ops
        return partial(getattr(operators.animgraph, name), "INVOKE_DEFAULT", armature=self._data.name, **more)

    def _take_top(self, height: float) -> Box:
        row = self._room._replace(bottom=self._room.top - height * self._scale)
        self._room = self._room._replace(top=row.bottom)
        return row

    def _take_foot(self, height: float) -> Box:
        row = self._room._replace(top=self._room.bottom + height * self._scale)
        self._room = self._room._replace(bottom=row.top)
        return row
