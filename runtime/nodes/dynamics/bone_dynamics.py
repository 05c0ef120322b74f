import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...animation.plan import Plan
from ...dynamics.colliders import KINDS, Collider, unscaled
from ...dynamics.forces import Forces
from ...dynamics.particles import Particles
from ...dynamics.settings import PHYSICS
from ...dynamics.simulation import CustomForce, FrameStepper, SimInput, SimState, space_of
from ...dynamics.solver import ParticleSettings, transformed
from ...errors import AnimGraphError, DegenerateError, listing
from ...graph.context import TELEPORT, TELEPORT_PARAMETER
from ...graph.parameters import Parameter
from ...graph.teleports import RigMotion, TeleportDetector
from ...maths.arrays import EPSILON, Floats, unit
from ...maths.transforms import IDENTITY, ZERO, Transform, Vec
from ...names import normal
from ...rig.pose import Pose
from ...rig.posture import Posture
from ..control.stateful_control import SimulationStep
from .base import DynamicsNode
from .binding import Binding, ParticleTargets, chains_of, guess_unit
from .collision_scene import CollisionScene


class SimResult(NamedTuple):
    """What the last step came to."""

    sim_state: SimState
    #: The particles, and the colliders that they met, in armature space.
    points: Floats
    colliders: list[Collider]
    #: From each particle's position in the incoming pose: to the particle, and to where sync bones want it.
    offsets: Floats
    shifts: Floats | None
    sim_space: "SimSpace"
    #: Where the rig was, and how it came there, unless by a teleport.
    world: Transform
    move: RigMotion
    wanted_warm_up: bool


class SimSpace(NamedTuple):
    """Relates the world to the simulation's, whose metre grows with the rig."""

    #: The rig's location, and the world's units in a metre.
    location: Vec
    size: float
    #: Keeps a change of size from counting as travel.
    origin: Vec = ZERO

    def then(self, location: Vec, size: float) -> "SimSpace":
        return SimSpace(location, size, self.origin + self.location * (1 / self.size - 1 / size))


class Motion(NamedTuple):
    """What a custom force is given in each step. It may change `positions`, which are in metres."""

    tag: str
    #: For each particle the name of its bone, or '' for one that is no bone.
    names: list[str]
    positions: Floats
    previous: Floats
    targets: Floats
    #: The seconds that the simulation had run when this step began, and those of the step.
    time: float
    dt: float


class BoneDynamics(DynamicsNode):
    """Let hair, tails and skirts swing, as KawaiiPhysics does.

    Each bone's head is a particle that trails behind the incoming pose and is drawn back to it.
    [Bone dynamics](dynamics.md) is the guide.
    """

    type = "bone_dynamics"
    category = "Dynamics"
    uses_world = True

    runs_at_once = True
    _wanted_warm_up = False

    @classmethod
    def implicit_parameters(cls, name: str, settings: Mapping[str, Any]) -> dict[str, Parameter]:
        return {TELEPORT: TELEPORT_PARAMETER}

    def set_up(self) -> None:
        context, skeleton = self.context, self.context.skeleton
        if self.radius < 0:
            raise AnimGraphError("Radius: it cannot be negative")
        self.unit = self.unit_scale or guess_unit(skeleton.rest[:, :3, 3])
        self.chains = chains = chains_of(self)
        self._scene = scene = CollisionScene(self)
        self._binding, self._teleports = Binding(self, scene), TeleportDetector(context)
        is_based = self.simulation_space == "base_bone_space"
        self._base = scene.bone(self.find_bone("simulation_base_bone") if is_based else -1)
        self._names = [bone.name for bone in chains.about]
        self._forces = Forces(self, f"{context.rig.seed}:{self.node_name}", self._names)
        tag = self.shared_collision_group_tag = normal(self.shared_collision_group_tag)
        self._sources = context.registry(BoneDynamics, tag)
        self._sources += [self] if tag and self.shared_collision_source else []
        #: Whether it collides with what others publish.
        self.borrows = bool(tag and self.use_shared_collision and not self.shared_collision_source)
        if not tag and (self.shared_collision_source or self.use_shared_collision):
            self.warn("No colliders are shared, as the Shared Tag is empty")
        if held := [bone.name for bone in chains.about if bone.constraints]:
            self.warn(f"These bones have constraints, which will override the simulation: {listing(held, 3)}")

    def post_update(self) -> None:
        if not self.context.simulates:
            self._elapsed = None
        super().post_update()

    def capture(self) -> None:
        if self.radius < 0:
            self.warn("Radius: it cannot be negative, so 0 is used")

    @classmethod
    def simulate(cls, steps: Sequence[SimulationStep], poses: Pose, shown: Pose) -> Pose:
        (step,), layout = steps, poses.layout
        node, earlier = step.node, step.earlier_result
        node._wanted_warm_up = bool(earlier and earlier.wanted_warm_up)
        try:
            with np.errstate(all="ignore"):
                rows = Pose(poses.data[0], layout, poses.is_full), Pose(shown.data[0], layout, shown.is_full)
                step.result, pose = node._simulate(None if node.reset else earlier, step.dt, *rows)
        except DegenerateError:
            step.warn("A force or a scale is not finite, so the simulation starts again")
            return poses
        return Pose(pose.data[None], layout, pose.is_full)

    def plan_held(self, plan: Plan) -> int:
        pose = self.pose.plan(plan)
        if not (self.context.simulates and (result := self.state.result)):
            return pose
        apply = partial(self._apply, result, self._postures(), self._bind_alpha(self._alpha()))
        return plan.add(apply, (), pose, self._keys.plan_over(plan, pose))

    def published(self) -> list[Collider]:
        """Its colliders in the world, on its incoming pose as that is without any dynamics."""
        context = self.context
        simulates, context.simulates = context.simulates, False
        try:
            posture = self._postures()(self.incoming()[1])
        finally:
            context.simulates = simulates
        return [collider.moved(posture.world) for collider in self._scene.colliders(posture)]

    def debug_line(self) -> str:
        count = self.state.result.sim_state.particles.count if self.state.result else 0
        return f"{super().debug_line()}, {count} particles"

    def _simulate(
        self, earlier: SimResult | None, dt: float, pose: Pose, shown: Pose
    ) -> tuple[SimResult, Pose]:
        posture, binding = self._postures()(shown), self._binding
        reading = binding.read(shown, posture, earlier.sim_state.particles if earlier else None)
        (particles, chain_pose, positions), world = reading, posture.world
        here = world.location, world.axes[1].length * self.unit
        if not (world.volume and math.isfinite(sum(world) + positions.sum())):
            raise DegenerateError
        sim_space = earlier.sim_space.then(*here) if earlier else SimSpace(*here)
        component = unscaled(world).at(sim_space.origin + sim_space.location * (1 / sim_space.size))
        base = self._base(posture)
        base = base if base is IDENTITY else unscaled(base).at(base.location * (1 / self.unit))
        space = space_of(self, component, base)
        into = space @ Transform.of(scale=(1 / self.unit,) * 3)
        targets = positions
        if binding.has_syncs:
            targets = binding.synced(reading, posture, earlier.points / self.unit if earlier else None)
        colliders, axes = self._colliders(posture), chain_pose.matrices[:, :3, :3]
        in_sim_space = [collider.moved(into) for collider in colliders] if into != IDENTITY else colliders
        normals, obstacles = self._normals(particles, axes, space), self._scene.obstacles(posture, into)
        sim_input = SimInput(component, base, _transformed(into, targets), normals, in_sim_space, obstacles)
        sim_state = earlier.sim_state if earlier else self._first_state(reading, into, sim_input)
        scene_forces, custom = self._scene.scene_forces(world, targets), self._custom(particles)
        stepper = FrameStepper(self, self._forces, sim_state, sim_input, axes, scene_forces, custom)
        move = self._advance(stepper, dt, earlier, world)
        points = _transformed(into.inverted(), stepper.shown)
        alpha = self._bind_alpha(self._alpha())(posture)
        result = binding.write(reading, pose, targets, points, alpha) if alpha > EPSILON else pose
        if not math.isfinite(result.data.sum() + points.sum()):
            raise DegenerateError
        shifts = targets - positions if binding.has_syncs else None
        found = points, colliders, points - positions, shifts, sim_space, world, move, self.need_warm_up
        return SimResult(stepper.state, *found), result

    def _first_state(self, reading: ParticleTargets, into: Transform, sim_input: SimInput) -> SimState:
        particles, x = reading.particles, _transformed(into, reading.positions)
        base, h = self._rest_base(sim_input.base), 1 / self.target_framerate
        return SimState(particles, ParticleSettings(self, particles), x, x, sim_input.component, base, h)

    def _advance(
        self, stepper: FrameStepper, dt: float, earlier: SimResult | None, world: Transform
    ) -> RigMotion:
        sim_state, portion = stepper.state, 1 - self.context.shortfall
        is_tunable = self.update_physics_settings_in_game
        if is_tunable and sim_state.tuning.values != [getattr(self, name) for name in PHYSICS]:
            sim_state.tuning = ParticleSettings(self, sim_state.particles)
        is_keyed = self.teleport or self.context.is_teleporting
        has_warmed_up = self._wanted_warm_up and (self.reset or earlier is not None)
        warms_up = self.need_warm_up and not has_warmed_up
        warms_up |= (is_keyed or self.reset) and self.use_warm_up_when_reset_dynamics
        dt = 0.0 if self.reset and self.stepping == "own_clock" else dt
        move = RigMotion.between(earlier.world, world, portion) if earlier else RigMotion()
        last = earlier.move if earlier else RigMotion()
        is_cut = not is_keyed and self._teleports.capture()(move, last, *stepper.excess(dt, portion))
        stepper.run(dt, is_keyed, is_cut, warms_up)
        return RigMotion() if is_keyed or is_cut else move

    def _rest_base(self, base: Transform) -> Transform:
        """KawaiiPhysics starts from the base bone's rest, which jolts a rig that does not."""
        if self.stepping == "own_clock" or base is IDENTITY:
            return base
        rest = self.context.constraint_graph.rest[self.find_bone("simulation_base_bone")]
        return rest.at(rest.location * (1 / self.unit))

    def _colliders(self, posture: Posture) -> list[Collider]:
        colliders, context = self._scene.colliders(posture), self.context
        if not self.borrows:
            return colliders
        shared = [collider for source in self._sources for collider in source.published()]
        if context.rig.neighbours:
            frame = context.frame - context.shortfall
            shared += context.rig.neighbours(self.shared_collision_group_tag, frame)
        into = posture.world.inverted()
        shared.sort(key=lambda each: KINDS.index(each.kind))
        return colliders + [each.moved(into) for each in shared]

    def _normals(self, particles: Particles, axes: Floats, space: Transform) -> Floats | None:
        if self.planar_constraint == "none":
            return None
        own = unit(axes[:, :, "xyz".index(self.planar_constraint)])[particles.bones[particles.parents]]
        return _transformed(space.at((0.0, 0.0, 0.0)), own)

    def _custom(self, particles: Particles) -> CustomForce | None:
        if not (force := self.context.rig.force):
            return None
        tag, names = self.kawaii_physics_tag, particles.names(self._names)
        return lambda time, x, before, targets, h: force(
            Motion(tag, names, x, before.copy(), targets.copy(), time, h)
        )

    def _apply(
        self,
        result: SimResult,
        make_posture: Callable[[Pose], Posture],
        alpha_of: Callable[[Posture], float],
        _arguments: Floats,
        pose: Pose,
        shown: Pose,
    ) -> Pose:
        """This operation runs when the node is on another frame, so it reads no pins."""
        under, shown = (Pose(each.data.reshape(each.data.shape[-2:]), each.layout) for each in (pose, shown))
        posture = make_posture(shown)
        if (alpha := alpha_of(posture)) <= EPSILON:
            return pose
        reading = self._binding.read(shown, posture, result.sim_state.particles)
        targets = reading.positions if result.shifts is None else reading.positions + result.shifts
        laid = self._binding.write(reading, under, targets, reading.positions + result.offsets, alpha)
        return Pose(laid.data.reshape(pose.data.shape), pose.layout)


def _transformed(transform: Transform, points: Floats) -> Floats:
    return points if transform == IDENTITY else transformed(transform, points)
