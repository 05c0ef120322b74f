"""How one pose gives way to another: the settings that every switching node shares."""

from typing import Any, NamedTuple

from ..fields import Choice, Number
from ..maths.arrays import smoothstep

CURVES = {"linear": "At an even rate", "cubic_v2": "Slowly at both ends"}
TYPES = {
    "cross_fade": "Play both poses, and shift the weight from the old to the new",
    "inertial_blend": "Play only the new pose, and let its difference from the old one die away",
    "dead_blend": "Let the old pose coast to a stop, and fade the new one in over it",
}
WHENS = {
    "finished": "Start the transition when the input ends",
    "before_finished": "Start the transition early, so that it ends together with the input",
}
WAITS = {"finished": "When the input completes a cycle", "trigger": "When its condition is true"}


class Fade(NamedTuple):
    duration: float = 0.0
    curve: str = "linear"
    type: str = "cross_fade"

    def progress(self, elapsed: float) -> float:
        """The fraction of the way that the new pose has come."""
        x = min(elapsed / self.duration, 1.0) if self.duration > 0 else 1.0
        if self.type != "cross_fade":
            return smoothstep(x)
        if self.curve == "linear":
            return x
        return 4 * x**3 if x < 0.5 else 1 - 4 * (1 - x) ** 3

    def within(self, length: float) -> "Fade":
        """For ending together with an input of this length, which it must not swallow whole."""
        if 0 <= self.duration < length:
            return self
        return self._replace(duration=0.0 if self.duration < length else length / 2)


CUT = Fade()


def duration_field(about: str, default: float, **options: Any) -> Number:
    return Number(about, default, unit="seconds", pin=True, **options)


def curve_field(**options: Any) -> Choice:
    return Choice("The easing of a cross-fade", "linear", options=CURVES, advanced=True, **options)


def type_field(**options: Any) -> Choice:
    return Choice("The kind of transition", "cross_fade", options=TYPES, advanced=True, **options)


def when_field(**options: Any) -> Choice:
    about = "When the transition out of a finishing input starts"
    return Choice(about, "finished", options=WHENS, advanced=True, **options)
