"""The base of skeletal controls: nodes that move bones in armature space."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import ClassVar

from ...animation.plan import Plan, evaluate
from ...errors import AnimGraphError, Problem, suggestion
from ...fields import BoneName, CollectionName, Declared, Entries, Integer, ObjectName, PoseInput
from ...graph.add_on_nodes import ADD_ON_ERRORS, explained
from ...graph.node import PoseNode
from ...graph.own_keys import OwnKeys
from ...graph.phases import Phase
from ...graph.tick import Tick
from ...maths.arrays import EPSILON
from ...maths.transforms import IDENTITY, Transform
from ...names import title
from ...rig.posture import Posture
from .alpha import Alpha, AlphaBlend
from .blender_only import BlenderOnlyBones, ConstraintInputs
from .control_operation import ControlOperation, ControlStep, Solver, shared_operation
from .targets import Target, TargetReader


class _WithPoseInput(PoseNode):
    pose = PoseInput("The pose to change")


class SkeletalControl(Alpha, _WithPoseInput):
    """A subclass declares its fields, and binds a solver to the present frame's arguments.

    This class looks up the bones and targets, blends by the alpha, and drops a result that is not finite.
    """

    category = "Control"

    lod_threshold = Integer(
        "Skip the node on rigs whose Detail Level is above this. -1 never skips",
        -1,
        minimum=-1,
        advanced=True,
        label="Detail Limit",
    )

    #: Set it in `set_up` if `solve` reads `pose.world` other than through a target.
    uses_world = False
    #: Whether its solver is written for batches, as `maths.rows` describes, and is given only numbers.
    solves_batches: ClassVar[bool] = False

    def set_up(self) -> None:
        """Look up whatever else is needed. Raising AnimGraphError shows a message and passes the pose on."""

    def advance(self, dt: float) -> None:
        """Move `state` on, for a node that has one."""

    def bind_solver(self) -> Solver:
        """The node's `solve`, given all that it needs of the present pins, state and scene."""
        raise NotImplementedError

    def solver_signature(self) -> Hashable:
        """Equal for nodes of one class whose solvers do the same, given the same arguments."""
        rig, elsewhere = self.context.rig, (PoseInput, ObjectName, CollectionName)
        fields = (
            key for key, field in self.fields.items() if not (field.pin or isinstance(field, elsewhere))
        )
        return (
            self.context.skeleton.key,
            rig.root_bone,
            rig.up_axis,
            repr([getattr(self, key) for key in fields]),
        )

    def relied_on(self) -> list[int]:
        """The bones whose transforms the node reads, and does not mean to move."""
        parents = (self.context.skeleton.parents[bone] for bone in self._bones)
        return [bone for bone in (*parents, *(target.bone for target in self._targets)) if bone >= 0]

    def prepare(self) -> None:
        context = self.context
        self._constraint_graph, self._keys = context.constraint_graph, OwnKeys(context)
        self._look_up()
        is_eased = self.alpha_input_type == "bool" or self.interp_result
        self._alpha_blend = AlphaBlend(self) if is_eased else None
        self.parts = [self._alpha_blend] if self._alpha_blend else []
        self._is_skipped = 0 <= self.lod_threshold < context.rig.detail_level
        #: A curve is read as the pose is solved. One that is eased must be read on every step instead.
        self._is_by_curve = self.alpha_input_type == "curve" and not self._alpha_blend
        self._eases_curve = self.alpha_input_type == "curve" and self.interp_result and not self._is_skipped
        #: The alpha to plan with, if no step can change it.
        self._fixed_alpha: float | None = None
        if self._is_skipped or self._is_by_curve:
            self._fixed_alpha = float(not self._is_skipped)
        elif not is_eased and self.linked.isdisjoint(Alpha.fields):
            self._fixed_alpha = self.shaped(self.alpha, self.alpha_scale, self.alpha_bias)
        #: The times by which the easing of the curve has yet to advance in this step.
        self._unread: list[float] = []
        try:
            self.set_up()
        except ADD_ON_ERRORS as error:
            raise AnimGraphError(self._explained(error)) from None
        has_world_target = any(target.is_in_world for target in self._targets)
        self._blender_only = BlenderOnlyBones(
            context, self.relied_on() if context.rig.scene else [], self._bones
        )
        needs_world = self.uses_world or self._constraint_graph.uses_world or self._blender_only.uses_world
        needs_world |= has_world_target
        self._world: Callable[[], Transform] = context.world_reader() if needs_world else lambda: IDENTITY
        self._postures = context.posture_reader(self._world)
        #: The alpha that the curve last gave, for the debug line.
        self._curve_alpha = 0.0
        if self._eases_curve:
            context.phases.join(Phase.POST_UPDATE, self._follow_curve)

    def bone_settings(self, owner: Declared) -> Iterator[tuple[Declared, str]]:
        """Those that must name a bone of the rig, each with the node or entry that it belongs to."""
        for key, field in owner.fields.items():
            if isinstance(field, Entries):
                for entry in getattr(owner, key):
                    yield from self.bone_settings(entry)
            elif isinstance(field, BoneName) and not field.optional_name:
                yield owner, key

    def find_bone(self, key: str, owner: Declared | None = None) -> int:
        """The bone that a setting names."""
        owner = owner or self
        name, label = getattr(owner, key), owner.fields[key].label or title(key)
        index = self.context.skeleton.index
        if not name:
            raise AnimGraphError(f"{label}: no bone is chosen")
        if name not in index:
            raise AnimGraphError(f"{label}: the rig has no bone '{name}'{suggestion(name, index)}")
        return index[name]

    def update(self, tick: Tick) -> None:
        if self._eases_curve:
            self._unread.append(abs(tick.dt))
        elif self._alpha_blend:
            self._alpha_blend.advance(abs(tick.dt))
        self.advance(abs(tick.dt))
        tick.update(self.pose)

    def plan(self, plan: Plan) -> int:
        return self.plan_solver(plan, self.pose.plan(plan))

    def plan_solver(self, plan: Plan, pose: int) -> int:
        """Add the node's own step, after the one that gives its incoming pose."""
        alpha, problems = self._alpha(), self.context.problems
        if alpha <= EPSILON or (problems and any(p.is_error and p.node == self.node_name for p in problems)):
            return pose
        try:
            solver = self.bind_solver()
        except ADD_ON_ERRORS as error:
            self.warn(self._explained(error), is_error=True)
            return pose
        constraints, shown = None, self._keys.plan_over(plan, pose)
        if self._constraint_graph.is_constrained:
            constraints = ConstraintInputs(self._postures(), self._blender_only, self._blender_only.read())
        given = self._bind_alpha(alpha) if self._is_by_curve else alpha
        step = ControlStep(self, solver, given, self._world(), constraints, plan.targets, problems)
        if shown == pose:
            return plan.add(self._operation, step, pose)
        return plan.add(self._operation, step, pose, shown)

    def debug_line(self) -> str:
        alpha = self._curve_alpha if self._is_by_curve and not self._is_skipped else self._alpha()
        bones = ", ".join(self.context.skeleton.bones[bone].name for bone in self._bones)
        return f"alpha {alpha:.1%}" + (f", {bones}" if bones else "")

    def warn(self, message: str, is_error: bool = False, problems: list[Problem] | None = None) -> None:
        """A solver passes the `problems` of the step that planned it."""
        problems = self.context.problems if problems is None else problems
        if (problem := Problem(message, self.node_name, is_error)) not in problems:
            problems.append(problem)

    def report(self, error: BaseException, problems: list[Problem]) -> None:
        """Show what the solver has raised."""
        self.warn(self._explained(error), self._is_from_add_on, problems)

    @cached_property
    def _operation(self) -> ControlOperation:
        if self.solves_batches and not self._is_from_add_on:
            return shared_operation(self.type, self.solver_signature())
        return ControlOperation(self.type)

    @property
    def only_poses(self) -> bool:
        """Whether its part in a step changes nothing but its pose, and only a simulation reads its input."""
        return not self._eases_curve

    @property
    def _is_from_add_on(self) -> bool:
        return "." in self.type

    def _explained(self, error: BaseException) -> str:
        """The message for what a node's own method raised. An error in a built-in node is raised again."""
        if not (self._is_from_add_on or isinstance(error, AnimGraphError)):
            raise error
        return explained(error)

    def _alpha(self) -> float:
        if self._fixed_alpha is not None:
            return self._fixed_alpha
        if self._unread:
            self._follow_curve()
        blend = self._alpha_blend
        return blend.value() if blend else self.shaped(self.alpha, self.alpha_scale, self.alpha_bias)

    def _bind_alpha(self, alpha: float) -> Callable[[Posture], float]:
        """An alpha that comes from a curve is known only once the incoming pose is evaluated."""
        if self._is_by_curve:
            return partial(self._from_curve, self.alpha_scale, self.alpha_bias)
        return lambda pose: alpha

    def _from_curve(self, scale: float, bias: float, pose: Posture) -> float:
        self._curve_alpha = self.shaped(pose.curve(self.alpha_curve_name), scale, bias)
        return self._curve_alpha

    def _incoming_plan(self) -> Plan:
        plan = Plan(self.context.layout)
        del plan.steps[self.pose.plan(plan) + 1 :]
        return plan

    def _follow_curve(self) -> None:
        """Once the input has been updated: at the end of the step, or sooner if the alpha is needed."""
        unread, self._unread = self._unread, []
        if unread and self._alpha_blend:
            posture = Posture(self._constraint_graph, evaluate(self._incoming_plan()))
            self._alpha_blend.curve = posture.curve(self.alpha_curve_name)
            self._alpha_blend.advance(sum(unread))

    def _look_up(self) -> None:
        """Find the bones, targets and curve. Each one that is missing gets a message of its own."""
        errors: list[str] = []

        @contextmanager
        def noting() -> Iterator[None]:
            try:
                yield
            except AnimGraphError as error:
                errors.append(str(error))

        self._bones: list[int] = []
        for owner, key in self.bone_settings(self):
            with noting():
                self._bones.append(self.find_bone(key, owner))
        for name, declared in self.field_sets.items():
            if isinstance(declared, Target):
                with noting():
                    setattr(self, name, TargetReader(self, name))
        self._targets = [each for each in vars(self).values() if isinstance(each, TargetReader) and each]
        if self.alpha_input_type == "curve":
            with noting():
                self.find_curve("alpha_curve_name")
        for message in errors[:-1]:
            self.warn(message, is_error=True)
        if errors:
            raise AnimGraphError(errors[-1])
