import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..arrays import smoothstep
from ..context import TELEPORT, TELEPORT_PARAMETER
from ..fields import Boolean, CollectionName, Number
from ..legs import Leg, Legs, Step
from ..parameters import Parameter
from ..posture import Posture
from ..probes import Probe
from ..problems import listing
from ..terrain import Patch, Terrain
from ..tick import Tick
from ..transforms import ZERO, Quat, Transform, Vec

#: Half-lives in seconds: of an edge in the ground for a foot and for the body, and of the hips' coming up.
_FOOT_EDGE, _BODY_EDGE, _RECOVERY = 0.03, 0.15, 0.1
#: In leg lengths a second: a body that is slower stands still.
_CREEP = 0.2


class Hold(NamedTuple):
    """A foot, in the world."""

    #: Where the ankle and the toe were put, and how far that was from the pose over the ground.
    points: tuple[Vec, Vec]
    offset: Vec
    #: Where the pose had the ankle.
    posed: Vec
    #: From 0 in the air to 1 on the ground.
    grip: float
    patch: Patch
    step: Step


class Stance(NamedTuple):
    holds: tuple[Hold, ...]
    #: Where the body is at the rig's own level, and the ground there.
    below: Vec
    patch: Patch
    #: In the armature's units.
    lift: float
    drop: float


@dataclass
class State:
    stance: Stance | None = None


class FootLock(Legs):
    """Keep each foot where it came down until it lifts, and stand it on uneven ground.

    A foot is down while its ankle or its toe is about as low as at rest. The legs bend to reach the
    feet, and the hips sink when a leg would be too short.
    """

    type = "foot_lock"

    lock = Boolean("Hold feet that are down", True, pin=True)
    ground = CollectionName("Meshes to walk on. Without any, the ground is level with the rig")
    contact_height = Number(
        "A foot is held up to this height, and free from twice that, in lengths of the leg",
        0.04,
        minimum=0.001,
        advanced=True,
    )
    max_distance = Number(
        "A foot that is held further from the pose is dragged along, in lengths of the leg",
        0.5,
        minimum=0.0,
        advanced=True,
    )
    half_life = Number(
        "The time in which a lifted foot goes half way back to the pose",
        0.06,
        minimum=0.001,
        unit="seconds",
        advanced=True,
    )

    state: State

    @classmethod
    def implicit_parameters(cls, name: str, settings: Mapping[str, Any]) -> dict[str, Parameter]:
        return {TELEPORT: TELEPORT_PARAMETER}

    def set_up(self) -> None:
        super().set_up()
        context, self.state, self._elapsed = self.context, State(), list[float]()
        self._rig, self._terrain = context.probe(Probe("rig")), Terrain(context, self.ground)
        if self._terrain.left_out:
            self.warn(f"Ground: it leaves out meshes that change shape: {listing(self._terrain.left_out, 3)}")
        heights = {b: context.rigging.rest[b].location.dot(self.up) for leg in self.legs for b in leg[1:3]}
        # A capture's skeleton hangs from the origin at rest.
        floor = min(0.0, *heights.values())
        self._soles = {bone: height - floor for bone, height in heights.items()}

    def update(self, tick: Tick) -> None:
        self._elapsed.append(abs(tick.dt))
        super().update(tick)

    def settle(self) -> None:
        elapsed, self._elapsed = self._elapsed, []
        earlier, self.state.stance = self.state.stance, None
        if elapsed and not self._is_skipped:
            try:
                self.state.stance = self._stand(
                    None if self.context.is_teleporting else earlier, sum(elapsed)
                )
            except (ZeroDivisionError, OverflowError, ValueError):
                self.warn("A scale is zero or not finite, so the feet are left as they are")

    def sample(self) -> dict[str, Any]:
        return {"stance": self.state.stance}

    def is_valid(self) -> bool:
        return self.samples["stance"] is not None

    def solve(self, pose: Posture) -> None:
        stance = self.samples["stance"]
        self.place(pose, [hold.step for hold in stance.holds], stance.drop, stance.lift)

    def debug_line(self) -> str:
        holds = self.state.stance.holds if self.state.stance else ()
        return f"{super().debug_line()}, {sum(hold.grip > 0.5 for hold in holds)} of {len(holds)} feet held"

    def _stand(self, earlier: Stance | None, dt: float) -> Stance:
        context = self.context
        # Root motion counts even in place, where the ground moves as a treadmill's does.
        world = Transform(self._rig()) @ context.ground.transform(context.odometer.state.total)
        pose = Posture(context.rigging, self.incoming()[1], world, self._dials())
        up, scale = world.direction(self.up).unit(), world.direction(self.up).length
        below = world.point(pose.head(context.ground.hips).across(self.up))
        patch = self._patch(
            below, up, self.legs[0].length * scale, earlier and earlier.patch, dt / _BODY_EDGE
        )
        lift = (patch.height(below, up) + patch.lag) / scale
        stride = (below - earlier.below).across(up) if earlier else ZERO
        befores = earlier.holds if earlier else [None] * len(self.legs)
        holds = tuple(
            self._hold(pose, leg, before, stride, dt) for leg, before in zip(self.legs, befores, strict=True)
        )
        drop = self.drop_for(pose, [hold.step for hold in holds], lift)
        drop = max(drop, earlier.drop * 2 ** (-dt / _RECOVERY)) if earlier else drop
        if not math.isfinite(drop + lift + sum(sum(hold.offset) for hold in holds)):
            raise ValueError
        return Stance(holds, below, patch, lift, drop)

    def _patch(self, place: Vec, up: Vec, climb: float, earlier: Patch | None, half_lives: float) -> Patch:
        if not self._terrain:
            return Patch(place, up, 0.0, up)
        return self._terrain.under(place, up, climb, earlier, 2**-half_lives)

    def _hold(self, pose: Posture, leg: Leg, before: Hold | None, stride: Vec, dt: float) -> Hold:
        world, heads = pose.world, [pose.head(bone) for bone in leg[1:3]]
        up, length = world.direction(self.up).unit(), leg.length * world.direction(self.up).length
        clearances = [
            (head.dot(self.up) - self._soles[bone]) / (leg.length * self.contact_height)
            for head, bone in zip(heads, leg[1:3], strict=True)
        ]
        grip = _fading(min(clearances) - 1) * self.lock
        posed = world.point(heads[0])
        if before and dt:
            # A foot that keeps up with the body is swinging, however low.
            least = _CREEP * length * dt
            grip *= _fading(2 * (posed - before.posed).dot(stride) / (stride.dot(stride) + least * least) - 1)
        offset = before.offset * 2 ** (-dt * (1 - grip) / self.half_life) if before else ZERO
        below = world.point(heads[0].across(self.up))
        patch = self._patch(below + offset, up, length, before and before.patch, dt / _FOOT_EDGE)
        tilt = Quat.between(up, patch.facing)
        arms = [tilt.turn(world.point(head) - below) for head in heads]
        if before:
            # It rolls from the heel to the toe, and what is lower stays put.
            slips = [below + offset + arm - point for arm, point in zip(arms, before.points, strict=True)]
            slip = slips[0].mixed(slips[1], _fading(clearances[1] - clearances[0])).across(up)
            offset -= slip * (grip * max(grip, before.grip))
            offset *= min(self.max_distance * length / (offset.length or 1.0), 1.0)
        sole = below + offset
        sole += up * (patch.height(sole, up) + patch.lag)
        into = world.inverted()
        step = Step(
            into.point(sole + arms[0]) - heads[0], Quat.between(self.up, into.direction(patch.facing))
        )
        return Hold((sole + arms[0], sole + arms[1]), offset, posed, grip, patch, step)


def _fading(share: float) -> float:
    """Smoothly from 1 at 0 to 0 at 1."""
    return 1 - smoothstep(min(max(share, 0.0), 1.0))
