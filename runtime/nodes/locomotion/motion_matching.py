import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...analysis.feet import chosen_feet, feet_field
from ...analysis.gait import SHORTEST
from ...animation.clip import Clip
from ...animation.mirroring import Mirroring, root_motion_signs
from ...animation.plan import Plan
from ...animation.play_mode import TOLERANCE
from ...animation.playable import ClipPlayable
from ...errors import AnimGraphError, DegenerateError
from ...fields import ActionName, Boolean, Choice, Declared, Entries, Number, Vector
from ...graph.blend_stack import BlendStack
from ...graph.node import Weights
from ...graph.tick import Reflection, Tick
from ...graph.transitions import Fade
from ...locomotion.arrival import SHORT, Arrival, arrival_at
from ...locomotion.body_path import CREEP
from ...locomotion.ground.pacing import stride_scale
from ...locomotion.motion_database import FeatureWeights, Match, database_of, features_of
from ...locomotion.trajectory import HORIZONS, STANDING, Trajectory, TrajectoryUser
from ...locomotion.velocity_steering import VelocitySteering
from ...locomotion.warping.travel import side_of
from ...maths.transforms import Transform
from ...rig.scene_query import SceneQuery
from ...rig.sides import Sides
from ..input.asset_player import AssetPlayer, Playhead
from ..input.asset_player import State as Position
from .follow_path import asked_of

_BY_VELOCITY: dict[str, Any] = {"needs": ("follows", "velocity")}
#: In seconds, for the rate of play.
_RATE_HALF_LIFE = 0.15
#: The blend into standing at the end of a curve takes so many times the usual time.
_HALT = 1.6
#: A wild rate above the node must not hang Blender.
_MOST_ENDS = 8


def _weight(about: str, default: float, label: str) -> Number:
    return Number(f"How much {about}", default, minimum=0.0, advanced=True, section="Weights", label=label)


class Source(Declared):
    action = ActionName("An action to take motion from")


@dataclass
class MatchState:
    #: None until it has chosen.
    take: int | None = None
    #: The seconds until the next search.
    wait: float = 0.0
    rate: float = 1.0
    #: The velocity that it has eased to, in ground space.
    velocity: tuple[float, float] = (0.0, 0.0)
    #: Only while it halts or stands at the end of a curve.
    arrival: Arrival | None = None


class MatchSelector:
    """Keeps the choice, as the node's own state is its playhead."""

    def __init__(self) -> None:
        self.state = MatchState()


class MotionMatching(AssetPlayer, TrajectoryUser):
    """Play whichever moment of many actions best fits the present pose and the way ahead.

    The node gives root motion, and the actions need no preparing. Put a Follow Path after it, or link
    a velocity. A Foot Lock further on removes the foot sliding that its blends cause.
    """

    type = "motion_matching"
    category = "Locomotion"

    clips = Entries(
        "Walks, runs, turns and stops", entry=Source, noun="Clip", initial=({}, {}), beside=("action",)
    )
    follows = Choice(
        "What tells the character where to go",
        "path",
        options={"path": "The graph's Follow Path", "velocity": "A velocity, such as a parameter's"},
    )
    velocity = Vector("The velocity to reach, in the world's units a second", pin=True, **_BY_VELOCITY)
    facing = Vector(
        "The direction to face in the world, or zero to face forwards",
        pin=True,
        advanced=True,
        **_BY_VELOCITY,
    )
    response = Number(
        "The time to come half way to the velocity and the facing",
        0.25,
        minimum=0.01,
        unit="seconds",
        advanced=True,
        **_BY_VELOCITY,
    )
    turn_rate = Number(
        "The most that the character is turned in a second, on top of the clips' own turns",
        math.pi / 2,
        minimum=0.0,
        unit="angle",
        advanced=True,
        **_BY_VELOCITY,
    )
    mirror = Boolean("Also use each action with its left and right swapped")
    blend_time = Number(
        "The time of the inertial blend at a jump", 0.25, minimum=0.0, unit="seconds", advanced=True
    )
    search_interval = Number("The time between searches", 0.1, minimum=0.0, unit="seconds", advanced=True)
    reluctance = Number(
        "How much better a match must be for a jump, in variances", 0.5, minimum=0.0, advanced=True
    )
    max_rate_change = Number(
        "The fraction by which a clip may play faster or slower to meet the speed",
        0.18,
        minimum=0.0,
        maximum=0.9,
        advanced=True,
    )
    feet = feet_field()
    feet_weight = _weight("the positions of the feet count", 0.75, "Feet")
    feet_velocity_weight = _weight("the velocities of the feet count", 1.0, "Feet Velocity")
    hips_velocity_weight = _weight("the velocity of the hips counts", 1.0, "Hips Velocity")
    path_weight = _weight("the positions in the next second count", 3.0, "Path")
    facing_weight = _weight("the facing in the next second counts", 1.5, "Facing")

    reverse = False

    def prepare(self) -> None:
        super().prepare()
        context, ground = self.context, self.context.ground
        feet, clips = chosen_feet(ground, self.feet), self._usable_clips()
        motions = [features_of(clip, context.layout, ground, feet) for clip in clips]
        self._playables = [
            ClipPlayable(
                clip, clip.sampler(context.layout), each.track, True, (0.0, each.length), "once_and_hold"
            )
            for clip, each in zip(clips, motions, strict=True)
        ]
        for warning in (warning for playable in self._playables for warning in playable.warnings()):
            self.warn(warning)
        weights = FeatureWeights(*(getattr(self, f"{name}_weight") for name in FeatureWeights._fields))
        self._database = database_of(motions, self.mirror, weights)
        if self.mirror:
            sides, axis = Sides(), int(np.abs(ground.forward.cross(ground.axes[2])).argmax())
            bones, curves = sides.partners(context.layout.bones), sides.partners(context.layout.labels)
            partners = [*bones, *(len(bones) + each for each in curves)]
            self._mirroring = Mirroring(ground.skeleton, partners, axis)
            self._reflection = Reflection(root_motion_signs(ground, axis), sides.renamed)
        if any(playable.states for playable in self._playables):
            self.track_states()
        self._selector = MatchSelector()
        self._blend_stack = BlendStack(context, self._plan_take, keeps_history=True)
        self.parts = (*self.parts, self._selector, self._blend_stack)
        #: One that goes no further than this until the first horizon is standing.
        self._creep = CREEP * ground.size * HORIZONS[0]
        self._rig = context.query(SceneQuery("rig"))
        context.clips += clips
        context.accumulator.is_used = True
        context.registry(TrajectoryUser).append(self)

    def _usable_clips(self) -> list[Clip]:
        names = dict.fromkeys(entry.action for entry in self.clips if entry.action)
        if not names:
            raise AnimGraphError("Clips: no action is chosen")
        layout, usable = self.context.layout, []
        for clip in map(self.context.clip, names):
            if clip.length < SHORTEST or clip.sampler(layout).is_empty:
                why = "is too short" if clip.length < SHORTEST else "keys nothing that this rig has"
                self.warn(f"Action '{clip.name}' is left out, as it {why}")
            else:
                usable.append(clip)
        if not usable:
            raise AnimGraphError("Clips: none has motion to match")
        if len(usable) == 1:
            name = usable[0].name
            self.warn(f"With '{name}' alone it has nothing to choose from; add turns and other speeds")
        return usable

    @property
    def _playable(self) -> ClipPlayable:  # type: ignore[override]
        return self._playables[(self._selector.state.take or 0) % len(self._playables)]

    @property
    def speed(self) -> float:  # type: ignore[override]
        return self._selector.state.rate

    @property
    def _playing(self) -> Match:
        return Match(self._selector.state.take or 0, self.state.playhead)

    @property
    def _is_mirrored(self) -> bool:
        return (self._selector.state.take or 0) >= len(self._playables)

    def update(self, tick: Tick) -> None:
        state = self._selector.state
        tick = tick.during(abs(tick.dt), tick.span)
        trajectory = self._follow_path(tick) if self.follows == "path" else self._follow_velocity(tick)
        if side_of(tick) < 0:
            trajectory = tuple(
                root_delta._replace(y=-root_delta.y, yaw=-root_delta.yaw) for root_delta in trajectory
            )
        if state.take is None:
            self._go_to(self._database.search(None, trajectory, None), 0.0)
        elif tick.dt and state.wait <= TOLERANCE:
            self._search(trajectory, self.reluctance)
        self._fit_rate(trajectory, tick.dt)
        state.wait -= tick.dt
        if state.arrival:
            step = state.arrival.step(asked_of(self).to_end, tick.dt)
            self.context.accumulator.add(
                self.context.ground.root_delta_of(0.0, step), tick.but(reflections=())
            )
        if state.arrival or self._is_standing(trajectory):
            tick = tick.weighted(tick.dt, 1.0, 1.0, 0.0)
        for _ in range(_MOST_ENDS):
            left = (self._playable.length - self.state.playhead) / state.rate
            if left >= tick.dt:
                break
            played, tick = tick.split(left)
            self._play(played)
            if not self._search(trajectory, None):
                break
        self._play(tick)

    def post_update(self) -> None:
        self._blend_stack.post_update()

    def plan(self, plan: Plan) -> int:
        stack = self._blend_stack
        return self._plan_take(plan, {}) if stack.state.active is None else stack.plan(plan)

    def duration(self) -> float:
        """Motion matching has no end."""
        return math.inf

    def phase(self) -> float:
        return 0.0

    def remaining(self) -> float:
        return math.inf

    def seek(self, phase: float) -> None:
        pass

    def restart(self) -> None:
        super().restart()
        self._selector.state, self._blend_stack.state = MatchState(), type(self._blend_stack.state)()

    def playhead(self) -> Playhead:
        return super().playhead()._replace(name=self._playable.clip.name + ", mirrored" * self._is_mirrored)

    def debug_line(self) -> str:
        return f"{self.playhead().name}, {super().debug_line()} at {self.speed:.0%}"

    def _play(self, tick: Tick) -> None:
        tick = tick.weighted(tick.dt, 1.0, 1.0, self._blend_stack.advance(tick))
        mirrors = (self._reflection, *tick.span.reflections) if self._is_mirrored else None
        super().update(tick.but(reflections=mirrors) if mirrors else tick)

    def _plan_take(self, plan: Plan, _weights: Weights) -> int:
        pose = super().plan(plan)
        return plan.add(self._mirroring, (), pose) if self._is_mirrored else pose

    def _is_standing(self, trajectory: Trajectory) -> bool:
        return trajectory == STANDING and self._database.reach(self._playing) < self._creep

    def _search(self, trajectory: Trajectory, margin: float | None) -> bool:
        """Whether it has jumped. Without a margin, the action has ended."""
        self._selector.state.wait, playing = self.search_interval, self._playing
        is_steered, way = self.follows == "path", math.hypot(*trajectory[-1][:2])
        # To halt sooner would leave the character short of the curve's end.
        is_near_end = is_steered and asked_of(self).to_end < way / SHORT
        match = self._database.search(playing, trajectory, margin, is_steered, SHORT * way * is_near_end)
        if match and margin is None and self._is_standing(trajectory):
            # The character rests on the last pose of a stop, rather than twitch through its end for ever.
            is_own = (match.take - playing.take) % len(self._playables) == 0
            match = None if self._playable.length - match.seconds < HORIZONS[-1] and is_own else match
        self._go_to(match, self.blend_time * (_HALT if self._selector.state.arrival else 1))
        return bool(match)

    def _go_to(self, match: Match | None, blend_time: float) -> None:
        def jump() -> None:
            assert match
            self._selector.state.take = match.take
            self.state = Position(match.seconds, False, fresh=not match.seconds)

        if match:
            if self._blend_stack.state.active is None:
                self._blend_stack.cut(0)
            self._blend_stack.switch(0, Fade(blend_time, type="inertial_blend"), jump)

    def _fit_rate(self, trajectory: Trajectory, dt: float) -> None:
        state, most = self._selector.state, self.max_rate_change
        own = self._database.reach(self._playing) * stride_scale(self.context)
        wanted = (math.hypot(*trajectory[0][:2]) + self._creep) / (own + self._creep)
        wanted = min(max(wanted, 1 - most), 1 + most)
        state.rate = wanted + (state.rate - wanted) * 2 ** (-dt / _RATE_HALF_LIFE)

    def _follow_path(self, tick: Tick) -> Trajectory:
        state, asked, database = self._selector.state, asked_of(self), self._database
        if state.arrival and asked.to_end > state.arrival.distance:
            state.arrival = None
        elif not state.arrival and state.take is not None and tick.dt and database.can_stand:
            playing, leg = self._playing, self.context.ground.body.leg_length
            speed = database.reach(playing) / HORIZONS[0] * state.rate
            state.arrival = arrival_at(asked.to_end, speed, database.way(playing), leg, tick.dt)
            state.wait *= not state.arrival
        return STANDING if state.arrival else asked.trajectory

    def _follow_velocity(self, tick: Tick) -> Trajectory:
        state, steering = self._selector.state, VelocitySteering(self.context, self.response, self.turn_rate)
        try:
            wanted, facing = steering.on_ground(Transform(self._rig()), self.velocity, self.facing)
        except DegenerateError:
            self.warn("The rig has a scale of zero, so it is not steered")
            return STANDING
        velocity, trajectory = steering.step(tick, complex(*state.velocity), wanted, facing)
        state.velocity = velocity.real, velocity.imag
        return trajectory
