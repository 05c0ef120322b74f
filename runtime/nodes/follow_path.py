import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..fields import LARGEST_NUMBER, Boolean, Choice, Number, ObjectName, PoseInput
from ..node import PoseNode, ValueNode
from ..parameters import Parameter
from ..probes import Probe
from ..problems import AnimGraphError
from ..tick import Tick
from ..trail import Trail
from ..transforms import Transform, Vec
from ..travel import Travel

_CIRCLE = "followers of paths"
#: In heights of the rig: the least that it looks ahead.
_NEAREST_AIM = 0.25


@dataclass
class State:
    #: Its share of the root motion on the last step.
    weight: float = 0.0
    #: How far it has come along the curve, in the armature's units. None until it has found it.
    along: float | None = None
    #: What it asks of the graph. Lengths are in the world's units, and angles are to the left.
    speed: float = 0.0
    direction: float = 0.0
    turn: float = 0.0
    remaining: float = 0.0


class FollowPath(PoseNode):
    """Steer root motion along a curve, or towards an object.

    It only turns the character. How fast that goes is up to the clips, so choose them by a Path Value.
    """

    type = "follow_path"
    category = "Locomotion"

    pose = PoseInput("A pose with root motion")
    mode = Choice(
        "What it follows",
        "curve",
        options={"curve": "A curve, to its end", "target": "An object, wherever it goes"},
    )
    object = ObjectName("The curve or the target")
    speed = Number("The speed to ask for, in the world's units a second", 1.4, minimum=0.0, pin=True)
    acceleration = Number(
        "How much that rises in a second as it sets off, and falls as it arrives. 0 is at once",
        2.0,
        minimum=0.0,
        pin=True,
        advanced=True,
    )
    stop_distance = Number(
        "How far before the end it stops", minimum=0.0, unit="length", pin=True, advanced=True
    )
    look_ahead = Number(
        "It aims for where it will be after so long. More is smoother, and cuts corners",
        0.4,
        minimum=0.0,
        unit="seconds",
        advanced=True,
    )
    turn_rate = Number(
        "The most that it turns in a second", math.tau, minimum=0.0, unit="angle", pin=True, advanced=True
    )
    start_on_curve = Boolean(
        "Begin at the curve's start and facing along it, rather than walking to its nearest place",
        True,
        advanced=True,
        needs=("mode", "curve"),
    )
    follow_height = Boolean("Rise and fall with the curve", advanced=True, needs=("mode", "curve"))

    state: State

    def prepare(self) -> None:
        context, self.state, self._ticks = self.context, State(), list[Tick]()
        if not self.object:
            raise AnimGraphError("Object: no object is chosen")
        try:
            self._placed = context.probe(Probe("object", self.object))
            self._route = context.path(self.object) if self.mode == "curve" else None
        except AnimGraphError as fault:
            raise AnimGraphError(f"Object: {fault}") from None
        if self._route and not any(
            math.dist(each, self._route.points[0]) > 1e-6 for each in self._route.points
        ):
            raise AnimGraphError(f"Object: the curve '{self.object}' has no length")
        if not context.odometer.is_used:
            self.warn("It has nothing to steer; switch root motion on in a Clip's settings")
        elif context.rig.root_motion == "in_place":
            self.warn("The character stays on the spot, as Root Motion on the Output is In Place")
        self._rig, ground = context.probe(Probe("rig")), context.ground
        self._to_ground = Transform.from_axes(*(Vec(*column) for column in ground.axes.T.tolist()))
        hips, ahead = (
            self._to_ground.point(context.rigging.rest[ground.hips].location),
            ground.stride(0.0, 1.0),
        )
        #: Where the rig stands at rest, and the way that it faces.
        self._stance = Travel(hips.x, hips.y, 0.0, math.atan2(ahead.y, ahead.x))
        self._laid: tuple[Transform, Trail] | None = None
        context.circles.setdefault(_CIRCLE, []).append(self)

    def update(self, tick: Tick) -> None:
        if not self._ticks:
            self.context.odometer.steering += [self._steer] * self.context.odometer.is_used
        self._ticks.append(tick)
        self.pose.update(tick)

    def settle(self) -> None:
        self.state.weight = max((tick.motion_weight for tick in self._ticks), default=0.0)
        self.state.speed *= bool(self._ticks)
        self._ticks = []

    def debug_line(self) -> str:
        return f"asks for {self.state.speed:.3g} a second, {self.state.remaining:.3g} to go"

    def _steer(self, total: Travel) -> Travel:
        world, ticks = Transform(self._rig()), self._ticks
        try:
            placed = self._to_ground @ world.inverted() @ Transform(self._placed())
        except ZeroDivisionError:
            self.warn("The rig has a scale of zero, so it is not steered")
            return total
        trail = self._trail(placed)
        if trail and not trail.length:
            self.warn(f"The curve '{self.object}' has no length, as seen from above")
            return total
        state, scale, here = self.state, world.axes[1].length, total.then(self._stance)
        dt, weight = sum(abs(tick.dt) for tick in ticks), max(tick.motion_weight for tick in ticks)
        aim = max(self.look_ahead * state.speed / scale, _NEAREST_AIM * self.context.ground.size)
        if trail:
            is_start = self.start_on_curve and ticks[0].span.begin == self.context.frame
            here, goal, left = self._along(trail, here, aim, is_start)
        else:
            goal = placed.location
            left = math.dist(goal[:2], here[:2])
        state.remaining = max(left * scale - self.stop_distance, 0.0)
        state.speed = self._wanted_speed(dt)
        state.direction = math.remainder(math.atan2(goal.y - here.y, goal.x - here.x) - here.yaw, math.tau)
        # This rate keeps to an arc through the goal, so a bend of one radius is followed exactly.
        share = -math.expm1(-2 * state.speed / scale * dt / aim) * weight
        turn = min(max(state.direction * share, -self.turn_rate * dt), self.turn_rate * dt)
        state.turn = turn / dt if dt else 0.0
        return here._replace(yaw=here.yaw + turn).then(self._stance.inverse())

    def _along(self, trail: Trail, here: Travel, aim: float, is_start: bool) -> tuple[Travel, Vec, float]:
        """Where the character is, what it aims for, and how far it has to go."""
        state = self.state
        if is_start:
            first, next_ = trail.at(0.0), trail.at(min(1e-3 * aim, trail.length / 2))
            here = Travel(first.x, first.y, here.z, math.atan2(next_.y - first.y, next_.x - first.x))
            state.along = 0.0
        reach = math.inf if state.along is None else 4 * aim
        state.along = along = trail.nearest(Vec(*here[:3]), state.along or 0.0, reach)
        nearest = trail.at(along)
        left = math.inf if trail.is_closed else trail.length - along
        here = here._replace(z=nearest.z) if self.follow_height else here
        # Far from the curve there is still the way to it, but not once it has come to its end.
        return here, trail.at(along + aim), max(left, (math.dist(nearest[:2], here[:2]) - aim) * bool(left))

    def _wanted_speed(self, dt: float) -> float:
        state = self.state
        if not self.acceleration:
            return self.speed * bool(state.remaining)
        change = self.acceleration * dt
        eased = min(max(self.speed, state.speed - change), state.speed + change)
        return min(eased, math.sqrt(2 * self.acceleration * state.remaining))

    def _trail(self, placed: Transform) -> Trail | None:
        if self._route and not (self._laid and self._laid[0] == placed):
            self._laid = placed, Trail(map(placed.point, self._route.points), self._route.is_closed)
        return self._laid[1] if self._laid else None


class PathValue(ValueNode):
    """Tell what the graph's Follow Path asks for, to choose clips by.

    It is that of the step before. Of several, the one with most weight counts.
    """

    type = "path_value"
    category = "Locomotion"

    gives = Choice(
        "What it gives",
        "speed",
        options={
            "speed": "The speed, in the world's units a second",
            "velocity": "The same as a vector, with X to the character's right and Y ahead",
            "direction": "The angle to where it is going, to the left",
            "turn": "The radians that it is turned in a second, to the left",
            "remaining": "The distance that is left",
        },
    )

    @classmethod
    def output_kind(cls, settings: Mapping[str, Any], parameters: Mapping[str, Parameter]) -> str:
        return "vector" if settings.get("gives") == "velocity" else "number"

    def value(self, dt: float) -> Any:
        if not (followers := self.context.circles.get(_CIRCLE, ())):
            self.warn("The graph has no working Follow Path")
        state = max((each.state for each in followers), key=lambda state: state.weight, default=State())
        if self.gives == "velocity":
            return -state.speed * math.sin(state.direction), state.speed * math.cos(state.direction), 0.0
        return min(getattr(state, self.gives), LARGEST_NUMBER)
