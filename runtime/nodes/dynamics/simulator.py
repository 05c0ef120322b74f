"""Running a Bone Dynamics node's steps: poses are read and written in blocks, and only the solver loops."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...dynamics.colliders import Collider, unscaled
from ...dynamics.forces import Forces
from ...dynamics.particles import Particles
from ...dynamics.rows import transformed
from ...dynamics.settings import Settings
from ...dynamics.sim_state import SimInput, SimState
from ...dynamics.simulation import CustomForce, FrameStepper, space_of
from ...dynamics.solver import ParticleSettings, physics_of
from ...errors import DegenerateError
from ...graph.teleports import CutTest, RigMotion
from ...maths.arrays import EPSILON, Floats, unit
from ...maths.transforms import IDENTITY, ZERO, Transform
from ...rig.pose import Pose
from ...rig.posture import Posture
from ..control.stateful_control import SimulationStep
from .base import DynamicsNode
from .binding import Binding
from .collision_scene import CollisionScene, Readings
from .motion import Motion
from .sim_result import SimResult, SimSpace, Surroundings

_STILL = RigMotion()


class FrameInputs(NamedTuple):
    """A step's pins, alpha and scene."""

    simulator: "Simulator"
    settings: Settings
    make_posture: Callable[[Pose], Posture]
    alpha_of: Callable[[Posture], float]
    readings: Readings
    #: The colliders that other nodes share, in the world. None if their pose is degenerate.
    borrowed: list[Collider] | None
    #: The fraction of a frame that the step takes.
    portion: float
    #: Whether a teleport is keyed, and the test for one that is not.
    is_keyed: bool
    is_cut: CutTest


class Simulator:
    """It reads no pin of its node, and nothing of the scene, but through a step's `FrameInputs`."""

    def __init__(self, node: DynamicsNode, scene: CollisionScene) -> None:
        context, self._scene, self._unit = node.context, scene, node.unit
        is_based = node.simulation_space == "base_bone_space"
        base = node.find_bone("simulation_base_bone") if is_based else -1
        self._base, self._base_at_rest = scene.bone(base), context.constraint_graph.rest[base]
        self.binding = Binding(node, scene)
        self._names = [bone.name for bone in node.chains.about]
        self._seed, self._force = f"{context.rig.seed}:{node.node_name}", context.rig.force
        self._forces = Forces(node, self._seed, self._names)
        self._to_metres = Transform.of(scale=(1 / node.unit,) * 3)
        context.registry(Simulator, node.node_name)[:] = [self]

    @staticmethod
    def of(node: DynamicsNode) -> "Simulator":
        return node.context.registry(Simulator, node.node_name)[0]

    @staticmethod
    def run(steps: Sequence[SimulationStep], poses: Pose, shown: Pose) -> Pose:
        """The steps may be of several rigs, whose bindings have one `key`."""
        simulators: list[Simulator] = [step.inputs.simulator for step in steps]
        postures = [step.inputs.make_posture(shown.row(row)) for row, step in enumerate(steps)]
        binding, frames = simulators[0].binding, list(zip(simulators, steps, postures, strict=True))
        binding.place_carriers(shown, postures)
        anchors = [each.binding.anchors(posture, step.inputs.readings) for each, step, posture in frames]
        posed = binding.chains.read(shown, postures, anchors)
        rows, segments, alphas = [], [], []
        for row, (simulator, step, posture) in enumerate(frames):
            try:
                step.result = result = simulator._step(
                    step, posture, posed.joints[row], posed.axes[row].transpose(2, 0, 1)
                )
            except DegenerateError:
                step.warn("A force or a scale is not finite, so the simulation starts again")
                continue
            if step.is_wanted and result.alpha > EPSILON:
                particles = result.sim_state.particles
                segments.append(
                    simulator.binding.segments(particles, result.positions, result.targets, result.points)
                )
                rows.append(row)
                alphas.append(result.alpha)
        if not rows:
            return poses
        written = binding.write(posed, poses, rows, segments, alphas)
        for row in () if _is_finite(written.data) else rows:
            if not _is_finite(written.data[row]):
                steps[row].warn("A scale is not finite, so the pose is passed on")
                written.data[row] = poses.data[row]
        return written

    def held(self, step: SimulationStep, inputs: FrameInputs, pose: Pose, shown: Pose) -> Pose:
        """Lay a step's offsets over another pose."""
        result, posture, binding = step.finished().result, inputs.make_posture(shown), self.binding
        if result is None or (alpha := inputs.alpha_of(posture)) <= EPSILON:
            return pose
        particles, anchors = result.sim_state.particles, [binding.anchors(posture, inputs.readings)]
        under, shown = (Pose(each.data[None], each.layout, each.is_full) for each in (pose, shown))
        with np.errstate(all="ignore"):
            posed = binding.chains.read(shown, [posture], anchors)
            positions = particles.positions(posed.joints[0])
            targets = positions + (result.targets - result.positions)
            segments = binding.segments(particles, positions, targets, positions + result.offsets)
            laid = binding.write(posed, under, [0], [segments], [alpha])
        return laid.row(0) if _is_finite(laid.data) else pose

    def sim_input(
        self,
        own: Settings,
        surroundings: Surroundings,
        posture: Posture,
        component: Transform,
        particles: Particles,
        targets: Floats,
        axes: Floats,
    ) -> tuple[SimInput, Transform, list[Collider]]:
        """Also gives the way from armature space to the simulation's, and the colliders in the former."""
        _, readings, borrowed = surroundings
        base = self._in_metres(self._base(posture, readings))
        space = space_of(own, component, base)
        into = self._to_metres if space is IDENTITY else space @ self._to_metres
        colliders = self._scene.colliders(posture, readings)
        if borrowed:
            from_world = posture.world.inverted()
            colliders += [each.moved(from_world) for each in borrowed]
        in_sim_space = [collider.moved(into) for collider in colliders] if into != IDENTITY else colliders
        normals = _normals(own, particles, axes, space)
        obstacles = self._scene.obstacles(posture, readings, into, particles)
        sim_input = SimInput(component, base, _transformed(into, targets), normals, in_sim_space, obstacles)
        return sim_input, into, colliders

    def _step(self, step: SimulationStep, posture: Posture, joints: Floats, axes: Floats) -> SimResult:
        """`axes` are those of each bone."""
        inputs: FrameInputs = step.inputs
        own, readings, world, binding = inputs.settings, inputs.readings, posture.world, self.binding
        if inputs.borrowed is None or not (world.volume and math.isfinite(sum(world)) and _is_finite(joints)):
            raise DegenerateError
        earlier: SimResult | None = None if own.reset else step.earlier_result
        particles = earlier.sim_state.particles if earlier else binding.particles(own, joints)
        positions = targets = particles.positions(joints)
        if binding.has_syncs:
            x = earlier.points / self._unit if earlier else None
            targets = binding.synced(particles, positions, posture, readings, x)
        sim_space, component = self._placed(world, earlier)
        around = Surroundings(inputs.make_posture, readings, inputs.borrowed)
        sim_input, into, colliders = self.sim_input(own, around, posture, component, particles, targets, axes)
        if earlier:
            state = earlier.sim_state
        else:
            state = self._first_state(own, particles, _transformed(into, positions), sim_input)
        if self._forces.settings is not own:
            self._forces = Forces(own, self._seed, self._names)
        scene_forces = self._scene.scene_forces(readings, world, targets)
        custom = self._custom(own, particles, world, sim_space)
        stepper = FrameStepper(self._forces, state, sim_input, axes, scene_forces, custom)
        move = _advance(stepper, step, earlier, world)
        if not _is_finite(stepper.state.x):
            raise DegenerateError
        points = stepper.shown if into == IDENTITY else transformed(into.inverted(), stepper.shown)
        return SimResult(
            stepper.state,
            points,
            colliders,
            positions,
            targets,
            sim_space,
            self._unit,
            world,
            move,
            own.need_warm_up,
            inputs.alpha_of(posture),
            around,
        )

    def _placed(self, world: Transform, earlier: SimResult | None) -> tuple[SimSpace, Transform]:
        """Also gives the armature in the simulation's world."""
        if earlier and earlier.world == world and (last := earlier.sim_state.sim_input):
            return earlier.sim_space, last.component
        sim_space = SimSpace.of(world, self._unit, earlier.sim_space if earlier else None)
        return sim_space, sim_space.component(world)

    def _in_metres(self, base: Transform) -> Transform:
        return base if base is IDENTITY else unscaled(base).at(base.location * (1 / self._unit))

    def _first_state(self, own: Settings, particles: Particles, x: Floats, sim_input: SimInput) -> SimState:
        base, h = sim_input.base, 1 / own.target_framerate
        if own.stepping != "own_clock" and base is not IDENTITY:
            # KawaiiPhysics starts from the base bone's rest, which jolts a rig that does not.
            base = self._base_at_rest.at(self._base_at_rest.location * (1 / self._unit))
        return SimState(particles, ParticleSettings(own, particles), x, x, sim_input.component, base, h)

    def _custom(
        self, own: Settings, particles: Particles, world: Transform, sim_space: SimSpace
    ) -> CustomForce | None:
        if not (force := self._force):
            return None
        tag, names = own.kawaii_physics_tag, particles.names(self._names)
        scale = [axis.length * self._unit for axis in world.axes]

        def custom(time: float, now: SimInput, x: Floats, before: Floats, targets: Floats, h: float) -> None:
            location = (now.component.location - sim_space.origin) * sim_space.size
            rig, space = now.component.scaled(scale).at(location), space_of(own, now.component, now.base)
            force(Motion(tag, names, x, before.copy(), targets.copy(), time, h, rig @ space.inverted()))

        return custom


def _advance(
    stepper: FrameStepper, step: SimulationStep, earlier: SimResult | None, world: Transform
) -> RigMotion:
    """Gives how the rig came to where it is, unless by a teleport."""
    inputs: FrameInputs = step.inputs
    own, state, is_keyed = inputs.settings, stepper.state, inputs.is_keyed
    if own.update_physics_settings_in_game and state.tuning.values != physics_of(own):
        state.tuning = ParticleSettings(own, state.particles)
    has_warmed_up = step.earlier_result and step.earlier_result.wanted_warm_up
    warms_up = own.need_warm_up and not has_warmed_up
    warms_up |= (is_keyed or own.reset) and own.use_warm_up_when_reset_dynamics
    dt = 0.0 if own.reset and own.stepping == "own_clock" else step.dt
    move, is_cut = _STILL, False
    if earlier and earlier.world != world and not is_keyed:
        move = RigMotion.between(earlier.world, world, inputs.portion)
        is_cut = inputs.is_cut(move, earlier.move, *stepper.excess(dt, inputs.portion))
    # Sync bones go by the positions that were last shown.
    stepper.run(dt, is_keyed, is_cut, warms_up, step.is_wanted or bool(own.sync_bones))
    return _STILL if is_cut else move


def _normals(own: Settings, particles: Particles, axes: Floats, space: Transform) -> Floats | None:
    if own.planar_constraint == "none":
        return None
    across = unit(axes[:, :, "xyz".index(own.planar_constraint)].copy())
    return _transformed(space.at(ZERO), across[particles.bones[particles.parents]])


def _transformed(transform: Transform, points: Floats) -> Floats:
    return points if transform == IDENTITY else transformed(transform, points)


def _is_finite(numbers: Floats) -> bool:
    return math.isfinite(np.vdot(numbers, numbers))
