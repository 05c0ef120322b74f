"""A state machine as a diagram, in which states are moved and transitions are drawn and picked."""

import math
from collections.abc import Callable
from typing import Any

import bpy
import numpy as np

from ...runtime.maths.arrays import Floats
from ..editor.names import unique_name
from ..live.view import View
from .draw_list import (
    DARK,
    DIM,
    ERROR,
    GREY,
    PICKED,
    PLAYING,
    TEXT,
    Box,
    Colour,
    DrawList,
    Handle,
    Point,
    hand,
    mixed,
)

_WIDTH, _HEIGHT = 92.0, 26.0
#: Among the states, the one that stands for all.
_ANY = -1


class Diagram:
    def __init__(self, view: View, draw_list: DrawList) -> None:
        self._draw_list, self._node, self._activity = draw_list, view.node, view.activity(view.node)
        self._states, self._transitions = view.node.settings.inputs, view.node.settings.transitions
        self._indices = {state.name: index for index, state in reversed(list(enumerate(self._states)))}
        self._indices[""] = _ANY
        self._is_editable = not view.tree.library
        more = max(len(self._states) - 4, 0)
        self.size = (420 + 45 * more, 230 + 35 * more)

    def buttons(self) -> dict[str, Callable[[Point], None]]:
        return {"Add State": self._add_state} if self._is_editable else {}

    def hint(self) -> str:
        if not self._is_editable:
            return "The graph is linked from another file"
        return "Drag from a + to a state to add a transition. Click an arrow to edit it"

    def draw(self, box: Box) -> None:
        scale = self._draw_list.scale
        self._room = box.inset((_WIDTH / 2 + 22) * scale, (_HEIGHT / 2 + 10) * scale)
        positions = {_ANY: (0.0, 1.0)} | {index: self._position(index) for index in range(len(self._states))}
        size = _WIDTH * scale, _HEIGHT * scale
        self._boxes = {
            index: Box.around(self._room.at(position), *size) for index, position in positions.items()
        }
        drawn: dict[tuple[int, int], int] = {}
        for index, transition in enumerate(self._transitions):
            source, target = self._indices.get(getattr(transition, "from")), self._indices.get(transition.to)
            if source is not None and target not in (None, _ANY):
                drawn[source, target] = drawn.get((source, target), 0) + 1
                self._draw_transition(index, source, target, drawn[source, target])
        for index in self._boxes:
            self._draw_state(index)
        if hand.handle and hand.handle.name.startswith("from "):
            self._draw_list.lines((hand.handle.box.centre, hand.point), PICKED, 2)

    def _position(self, index: int) -> Point:
        """Those that were never moved lie on a ring, the first at its left."""
        if self._states[index].is_property_set("spot"):
            x, y = (min(max(part, 0.0), 1.0) for part in self._states[index].spot)
            return x, y
        angle = math.pi - 2 * math.pi * index / len(self._states)
        return 0.55 + 0.45 * math.cos(angle), 0.42 + 0.42 * math.sin(angle)

    def _draw_state(self, index: int) -> None:
        draw_list, box, activity = self._draw_list, self._boxes[index], self._activity
        weight = activity.inputs.get(index, 0.0) / activity.weight if activity else 0.0
        is_active = activity is not None and activity.active == index
        draw_list.fill(box, DARK if index == _ANY else mixed(GREY, PLAYING, 0.6 * weight), 6)
        draw_list.outline(box, PLAYING if is_active else DIM, 6, 2 if is_active else 1)
        name = "Any State" if index == _ANY else self._states[index].name or f"State {index + 1}"
        label = draw_list.shortened(name, box.width - 16 * draw_list.scale)
        draw_list.text(label, box.centre, DIM if index == _ANY else TEXT)
        if index == max(self._indices.get(self._node.settings.entry_state, 0), 0):
            self._arrowhead(np.array(box.at((0, 0.5))) - (7 * draw_list.scale, 0), np.array((1.0, 0.0)), TEXT)
        if not self._is_editable:
            return
        if index != _ANY:
            position = self._position(index)
            move, restore = (
                lambda to: self._move(index, self._room.fractions(to)),
                lambda: self._move(index, position),
            )
            draw_list.handles.append(Handle(f"state {index}", box, move, restore=restore))
        knob = box.at((1, 0))
        draw_list.dot(knob, 7, GREY, DIM)
        draw_list.text("+", knob)
        handle_box = draw_list.square(knob, 8)
        draw_list.handles.append(
            Handle(f"from {index}", handle_box, drop=lambda to: self._connect(index, to))
        )

    def _draw_transition(self, index: int, source: int, target: int, number: int) -> None:
        """The `number`th between these two. Each bows to its left, and so clears those that come back."""
        draw_list, transition, activity = self._draw_list, self._transitions[index], self._activity
        start, end = (np.array(self._boxes[each].centre) for each in (source, target))
        along = np.linspace(0, 1, 41)[:, None]
        if source == target:
            angles, radius = np.pi * (1.5 - 2 * along), (10 + 6 * number) * draw_list.scale
            points = start + np.hstack((1.3 * np.cos(angles), 1 + np.sin(angles))) * radius
        else:
            left = (end - start)[::-1] * (-1, 1) / (math.dist(start, end) or 1.0)
            bow = left * 4 * along * (1 - along) * 17 * number * draw_list.scale
            points = start + (end - start) * along + bow
        record = activity.transition_record if activity is not None else None
        is_last = record is not None and record.rule == index
        progress = activity.progress if activity and is_last else 1.0
        has_condition = transition.expression.strip() or self._is_fed(index)
        is_idle = transition.wait_for == "trigger" and not has_condition
        colour = PICKED if transition.uid == self._node.picked else ERROR if is_idle else DIM
        draw_list.path(points, colour, 1.5)
        if progress < 1:
            draw_list.path(points[: 2 + int(progress * (len(points) - 1))], PLAYING, 3)
        middle = len(points) // 2
        way = points[middle + 1] - points[middle - 1]
        way /= math.hypot(*way) or 1.0
        self._arrowhead(points[middle], way, PLAYING if is_last and colour == DIM else colour)
        text = transition.expression.strip() or ("finished" if transition.wait_for == "finished" else "")
        x, y = points[middle] + way[::-1] * (-1, 1) * 12 * draw_list.scale
        align = 0.5 if abs(way[1]) < 0.4 else float(way[1] > 0)
        draw_list.text(draw_list.shortened(text, 110 * draw_list.scale, 10), (x, y), colour, 10, align)
        for point in (*points[4:-4:2], points[middle]):
            handle_box = draw_list.square(point, 7)
            draw_list.handles.append(
                Handle(f"transition {index}", handle_box, click=lambda _: self._pick(index))
            )

    def _arrowhead(self, at: Floats, way: Floats, colour: Colour) -> None:
        ahead = way * 6 * self._draw_list.scale
        aside = ahead[::-1] * (-0.85, 0.85)
        self._draw_list.triangles((at + ahead, at - ahead + aside, at - ahead - aside), colour)

    def _is_fed(self, index: int) -> bool:
        identifier = f"transitions.{self._transitions[index].uid}.condition"
        return any(socket.is_linked for socket in self._node.inputs if socket.identifier == identifier)

    def _fix_positions(self) -> None:
        for index, state in enumerate(self._states):
            state.spot = self._position(index)

    def _move(self, index: int, position: Point) -> None:
        self._fix_positions()
        self._states[index].spot = [min(max(part, 0.0), 1.0) for part in position]

    def _add_state(self, _at: Point) -> None:
        with self._node.id_data.editing():
            state = self._node.add_next_entry("inputs")
            # Among states that were placed by hand, it takes the position that is farthest from them all.
            if taken := [tuple(each.spot) for each in self._states if each.is_property_set("spot")]:
                free = ((x / 4, y / 4) for x in range(5) for y in range(5))
                state.spot = max(
                    free, key=lambda position: min(math.dist(position, each) for each in (*taken, (0, 1)))
                )

    def _connect(self, source: int, to: Point) -> None:
        target = next((index for index, box in self._boxes.items() if box.holds(to) and index != _ANY), None)
        if target is None:
            return
        with self._node.id_data.editing():
            # A transition knows its states by name.
            for index in {source, target} - {_ANY}:
                state = self._states[index]
                if self._indices.get(state.name) != index:
                    state.name = unique_name(state.name or "State", self._states.keys())
            names = {
                "from": "" if source == _ANY else self._states[source].name,
                "to": self._states[target].name,
            }
            self._node.add_entry("transitions", names)
        self._pick(len(self._transitions) - 1)

    def _pick(self, index: int) -> None:
        self._node.picked = self._transitions[index].uid
        if not bpy.app.background:
            operators: Any = bpy.ops
            operators.wm.call_panel(name="ANIMGRAPH_PT_transition")
