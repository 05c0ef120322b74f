"""One frame of a simulation: the rig's own motion, teleports, warm-up, and cutting time into steps."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..maths.arrays import Floats
from ..maths.transforms import IDENTITY, UNTURNED, Quat, Transform, Vec
from . import solver
from .colliders import Collider
from .forces import Clocks, Forces, Push, Spaces, Weather
from .meshes import Contact, Obstacle, sweep
from .particles import Particles
from .settings import Settings
from .solver import Drive, Tuning, carried

#: On the solver's own clock, a frame that would take more steps than this drops the rest of its time.
_MOST_STEPS = 240
#: Given the time, the positions to change, the earlier ones, the targets and the step's length.
Custom = Callable[[float, Floats, Floats, Floats, float], None]


def space_of(settings: Settings, component: Transform, base: Transform) -> Transform:
    """From the armature's space to the simulation's."""
    if settings.simulation_space == "base_bone_space":
        return base.inverted()
    return component if settings.simulation_space == "world_space" else IDENTITY


class Stage(NamedTuple):
    """What one frame gives the simulation. All is in metres."""

    #: The armature in the world, and the base bone in the armature, without scale.
    component: Transform
    base: Transform
    #: In the simulation's space.
    targets: Floats
    normals: Floats | None
    colliders: Sequence[Collider]
    obstacles: Sequence[Obstacle] = ()

    def towards(self, other: "Stage", share: float) -> "Stage":
        """The targets, colliders and meshes, a share of the way to another frame's."""
        normals = other.normals
        if self.normals is not None and normals is not None:
            normals = self.normals + (normals - self.normals) * share
            normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30
        colliders = other.colliders
        if len(self.colliders) == len(colliders):
            colliders = [a.towards(b, share) for a, b in zip(self.colliders, colliders, strict=True)]
        obstacles = other.obstacles
        if obstacles and len(self.obstacles) == len(obstacles):
            obstacles = [a.towards(b, share) for a, b in zip(self.obstacles, obstacles, strict=True)]
        targets = self.targets + (other.targets - self.targets) * share
        return Stage(other.component, other.base, targets, normals, colliders, obstacles)


@dataclass
class Moment:
    """All that a simulation remembers. Its arrays are replaced, never changed."""

    particles: Particles
    tuning: Tuning
    x: Floats
    before: Floats
    #: Where the armature and the base bone were, as far as the steps have followed them.
    component: Transform
    base: Transform
    last_h: float
    #: The frame before. None after anything that makes it meaningless.
    stage: Stage | None = None
    #: On the solver's own clock, what its last step was given.
    stepped: Stage | None = None
    contact: Contact | None = None
    leftover: float = 0.0
    time: float = 0.0
    clocks: Clocks = field(default_factory=Clocks)

    def __sizeof__(self) -> int:
        return (5 if self.contact else 4) * self.x.nbytes


class Frame:
    """Takes a moment on by one frame. `moment` is the result, and `shown` the positions to show."""

    def __init__(
        self,
        settings: Settings,
        forces: Forces,
        moment: Moment,
        stage: Stage,
        bones: Floats,
        weather: Weather,
        custom: Custom | None,
    ) -> None:
        """`bones` are the axes of each, in armature space."""
        self.moment, self.shown = replace(moment), moment.x
        self._own, self._forces, self._stage = settings, forces, stage
        self._bones, self._weather, self._custom = bones, weather, custom
        self._h, self._is_clocked = 1 / settings.target_framerate, settings.stepping == "own_clock"
        self._pushes: list[Push] = []
        self._is_teleport = False
        #: When the next step begins.
        self._time = moment.time - moment.leftover

    def run(self, dt: float, is_keyed: bool, is_cut: bool, warms_up: bool) -> None:
        """A teleport is either keyed, or found as a cut."""
        own, moment, stage = self._own, self.moment, self._stage
        moment.clocks = self._forces.armed(moment.clocks)
        if is_keyed:
            moment.leftover, moment.stage, self._time = 0.0, None, moment.time
        self._is_teleport = is_keyed or is_cut
        is_carried = self._is_teleport and own.simulation_space == "world_space"
        if is_carried:
            self._carry()
        if warms_up and own.warm_up_frames:
            self._warm_up(dt if own.stepping == "variable" and dt > 0 else self._h)
        self.shown, followed = moment.x, 0.0
        if self._is_clocked and not is_carried:
            self._run_clocked(dt)
        elif dt > 0 and not is_carried:
            self._prepare(moment.time + dt, dt, stage)
            followed = self._run_fixed(dt) if own.stepping == "fixed" else self._run_whole(dt)
        if followed >= 1 - 1e-4 or self._is_teleport:
            moment.component, moment.base = stage.component, stage.base
        elif own.stepping == "fixed":
            moment.component, moment.base = _mixed(moment.component, stage.component, followed), stage.base
        moment.stage, moment.time = None if is_carried and not self._is_clocked else stage, moment.time + dt

    def excess(self, dt: float, portion: float) -> tuple[bool, bool]:
        """Whether the rig moves, and whether it turns, by enough for a teleport.

        `portion` is the share of a whole frame that `dt` is.
        """
        own, moment = self._own, self.moment
        earlier = moment.stage.component if moment.stage and self._is_clocked else moment.component
        travel, turn = self._motion(earlier, self._stage.component)
        steps = max(dt / self._h, portion) if self._is_clocked else portion
        is_far = 0 < own.teleport_distance_threshold * portion < travel.length
        return is_far, 0 < own.teleport_rotation_threshold * steps < turn.angle

    def _carry(self) -> None:
        """Take particles that stand in the world along with a teleport, and stop them."""
        moment, stage = self.moment, self._stage
        x = carried(
            stage.component @ moment.component.inverted(), moment.x if self._is_clocked else moment.before
        )
        if self._is_clocked:
            self._hang(x)
        moment.x, moment.before, moment.leftover, moment.stepped = x, x, 0.0, stage
        moment.contact = None

    def _hang(self, x: Floats) -> None:
        """Fit positions that no step came to onto this frame's roots, lengths and limits."""
        particles, stage = self.moment.particles, self._stage
        x[: particles.root_count] = stage.targets[: particles.root_count]
        solver.limit(particles, self.moment.tuning, x, stage.targets, stage.normals)

    def _warm_up(self, h: float) -> None:
        moment, stage, time = self.moment, self._stage, self._time
        if self._is_clocked:
            moment.component, moment.base, moment.leftover, time = (
                stage.component,
                stage.base,
                0.0,
                moment.time,
            )
        for _ in range(self._own.warm_up_frames):
            self._prepare(moment.time + h, h, stage)
            self._step(stage, h, *self._motion(moment.component, stage.component), stage.base)
            self._time = time
        moment.stage = moment.stepped = stage

    def _run_whole(self, dt: float) -> float:
        self._step(
            self._stage, dt, *self._motion(self.moment.component, self._stage.component), self._stage.base
        )
        self.shown = self.moment.x
        return 1.0

    def _run_fixed(self, dt: float) -> float:
        """KawaiiPhysics counts its steps in 32 bits."""
        moment, stage, single = self.moment, self._stage, np.float32
        h = single(1) / single(self._own.target_framerate)
        due = max(single(moment.leftover) + single(dt), single(1e-4))
        taken = min(due, single(self._own.max_substeps) * h)
        count = int(taken / h)
        moment.leftover = float(taken - single(count) * h)
        travel, turn = self._motion(moment.component, stage.component)
        share = float(h / due)
        for number in range(1, count + 1):
            now = moment.stage.towards(stage, number / count) if moment.stage and number < count else stage
            self._step(
                now._replace(colliders=stage.colliders),
                float(h),
                travel * share,
                turn.scaled(share),
                stage.base,
            )
        self.shown = moment.x
        return min(max(float((count * h + due - taken) / due), 0.0), 1.0)

    def _run_clocked(self, dt: float) -> None:
        moment, stage, h = self.moment, self._stage, self._h
        earlier, first = moment.stage or stage, h - moment.leftover
        if not (moment.stage and moment.stepped):
            moment.stepped = stage
        elif not dt:
            self._hold(earlier, moment.stepped)
        count = math.floor((moment.leftover + dt) / h + 1e-6)
        moment.leftover = max(moment.leftover + dt - count * h, 0.0)
        for number in range(min(count, _MOST_STEPS)):
            share = (first + number * h) / dt if count <= _MOST_STEPS else (number + 1) / _MOST_STEPS
            self._step_towards(earlier, share)
        self.shown = moment.x
        if moment.leftover > 1e-6 * h:
            # Show the way to a next step, which is then taken back. Its inputs go on from the last step's
            # through this frame's, so they do not jump when a frame begins.
            self.moment, share = replace(moment), moment.leftover / h
            self._step_towards(
                moment.stepped._replace(component=moment.component, base=moment.base), 1 / share
            )
            self.shown, self.moment = moment.x + (self.moment.x - moment.x) * share, moment
            solver.limit(moment.particles, moment.tuning, self.shown, stage.targets, stage.normals)
        elif not count and earlier is not stage:
            self.shown = moment.x.copy()
            self._hang(self.shown)

    def _hold(self, earlier: Stage, stepped: Stage) -> None:
        """While time stands still, the particles go along with the pose and the rig."""
        moment, stage = self.moment, self._stage
        move = stage.targets - earlier.targets
        moment.x, moment.before = moment.x + move, moment.before + move
        moment.stepped, moment.contact = stage._replace(targets=stepped.targets + move), None
        moment.component = stage.component @ earlier.component.inverted() @ moment.component
        moment.base = stage.base @ earlier.base.inverted() @ moment.base

    def _step_towards(self, earlier: Stage, share: float) -> None:
        """One step on the solver's own clock, which ends a share of the way to this frame."""
        moment, now = self.moment, self._stage
        if abs(share - 1) >= 1e-6:
            component, base = (
                _mixed(earlier.component, now.component, share),
                _mixed(earlier.base, now.base, share),
            )
            now = earlier.towards(now, share)._replace(component=component, base=base)
        has_turned = now.component.axes != moment.component.axes or now.base.axes != moment.base.axes
        if not self._pushes or self._forces.vary(has_turned):
            self._prepare(self._time + self._h, self._h, now)
        self._step(now, self._h, *self._motion(moment.component, now.component), now.base)
        moment.component, moment.base, moment.stepped = now.component, now.base, now

    def _motion(self, earlier: Transform, later: Transform) -> tuple[Vec, Quat]:
        """Where the armature was, as it sees that now."""
        if earlier == later:
            return Vec(), UNTURNED
        travel, turn, _ = (later.inverted() @ earlier).parts()
        return travel.times(self._own.skel_comp_move_scale), turn

    def _prepare(self, time: float, dt: float, stage: Stage) -> None:
        """Work out the forces for the `dt` seconds up to a time."""
        moment, space = self.moment, space_of(self._own, stage.component, stage.base)
        spaces = Spaces(space @ stage.component.inverted(), space, self._bones)
        first, steady, moment.clocks = self._forces.prepare(
            moment.particles, spaces, self._weather, moment.clocks, time, dt
        )
        self._pushes = [first, steady]

    def _step(self, stage: Stage, h: float, travel: Vec, turn: Quat, base: Transform) -> None:
        moment, space = self.moment, self._own.simulation_space
        push = self._pushes.pop(0) if len(self._pushes) > 1 else self._pushes[0]
        custom = partial(self._custom, self._time) if self._custom else None
        self._time += h
        if moment.clocks.due:
            moment.clocks = moment.clocks._replace(due=frozenset())
        drive = Drive(
            stage.targets,
            stage.normals,
            stage.colliders,
            partial(self._sweep, stage.obstacles) if stage.obstacles else None,
            push.drift,
            push.pull,
            custom=custom,
            drag=push.drag if push.drag.any() else None,
        )
        if space != "world_space" and not self._is_teleport:
            turned = Transform.of(rotation=turn) if turn != UNTURNED else IDENTITY
            if space == "base_bone_space":
                into = base.inverted()
                travel, turned = into.direction(travel), into @ turned @ moment.base
            drive = drive._replace(
                travel=travel if any(travel) else None, turn=None if turned is IDENTITY else turned
            )
        x = solver.step(
            self._own, moment.particles, moment.tuning, moment.x, moment.before, drive, h, moment.last_h
        )
        moment.x, moment.before, moment.last_h = x, moment.x, h

    def _sweep(self, obstacles: Sequence[Obstacle], x: Floats, before: Floats) -> None:
        moment = self.moment
        last = None if self._is_teleport else moment.contact
        moment.contact = sweep(obstacles, last, moment.particles, moment.tuning.radii, x, before)


def _mixed(start: Transform, end: Transform, share: float) -> Transform:
    return end if start == end or abs(share - 1) < 1e-6 else start.mixed(end, share)
