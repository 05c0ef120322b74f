import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..arrays import EPSILON, Floats, unit
from ..context import TELEPORT, TELEPORT_PARAMETER
from ..control import Control
from ..dynamics import sync
from ..dynamics.chains import Chains, Posed
from ..dynamics.colliders import KINDS, Collider, unscaled
from ..dynamics.entries import BoneConstraint
from ..dynamics.forces import Forces, Spaces, Weather
from ..dynamics.particles import Particles
from ..dynamics.settings import PHYSICS, Settings
from ..dynamics.simulation import Frame, Moment, Stage
from ..dynamics.solver import Tuning, carried
from ..dynamics.surroundings import Surroundings
from ..parameters import Parameter
from ..plan import Held, Plan, evaluate
from ..pose import Pose
from ..posture import Posture
from ..probes import Probe
from ..problems import AnimGraphError, listing
from ..tick import Tick
from ..transforms import IDENTITY, Transform, Vec

#: The height of a rig for which a unit is a metre.
_HUMAN = 1.7


class Result(NamedTuple):
    """What the last step came to."""

    moment: Moment
    pose: Held
    #: The particles, and the colliders that they met, in armature space.
    points: Floats
    colliders: list[Collider]
    #: From each particle's place in the incoming pose.
    offsets: Floats
    #: The world's units in a metre when the particles were built.
    size: float


class Motion(NamedTuple):
    """What a custom force is given in each step. It may change `positions`, which are in metres."""

    tag: str
    #: For each particle the name of its bone, or '' for one that is no bone.
    names: list[str]
    positions: Floats
    previous: Floats
    targets: Floats
    #: The seconds that the simulation had run when this frame began, and those of a step.
    time: float
    dt: float


@dataclass
class State:
    result: Result | None = None
    wanted_warm_up: bool = False


class BoneDynamics(Settings, Control):
    """Let hair, tails and skirts swing, as KawaiiPhysics does.

    Each bone's head is a particle that trails behind the incoming pose and is drawn back to it.
    [Bone dynamics](dynamics.md) explains it.
    """

    type = "bone_dynamics"
    category = "Dynamics"
    uses_world = True

    state: State

    @classmethod
    def implicit_parameters(cls, name: str, settings: Mapping[str, Any]) -> dict[str, Parameter]:
        return {TELEPORT: TELEPORT_PARAMETER}

    def set_up(self) -> None:
        context, skeleton = self.context, self.context.skeleton
        self.state, self._elapsed = State(), list[float]()
        if self.radius < 0:
            raise AnimGraphError("Radius: it cannot be negative")
        size = float(np.ptp(np.vstack((skeleton.rest[:, :3, 3], np.zeros(3))), axis=0).max()) or _HUMAN
        #: The armature's units in a metre.
        self.unit = self.unit_scale or 100.0 ** round(math.log(size / _HUMAN, 100))
        self.chains = chains = Chains(skeleton, list(self._trees()))
        self._tips = chains.tips(self.tip_mode, self.dummy_bone_length * self.unit, self.bone_forward_axis)
        self._tip_bones, self._tip_ways = list(self._tips), np.array(list(self._tips.values())).reshape(-1, 3)
        self._tip_lengths = np.linalg.norm(self._tip_ways, axis=1, keepdims=True)
        self._around = around = Surroundings(self)
        self._anchors = [around.bone(bone) for bone in chains.anchors]
        is_based = self.simulation_space == "base_bone_space"
        self._base = around.bone(self.find_bone("simulation_base_bone") if is_based else -1)
        self._links, self._syncs = list(self._find_links()), list(self._find_syncs())
        self._forces = Forces(
            self, f"{context.rig.seed}:{self.node_name}", [bone.name for bone in chains.about]
        )
        needs_weather = self.enable_wind or self.use_default_gravity_z_project_setting or self.external_forces
        calm = tuple(part for vector in Weather() for part in vector)
        self._weather = context.probe(Probe("weather", default=calm)) if needs_weather else lambda: calm
        tag = self.shared_collision_group_tag
        self._sources: list[BoneDynamics] = context.circles.setdefault(f"colliders {tag}", [])
        self._sources += [self] if tag and self.shared_collision_source else []
        #: Whether it collides with what others publish.
        self.borrows = bool(tag and self.use_shared_collision and not self.shared_collision_source)
        if held := [bone.name for bone in chains.about if bone.constraints]:
            self.warn(f"These bones have constraints, which will overrule it: {listing(held, 3)}")

    def update(self, tick: Tick) -> None:
        self._elapsed.append(abs(tick.dt))
        super().update(tick)

    def settle(self) -> None:
        """A node that was not played starts afresh when it is again."""
        elapsed, self._elapsed = self._elapsed, []
        earlier, self.state.result = self.state.result, None
        if elapsed and not self._is_skipped and self.context.simulates:
            try:
                with np.errstate(all="ignore"):
                    self.state.result = self._simulate(None if self.reset else earlier, sum(elapsed))
            except (ZeroDivisionError, OverflowError, ValueError):
                self.warn("A force or a scale is not finite, so the simulation starts again")
        self.state.wanted_warm_up = self.need_warm_up

    def plan(self, plan: Plan) -> int:
        result = self.state.result
        if not (result and self.context.simulates):
            return self.pose.plan(plan)
        if not self.context.shortfall:
            return plan.add(result.pose)
        # Between frames, weights go on changing after the step.
        return plan.add(partial(self._lay_on, result, self._posture), (), self.pose.plan(plan))

    def published(self) -> list[Collider]:
        """Its colliders in the world, on its incoming pose as that is without any dynamics."""
        context = self.context
        simulates, context.simulates = context.simulates, False
        try:
            posture = self._incoming()[2]
        finally:
            context.simulates = simulates
        return [collider.moved(posture.world) for collider in self._around.colliders(posture)]

    def debug_line(self) -> str:
        count = self.state.result.moment.particles.count if self.state.result else 0
        return f"{super().debug_line()}, {count} particles"

    def _trees(self) -> Iterator[tuple[int, tuple[str, ...]]]:
        yield self.find_bone("root_bone"), self.exclude_bones
        for root in self.additional_root_bones:
            yield (
                self.find_bone("root_bone", root),
                root.override_exclude_bones if root.use_override_exclude_bones else self.exclude_bones,
            )
        lists = (self.exclude_bones, *(root.override_exclude_bones for root in self.additional_root_bones))
        if unknown := [name for names in lists for name in names if name not in self.context.skeleton.index]:
            self.warn(f"Exclude: the rig has no bone {listing(unknown, 3)}")

    def _simulated(self, name: str, where: str) -> int | None:
        place = self.chains.place.get(self.context.skeleton.index.get(name, -1))
        if place is None:
            self.warn(f"{where} does nothing, as '{name}' is not a simulated bone")
        return place

    def _find_links(self) -> Iterator[tuple[int, int, BoneConstraint]]:
        more = getattr(self.bone_constraints_data_asset, "bone_constraints", ())
        for number, link in enumerate((*self.bone_constraints, *more), 1):
            first, second = (self._simulated(name, f"Link {number}") for name in (link.bone1, link.bone2))
            if first is not None and second is not None:
                yield first, second, link

    def _find_syncs(self) -> Iterator[tuple[Any, ...]]:
        for number, entry in enumerate(self.sync_bones, 1):
            if (top := self._simulated(entry.target_root, f"Sync Bone {number}")) is not None:
                bone = self.find_bone("bone", entry)
                yield entry, top, self._around.bone(bone), self.context.rigging.rest[bone].location

    @property
    def _posture(self) -> Any:
        """Makes a Posture of a pose, for the present frame."""
        return partial(Posture, self.context.rigging, world=self._world(), dials=self._dials())

    def _incoming(self) -> tuple[Pose, Pose, Posture]:
        """The pose, and the same with the keys that Blender will play over the graph, also as a Posture."""
        plan = Plan(self.context.layout)
        del plan.steps[self.pose.plan(plan) + 1 :]
        pose = shown = evaluate(plan)
        plan = Plan(self.context.layout)
        if self._keys.plan_over(plan, plan.add(Held(pose))):
            shown = evaluate(plan)
        return pose, shown, self._posture(shown)

    def _read(self, shown: Pose, posture: Posture) -> tuple[Posed, Floats]:
        """With where the tips are."""
        posed = self.chains.read(shown, posture, [anchor(posture) for anchor in self._anchors])
        leaves = posed.matrices[self._tip_bones]
        return posed, leaves[:, :3, 3] + unit(
            np.einsum("nij,nj->ni", leaves[:, :3, :3], self._tip_ways)
        ) * self._tip_lengths

    def _simulate(self, earlier: Result | None, dt: float) -> Result:
        pose, shown, posture = self._incoming()
        posed, tips = self._read(shown, posture)
        size = earlier.size if earlier else posture.world.axes[1].length * self.unit
        component = unscaled(posture.world).at(posture.world.location * (1 / size))
        base = self._base(posture)
        base = base if base is IDENTITY else unscaled(base).at(base.location * (1 / self.unit))
        space = {"world_space": component, "base_bone_space": base.inverted()}.get(
            self.simulation_space, IDENTITY
        )
        into = space @ Transform.of(scale=(1 / self.unit,) * 3)
        particles = earlier.moment.particles if earlier else self._build(posed, tips)
        targets = posed_places = _places(particles, posed, tips)
        if self._syncs:
            metres = 1 / self.unit
            entries = [
                (e, particles.of_bone[top], at(posture).location * metres, rest * metres)
                for e, top, at, rest in self._syncs
            ]
            now = carried(space.inverted(), earlier.moment.x) if earlier else targets * metres
            targets = sync.shift(particles, targets * metres, now, entries) * self.unit
        colliders = self._colliders(posture)
        placed = [collider.moved(into) for collider in colliders] if into != IDENTITY else colliders
        axes = posed.matrices[:, :3, :3]
        stage = Stage(
            component,
            base,
            _carried(into, targets),
            self._normals(particles, axes, space),
            placed,
            self._around.obstacles(posture, into),
        )
        if earlier:
            moment = earlier.moment
        else:
            start, rest = _carried(into, posed_places), self._rest_base(base)
            moment = Moment(
                particles, Tuning(self, particles), start, start, component, rest, 1 / self.target_framerate
            )
        weather = self._weather()
        spaces = Spaces(space @ component.inverted(), space, axes)
        frame = Frame(
            self,
            self._forces,
            moment,
            stage,
            spaces,
            Weather(Vec(*weather[:3]), Vec(*weather[3:])),
            self._custom(particles),
        )
        if self.update_physics_settings_in_game and moment.tuning.values != [
            getattr(self, name) for name in PHYSICS
        ]:
            frame.moment.tuning = Tuning(self, particles)
        is_keyed = self.teleport or self.context.is_teleporting
        warms_up = self.need_warm_up and not (self.state.wanted_warm_up and (earlier or self.reset))
        warms_up |= (is_keyed or self.reset) and self.use_warm_up_when_reset_dynamics
        frame.run(dt, 1 - self.context.shortfall, is_keyed, warms_up)
        points = _carried(into.inverted(), frame.shown)
        result = self._write(particles, posed, pose, posed_places, targets, points, posture)
        if not math.isfinite(result.data.sum() + points.sum()):
            raise ValueError
        return Result(frame.moment, Held(result), points, colliders, points - posed_places, size)

    def _build(self, posed: Posed, tips: Floats) -> Particles:
        placed = dict(zip(self._tip_bones, tips / self.unit, strict=True))
        return Particles(
            self, self.chains, posed.matrices[:, :3, 3] / self.unit, placed, self.unit, self._links
        )

    def _rest_base(self, base: Transform) -> Transform:
        """KawaiiPhysics starts from the base bone's rest, which jolts a rig that does not."""
        if self.stepping == "own_clock" or base is IDENTITY:
            return base
        rest = self.context.rigging.rest[self.find_bone("simulation_base_bone")]
        return rest.at(rest.location * (1 / self.unit))

    def _colliders(self, posture: Posture) -> list[Collider]:
        colliders, context = self._around.colliders(posture), self.context
        if not self.borrows:
            return colliders
        shared = [collider for source in self._sources for collider in source.published()]
        if context.rig.neighbours:
            shared += context.rig.neighbours(
                self.shared_collision_group_tag, context.frame - context.shortfall
            )
        into = posture.world.inverted()
        return colliders + [
            each.moved(into) for each in sorted(shared, key=lambda each: KINDS.index(each.kind))
        ]

    def _normals(self, particles: Particles, axes: Floats, space: Transform) -> Floats | None:
        if self.planar_constraint == "none":
            return None
        own = unit(axes[:, :, "xyz".index(self.planar_constraint)])[particles.bones[particles.parents]]
        return _carried(space.at((0.0, 0.0, 0.0)), own)

    def _custom(self, particles: Particles) -> Any:
        if not (force := self.context.rig.force):
            return None
        names = [
            self.chains.about[b].name if kind == "bone" else ""
            for b, kind in zip(particles.bones, particles.kinds, strict=True)
        ]
        tag = self.kawaii_physics_tag
        return lambda time, x, before, targets, h: force(
            Motion(tag, names, x, before.copy(), targets.copy(), time, h)
        )

    def _write(
        self,
        particles: Particles,
        posed: Posed,
        pose: Pose,
        places: Floats,
        targets: Floats,
        points: Floats,
        posture: Posture,
    ) -> Pose:
        alpha = self.shaped(posture.curve(self.alpha_curve_name)) if self._is_by_curve else self._alpha()
        self.twin.strength = alpha
        if alpha <= EPSILON:
            return pose
        own, aims = particles.of_bone, particles.aims
        # Sync bones move heads, but a connected bone can only follow by turning.
        starts = places[aims] - places[own]
        starts = (
            starts
            if targets is places
            else np.where(particles.is_rigid, starts, targets[aims] - targets[own])
        )
        heads = points[own]
        heads[self.chains.roots] = places[own[self.chains.roots]]
        return self.chains.write(posed, pose, heads, starts, points[aims] - points[own], alpha)

    def _lay_on(self, result: Result, make_posture: Any, _arguments: Floats, pose: Pose) -> Pose:
        single = Pose(pose.data.reshape(pose.data.shape[-2:]), pose.layout)
        posture, particles = make_posture(single), result.moment.particles
        posed, tips = self._read(single, posture)
        places = _places(particles, posed, tips)
        laid = self._write(particles, posed, single, places, places, places + result.offsets, posture)
        return Pose(laid.data.reshape(pose.data.shape), pose.layout)


def _places(particles: Particles, posed: Posed, tips: Floats) -> Floats:
    places = np.empty((particles.count, 3))
    places[particles.of_bone], places[particles.of_tip] = posed.matrices[:, :3, 3], tips
    for between in (particles.subdivisions, particles.bridges):
        if len(between.rows):
            places[between.rows] = between.places(places)
    return places


def _carried(transform: Transform, points: Floats) -> Floats:
    return points if transform == IDENTITY else carried(transform, points)
