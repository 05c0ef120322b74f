import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...animation.plan import Plan, RowOperation, evaluate
from ...dynamics.colliders import KINDS, Collider
from ...dynamics.settings import Settings
from ...errors import AnimGraphError, DegenerateError, listing
from ...graph.context import TELEPORT, TELEPORT_PARAMETER
from ...graph.node import Reads
from ...graph.parameters import Parameter
from ...graph.teleports import TeleportDetector
from ...names import normal
from ...rig.pose import Pose
from ..control.stateful_control import SimulationStep
from .base import DynamicsNode
from .binding import chains_of, guess_unit
from .collision_scene import CollisionScene
from .simulator import FrameInputs, Simulator


class _Held(RowOperation):
    def __call__(self, arguments: tuple[SimulationStep, FrameInputs], *poses: Pose) -> Pose:
        step, inputs = arguments
        return inputs.simulator.held(step, inputs, *poses)


_HELD = _Held()


class BoneDynamics(DynamicsNode):
    """Let hair, tails and skirts swing, as KawaiiPhysics does.

    Each bone's head is a particle that trails behind the incoming pose and is drawn back to it.
    [Bone dynamics](dynamics.md) is the guide.
    """

    type = "bone_dynamics"
    category = "Dynamics"
    uses_world = True

    @classmethod
    def implicit_parameters(cls, name: str, settings: Mapping[str, Any]) -> dict[str, Parameter]:
        return {TELEPORT: TELEPORT_PARAMETER}

    @classmethod
    def reads(cls, settings: Mapping[str, Any]) -> Reads:
        is_blown = settings["enable_wind"] or settings["external_forces"]
        shares = Reads.OTHER_NODES | Reads.ORIGIN if settings["shared_collision_group_tag"] else Reads.NOTHING
        return shares | (Reads.NAME if is_blown else Reads.NOTHING)

    def set_up(self) -> None:
        context, skeleton = self.context, self.context.skeleton
        if self.radius < 0:
            raise AnimGraphError("Radius: it cannot be negative")
        self.unit = self.unit_scale or guess_unit(skeleton.rest[:, :3, 3])
        self.chains = chains = chains_of(self)
        self._scene = CollisionScene(self)
        self._simulator, self._teleports = Simulator(self, self._scene), TeleportDetector(context)
        # A script's force is called in the order of the frames and the nodes.
        self.runs_at_once = context.rig.force is not None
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

    def capture(self) -> FrameInputs:
        if self.radius < 0:
            self.warn("Radius: it cannot be negative, so 0 is used")
        return self._inputs(self._borrowed() if self.borrows else [])

    @classmethod
    def simulate(cls, steps: Sequence[SimulationStep], poses: Pose, shown: Pose) -> Pose:
        alike: dict[bytes, list[int]] = {}
        for row, step in enumerate(steps):
            alike.setdefault(step.inputs.simulator.binding.key, []).append(row)
        with np.errstate(all="ignore"):
            if len(alike) == 1:
                return Simulator.run(steps, poses, shown)
            data = np.empty(poses.data.shape)
            for rows in alike.values():
                own = (Pose(each.data[rows], each.layout, each.is_full) for each in (poses, shown))
                data[rows] = Simulator.run([steps[row] for row in rows], *own).data
        return Pose(data, poses.layout, poses.is_full)

    def plan_held(self, plan: Plan) -> int:
        pose = self.pose.plan(plan)
        if not (self.context.simulates and self.state.step):
            return pose
        arguments = self.state.step, self._inputs([])
        return plan.add(_HELD, arguments, pose, self._keys.plan_over(plan, pose))

    def published(self) -> list[Collider]:
        """Its colliders in the world, on its incoming pose as that is without any dynamics."""
        context = self.context
        simulates, context.simulates = context.simulates, False
        try:
            plan = self._incoming_plan()
            self._keys.plan_over(plan, len(plan.steps) - 1)
        finally:
            context.simulates = simulates
        posture = self._postures()(evaluate(plan))
        return [each.moved(posture.world) for each in self._scene.colliders(posture, self._scene.capture())]

    def debug_line(self) -> str:
        count = self.state.result.sim_state.particles.count if self.state.result else 0
        return f"{super().debug_line()}, {count} particles"

    def _inputs(self, borrowed: list[Collider] | None) -> FrameInputs:
        context = self.context
        return FrameInputs(
            self._simulator,
            self._frozen(),
            self._postures(),
            self._bind_alpha(self._alpha()),
            self._scene.capture(),
            borrowed,
            1 - context.shortfall,
            self.teleport or context.is_teleporting,
            self._teleports.capture(),
        )

    def _frozen(self) -> Settings:
        """The settings, with the pins as they are now."""
        forces = self.external_forces
        if not (self.linked or any(force.linked for force in forces)):
            return self
        frozen = copy.copy(self)
        frozen.external_forces = [copy.copy(force) if force.linked else force for force in forces]
        return frozen

    def _borrowed(self) -> list[Collider] | None:
        context = self.context
        try:
            shared = [collider for source in self._sources for collider in source.published()]
            if context.rig.neighbours:
                shared += context.rig.neighbours(
                    self.shared_collision_group_tag, context.frame - context.shortfall
                )
        except DegenerateError:
            return None
        return sorted(shared, key=lambda each: KINDS.index(each.kind))
