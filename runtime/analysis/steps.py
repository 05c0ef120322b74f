"""How the legs swing under the body. That shows a gait even if its feet never keep to the ground."""

import cmath
from functools import cached_property

import numpy as np

from ..maths.arrays import TINY, Floats
from .body_track import BodyTrack
from .gait import cruising

#: In legs: a body that gets further travels, and a foot that swings less takes no step.
_FAR, _SHUFFLE = 0.45, 0.2
#: In radians: how far a body swings from side to side as it walks. In seconds: how long that takes.
_SWING, _STRIDE = 1.2, 0.8
#: The least `lift` that tells forwards from backwards.
_CLEAR = 0.2


class Steps:
    """Lengths are in legs."""

    def __init__(self, track: BodyTrack, is_loop: bool) -> None:
        self._track, self._is_loop, facing = track, is_loop, track.facing
        self.is_straight = bool(np.ptp(facing) < _SWING and abs(facing[-1] - facing[0]) < _SWING / 4)
        #: The way that the body faces, without the swing of each step.
        self.facing = 0 * facing + facing.mean() if self.is_straight else track.smoothed(facing, _STRIDE)
        back = np.exp(-1j * self.facing)
        #: How far the body goes as it sees that itself, so that a circle counts as a line.
        self.travel = complex((np.diff(track.path) * back[1:]).sum())
        self.travels = abs(self.travel) > _FAR
        self._feet = feet = (track.feet - track.path[:, None]) * back[:, None]
        swings = feet - feet.mean(axis=0)
        way = cmath.phase(self.travel) if self.travels else cmath.phase((swings**2).sum()) / 2
        heights = track.soles - track.soles.mean(axis=0)
        moves = track.velocity((feet * cmath.exp(-1j * way)).real, 0.0)
        lifts = (heights * moves).sum(axis=0) / np.sqrt(
            (heights**2).sum(axis=0) * (moves**2).sum(axis=0) + TINY
        )
        if not self.travels and lifts.mean() < -_CLEAR:
            way, lifts = way - np.copysign(np.pi, way), -lifts
        #: To the left of the way that the body faces.
        self.direction = float(way)
        #: For each foot, up to 1: how clearly it goes that way when it is raised, and back when it is low.
        self.lifts: Floats = lifts
        #: (frame, foot): how far along that way it is from the hips.
        self.reach = (feet * cmath.exp(-1j * way)).real

    @cached_property
    def stances(self) -> list[Floats]:
        """For each foot, the seconds at the middle of each contact, as it passes back under the body."""
        track, found = self._track, []
        for reach in self.reach.T:
            swing, seconds = reach - (reach.max() + reach.min()) / 2, track.seconds
            if self._is_loop:
                swing = np.tile(swing[:-1], 3)
                seconds = seconds[0] - track.length + np.arange(len(swing)) * track.dt
            clear = np.flatnonzero(np.abs(swing) > max(0.15 * np.ptp(swing), _SHUFFLE / 2))
            ahead = clear[:-1][(swing[clear[:-1]] > 0) & (swing[clear[1:]] < 0)]
            behind = np.flatnonzero(swing <= 0)
            after = behind[np.searchsorted(behind, ahead)]
            times = seconds[after] - track.dt * swing[after] / (swing[after] - swing[after - 1])
            found.append(times[(times >= track.seconds[0] - 1e-9) & (times < track.seconds[-1] - 1e-9)])
        return found

    @cached_property
    def strides(self) -> int:
        """How many steps the hind foot takes that takes fewer."""
        return min(map(len, self.stances[:2]))

    @cached_property
    def passing(self) -> float:
        """How far each hind foot gets ahead of the other."""
        lead = self.reach[:, 0] - self.reach[:, 1]
        return float(min(lead.max(), -lead.min()))

    @cached_property
    def alternation(self) -> float:
        """1 if the hind feet swing in turn, and -1 if they swing together."""
        return -correlation(self.reach[:, 0], self.reach[:, 1])

    @cached_property
    def likeness(self) -> float:
        """1 if one hind foot does just what the other does, only later."""
        left, right = (np.fft.rfft(each[:-1] - each[:-1].mean()) for each in self.reach.T[:2])
        own = max(np.fft.irfft(each * each.conj()).max() for each in (left, right))
        return float(np.fft.irfft(left * right.conj()).max() / (own + TINY))

    @cached_property
    def swing_alike(self) -> bool:
        """Whether all feet swing about as far, under a body that keeps facing one way."""
        swings = np.ptp(self.reach, axis=0)
        return bool(self.is_straight and swings.min() >= 0.4 * swings.max())

    @cached_property
    def is_treadmill(self) -> bool:
        """Whether the legs clearly walk or run while the body stays on the spot."""
        if self.travels or not (self.strides and self.swing_alike):
            return False
        is_even = self.likeness > 0.6 or not self._is_loop
        is_busy = np.quantile(self.effort, 0.1) > 0.3 * self.effort.mean()
        is_lifting = self.lifts.min() > 0.3 and self.alternation > -0.85
        is_in_turn = self.alternation > 0.7 and self.passing > 0.3 * np.ptp(self.reach, axis=0).max()
        return bool(is_even and is_busy and (is_lifting or is_in_turn))

    @cached_property
    def effort(self) -> Floats:
        """How fast the feet swing on each frame."""
        return self._track.smoothed(np.abs(self._track.velocity(self._feet)).mean(axis=1), 0.2)

    @cached_property
    def pace(self) -> Floats:
        """On each frame, how fast the body goes, or on the spot how fast its feet swing."""
        return np.abs(self._track.velocity(self._track.path, 0.3)) if self.travels else self.effort

    @cached_property
    def speed(self) -> float:
        """The usual one over the ground, between setting off and stopping."""
        if self.travels:
            return cruising(self.pace)
        backwards = -np.diff(self.reach, axis=0) / self._track.dt
        return (
            float(np.median(backwards[backwards >= 0.25 * backwards.max()])) if backwards.max() > 0 else 0.0
        )


def correlation(a: Floats, b: Floats) -> float:
    a, b = a - a.mean(), b - b.mean()
    return float(a @ b / np.sqrt((a @ a) * (b @ b) + TINY))
