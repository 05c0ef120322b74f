"""Swinging a node's chains about a frame's pose in real time, while something is moved by hand.

This is a second simulation, whose targets are the finished pose. That pose has all the forces in it already,
so it is where the chains come to rest. The node's own state is only read.
"""

import copy
import math
from typing import Any

import numpy as np

from ...dynamics.forces import Forces, ForceTimers, SceneForces, StepForces
from ...dynamics.rows import transformed
from ...dynamics.settings import Settings
from ...dynamics.sim_state import SimInput, SimState
from ...dynamics.simulation import FrameStepper
from ...errors import DegenerateError
from ...maths.arrays import Floats, smoothstep, unit
from ...maths.transforms import Transform, Vec
from ...rig.pose import Pose
from .bone_dynamics import BoneDynamics
from .sim_result import SimResult, SimSpace
from .simulator import Simulator

#: In seconds: how long a swing takes to show in full and to fade, and the least and the most that it lasts
#: once nothing is moved.
_FADE_IN, _FADE_OUT, _SHORTEST, _LONGEST = 0.05, 0.4, 0.3, 2.5
#: In metres a second. Chains that stay slower than this for `_SHORTEST` have settled.
_SLOW = 0.03
#: In metres. A smaller change in what the chains are given is rounding.
_LEAST_MOVE = 1e-5


class _Weight(Forces):
    """Gravity along each segment as it is posed, so that a chain swings about that pose at its own pace."""

    def __init__(self, settings: Settings, ways: Floats) -> None:
        super().__init__(settings, "", ())
        strength = SceneForces().gravity.length if settings.use_default_gravity_z_project_setting else 1.0
        strength *= Vec(*settings.gravity).length * (0.5 if settings.use_legacy_gravity else 1.0)
        self._pull = StepForces(np.zeros(3), unit(ways) * strength)

    def prepare(self, *_: Any, **__: Any) -> tuple[StepForces, StepForces, ForceTimers]:
        return self._pull, self._pull, ForceTimers()


class Swing:
    def __init__(self) -> None:
        #: The frame's result with the particles where they are shown, or None while they are in its pose.
        self.shown: SimResult | None = None
        self._state: SimState | None = None
        self._space: SimSpace | None = None
        self._weight = 0.0
        #: The seconds since anything was moved, and for which the chains have been slow.
        self._still = self._slow = math.inf

    def advance(
        self,
        node: BoneDynamics,
        exact: SimResult,
        pose: Pose,
        world: Transform,
        dt: float,
        played_to: Transform | None = None,
    ) -> Pose:
        """The `pose` with the chains as they are `dt` seconds on, when the rig has come to `world`.

        If the frame has changed, `played_to` is where that alone has taken the rig. The frame's pose has
        swung with the animation, so the chains go along with that.
        """
        try:
            with np.errstate(all="ignore"):
                return self._advance(node, exact, pose, world, dt, played_to)
        except DegenerateError:
            self.shown, self._state, self._space, self._weight = None, None, None, 0.0
            return pose

    def _advance(
        self,
        node: BoneDynamics,
        exact: SimResult,
        pose: Pose,
        world: Transform,
        dt: float,
        played_to: Transform | None,
    ) -> Pose:
        own, simulator, around = copy.copy(node), Simulator.of(node), exact.surroundings
        binding = simulator.binding
        own.stepping, own.external_forces, own.enable_wind = "own_clock", [], False
        if own.reset or own.teleport or not world.volume:
            raise DegenerateError
        posture, poses = around.make_posture(pose), Pose(pose.data[None], pose.layout, pose.is_full)
        posed = binding.chains.read(poses, [posture], [binding.anchors(posture, around.readings)])
        particles, axes = exact.sim_state.particles, posed.axes[0].transpose(2, 0, 1)
        positions = particles.positions(posed.joints[0])
        if self._state and not np.array_equal(self._state.particles.parents, particles.parents):
            self._state = None

        for place, seconds in [(played_to, 0.0), (world, dt)] if played_to else [(world, dt)]:
            self._space = SimSpace.of(place, node.unit, self._space)
            component = self._space.component(place)
            given, into, colliders = simulator.sim_input(
                own, around, posture, component, particles, positions, axes
            )
            x, state = given.targets, self._state or _at_rest(exact.sim_state, given)
            if seconds and state.sim_input and _differ(state.sim_input, given):
                self._still = self._slow = 0.0
            forces = _Weight(own, x - x[particles.parents])
            stepper = FrameStepper(forces, state, given, axes, SceneForces(), None)
            stepper.run(seconds, False, stepper.excess(seconds, 1.0)[0], False, True)
            self._state = stepper.state

        points = transformed(into.inverted(), stepper.shown)
        if not np.isfinite(points).all():
            raise DegenerateError
        self._fade(stepper.state, dt)
        if not (weight := smoothstep(self._weight) * exact.alpha):
            # What is not shown starts from the pose again.
            self.shown, self._state = None, _at_rest(exact.sim_state, given)
            return pose
        self.shown = exact._replace(points=positions + (points - positions) * weight, colliders=colliders)
        segments = binding.segments(particles, positions, positions, points)
        return binding.write(posed, poses, [0], [segments], [weight]).row(0)

    def _fade(self, state: SimState, dt: float) -> None:
        """Links, friction or a lack of stiffness may hold the chains off the pose, so it is faded to."""
        speed = float(np.abs(state.x - state.before).max()) / state.last_h
        has_settled = self._slow > _SHORTEST or self._still > _LONGEST
        self._slow = self._slow + dt if speed < _SLOW or has_settled else 0.0
        self._still += dt
        self._weight = min(max(self._weight + dt / (-_FADE_OUT if has_settled else _FADE_IN), 0.0), 1.0)


def _at_rest(exact: SimState, given: SimInput) -> SimState:
    x = given.targets
    return SimState(
        exact.particles, exact.tuning, x, x, given.component, given.base, exact.last_h, given, given
    )


def _differ(earlier: SimInput, later: SimInput) -> bool:
    a, b = _numbers(earlier), _numbers(later)
    return a.shape != b.shape or bool(np.abs(a - b).max() > _LEAST_MOVE)


def _numbers(given: SimInput) -> Floats:
    shapes = [number for each in given.colliders for number in (*each.transform, *each.size)]
    meshes = (each.placement.ravel() for each in given.obstacles)
    return np.concatenate([np.array([*given.component, *shapes]), given.targets.ravel(), *meshes])
