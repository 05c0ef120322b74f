"""One frame of a simulation: the rig's own motion, teleports, warm-up, and cutting time into steps."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..transforms import IDENTITY, UNTURNED, Quat, Transform, Vec
from . import solver
from .colliders import Collider, Obstacle
from .forces import Clocks, Forces, Push, Spaces, Weather
from .particles import Particles
from .settings import Settings
from .solver import Drive, Tuning, carried

#: On the solver's own clock, a frame that would take more steps than this drops the rest of its time.
_MOST_STEPS = 240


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
        """The targets and colliders, a share of the way to another frame's."""
        normals = other.normals
        if self.normals is not None and normals is not None:
            normals = self.normals + (normals - self.normals) * share
            normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30
        colliders = other.colliders
        if len(self.colliders) == len(colliders):
            colliders = [a.towards(b, share) for a, b in zip(self.colliders, colliders, strict=True)]
        targets = self.targets + (other.targets - self.targets) * share
        return other._replace(targets=targets, normals=normals, colliders=colliders)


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
    leftover: float = 0.0
    time: float = 0.0
    clocks: Clocks = ()

    def __sizeof__(self) -> int:
        return 3 * self.x.nbytes


class Frame:
    """Takes a moment on by one frame. `moment` is the result, and `shown` the positions to show."""

    def __init__(
        self,
        settings: Settings,
        forces: Forces,
        moment: Moment,
        stage: Stage,
        spaces: Spaces,
        weather: Weather,
        custom: Callable[[float, Floats, Floats, Floats, float], None] | None,
    ) -> None:
        self.moment = replace(moment)
        self._own, self._forces, self._stage, self._spaces, self._weather = (
            settings,
            forces,
            stage,
            spaces,
            weather,
        )
        self._custom, self._h = custom, 1 / settings.target_framerate
        self._pushes: list[Push] = []
        self._is_teleport = False
        self.shown = moment.x

    def run(self, dt: float, portion: float, is_reset: bool, warms_up: bool) -> None:
        """`portion` is the share of a whole frame that `dt` is. `is_reset` is for a keyed teleport."""
        own, moment, stage = self._own, self.moment, self._stage
        if is_reset:
            moment.leftover, moment.stage = 0.0, None
        earlier = moment.stage.component if moment.stage and own.stepping == "own_clock" else moment.component
        travel, turn = self._motion(earlier, stage.component)
        most_turn = own.teleport_rotation_threshold * (
            max(dt / self._h, portion) if own.stepping == "own_clock" else portion
        )
        is_far = 0 < own.teleport_distance_threshold * portion < travel.length
        self._is_teleport = is_reset or is_far or 0 < most_turn < turn.angle
        for _ in range(own.warm_up_frames * warms_up):
            h = dt if own.stepping == "variable" and dt > 0 else self._h
            self._prepare(h)
            self._step(stage, h, *self._motion(moment.component, stage.component), stage.base)
            moment.stage = stage
        self.shown = moment.x
        followed = 1.0
        if self._is_teleport and own.simulation_space == "world_space":
            moment.x = moment.before = self.shown = carried(
                stage.component @ moment.component.inverted(), moment.before
            )
            moment.leftover = 0.0
        elif dt > 0:
            self._prepare(dt)
            followed = {
                "own_clock": self._run_clocked,
                "fixed": self._run_fixed,
                "variable": self._run_whole,
            }[own.stepping](dt)
        elif not self._is_teleport:
            followed = 0.0
        if followed >= 1 - 1e-4 or self._is_teleport:
            moment.component, moment.base = stage.component, stage.base
        elif own.stepping == "fixed":
            moment.component, moment.base = _mixed(moment.component, stage.component, followed), stage.base
        is_carried = (
            self._is_teleport and own.simulation_space == "world_space" and own.stepping != "own_clock"
        )
        moment.stage, moment.time = None if is_carried else stage, moment.time + dt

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

    def _run_clocked(self, dt: float) -> float:
        """A frame between two steps shows the way to a next one, which is then taken back."""
        moment, stage, h = self.moment, self._stage, self._h
        earlier, first = moment.stage or stage, h - moment.leftover
        count = math.floor((moment.leftover + dt) / h + 1e-6)
        moment.leftover = max(moment.leftover + dt - count * h, 0.0)
        kept, start, end = moment, stage.targets, stage.targets
        is_between = moment.leftover > 1e-6 * h
        for number in range(min(count, _MOST_STEPS) + is_between):
            share = (first + number * h) / dt if count <= _MOST_STEPS else (number + 1) / _MOST_STEPS
            if number == min(count, _MOST_STEPS):
                start = earlier.targets + (stage.targets - earlier.targets) * (1 - moment.leftover / dt)
                self.moment = moment = replace(moment)
            now = stage if abs(share - 1) < 1e-6 else earlier.towards(stage, share)
            component, base = (
                _mixed(earlier.component, stage.component, share),
                _mixed(earlier.base, stage.base, share),
            )
            self._step(now, h, *self._motion(moment.component, component), base)
            moment.component, moment.base, end = component, base, now.targets
        self.moment, self.shown = kept, kept.x
        if is_between:
            share = kept.leftover / h
            self.shown = stage.targets + (kept.x - start) * (1 - share) + (moment.x - end) * share
            solver.limit(kept.particles, kept.tuning, self.shown, stage.targets, stage.normals)
        return 0.0

    def _motion(self, earlier: Transform, later: Transform) -> tuple[Vec, Quat]:
        """Where the armature was, as it sees that now."""
        if earlier == later:
            return Vec(), UNTURNED
        travel, turn, _ = (later.inverted() @ earlier).parts()
        return travel.times(self._own.skel_comp_move_scale), turn

    def _prepare(self, dt: float) -> None:
        moment = self.moment
        *self._pushes, moment.clocks = self._forces.prepare(
            moment.particles, self._spaces, self._weather, moment.clocks, moment.time + dt, dt
        )

    def _step(self, stage: Stage, h: float, travel: Vec, turn: Quat, base: Transform) -> None:
        moment, space = self.moment, self._own.simulation_space
        push = self._pushes.pop(0) if len(self._pushes) > 1 else self._pushes[0]
        custom = self._custom and (lambda *arguments: self._custom(moment.time, *arguments))
        drive = Drive(stage.targets, stage.normals, stage.colliders, stage.obstacles, *push, custom=custom)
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


def _mixed(start: Transform, end: Transform, share: float) -> Transform:
    return end if start == end or abs(share - 1) < 1e-6 else start.mixed(end, share)
