import math
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...animation.play_mode import TOLERANCE
from ...errors import AnimGraphError, suggestion
from ...fields import Boolean, Declared, Entries, InputName, InputReference, Number, Text
from ...graph.node import Reads
from ...graph.parameters import LONGEST_NAME, Parameter
from ...graph.tick import Tick
from ...graph.transitions import Fade, curve_field, duration_field, type_field
from ...names import truncated
from ..input.asset_player import State
from ..input.composite import CompositePlayer, blend_override

#: The first choices of a montage's parameter. Its sections follow.
NOTHING, PLAY, STOP = "(nothing)", "(play)", "(stop)"
#: As the next section, it ends the montage.
THE_END = "(end)"
#: A section is left this long before its end, which belongs to any that starts there.
_SHORT = 2.5 * TOLERANCE
_MOST_JUMPS = 200


def parameter_of(montage: str) -> str:
    return truncated(f"montage {montage}", LONGEST_NAME)


class Section(Declared):
    name = InputName("What the section is called")
    start = Number("Where the section starts. It runs up to the next", minimum=0.0, unit="seconds")
    next_section = InputReference(
        f"The section to play next: itself to loop, '{THE_END}' to stop, or empty for the following one",
        label="Next",
    )
    blend_time = blend_override("The time to blend when the montage jumps or loops to this section")


@dataclass
class Pins:
    """As they were on the step before."""

    play: bool = False


class _PinHistory:
    def __init__(self) -> None:
        self.state = Pins()


class Montage(CompositePlayer):
    """Hold parts of actions that the timeline or a script starts and stops, for a Slot to play.

    Each montage gives the rig a parameter, 'montage' and its name. Key the parameter to '(play)',
    '(stop)' or a section, and back to '(nothing)' afterwards. A playing montage jumps to the section, and
    a stopped montage starts there.
    """

    type = "montage"
    category = "Flow"

    name = Text("The montage's name in scripts. By default, the node's name")
    play = Boolean("Turning true starts the montage", pin=True)
    stop = Boolean("While true, the montage blends out and does not start", pin=True, advanced=True)
    speed = Number("Rate of play", 1.0, minimum=0.0, pin=True, advanced=True)
    inputs = Entries(
        "The named sections", entry=Section, noun="Section", beside=("name", "start", "next_section")
    )
    blend_in_time = duration_field("The time to blend in", 0.25, label="Blend In")
    blend_in_curve = curve_field(label="In Curve", needs=("blend_in_type", "cross_fade"))
    blend_in_type = type_field(label="In Transition")
    blend_out_time = duration_field("The time to blend out", 0.25, label="Blend Out")
    blend_out_curve = curve_field(label="Out Curve", needs=("blend_out_type", "cross_fade"))
    blend_out_type = type_field(label="Out Transition")
    enable_auto_blend_out = Boolean(
        "Blend out at the end, rather than hold the last pose", True, advanced=True, label="Auto Blend Out"
    )
    blend_out_trigger_time = Number(
        "How long before the end the blend out starts. Below 0, both end together",
        -1.0,
        unit="seconds",
        advanced=True,
        needs=("enable_auto_blend_out", True),
        label="Out Lead",
    )

    reverse = False

    @classmethod
    def implicit_parameters(cls, name: str, settings: Mapping[str, Any]) -> dict[str, Parameter]:
        sections = filter(None, (each["name"] for each in settings["inputs"]))
        choices = dict.fromkeys((NOTHING, PLAY, STOP, *sections))
        about = "Acts on the frame on which it changes"
        parameter = Parameter("choice", NOTHING, tuple(choices), description=about)
        return {parameter_of(settings["name"] or name): parameter}

    @classmethod
    def reads(cls, settings: Mapping[str, Any]) -> Reads:
        return Reads.NAME

    def prepare(self) -> None:
        super().prepare()
        self.join_segments("once_and_hold", any(section.blend_time for section in self.inputs))
        self.name = self.name or self.node_name
        key, length = parameter_of(self.name), self._playable.length
        self._column = list(self.context.parameters).index(key)
        self._choices = self.context.parameters[key].choices
        if self._choices[:3] != (NOTHING, PLAY, STOP):
            raise AnimGraphError(f"The graph has a parameter of its own called '{key}'")
        sections = sorted(self.inputs, key=lambda section: section.start)
        self.starts = {section.name: section.start for section in reversed(sections)}
        self._blend_times = {section.start: section.blend_time for section in sections}
        #: The times at which sections start, and for each the time to go on from at its end, if any.
        self._bounds: list[float] = [0.0, *(section.start for section in sections), length]
        self._links: list[float | None] = [self._bounds[1]]
        for section, end in zip(sections, self._bounds[2:], strict=True):
            name, following = section.name, section.next_section
            if section.start >= end - 10 * TOLERANCE:
                raise AnimGraphError(f"Section '{name}' has no length; the montage lasts {length:.2f} s")
            if name and self.starts[name] != section.start:
                raise AnimGraphError(f"Two sections are called '{name}'")
            if following not in ("", THE_END, *self.starts):
                hint = suggestion(following, (*self.starts, THE_END))
                raise AnimGraphError(f"Section '{name}': there is no section '{following}'{hint}")
            self._links.append(self.starts.get(following) if following else end)
        self._pin_history = _PinHistory()
        self.parts = (*self.parts, self._pin_history)

    @property
    def fade_in(self) -> Fade:
        return Fade(self.blend_in_time, self.blend_in_curve, self.blend_in_type)

    @property
    def fade_out(self) -> Fade:
        return Fade(self.blend_out_time, self.blend_out_curve, self.blend_out_type)

    def command(self) -> str:
        """What this step asks of it: one of its parameter's choices."""
        now, before = self.context.values[self._column], self.context.previous_values
        if self.stop:
            return STOP
        if now and not (before and before[self._column] == now):
            return self._choices[now]
        return PLAY if self.play and not self._pin_history.state.play else NOTHING

    def post_update(self) -> None:
        self._pin_history.state.play = self.play

    def start(self, command: str, tick: Tick) -> None:
        self.end_blends()
        self.jump(command, tick)

    def jump(self, command: str, tick: Tick) -> None:
        """To where a section or the montage starts, or to where it ends if time runs backwards."""
        playhead = start = self.starts.get(command, 0.0)
        if tick.dt < 0:
            ends = (end - _SHORT for end in self._bounds[:-1] if command in self.starts and end > start)
            playhead = next(ends, self._playable.length)
        self._go_to(State(playhead, fresh=tick.dt >= 0), start, tick)
        self.mark_touched()

    def update(self, tick: Tick) -> None:
        """Backwards, it runs straight through its sections."""
        for _ in range(_MOST_JUMPS if tick.dt >= 0 else 0):
            end, link = self._run_from(self.state.playhead)
            left = (end - self.state.playhead) / self.speed if self.speed else math.inf
            if (end >= self._playable.length and link is None) or left > tick.dt + TOLERANCE:
                break
            head, tick = tick.split(left)
            short = _SHORT if end < self._playable.length else 0.0
            seconds = max(left - short / self.speed, 0.0)
            super().update(head.during(seconds, head.span._replace(is_last=False)))
            if link is None:
                tick = tick.during(0.0, tick.span)
                break
            if self._playable.has_root_motion and head.motion_weight:
                self.context.accumulator.add(self._playable.root_delta(self.state.playhead, end, False), head)
            self._go_to(State(link), link, tick)
        super().update(tick)

    def remaining(self) -> float:
        seconds, playhead = 0.0, self.state.playhead
        for _ in self._bounds:
            end, link = self._run_from(playhead)
            seconds += max(end - playhead, 0.0)
            if link is None:
                return 0.0 if seconds < 2 * _SHORT else seconds / self.speed if self.speed else math.inf
            playhead = link
        return math.inf

    def debug_line(self) -> str:
        passed = [name for name, start in self.starts.items() if start <= self.state.playhead + TOLERANCE]
        return ", ".join((*passed[:1], super().debug_line()))

    def _go_to(self, state: State, section_start: float, tick: Tick) -> None:
        self.state = state
        if self._joins:
            self._joins.jump(self._progress(tick), self.blend_time_or(self._blend_times.get(section_start)))

    def _run_from(self, playhead: float) -> tuple[float, float | None]:
        """How far it plays on without a jump, and where it goes then, if anywhere."""
        index = min(bisect_right(self._bounds, playhead + TOLERANCE, 1), len(self._links)) - 1
        while self._links[index] == self._bounds[index + 1]:
            if index + 1 == len(self._links):
                return self._bounds[-1], None
            index += 1
        return self._bounds[index + 1], self._links[index]
