"""Dialogs in which clips are ticked or chosen."""

from collections.abc import Callable, Iterable
from typing import Any

from bpy.props import BoolProperty, CollectionProperty, IntProperty, StringProperty

from ....runtime import AnimGraphError
from ...clips.actions import action_name, clips_for, find_action
from ...data.animated_ids import can_be_rig
from ...jobs import Job
from ...storage.settings import rig_of
from ...tools.clip_preview import preview
from ..clip_list import WIDTH, AnimGraphActionField, AnimGraphActionItem, browser, draw_list

TRANSIENT: Any = {"HIDDEN", "SKIP_SAVE"}
#: Given a rig and its actions, finds those that suit.
Finder = Callable[[Any, list[Any]], Job[list[Any]]]


def _row_clicked(operator: Any, _context: Any) -> None:
    if browser.is_open and 0 <= operator.index < len(operator.actions):
        browser.preview(name := operator.actions[operator.index].name)
        # A field that is set, even to what it was, is no longer guessed.
        if getattr(operator, "fields", None) and operator.index != _row_of_field(operator):
            setattr(operator, operator.fields[operator.field_index].name, name)


def _row_of_field(operator: Any) -> int:
    return [item.name for item in operator.actions].index(
        getattr(operator, operator.fields[operator.field_index].name)
    )


def _field_clicked(operator: Any, _context: Any) -> None:
    if browser.is_open and operator.fields:
        operator.index = _row_of_field(operator)


def _searched(operator: Any, _context: Any) -> None:
    """With only one clip to choose, typing and Enter are enough."""
    if browser.is_open and len(getattr(operator, "fields", ())) == 1 and operator.search:
        found = [i for i, item in enumerate(operator.actions) if browser.matches(item.name, operator.search)]
        if found and operator.index not in found:
            operator.index = found[0]


def _tick_all(operator: Any, _context: Any) -> None:
    for item in operator.actions:
        if browser.matches(item.name, operator.search):
            item.use = operator.use_all


class _ClipDialog:
    """An operator whose dialog has a list of the rig's clips. It comes before `Command` among the bases."""

    actions: CollectionProperty(
        type=AnimGraphActionItem,
        name="Actions",
        description="By default, those that suit",
        options={"SKIP_SAVE"},
    )
    index: IntProperty(
        name="Clip", description="Click it to preview it", default=-1, update=_row_clicked, options=TRANSIENT
    )
    search: StringProperty(
        name="Search",
        description="Words of a clip's name, or a class such as walk",
        update=_searched,
        options=TRANSIENT | {"TEXTEDIT_UPDATE"},
    )
    layout: Any
    report: Any
    confirmation = "Add"
    #: Whether the dialog was confirmed before its guess was complete.
    was_guessing = False

    def open_dialog(self, context: Any, rig: Any, guess: Job[None] | None = None) -> Any:
        """`guess` fills in the choices that depend on the clips' measures, which may take a while."""
        browser.open(context, rig if can_be_rig(rig) else None)
        if guess:
            browser.guess(guess)
        return context.window_manager.invoke_props_dialog(self, width=WIDTH, confirm_text=self.confirmation)

    def execute(self, context: Any) -> Any:
        if browser.is_open:
            self.was_guessing = browser.guessing is not None
            browser.close()
            # The bones' matrices are still those of the preview.
            context.view_layer.update()
        return super().execute(context)  # type: ignore[misc]

    def cancel(self, context: Any) -> None:
        browser.close()
        super().cancel(context)  # type: ignore[misc]


class ActionPicker(_ClipDialog):
    """Any number of clips are ticked."""

    use_all: BoolProperty(
        name="All",
        description="Tick all that the search finds, or none",
        default=True,
        update=_tick_all,
        options={"SKIP_SAVE"},
    )

    def suitable(self, context: Any, actions: list[Any]) -> list[Any]:
        raise NotImplementedError

    def invoke(self, context: Any, event: Any) -> Any:
        self._fill_list(context)
        if not self.actions:
            self.report({"ERROR"}, "No action fits the rig")
            return {"CANCELLED"}
        return self.open_dialog(context, rig_of(context.object))

    def open_and_tick(self, context: Any, find: Finder) -> Any:
        """In place of `invoke`, if it takes a while to `find` the actions that suit a rig."""

        def find_and_measure(rig: Any, actions: list[Any]) -> Job[list[Any]]:
            suitable = yield from find(rig, actions)
            # What they lack is told at once, or the buttons would move a second time.
            yield from browser.measuring(set(map(action_name, suitable)))
            return suitable

        rig = rig_of(context.object)
        return self.open_dialog(context, rig, None if self.actions else self.tick(rig, find_and_measure))

    def tick(self, rig: Any, find: Finder) -> Job[None]:
        """Tick the actions that suit the rig, beside any that the user ticks meanwhile."""
        actions = clips_for(rig)
        if not self.actions:
            self.use_all = False
            for action in actions:
                item = self.actions.add()
                item.name, item.use = action_name(action), False
        suitable = set(map(action_name, (yield from find(rig, actions))))
        ticked = suitable | {item.name for item in self.actions if item.use}
        self.use_all = len(ticked) == len(actions)
        for item in self.actions:
            item.use = item.name in ticked
        for place, name in enumerate(sorted(suitable) if self.index < 0 else ()):
            self.actions.move(self.actions.find(name), place)

    def draw(self, context: Any) -> None:
        draw_list(self.layout, context, self, 14)

    def ticked(self, context: Any) -> list[Any]:
        self._fill_list(context)
        found = {item.name: find_action(item.name) for item in self.actions if item.use}
        if missing := [name for name, action in found.items() if not action]:
            raise AnimGraphError(f"There is no action '{missing[0]}'")
        if not found:
            raise AnimGraphError("No action is ticked")
        return list(found.values())

    def _fill_list(self, context: Any) -> None:
        if self.actions:
            return
        actions = clips_for(rig_of(context.object))
        suitable = self.suitable(context, actions)
        self.use_all = len(suitable) == len(actions)
        for action in sorted(actions, key=lambda action: action not in suitable):
            item = self.actions.add()
            item.name, item.use = action_name(action), action in suitable


class ActionChooser(_ClipDialog):
    """One clip is chosen for each of some text properties."""

    fields: CollectionProperty(
        type=AnimGraphActionField, description="The properties that name a clip", options=TRANSIENT
    )
    field_index: IntProperty(
        name="Movement",
        description="Click it, and then choose its clip in the list below",
        update=_field_clicked,
        options=TRANSIENT,
    )
    properties: Any

    def choose(self, context: Any, rig: Any, keys: Iterable[str], guess: Job[None] | None = None) -> Any:
        """Open the dialog for these properties."""

        def fill_in(work: Job[None]) -> Job[None]:
            yield from work
            yield from browser.measuring([getattr(self, field.name) for field in self.fields])
            was_previewing, self.index = bool(preview.caption), _row_of_field(self)
            if not was_previewing:
                preview.stop()

        for key in keys:
            field = self.fields.add()
            field.name, field.label = key, self.properties.bl_rna.properties[key].name
        chosen = [getattr(self, field.name) for field in self.fields]
        names = list(dict.fromkeys(("", *map(action_name, clips_for(rig)), *chosen)))
        for name in names:
            self.actions.add().name = name
        self.index = _row_of_field(self)
        return self.open_dialog(context, rig, guess and fill_in(guess))

    def draw(self, context: Any) -> None:
        if (count := len(self.fields)) > 1:
            self.layout.template_list(
                "ANIMGRAPH_UL_action_fields",
                "",
                self,
                "fields",
                self,
                "field_index",
                rows=count,
                maxrows=count,
            )
            self.layout.label(text=f"Clip for {self.fields[self.field_index].label}:")
        draw_list(self.layout, context, self, 8 if count > 1 else 14)
