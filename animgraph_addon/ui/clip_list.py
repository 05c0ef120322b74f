"""The list of clips in a dialog, which measures the rows that are in view and previews the active one."""

import math
import time
from collections.abc import Collection, Iterable
from typing import Any, get_args

import bpy
from bpy.app import handlers
from bpy.props import BoolProperty, StringProperty
from bpy.types import Operator, PropertyGroup, UIList

from ...runtime.analysis.motion import Kind
from ...runtime.names import normal
from ..clips.actions import action_name, find_action
from ..jobs import Job
from ..live.frame_change import install, persistent
from ..tools.clip_analyser import ClipMeasures
from ..tools.clip_measures import Measures, measures_of
from ..tools.clip_preview import preview
from ..tools.locomotion import Shortcoming

WIDTH = 480
#: The seconds of measuring between two redraws, and before the first.
_SLICE, _FIRST_SLICE = 0.1, 0.3
_DIRECTIONS = "", " left", " back", " right"


class ClipBrowser:
    """What belongs to the dialog that is open."""

    def __init__(self) -> None:
        self.is_open = False
        self.rig: Any = None
        #: The dialog's region, which Blender draws again only when it is told to.
        self.popup: Any = None
        self._measures: dict[str, ClipMeasures | None] = {}
        #: The clips that were asked for and are not yet measured, the most urgent last.
        self._waiting: dict[str, Job[None]] = {}
        #: The work that will fill in the dialog's choices, and the fraction of it that is done.
        self.guessing: Job[None] | None = None
        self.progress = 0.0

    def open(self, context: Any, rig: Any) -> None:
        self.close()
        self.is_open, self.rig = True, rig
        if context.screen and context.screen.is_animation_playing:
            bpy.ops.screen.animation_cancel(restore_frame=False)
        for installed in _closing():
            install(installed, _close, True)
        if not bpy.app.background:
            operators: Any = bpy.ops
            operators.animgraph.delay_autosave("INVOKE_DEFAULT")

    def close(self) -> None:
        self.is_open, self.rig, self.popup, self.guessing = False, None, None, None
        self._measures.clear()
        self._waiting.clear()
        preview.stop()

    def guess(self, work: Job[None]) -> None:
        """Do this between redraws. For a few clips, it is done at once."""
        self.guessing = work
        if self.measure(_FIRST_SLICE):
            _measure_soon()

    def preview(self, name: str) -> None:
        action = find_action(name)
        preview.start(self.rig, action) if action and self.rig else preview.stop()

    def measures(self, names: Collection[str]) -> Measures | None:
        """None until all are measured. Those that are not yet are put first in line."""
        lacking = [name for name in names if name not in self._measures]
        for name in lacking:
            self._waiting[name] = self._waiting.pop(name, self.measuring([name]))
            _measure_soon()
        return None if lacking else {name: self._measures[name] for name in names}

    def motion(self, name: str) -> tuple[str, str]:
        """A clip's class and speed, as text."""
        if not (name and self.rig and self.rig.pose):
            return "", ""
        return _described(found[name]) if (found := self.measures([name])) else ("…", "")

    def matches(self, name: str, search: str) -> bool:
        """Whether each word is in the clip's name, or is its class."""
        lacking = [word for word in normal(search).casefold().split() if word not in normal(name).casefold()]
        are_classes = set(lacking) <= set(get_args(Kind))
        return are_classes and all(word in self.motion(name)[0].lower() for word in lacking)

    def measure(self, seconds: float = _SLICE) -> bool:
        """The rows in view come first. Tells whether any work is left."""
        until, before = time.perf_counter() + seconds, self._shown()
        while self._waiting and time.perf_counter() < until:
            if next(next(reversed(self._waiting.values())), None) is None:
                self._waiting.popitem()
        while self.guessing and time.perf_counter() < until:
            if (done := next(self.guessing, None)) is None:
                self.guessing = None
            self.progress = done or 0.0
        if self.popup and self._shown() != before:
            self.popup.tag_refresh_ui()
            self.popup.tag_redraw()
        return bool(self._waiting or self.guessing)

    def measuring(self, names: Collection[str]) -> Job[None]:
        actions = {name: self.rig and find_action(name) for name in names}
        found = yield from measures_of(self.rig, filter(None, actions.values()))
        self._measures |= {name: found[action_name(each)] if each else None for name, each in actions.items()}

    def _shown(self) -> object:
        """A redraw can take longer than a slice, so the progress bar moves in steps."""
        return len(self._measures), self.guessing and int(20 * self.progress)


browser = ClipBrowser()


class ANIMGRAPH_OT_delay_autosave(Operator):
    """Keep a previewed pose out of the autosave, which waits for as long as this runs"""

    bl_idname = "animgraph.delay_autosave"
    bl_label = "Delay Autosave"
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return browser.is_open

    def invoke(self, context: Any, event: Any) -> Any:
        self._timer = context.window_manager.event_timer_add(0.2, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> Any:
        if browser.is_open:
            return {"PASS_THROUGH"}
        self.cancel(context)
        return {"CANCELLED", "PASS_THROUGH"}

    def cancel(self, context: Any) -> None:
        context.window_manager.event_timer_remove(self._timer)


def _measure_soon() -> None:
    if not bpy.app.timers.is_registered(_measure):
        bpy.app.timers.register(_measure, first_interval=_SLICE)


def _measure() -> float | None:
    return 0.01 if browser.measure() else None


def _described(measures: ClipMeasures | None) -> tuple[str, str]:
    if measures is None:
        return "Unknown", ""
    scene: Any = bpy.context.scene
    way = _DIRECTIONS[round(measures.direction / (math.pi / 2)) % 4] * (measures.kind in ("walk", "run"))
    return measures.kind.title() + way, f"{measures.speed * scene.unit_settings.scale_length:.2f} m/s"


def _draw_facts(layout: Any, name: str) -> None:
    action, (kind, speed) = find_action(name), browser.motion(name)
    count = round(action.frame_range.y - action.frame_range.x) + 1 if action else 0
    length = f"{count} frame{'s' * (count > 1)}" if count else ""
    columns = layout.split(factor=0.36)
    for text, alignment in ((length, "RIGHT"), (kind, "CENTER"), (speed, "RIGHT")):
        row = columns.row()
        row.alignment = alignment
        row.label(text=text)


class AnimGraphActionItem(PropertyGroup):
    """Its name is that of an action."""

    use: BoolProperty(name="Add", description="Use this action", default=True)


class AnimGraphActionField(PropertyGroup):
    """Its name is that of an operator's property, which names an action."""

    label: StringProperty(description="What the property is called")


class ANIMGRAPH_UL_actions(UIList):
    def draw_item(  # type: ignore[override]
        self, context: Any, layout: Any, data: Any, item: Any, icon: Any, active: Any, name: Any
    ) -> None:
        columns = layout.split(factor=0.5)
        row = columns.row(align=True)
        if hasattr(data, "use_all"):
            row.prop(item, "use", text="")
        row.label(text=item.name or "None", translate=not item.name)
        _draw_facts(columns, item.name)

    def draw_filter(self, context: Any, layout: Any) -> None:
        layout.label(text="Search by name or by class, above the list")

    def filter_items(self, context: Any, data: Any, property: Any) -> Any:
        items = getattr(data, property)
        return [self.bitflag_filter_item * browser.matches(item.name, data.search) for item in items], []


class ANIMGRAPH_UL_action_fields(UIList):
    def draw_item(  # type: ignore[override]
        self, context: Any, layout: Any, data: Any, item: Any, icon: Any, active: Any, name: Any
    ) -> None:
        columns, action = layout.split(factor=0.5), getattr(data, item.name)
        names = columns.split(factor=0.2)
        names.label(text=item.label)
        value = names.row()
        value.active = bool(action)
        value.label(text=action or "None", icon="ACTION", translate=not action)
        _draw_facts(columns, action)


def draw_list(layout: Any, context: Any, operator: Any, most_rows: int) -> None:
    """The `search` field, and the `actions` with their active `index`."""
    browser.popup = context.region_popup if browser.is_open else None
    row = layout.row()
    if hasattr(operator, "use_all"):
        tick = row.row()
        tick.ui_units_x = 2.5
        tick.prop(operator, "use_all")
    row.prop(operator, "search", text="", icon="VIEWZOOM", placeholder="Search by name or class")
    rows = min(max(len(operator.actions), 3), most_rows)
    layout.template_list(
        "ANIMGRAPH_UL_actions", "", operator, "actions", operator, "index", rows=rows, maxrows=rows
    )
    if browser.guessing:
        layout.progress(text="Finding the clips that fit best", factor=browser.progress)
    elif browser.rig:
        layout.label(text="Click a clip to preview it on the rig", icon="PLAY")


def draw_shortcomings(layout: Any, shortcomings: Iterable[Shortcoming]) -> None:
    column = layout.column(align=True)
    for text, is_fatal in shortcomings:
        row = column.row()
        row.alert = is_fatal
        row.label(text=text, icon="ERROR" if is_fatal else "INFO", translate=False)


def _closing() -> list[Any]:
    """The events after which the rig and the actions may have been freed."""
    return [handlers.load_pre, handlers.undo_pre, handlers.redo_pre]


@persistent
def _close(*_: Any) -> None:
    browser.close()


def unregister() -> None:
    browser.close()
    for installed in _closing():
        install(installed, _close, False)
    if bpy.app.timers.is_registered(_measure):
        bpy.app.timers.unregister(_measure)
