"""Gravity, wind and the force presets, as one drift and one pull."""

import math
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ..maths import seeded_random
from ..maths.arrays import Floats, smoothstep
from ..maths.transforms import UNTURNED, Quat, Transform, Vec
from .entries import ExternalForce
from .particles import Particles, along
from .settings import Settings
from .wind import FieldWind

#: On the solver's own clock, how often in a second a random value changes.
_NOISE_RATE = 4.0
#: Gives the numbers of a transform but for its location.
axes_of = itemgetter(0, 1, 2, 4, 5, 6, 8, 9, 10)


class SceneForces(NamedTuple):
    """The scene's, in the world."""

    #: The distance that it moves a particle by in a step.
    wind: Vec = Vec()
    gravity: Vec = Vec(0.0, 0.0, -9.8)
    #: More wind, which differs from particle to particle.
    field_winds: Sequence[FieldWind] = ()

    def blowing(self, seed: str, time: float) -> Floats:
        """(3) or (particle, 3), on particles that stand still."""
        return sum((field_wind.wind(seed, time) for field_wind in self.field_winds), np.array(self.wind))

    def flow(self) -> Floats:
        """(1) or (particle, 1): what the wind loses for each metre a second that a particle moves at."""
        flows = (wind.falloffs * wind.flow for wind in self.field_winds if wind.flow)
        return sum(flows, np.zeros(1))


class Spaces(NamedTuple):
    """Each converts a direction into the simulation's space."""

    world: Transform
    component: Transform
    #: (bone, 3, 3), in armature space.
    bones: Floats


class StepForces:
    """A velocity and an acceleration, for all particles or for each."""

    def __init__(self, drift: Floats, pull: Floats, drag: Floats | None = None) -> None:
        self.drift, self.pull = drift, pull
        #: The fraction of its velocity in the world that the air takes from a particle in each step.
        self.drag = drag
        self._known: tuple[Particles | None, float, Floats] = None, 0.0, drift

    def move(self, particles: Particles, h: float) -> Floats:
        """How far they take each particle in a step of so many seconds."""
        if self._known[:2] != (particles, h):
            self._known = particles, h, (self.drift + self.pull * h) * h * particles.moves
        return self._known[2]


class ForceTimers(NamedTuple):
    """What the presets remember."""

    times: tuple[float, ...] = ()
    #: The one-shots that are enabled, and those that no step has taken since they were.
    enabled: frozenset[int] = frozenset()
    due: frozenset[int] = frozenset()


class Forces:
    def __init__(self, settings: Settings, seed: str, names: Sequence[str]) -> None:
        self.settings, self._seed, self._names = settings, seed, names
        self._is_timed = settings.enable_wind or bool(settings.external_forces)
        #: Without wind or presets: what they were last prepared for, and what they came to.
        self._steady: tuple[object, StepForces] | None = None

    def vary(self, has_turned: bool) -> bool:
        """Whether they differ from step to step, given whether the rig or its base bone has turned."""
        own = self.settings
        return self._is_timed or (has_turned and (any(own.gravity) or any(own.simple_external_force)))

    def armed(self, timers: ForceTimers) -> ForceTimers:
        """For the start of each frame, even one in which no step falls."""
        if not (forces := self.settings.external_forces):
            return timers
        enabled = frozenset(i for i, force in enumerate(forces) if force.is_one_shot and force.is_enabled)
        return ForceTimers(timers.times, enabled, timers.due | (enabled - timers.enabled))

    def prepare(
        self,
        particles: Particles,
        component: Transform,
        space: Transform,
        bones: Floats,
        scene_forces: SceneForces,
        timers: ForceTimers,
        time: float,
        dt: float,
    ) -> tuple[StepForces, StepForces, ForceTimers]:
        """What acts in the first step of these `dt` seconds and in the others, and the clocks after them.

        `component` is the armature in the world, and `space` leads from the armature to the simulation.
        """
        own, key = self.settings, (axes_of(component), axes_of(space), scene_forces.gravity)
        if self._steady and self._steady[0] == key:
            return self._steady[1], self._steady[1], timers
        spaces = Spaces(space @ component.inverted(), space, bones)
        strength = scene_forces.gravity.length if own.use_default_gravity_z_project_setting else 1.0
        gravity = Vec(*own.gravity) * strength
        gravity = (spaces.world if own.use_world_space_gravity else spaces.component).direction(gravity)
        drift = Vec(*own.simple_external_force)
        drift = spaces.world.direction(drift) if own.use_world_space_simple_external_force else drift
        drifts, pull = np.array(drift), np.array(gravity * 0.5 if own.use_legacy_gravity else gravity)
        if not self._is_timed:
            self._steady = key, StepForces(drifts, pull)
            return self._steady[1], self._steady[1], timers
        noise = self._noise(time)
        blowing, flow = scene_forces.blowing(self._seed, time), scene_forces.flow()
        if own.enable_wind and blowing.any():
            gust = 1 + own.wind_gust * (2 * noise("gust") - 1)
            rotation = spaces.world @ Transform.of(
                rotation=_stray(own.wind_direction_noise_angle, noise, "wind")
            )
            wind = np.einsum("...i,ij->...j", blowing, np.array(rotation.axes))
            drifts = drifts + wind * (own.wind_scale * gust * own.target_framerate)
        drag = flow * (abs(own.wind_scale) * own.target_framerate * own.enable_wind)
        first = steady = StepForces(drifts, pull, drag if drag.any() else None)
        later = []
        for index, force in enumerate(own.external_forces):
            clock = timers.times[index] if timers.times else 0.0
            vector, clock = self._vector(force, scene_forces, clock, dt)
            later.append(clock)
            each, drag = (blowing, flow) if force.type == "wind" else (np.array(vector), np.zeros(1))
            is_acting = index in timers.due if force.is_one_shot else force.is_enabled
            if is_acting and (each.any() or drag.any()):
                low, high = force.random_force_scale_min, force.random_force_scale_max
                scale = low if low == high else low + (high - low) * noise(f"scale {index}")
                weights = self._weights(force, particles)
                each = self._spread(force, each * scale, particles, spaces, noise) * weights
                drag = drag * np.abs(weights * scale)
                first = _added(first, force, each, drag)
                steady = steady if force.is_one_shot else _added(steady, force, each, drag)
        return first, steady, timers._replace(times=tuple(later))

    def _noise(self, time: float) -> Callable[[str], float]:
        """From 0 to 1: a new draw on each frame, or on the solver's own clock a smooth one."""
        if self.settings.stepping != "own_clock":
            return lambda what: seeded_random.draw(f"{self._seed}:{what}:{time:.6f}")
        beat, fraction = divmod(time * _NOISE_RATE, 1.0)

        def smooth(what: str) -> float:
            early, late = (seeded_random.draw(f"{self._seed}:{what}:{beat + step}") for step in (0, 1))
            return early + (late - early) * smoothstep(fraction)

        return smooth

    def _vector(
        self, force: ExternalForce, scene_forces: SceneForces, clock: float, dt: float
    ) -> tuple[Vec, float]:
        if force.type == "wind":
            return Vec(), clock
        if force.type == "gravity":
            way = scene_forces.gravity.unit() if force.use_character_gravity_direction else Vec(z=-1.0)
            if force.use_override_gravity_direction:
                way = Vec(*force.override_gravity_direction).unit()
            return way * (scene_forces.gravity.length if force.use_character_gravity_scale else 1.0), clock
        if force.type == "basic":
            if not force.interval:
                return Vec(*force.force_dir), clock
            clock += dt
            is_due = clock > force.interval
            return (Vec(*force.force_dir), clock % force.interval) if is_due else (Vec(), clock)
        curves = force.force_curve_x, force.force_curve_y, force.force_curve_z
        last = max((curve[-1][0] for curve in curves if curve), default=0.0)
        count, times = 1 if force.curve_evaluate_type == "single" else force.substep_count, []
        for _ in range(count):
            clock += dt * force.time_scale / count
            clock = clock % last if 0 < last < clock else clock
            times.append(clock)
        combined = {"max": np.max, "min": np.min}.get(force.curve_evaluate_type, np.mean)
        return Vec(*(float(combined(along(curve, np.array(times), 0.0))) for curve in curves)), clock

    def _spread(
        self,
        force: ExternalForce,
        each: Floats,
        particles: Particles,
        spaces: Spaces,
        noise: Callable[[str], float],
    ) -> Floats:
        """In the simulation's space, from one vector for all or, for wind, from one for each."""
        space = force.external_force_space if force.type in ("basic", "curve") else "world_space"
        if space == "bone_space":
            each = np.einsum("nij,j->ni", spaces.bones, each)[particles.bones]
        elif force.type == "wind" and (angle := force.wind_direction_noise_angle):
            winds = enumerate(np.broadcast_to(each, (particles.count, 3)).tolist())
            each = np.array([_stray(angle, noise, f"wind {row}").turn(Vec(*wind)) for row, wind in winds])
        axes = np.array((spaces.world if space == "world_space" else spaces.component).axes)
        return np.einsum("...i,ij->...j", each, axes)

    def _weights(self, force: ExternalForce, particles: Particles) -> Floats:
        """(particle, 1): how much of a force each one gets."""
        weights = along(force.force_rate_by_bone_length_rate, particles.rates)
        if force.apply_bone_filter or force.ignore_bone_filter:
            names = particles.names(self._names)
            only = force.apply_bone_filter or names
            weights = weights * [name in only and name not in force.ignore_bone_filter for name in names]
        return weights[:, None]


def _added(push: StepForces, force: ExternalForce, each: Floats, drag: Floats) -> StepForces:
    if force.type == "gravity":
        return StepForces(push.drift, push.pull + each, push.drag)
    if not drag.any():
        return StepForces(push.drift + each, push.pull, push.drag)
    return StepForces(push.drift + each, push.pull, drag if push.drag is None else push.drag + drag)


def _stray(most: float, noise: Callable[[str], float], what: str) -> Quat:
    if not most:
        return UNTURNED
    height, bearing = 2 * noise(f"{what} height") - 1, math.tau * noise(f"{what} bearing")
    ring = math.sqrt(1 - height * height)
    axis = Vec(ring * math.cos(bearing), ring * math.sin(bearing), height)
    return Quat.about(axis, most * noise(f"{what} angle"))
