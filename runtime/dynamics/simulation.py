"""One frame of a simulation: the rig's own motion, teleports, warm-up, and cutting time into steps."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ..maths.arrays import Floats
from ..maths.transforms import IDENTITY, UNTURNED, ZERO, Quat, Transform, Vec
from . import solver
from .continuous.collision import Collision
from .forces import Forces, SceneForces, StepForces
from .meshes import Obstacle, sweep
from .rows import transformed
from .settings import Settings
from .sim_state import SimInput, SimState, is_parallel, mixed
from .solver import StepInput

#: On the solver's own clock, a frame that would take more steps than this drops the rest of its time.
_MOST_STEPS = 240
#: Given the time, the input, the positions to change, the earlier ones, the targets and the step's length.
CustomForce = Callable[[float, SimInput, Floats, Floats, Floats, float], None]


def space_of(settings: Settings, component: Transform, base: Transform) -> Transform:
    """From the armature's space to the simulation's."""
    if settings.simulation_space == "base_bone_space":
        return base.inverted()
    return component if settings.simulation_space == "world_space" else IDENTITY


class FrameStepper:
    """Advances a simulation by one frame. `state` is the result, and `shown` the positions to show."""

    def __init__(
        self,
        forces: Forces,
        state: SimState,
        sim_input: SimInput,
        bones: Floats,
        scene_forces: SceneForces,
        custom: CustomForce | None,
    ) -> None:
        """`bones` are the axes of each, in armature space."""
        self.state, self.shown = state.copy(), state.x
        settings = forces.settings
        self._own, self._forces, self._input = settings, forces, sim_input
        self._bones, self._scene_forces, self._custom = bones, scene_forces, custom
        self._h, self._is_clocked = 1 / settings.target_framerate, settings.stepping == "own_clock"
        self._step_forces: list[StepForces] = []
        self._is_teleport = False
        #: When the next step begins.
        self._time = state.time - state.leftover

    def run(self, dt: float, is_keyed: bool, is_cut: bool, warms_up: bool, is_shown: bool) -> None:
        """A teleport is either keyed, or found as a cut. Unless it `is_shown`, only the state counts."""
        own, state, sim_input = self._own, self.state, self._input
        state.timers = self._forces.armed(state.timers)
        if is_keyed:
            state.leftover, state.sim_input, self._time = 0.0, None, state.time
        self._is_teleport = is_keyed or is_cut
        is_carried = self._is_teleport and own.simulation_space == "world_space"
        if is_carried:
            self._carry()
        if warms_up and own.warm_up_frames:
            self._warm_up(dt if own.stepping == "variable" and dt > 0 else self._h)
        self.shown, followed = state.x, 0.0
        if self._is_clocked and not is_carried:
            self._run_clocked(dt, is_shown)
        elif dt > 0 and not is_carried:
            self._prepare(state.time + dt, dt, sim_input)
            followed = self._run_fixed(dt) if own.stepping == "fixed" else self._run_whole(dt)
        if followed >= 1 - 1e-4 or self._is_teleport:
            state.component, state.base = sim_input.component, sim_input.base
        elif own.stepping == "fixed":
            state.component = mixed(state.component, sim_input.component, followed)
            state.base = sim_input.base
        state.sim_input = None if is_carried and not self._is_clocked else sim_input
        state.time = state.time + dt

    def excess(self, dt: float, portion: float) -> tuple[bool, bool]:
        """Whether the rig moves, and whether it turns, by enough for a teleport.

        `portion` is the fraction of a whole frame that `dt` is.
        """
        own, state = self._own, self.state
        earlier = state.sim_input.component if state.sim_input and self._is_clocked else state.component
        translation, rotation = self._motion(earlier, self._input.component)
        steps = max(dt / self._h, portion) if self._is_clocked else portion
        is_far = 0 < own.teleport_distance_threshold * portion < translation.length
        return is_far, 0 < own.teleport_rotation_threshold * steps < rotation.angle

    def _carry(self) -> None:
        """Take particles that stand in the world along with a teleport, and stop them."""
        state, sim_input = self.state, self._input
        jump = sim_input.component @ state.component.inverted()
        x = transformed(jump, state.x if self._is_clocked else state.before)
        if self._is_clocked:
            self._hang(x)
        state.x, state.before, state.leftover, state.stepped = x, x, 0.0, sim_input
        state.contact, state.colliders = None, ()

    def _hang(self, x: Floats) -> None:
        """Fit positions that no step came to onto this frame's roots, lengths and limits."""
        particles, sim_input = self.state.particles, self._input
        x[: particles.root_count] = sim_input.targets[: particles.root_count]
        solver.limit(particles, self.state.tuning, x, sim_input.targets, sim_input.normals)

    def _warm_up(self, h: float) -> None:
        state, sim_input, time = self.state, self._input, self._time
        if self._is_clocked:
            state.component = sim_input.component
            state.base = sim_input.base
            state.leftover = 0.0
            time = state.time
        for _ in range(self._own.warm_up_frames):
            self._prepare(state.time + h, h, sim_input)
            self._step_to(sim_input, h)
            self._time = time
        state.sim_input = state.stepped = sim_input

    def _run_whole(self, dt: float) -> float:
        self._step_to(self._input, dt)
        self.shown = self.state.x
        return 1.0

    def _run_fixed(self, dt: float) -> float:
        """KawaiiPhysics counts its steps in 32 bits."""
        state, sim_input, single = self.state, self._input, np.float32
        h = single(1) / single(self._own.target_framerate)
        due = max(single(state.leftover) + single(dt), single(1e-4))
        taken = min(due, single(self._own.max_substeps) * h)
        count = int(taken / h)
        state.leftover = float(taken - single(count) * h)
        translation, rotation = self._motion(state.component, sim_input.component)
        fraction = float(h / due)
        for number in range(1, count + 1):
            earlier = state.sim_input
            now = earlier.towards(sim_input, number / count) if earlier and number < count else sim_input
            colliders = (now if self._own.continuous_collision else sim_input).colliders
            now = now._replace(component=sim_input.component, base=sim_input.base, colliders=colliders)
            self._step(now, float(h), translation * fraction, rotation.scaled(fraction))
        self.shown = state.x
        return min(max(float((count * h + due - taken) / due), 0.0), 1.0)

    def _run_clocked(self, dt: float, is_shown: bool) -> None:
        state, sim_input, h = self.state, self._input, self._h
        earlier, first = state.sim_input or sim_input, h - state.leftover
        if not (state.sim_input and state.stepped):
            state.stepped = sim_input
        elif not dt:
            self._hold(earlier, state.stepped)
        count = math.floor((state.leftover + dt) / h + 1e-6)
        state.leftover = max(state.leftover + dt - count * h, 0.0)
        for number in range(min(count, _MOST_STEPS)):
            fraction = (first + number * h) / dt if count <= _MOST_STEPS else (number + 1) / _MOST_STEPS
            self._step_towards(earlier, fraction)
        self.shown = state.x
        if is_shown and state.leftover > 1e-6 * h:
            # Show the way to a next step, which is then taken back. Its inputs go on from the last step's
            # through this frame's, so they do not jump when a frame begins.
            self.state, fraction = state.copy(), state.leftover / h
            last = state.stepped._replace(component=state.component, base=state.base)
            self._step_towards(last, 1 / fraction)
            self.shown, self.state = state.x + (self.state.x - state.x) * fraction, state
            targets, normals = sim_input.targets, sim_input.normals
            limit = partial(solver.limit, state.particles, state.tuning, targets=targets, normals=normals)
            limit(self.shown)
            if collision := self._collision(sim_input, h):
                collision.clear(self.shown, limit)
        elif is_shown and not count and earlier is not sim_input:
            self.shown = state.x.copy()
            self._hang(self.shown)

    def _hold(self, earlier: SimInput, stepped: SimInput) -> None:
        """While time stands still, the particles go along with the pose and the rig."""
        state, sim_input = self.state, self._input
        move = sim_input.targets - earlier.targets
        state.x, state.before = state.x + move, state.before + move
        state.stepped, state.contact = sim_input._replace(targets=stepped.targets + move), None
        state.colliders = sim_input.colliders
        state.component = sim_input.component @ earlier.component.inverted() @ state.component
        state.base = sim_input.base @ earlier.base.inverted() @ state.base

    def _step_towards(self, earlier: SimInput, fraction: float) -> None:
        """One step on the solver's own clock, which ends a fraction of the way to this frame."""
        state, now = self.state, self._input
        if abs(fraction - 1) >= 1e-6:
            now = earlier.towards(now, fraction)
        has_turned = not (is_parallel(now.component, state.component) and is_parallel(now.base, state.base))
        if not self._step_forces or self._forces.vary(has_turned):
            self._prepare(self._time + self._h, self._h, now)
        self._step_to(now, self._h)
        state.component, state.base, state.stepped = now.component, now.base, now

    def _motion(self, earlier: Transform, later: Transform) -> tuple[Vec, Quat]:
        """Where the armature was, as it sees that now."""
        if earlier == later:
            return ZERO, UNTURNED
        if is_parallel(earlier, later):
            translation, rotation = later.inverted().direction(earlier.location - later.location), UNTURNED
        else:
            translation, rotation, _ = (later.inverted() @ earlier).parts()
        return translation.times(self._own.skel_comp_move_scale), rotation

    def _prepare(self, time: float, dt: float, sim_input: SimInput) -> None:
        """Evaluate the forces for the `dt` seconds up to a time."""
        state, space = self.state, space_of(self._own, sim_input.component, sim_input.base)
        first, steady, state.timers = self._forces.prepare(
            state.particles,
            sim_input.component,
            space,
            self._bones,
            self._scene_forces,
            state.timers,
            time,
            dt,
        )
        self._step_forces = [first, steady]

    def _step_to(self, sim_input: SimInput, h: float) -> None:
        """One step that takes in all of the rig's motion up to an input."""
        self._step(sim_input, h, *self._motion(self.state.component, sim_input.component))

    def _step(self, sim_input: SimInput, h: float, translation: Vec, rotation: Quat) -> None:
        state, space = self.state, self._own.simulation_space
        forces_now = self._step_forces.pop(0) if len(self._step_forces) > 1 else self._step_forces[0]
        custom = partial(self._custom, self._time, sim_input) if self._custom else None
        self._time += h
        if state.timers.due:
            state.timers = state.timers._replace(due=frozenset())
        forced = forces_now.move(state.particles, h)
        moved = turned = None
        if space != "world_space" and not self._is_teleport:
            turned = Transform.of(rotation=rotation) if rotation != UNTURNED else None
            if space == "base_bone_space":
                into = sim_input.base.inverted()
                translation, turned = into.direction(translation), into @ (turned or IDENTITY) @ state.base
            moved = translation if any(translation) else None
        _, _, targets, normals, colliders, obstacles = sim_input
        sweep = partial(self._sweep, obstacles) if obstacles else None
        collision = self._collision(sim_input, h)
        step_input = StepInput(
            targets, normals, colliders, sweep, forced, moved, turned, custom, forces_now.drag, collision
        )
        x = solver.step(
            self._own, state.particles, state.tuning, state.x, state.before, step_input, h, state.last_h
        )
        state.x, state.before, state.last_h = x, state.x, h
        if collision:
            state.colliders, state.caught, state.shortlist = colliders, collision.caught, collision.shortlist
            if (placed := collision.placed(x)) is not None:
                state.before = state.before + placed

    def _collision(self, sim_input: SimInput, h: float) -> Collision | None:
        state, targets, colliders = self.state, sim_input.targets, sim_input.colliders
        if not (colliders and (broad_phase := state.tuning.broad_phase)):
            return None
        return Collision(broad_phase, targets, colliders, state.colliders, state.caught, state.shortlist, h)

    def _sweep(self, obstacles: Sequence[Obstacle], x: Floats, before: Floats) -> None:
        state = self.state
        last = None if self._is_teleport else state.contact
        state.contact = sweep(obstacles, last, state.particles, state.tuning.radii, x, before)
