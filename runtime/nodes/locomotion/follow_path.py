import math
from collections.abc import Iterable
from dataclasses import dataclass

from ...errors import AnimGraphError, DegenerateError
from ...fields import Boolean, Choice, Number, ObjectName, PoseInput
from ...graph.context import Context
from ...graph.node import Node, PoseNode
from ...graph.phases import Phase
from ...graph.tick import Tick
from ...locomotion.trajectory import HORIZONS, STANDING, Trajectory, TrajectoryUser, TravelWarp, travel_angle
from ...maths.polyline import Polyline
from ...maths.root_delta import STILL, RootDelta
from ...maths.transforms import Transform, Vec
from ...rig.scene_query import CurvePoints, SceneQuery

#: In heights of the rig: the least that it looks ahead.
_NEAREST_AIM = 0.25
#: In radians: the most that it allows for a clip which goes to one side of its facing.
_MOST_SLIP = 0.3


@dataclass
class State:
    #: Its root motion weight on the last step.
    weight: float = 0.0
    #: How far it has come along the curve, in the armature's units. None until it has found it.
    along: float | None = None
    #: How long the curve was then.
    length: float = 0.0
    #: What it asks of the graph. Lengths are in the world's units, and angles are to the left.
    speed: float = 0.0
    direction: float = 0.0
    turn: float = 0.0
    remaining: float = 0.0
    #: What remains of a curve that it is to stop on, in the armature's units.
    to_end: float = math.inf
    #: How far to the left of its facing an Orientation Warp makes it go.
    aside: float = 0.0
    #: Evaluated only if a node matches motion to it.
    trajectory: Trajectory = STANDING


class FollowPath(PoseNode):
    """Steer root motion along a curve, or towards an object.

    The node only turns the character. The clips set the speed, so choose them by a Path Value or by
    Motion Matching.
    """

    type = "follow_path"
    category = "Locomotion"

    pose = PoseInput("A pose with root motion")
    mode = Choice(
        "What the character follows",
        "curve",
        options={"curve": "A curve, to its end", "target": "An object, wherever it goes"},
    )
    object = ObjectName("The curve or the target")
    speed = Number("The speed to ask for, in the world's units a second", 1.4, minimum=0.0, pin=True)
    acceleration = Number(
        "How much the speed changes in a second, at the start and on arrival. 0 is at once",
        2.0,
        minimum=0.0,
        pin=True,
        advanced=True,
    )
    stop_distance = Number(
        "How far before the end the character stops", minimum=0.0, unit="length", pin=True, advanced=True
    )
    look_ahead = Number(
        "How far ahead in time the character aims. More is smoother, and cuts corners",
        0.25,
        minimum=0.0,
        unit="seconds",
        advanced=True,
    )
    turn_rate = Number(
        "The fastest turn, in a second", math.tau, minimum=0.0, unit="angle", pin=True, advanced=True
    )
    start_on_curve = Boolean(
        "Begin at the curve's start, facing along the curve, rather than walk to its nearest point",
        True,
        advanced=True,
        needs=("mode", "curve"),
    )
    follow_height = Boolean("Rise and fall with the curve", advanced=True, needs=("mode", "curve"))

    state: State

    def prepare(self) -> None:
        context, self.state, self._ticks = self.context, State(), list[Tick]()
        if context.rig.path:
            self.object, self.start_on_curve = context.rig.path, False
        if not self.object:
            raise AnimGraphError("Object: no object is chosen")
        try:
            self._target_transform = context.query(SceneQuery("object", self.object))
            self._curve_points = context.path(self.object) if self.mode == "curve" else None
            shape = self._curve_points.query if self._curve_points else None
            self._shape = context.query(shape) if shape else None
        except AnimGraphError as error:
            raise AnimGraphError(f"Object: {error}") from None
        points = self._curve_points.points if self._curve_points else ()
        has_length = self._shape or any(math.dist(each, points[0]) > 1e-6 for each in points)
        if self._curve_points and not has_length:
            raise AnimGraphError(f"Object: the curve '{self.object}' has no length")
        if not context.accumulator.is_used:
            self.warn("There is nothing to steer; switch root motion on in a Clip's settings")
        elif context.rig.root_motion == "in_place":
            self.warn("The character stays on the spot, as Root Motion on the Output is In Place")
        self._rig, self._ground = context.query(SceneQuery("rig")), context.ground
        self._laid: tuple[object, CurvePoints, Polyline] | None = None
        context.registry(FollowPath).append(self)

    def update(self, tick: Tick) -> None:
        if not tick.is_fast_forwarding:
            if not self._ticks and self.context.accumulator.is_used:
                self.context.phases.join(Phase.ROOT_MOTION, self._steer, first=True, once=True)
            self._ticks.append(tick)
        tick.update(self.pose)

    def post_update(self) -> None:
        self.state.weight = max((tick.motion_weight for tick in self._ticks), default=0.0)
        self.state.speed *= bool(self._ticks)
        self._ticks = []

    def debug_line(self) -> str:
        return f"asks for {self.state.speed:.3g} a second, {self.state.remaining:.3g} to go"

    def curve_ahead(self, distances: Iterable[float], near: float) -> list[complex]:
        """After its step: the curve so much further on, with X ahead of the character and Y to its left.

        Empty unless the character is `near` to a curve.
        """
        state = self.state
        if not (self._laid and state.weight and state.along is not None):
            return []
        polyline, here = self._laid[2], self.context.accumulator.state.total.then(self._ground.stance)
        if not polyline.length:
            return []
        along = state.along
        if math.dist(polyline.at(along)[:2], here[:2]) > near:
            return []
        return [
            complex(*here.inverse().then(RootDelta(*polyline.at(along + each)))[:2]) for each in distances
        ]

    def _steer(self) -> None:
        world, ticks, motion = Transform(self._rig()), self._ticks, self.context.accumulator.state
        try:
            transform = self._ground.from_armature @ world.inverted() @ Transform(self._target_transform())
        except DegenerateError:
            self.warn("The rig has a scale of zero, so it is not steered")
            return
        polyline = self._polyline(transform)
        if polyline and not polyline.length:
            self.warn(f"The curve '{self.object}' has no length, as seen from above")
            return
        state, scale, here = self.state, world.axes[1].length, motion.total.then(self._ground.stance)
        dt, weight = sum(abs(tick.dt) for tick in ticks), max(tick.motion_weight for tick in ticks)
        # `here` faces the way that the character goes. If that changes against the body, the body turns.
        aside = travel_angle(warps) if (warps := self.context.registry(TravelWarp)) else 0.0
        change = math.remainder(aside - state.aside, math.tau) if state.weight else 0.0
        here, state.aside = here._replace(yaw=here.yaw + aside - change * weight), aside
        aim = max(self.look_ahead * state.speed / scale, _NEAREST_AIM * self._ground.size)
        if polyline:
            is_start = self.start_on_curve and ticks[0].span.begin == self.context.frame
            here, goal, left = self._along(polyline, here, aim, is_start)
        else:
            goal = transform.location
            left = math.dist(goal[:2], here[:2])
        state.remaining = max(left * scale - self.stop_distance, 0.0)
        state.to_end = state.remaining / scale if polyline else math.inf
        state.speed = self._next_speed(state.speed, state.remaining, dt)
        state.direction = math.remainder(math.atan2(goal.y - here.y, goal.x - here.x) - here.yaw, math.tau)
        # This rate keeps to an arc through the goal, so a bend of one radius is followed exactly.
        fraction = -math.expm1(-2 * state.speed / scale * dt / aim) * weight
        turn = (state.direction - self._slip()) * fraction
        turn = min(max(turn, -self.turn_rate * dt), self.turn_rate * dt)
        state.turn = turn / dt if dt else 0.0
        here = here._replace(yaw=here.yaw + turn)
        if self.context.registry(TrajectoryUser):
            state.trajectory = self._trajectory(here, polyline, goal, scale)
        motion.total = here._replace(yaw=here.yaw - aside).then(self._ground.stance.inverse())

    def _slip(self) -> float:
        """How far to the left of its facing a matched clip goes, as a runner's hips lead or lag in a bend."""
        pace, stance = self.context.accumulator.state.pace, self._ground.stance
        if not (self.context.registry(TrajectoryUser) and (pace.x or pace.y)):
            return 0.0
        own = stance.inverse().then(pace).then(stance)
        slip = math.remainder(math.atan2(own.y, own.x) - self.state.aside, math.tau)
        return min(max(slip, -_MOST_SLIP), _MOST_SLIP)

    def _trajectory(self, here: RootDelta, polyline: Polyline | None, goal: Vec, scale: float) -> Trajectory:
        state, back, root_deltas = self.state, here.inverse(), []
        speed, left, gone, part = state.speed, state.remaining, 0.0, HORIZONS[0] / 4
        nearest = polyline.at(state.along or 0.0) if polyline else goal
        # Off the curve, it first has to get there.
        is_direct = not polyline or math.dist(nearest[:2], here[:2]) > self._ground.size
        bearing = math.atan2(goal.y - here.y, goal.x - here.x)
        for _ in HORIZONS:
            for _ in range(4):
                speed = self._next_speed(speed, max(left - gone, 0.0), part)
                gone = min(gone + speed * part, left)
            if polyline and not is_direct:
                root_delta = polyline.heading((state.along or 0.0) + gone / scale, 0.01 * self._ground.size)
            else:
                root_delta = here._replace(yaw=bearing).then(RootDelta(gone / scale))
            root_deltas.append(back.then(root_delta) if gone else STILL)
        return tuple(root_deltas)

    def _along(
        self, polyline: Polyline, here: RootDelta, aim: float, is_start: bool
    ) -> tuple[RootDelta, Vec, float]:
        """Where the character is, what it aims for, and how far it has to go."""
        state = self.state
        if is_start:
            here = polyline.heading(0.0, min(1e-3 * aim, polyline.length / 2))._replace(z=here.z)
            state.along = 0.0
        reach = math.inf if state.along is None else 4 * aim
        start = state.along or 0.0
        if start and not math.isclose(polyline.length, state.length, rel_tol=1e-9):
            # The curve may have grown or shrunk behind the character, by as much as it has in all.
            start = start % state.length if polyline.is_closed else start
            change = abs(polyline.length - state.length)
            start, reach = min(max(start - change, 0.0), polyline.length), reach + 2 * change
        state.along = along = polyline.nearest(Vec(*here[:3]), start, reach)
        state.length = polyline.length
        nearest = polyline.at(along)
        left = math.inf if polyline.is_closed else polyline.length - along
        here = here._replace(z=nearest.z) if self.follow_height else here
        # Far from the curve there is still the way to it, but not once it has come to its end.
        off_curve = (math.dist(nearest[:2], here[:2]) - aim) * bool(left)
        return here, polyline.at(along + aim), max(left, off_curve)

    def _next_speed(self, speed: float, remaining: float, dt: float) -> float:
        if not self.acceleration:
            return self.speed * bool(remaining)
        change = self.acceleration * dt
        eased = min(max(self.speed, speed - change), speed + change)
        return min(eased, math.sqrt(2 * self.acceleration * remaining))

    def _polyline(self, transform: Transform) -> Polyline | None:
        if not self._curve_points:
            return None
        shape = self._shape() if self._shape else None
        if not (self._laid and self._laid[0] == (transform, shape)):
            curve_points = CurvePoints.from_reading(shape) if shape else self._curve_points
            self._laid = (transform, shape), curve_points, curve_points.transformed(transform)
        if self._laid[1].is_partial:
            self.warn(
                f"Modifiers bend a surface that is made of '{self.object}', and not its line; "
                "switch on Apply on Spline in them"
            )
        return self._laid[2]


def leading_follower(context: Context) -> FollowPath | None:
    """The graph's Follow Path. Of several, the one with most weight."""
    return max(context.registry(FollowPath), key=lambda each: each.state.weight, default=None)


def asked_of(node: Node) -> State:
    """What the graph's Follow Path asked for on the step before."""
    if not (follower := leading_follower(node.context)):
        node.warn("The graph has no working Follow Path")
    return follower.state if follower else State()
