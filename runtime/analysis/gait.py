"""What a clip's feet do: when each is on the ground, and how fast and which way the character goes."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from ..animation.clip import Clip, Marker
from ..animation.playable import BEGIN, END
from ..errors import AnimGraphError
from ..jobs import Job, finish
from ..maths.arrays import Flags, Floats, length
from ..maths.root_delta import STILL
from ..rig.ground_space import GroundSpace
from ..rig.pose import Layout
from .bone_tracks import bone_tracks
from .feet import Foot, find_all_feet, joints_of, points_of

#: With which the markers of contacts begin.
CONTACT = "contact."
#: Samples a second.
_RATE = 60.0
#: In hip heights: a foot that is down is at most this high, and slips at most so far in a second.
_LOW, _SLIP = 0.05, 0.35
#: A foot may also slip by this fraction of the character's speed, as keyed walks are seldom even.
_UNEVEN = 0.45
#: In seconds: a contact, or a gap in one, that is shorter is noise.
_BRIEF = 0.05
#: A clip that is shorter has no gait.
SHORTEST = 2 * _BRIEF
#: In hip heights: feet that stay this near to where they end up are holding a pose.
_HELD = 0.005
#: In hip heights: hips that end this near to their start, and never go this far from it, stay on the spot.
_SPOT, _ROOM = 0.2, 1.0
#: In hip heights: each foot of a walk on the spot goes at least so far to and fro.
_STRIDE = 0.2
#: Feet that are all planted for more than this fraction of the time take no walk.
_STANDING = 0.3
#: The least lead of one direction over the other among low feet, as a fraction, that tells which is back.
_CLEAR = 0.3
#: A planted foot whose speed has a larger interquartile range, as a fraction, was eased by hand.
_EASED = 0.4
#: In radians: a clip that ends less turned than this is no turn.
_TURN = 0.3
#: In seconds: the hips' sway within this is no part of the way that they go.
_SWAY = 0.6


class Gait:
    """Lengths are in the armature's units. Directions count from the way that the rig faces at rest."""

    def __init__(
        self, clip: Clip, ground: GroundSpace, feet: Sequence[Foot], frames: Floats, matrices: Floats
    ) -> None:
        """`matrices` has those of the trunk's bones and then of the feet's joints, on each of the frames."""
        self.feet, self.frames, self._dt = list(feet), frames, clip.length / (len(frames) - 1)
        trunk, matrices = _trunk(ground), matrices[..., :3, :]
        #: X is to the right, Y ahead and Z up.
        axes = np.array((np.cross(ground.forward, ground.axes[2]), ground.forward, ground.axes[2]))
        hips, soles = matrices[:, 0, :, 3] @ axes.T, points_of(self.feet, matrices[:, 2:]) @ axes.T
        height = float(np.median(hips[:, 2] - soles[..., 2].min(axis=(1, 2))))
        self._height = height = max(height, ground.body.leg_length * bool(ground.body.legs)) or ground.size
        forward = np.linalg.inv(ground.body.stance[trunk, :3, :3]) @ ground.forward
        ahead = (matrices[:, :2, :, :3] @ forward[..., None])[..., 0] @ axes.T
        yaws, looks = np.unwrap(np.arctan2(-ahead[..., 0], ahead[..., 1]), axis=0).T
        #: In radians to the left: the mean way that the hips face, and how far they turn from start to end.
        self.facing, self.turn = float(yaws.mean()), float(yaws[-1] - yaws[0])
        trend = np.polyfit(np.linspace(0, 1, len(yaws)), yaws, 1)[0]
        #: Whether it keeps facing one way. A take may begin and end on opposite swings of the hips.
        self.is_straight = bool(min(abs(self.turn), abs(trend)) <= _TURN)
        #: The mean way that the head faces.
        self.looking = float(looks.mean())

        #: Where the hips are on average, to the right and ahead.
        self.centre = hips[:, :2].mean(axis=0)
        gone = length(hips[:, :2] - hips[0, :2])[:, 0]
        #: Whether the character stays on the spot, as on a treadmill.
        self.is_in_place = bool(gone[-1] < _SPOT * height and gone.max() < _ROOM * height)
        moving, travel = self._moving(soles), (hips[-1, :2] - hips[0, :2]) / clip.length
        heights = soles[..., 2] - np.quantile(soles[..., 2], 0.03, axis=0)
        velocities = np.gradient(soles[..., :2], self._dt, axis=0)
        way = self._way(soles[moving], velocities[moving], heights[moving]) if self.is_in_place else None
        #: The first and the last frame of a walk on the spot, without a pose that is held after it.
        self.walking = (clip.start, clip.end if way is None else float(self.frames[moving][-1]))
        if way is None:
            paces = self._paces(hips)
            belt = _typical(velocities, heights < 0.5 * _LOW * height) * self.is_in_place
            pace = float(np.linalg.norm(belt - travel)) if self.is_in_place else float(paces.mean())
            is_down = (heights < _LOW * height) & self._keeps_to(belt, velocities, pace)
            if self.is_in_place and is_down[..., -1].any():
                belt = _typical(velocities, is_down)
            is_planted = is_down.any(axis=2)
        else:
            belt, is_planted = self._treadmill(way, soles[..., 2], velocities, moving)
        #: (frame, foot)
        self.is_down = np.column_stack([self._tidied(column) for column in is_planted.T])
        #: (frame, foot, 2): of each ankle and toe, along the up axis.
        self.levels = soles[..., 2]
        #: Over the ground in a second, to the right and ahead.
        self.velocity = travel - belt
        #: The mean along the way that it goes, and the usual one between setting off and stopping.
        self.speed = self.cruising_speed = float(np.linalg.norm(self.velocity))
        if not self.is_in_place:
            self.speed = float(paces.mean())
            self.cruising_speed = cruising(paces)
        #: What must be added in a second to a clip that plays on the spot.
        self.belt = ground.root_delta_of(*self.velocity.tolist()) if self.is_in_place else STILL

    @property
    def swing(self) -> float:
        """The seconds that a foot usually takes from one contact to the next, or 0 if none does that."""
        gaps = [b[0] - a[1] for column in self.is_down.T for a, b in pairwise(runs(column))]
        return float(np.median(gaps)) * self._dt if gaps else 0.0

    def markers(self) -> list[Marker]:
        """A notify state for each contact. One that lasts across the seam of a loop has no markers there."""
        found = []
        for foot, column in zip(self.feet, self.is_down.T, strict=True):
            spans, name = runs(column), CONTACT + foot.label
            wraps = len(spans) > 1 and column[0] and column[-1]
            for first, after in spans:
                begin, end = round(self.frames[first]), round(self.frames[after - 1])
                found += [Marker(name + BEGIN, begin)] * (first > 0 or not wraps)
                found += [Marker(name + END, max(end, begin + 1))] * (after < len(column) or not wraps)
        return sorted(found, key=lambda marker: marker.frame)

    def _moving(self, soles: Floats) -> slice:
        """One stray key makes an action longer than its cycle, and the last pose is then held."""
        is_moving = length(soles - soles[-1]).max(axis=(1, 2, 3)) > _HELD * self._height
        after = int(np.flatnonzero(is_moving).max(initial=0)) + 2
        return slice(after if 0.2 < after / len(soles) < 0.85 else None)

    def _paces(self, hips: Floats) -> Floats:
        """The speed in each of several equal parts of the clip."""
        count = max(math.floor((len(hips) - 1) * self._dt / _SWAY), 1)
        marks = np.linspace(0, len(hips) - 1, count + 1).round().astype(int)
        return length(np.diff(hips[marks, :2], axis=0))[:, 0] / (np.diff(marks) * self._dt)

    def _way(self, soles: Floats, velocities: Floats, heights: Floats) -> Floats | None:
        """Which way a clip on the spot walks, or None if its feet do not go to and fro in turn."""
        toes, moves = soles[:, :, -1, :2], velocities[:, :, -1]
        if len(self.feet) < 2:
            return None
        swings = (toes - toes.mean(axis=0)).reshape(-1, 2)
        way = np.linalg.eigh(swings.T @ swings)[1][:, -1]
        along, is_low = moves @ way, heights[..., -1] < _LOW * self._height
        is_still = is_low & (length(moves)[..., 0] < 0.1 * np.abs(along).mean())
        is_striding = np.ptp(toes @ way, axis=0).min() > _STRIDE * self._height
        if not is_striding or is_still.mean() > _STANDING:
            return None
        lead = (along * is_low).sum() / ((np.abs(along) * is_low).sum() or 1.0)
        # A stiff leg is as low on its way forwards as on its way back.
        back = lead if abs(lead) > _CLEAR else way @ (math.sin(self.facing), -math.cos(self.facing))
        return -way if back > 0 else way

    def _treadmill(
        self, way: Floats, levels: Floats, velocities: Floats, moving: slice
    ) -> tuple[Floats, Flags]:
        """The ground's velocity under a walk on the spot, and (frame, foot) whether each foot is on it."""
        backwards = -velocities @ way
        is_going_back = backwards > 0.25 * np.abs(backwards[moving]).mean()
        # A keyed foot may be at its lowest as it swings.
        floors = np.quantile(np.where(is_going_back, levels, levels.max(axis=0)), 0.03, axis=0)
        heights = (levels - floors) / (_LOW * self._height)
        is_low, is_lowest = heights < 1, is_going_back & (heights < 0.5)
        belt = _typical(velocities, is_lowest)
        is_down = is_low & self._keeps_to(belt, velocities, float(np.linalg.norm(belt)))
        belt = _typical(velocities, is_down) if is_down[..., -1].any() else belt
        # A foot that is eased from key to key keeps to no one speed. The ground then covers its stride.
        contact = backwards[moving, :, -1][(is_low & (backwards > 0))[moving, :, -1]]
        if len(contact) and np.ptp(np.quantile(contact, (0.25, 0.75))) > _EASED * np.median(contact):
            belt = -min(contact.mean(), -belt @ way) * way
        # So it does under feet that are keyed with no regard to it.
        toes = backwards[moving, :, -1]
        least = float(toes[toes > 0].mean())
        belt = belt if -belt @ way > 0.8 * least else -least * way
        is_planted = (is_down | is_low & is_going_back).any(axis=2)
        for column, speeds in zip(is_planted.T, backwards[..., -1].T, strict=True):
            for (_, lifts), (lands, _) in pairwise(runs(column)):
                column[lifts:lands] = speeds[lifts:lands].min() > -0.25 * least
        is_planted[len(toes) :] = is_low[len(toes) :].any(axis=2)
        return belt, is_planted

    def _keeps_to(self, belt: Floats, velocities: Floats, pace: float) -> Flags:
        return length(velocities - belt)[..., 0] < _SLIP * self._height + _UNEVEN * pace

    def _tidied(self, column: Flags) -> Flags:
        column = column.copy()
        for wanted in (False, True):
            for first, after in runs(column == wanted):
                if (after - first) * self._dt < _BRIEF and first > 0 and after < len(column):
                    column[first:after] = not wanted
        return column


def gait_of(
    clip: Clip,
    layout: Layout,
    ground: GroundSpace,
    feet: Sequence[Foot] = (),
    driven_values: Mapping[str, float] | None = None,
) -> Gait:
    return finish(measure_gait(clip, layout, ground, feet, driven_values))


def measure_gait(
    clip: Clip,
    layout: Layout,
    ground: GroundSpace,
    feet: Sequence[Foot] = (),
    driven_values: Mapping[str, float] | None = None,
) -> Job[Gait]:
    """Kept with the clip. By default, of all the rig's feet."""
    require_length(clip)
    feet, driven_values = feet or find_all_feet(ground), driven_values or ground.driven_values
    own = tuple(driven_values.items()), *((foot.label, *foot.bones) for foot in feet)
    if (key := (Gait, layout, ground.signature, *own)) not in clip.derived:
        frames = np.linspace(clip.start, clip.end, math.ceil(clip.length * _RATE) + 1)
        bones = [*_trunk(ground), *joints_of(feet)]
        matrices = yield from bone_tracks(clip, layout, ground, bones, frames, driven_values)
        clip.derived[key] = Gait(clip, ground, feet, frames, matrices)
    gait: Gait = clip.derived[key]
    return gait


def require_length(clip: Clip) -> None:
    if clip.length < SHORTEST:
        raise AnimGraphError(f"Action '{clip.name}' is too short to have a gait")


def cruising(paces: Floats) -> float:
    """The usual one of these speeds, between setting off and stopping."""
    return float(np.median(paces[paces >= 0.5 * np.quantile(paces, 0.9)]))


def _trunk(ground: GroundSpace) -> list[int]:
    return [ground.hips, ground.body.joints.get("head", ground.hips)]


def _typical(velocities: Floats, counts: Flags) -> Floats:
    """Of the toes, as an animal's heel never lands. Each foot has one say, however long it stays down."""
    feet = zip(velocities[:, :, -1].swapaxes(0, 1), counts[:, :, -1].T, strict=True)
    each = [np.median(own[chosen], axis=0) for own, chosen in feet if chosen.any()]
    return np.median(each, axis=0) if each else np.zeros(2)


def runs(flags: Flags) -> list[list[int]]:
    """The first of each run of true values, and the one after its last."""
    return np.flatnonzero(np.diff(np.concatenate(([0], flags, [0])))).reshape(-1, 2).tolist()
