"""When and where a swinging foot will land, judged by its last stride."""

from typing import NamedTuple

from ...analysis.gait import Gait
from ...maths.rows import clamp, divisor, maximum, minimum, where
from ...maths.transforms import ZERO, Vec

#: In seconds: a swing or a contact that is shorter was a scuff, and a swing that is longer a jump.
_BRIEF, _LONG = 0.1, 1.5
#: In seconds: how soon a foot is expected that is late, and how far a slow body lets a foot get ahead.
_SOON, _MOST_LEAD = 0.04, 0.6
#: In leg lengths a second: a slower body tells nothing about strides.
_SLOW = 0.15
#: In speeds of the body: what a foot can gain on its present speed, over a whole swing.
_GAIN = 5.0


class Shortening(NamedTuple):
    """Of the strides, on steep ground."""

    #: The direction of travel, in armature space.
    way: Vec = ZERO
    #: What they are scaled by, and what that is on its way to.
    scale: float = 1.0
    wanted: float = 1.0


FULL_STRIDES = Shortening()


class Stride(NamedTuple):
    #: 1 while the foot is in the air, or else 0, and the seconds for which that has been so.
    is_lifted: float = 0.0
    elapsed: float = 0.0
    #: The seconds of its last swing and of its last contact.
    swing: float = 0.4
    contact: float = 0.6
    #: How far ahead of its hip it last came down, in leg lengths.
    lead: float = 0.35
    #: Of `elapsed`: 0 at the start, 1 if it has been guessed, and 2 once it counts from a lift or a landing.
    is_known: float = 0.0

    @staticmethod
    def of(gait: Gait | None, size: float) -> "Stride":
        """What to expect of the first stride, from a walk and the length of a leg."""
        if not (gait and gait.swing):
            return Stride()
        share = min(float(gait.is_down.mean()), 0.8)
        contact = gait.swing * share / (1 - share)
        return Stride(swing=gait.swing, contact=contact, lead=0.45 * contact * gait.cruising_speed / size)

    def advanced(self, is_lifted: bool, lead: float, speed: float, dt: float) -> "Stride":
        """`lead` and the body's `speed` are in leg lengths, and as they would be in a full stride."""
        has_changed, lasted = is_lifted != (self.is_lifted > 0), self.elapsed + dt / 2
        is_guessed = (self.is_known == 0) & (speed > _SLOW)
        # A foot that starts in mid-stride shows its phase by where it is.
        forth = clamp(0.5 + 0.5 * lead / divisor(self.lead))
        guess = where(is_lifted, forth * self.swing, (1 - forth) * self.contact)
        counts = has_changed & (self.is_known > 1) & (speed > _SLOW) & (lasted > _BRIEF)
        has_swung = counts & (self.is_lifted > 0) & (lasted < _LONG)
        return Stride(
            where(is_lifted, 1.0, 0.0),
            where(has_changed, dt / 2, where(is_guessed, guess, self.elapsed + dt)),
            where(has_swung, lasted, self.swing),
            where(counts & is_lifted & (lasted < 4 * self.swing), lasted, self.contact),
            where(has_swung, lead, self.lead),
            where(has_changed, 2.0, where(is_guessed, 1.0, self.is_known)),
        )

    @property
    def seconds_left(self) -> float:
        """Until it lands, or lifts. A contact that is overdue has 0."""
        return where(
            self.is_lifted > 0,
            maximum(self.swing - self.elapsed, _SOON),
            maximum(self.contact - self.elapsed, 0.0),
        )

    def way_left(self, lead: float, velocity: Vec, foot_velocity: Vec, size: float, scale: float) -> Vec:
        """From a foot to where it will land. `size` is the leg's length, and `scale` that of the stride."""
        speed, left = velocity.length, self.seconds_left
        way = velocity / divisor(speed)
        own = maximum(foot_velocity.dot(way), 0.0)
        ahead = minimum(self.lead * size * scale, _MOST_LEAD * speed) - lead * size + speed * left
        most = left * (own + _GAIN * speed * (left - _SOON) / self.swing)
        return way * (self.is_lifted * clamp(ahead, own * _SOON / 2, most))
