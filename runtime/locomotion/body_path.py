"""The root motion that is taken from a clip which nobody has prepared."""

import math

from ..analysis.gait import Gait
from ..animation.clip import Clip, Sampler
from ..animation.root_track import RootMotionAxes, RootTrack
from ..maths.root_delta import STILL, RootDelta
from ..rig.ground_space import GroundSpace

#: In sizes of the rig a second: a character that is slower is standing.
CREEP = 0.05
#: In seconds: the hips' sway within this is no part of the path.
_CALM = 0.2
#: Slow steps sway for longer, by this fraction of a foot's time in the air.
_SWAY = 0.4
#: In radians: how far the hips may face aside by design, as a character stands and as it strafes.
_STANCE, _STRAFE = 0.6, 1.2
#: In radians: a walk on the spot that goes less to one side than this is meant to go ahead.
_DRIFT = 0.35
#: In leg lengths: how far the hips may be from their place by design.
_LEAN = 0.3


class BodyPath(RootTrack):
    """Wherever the clip plays and whichever way it faces, it is held on the rig's place, facing ahead."""

    def __init__(self, clip: Clip, sampler: Sampler, ground: GroundSpace, gait: Gait) -> None:
        # The hips of a control rig have their channels, and do not show what its root does.
        is_under_root = ground.root in ground.skeleton.ancestry(ground.hips)
        sway = max(_CALM, _SWAY * gait.swing)
        source, calm = "hips" if is_under_root else "automatic", (sway, sway)
        self.belt = gait.belt if gait.speed > CREEP * ground.size else STILL
        is_fixed = gait.is_in_place and gait.is_straight
        if gait.is_in_place:
            # Were its sway root motion, jumps could pick the swaying to one side again and again.
            source = "root" if is_fixed and not is_under_root else "hips"
            calm = math.inf, math.inf if is_fixed else _CALM
        # All clips are moved by their hips where they can be, or they would swing wide in a blend.
        axes = RootMotionAxes(True, False, True)
        super().__init__(clip, sampler, ground, source, axes, self.belt, calm, is_steady=is_fixed)
        self._fixed = self._placement(ground, gait).then(self.at(0.0)) if is_fixed else None

    def anchor(self, seconds: float, is_aligned: bool) -> RootDelta:
        return self._fixed or super().anchor(seconds, is_aligned)

    def _placement(self, ground: GroundSpace, gait: Gait) -> RootDelta:
        """What moves a clip on the spot to the rig's place. Most were made to play where they do."""
        turn = math.remainder(gait.facing, math.tau)
        turn *= abs(turn) > (_STRAFE if any(self.belt) else _STANCE)
        if any(self.belt):
            going = math.atan2(-gait.velocity[0], gait.velocity[1])
            # A character that strafes keeps looking ahead. One that looks where it goes has been turned.
            if min(abs(math.remainder(going - way, math.tau)) for way in (turn, gait.looking)) < _DRIFT:
                turn = going
        body, place = ground.root_delta_of(*gait.centre.tolist()), ground.stance._replace(yaw=0.0)
        pivot = body if math.dist(body[:2], place[:2]) > _LEAN * ground.body.leg_length else place
        return place.then(pivot._replace(yaw=turn).inverse())
