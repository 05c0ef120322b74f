import math
from collections.abc import Hashable, Mapping
from functools import partial
from itertools import islice, takewhile
from typing import Any

from ...errors import AnimGraphError
from ...fields import BoneName, Boolean, Choice, Integer, Number, Triple, Vector
from ...graph.context import TELEPORT, TELEPORT_PARAMETER
from ...graph.parameters import Parameter
from ...ik.aiming import aim_at, is_behind, released_roll
from ...maths.rows import anywhere, divisor, rarely, where
from ...maths.transforms import AXES, Quat, Transform, Vec
from ...rig.constraints import CHAINED
from ...rig.posture import Posture
from .control_operation import BatchOperation, Solver, shared_operation
from .lag import MOST_JUMPS, Lag
from .skeletal_control import SkeletalControl
from .targets import Target

_OWN_AXES = {name: f"The bone's {name.replace('negative_', '-').upper()} axis" for name in AXES}
#: On a control rig, the bone's head may move a little as its control rotates.
#: An Action constraint may also skew the bone.
_PASSES = 4
#: The kinds of constraint that decide by themselves where a bone points.
_AIMING = (*CHAINED, "COPY_ROTATION", "COPY_TRANSFORMS", "DAMPED_TRACK", "STRETCH_TO", "TRACK_TO", "DRIVER")
_BEHIND = {
    "automatic": "Release with a limit, at part strength, with the Forward axis, or for a chain to the head",
    "release": "Turn back through the front as the target passes behind, as a head does",
    "track": "Keep aiming at the target, as a turret does. The bone may flip as the target passes behind",
}
#: The points that the target has jumped from, the oldest first, each with how far the aim has left it.
Jumps = tuple[tuple[Transform, float], ...]


class LookAt(SkeletalControl):
    """Aim a bone at a target, alone or together with the bones above it.

    Each bone rotates by the shortest arc, as under a Damped Track constraint. With an up axis, the bone
    also rolls as under Track To. A head releases a target that passes behind it, and does not snap round.
    """

    type = "look_at"
    solves_batches = True

    bone_to_modify = BoneName("The bone to aim")
    look_at = Target("What the bone looks at")
    look_at_axis = Choice(
        "The side of the bone that points at the target",
        "y",
        options=_OWN_AXES | {"forward": "The side that faces as the character does at rest"},
        label="Axis",
    )
    chain_length = Integer(
        "The number of bones that rotate, counting up from the aimed bone", 1, minimum=1, maximum=64
    )
    look_at_clamp = Number(
        "The greatest angle that the bone rotates by, or 0 for no limit",
        minimum=0.0,
        maximum=math.pi,
        unit="angle",
        pin=True,
        advanced=True,
        label="Limit",
    )
    target_behind = Choice(
        "What the bone does when the target is behind it",
        "automatic",
        options=_BEHIND,
        advanced=True,
        label="Behind",
    )
    use_look_up_axis = Boolean("Also roll the bone upright", advanced=True, label="Keep Upright")
    look_up_axis = Choice(
        "The side of the bone that is kept up",
        "z",
        options=_OWN_AXES,
        advanced=True,
        needs=("use_look_up_axis", True),
        label="Up Axis",
    )
    up_direction = Vector(
        "Up, in armature space", (0.0, 0.0, 1.0), pin=True, advanced=True, needs=("use_look_up_axis", True)
    )
    interpolation_time = Number(
        "The time that the aim takes to catch up with a point or object that has moved",
        minimum=0.0,
        unit="seconds",
        pin=True,
        advanced=True,
        needs=("look_at_space", "armature", "world", "object"),
        label="Lag",
    )

    @classmethod
    def implicit_parameters(cls, name: str, settings: Mapping[str, Any]) -> dict[str, Parameter]:
        return {TELEPORT: TELEPORT_PARAMETER} if settings["interpolation_time"] else {}

    def set_up(self) -> None:
        self._bone = self.find_bone("bone_to_modify")
        self._releases = (
            self._is_head_like() if self.target_behind == "automatic" else self.target_behind == "release"
        )
        rest, self._lag = self.context.constraint_graph.rest[self._bone], None
        if (self.interpolation_time or "interpolation_time" in self.linked) and self.look_at.space != "bone":
            self._lag, self._eye = Lag(), rest.location
            self.parts = [*self.parts, self._lag]
            #: By the number of jumps, as the steps of one batch need arguments of one form.
            self._operations = [self._operation] * (MOST_JUMPS + 1)
            if isinstance(own := self._operation, BatchOperation):
                self._operations[1:] = (
                    shared_operation(self.type, (own, count)) for count in range(MOST_JUMPS)
                )
        if self.look_at_axis == "forward":
            self._axis = rest.inverted().direction(self.context.ground.forward)
        else:
            self._axis = AXES[self.look_at_axis]
        if self.use_look_up_axis and self._axis.cross(AXES[self.look_up_axis]).length < 1e-3:
            raise AnimGraphError("Up Axis: it must differ from the axis that looks")

    @property
    def only_poses(self) -> bool:
        # A lag sees a target in the world from where root motion has taken the rig.
        reads_root_motion = self._lag and self.look_at.is_in_world and self.context.accumulator.is_used
        return super().only_poses and not reads_root_motion

    def solver_signature(self) -> Hashable:
        return super().solver_signature(), self._releases

    def advance(self, dt: float) -> None:
        if self._lag:
            eye = self._world().point(self._eye) if self.look_at.is_in_world else self._eye
            seconds = 0.0 if self.context.is_teleporting else self.interpolation_time
            self._lag.follow(self.look_at.sample().location, eye, seconds, dt)

    def bind_solver(self) -> Solver:
        target = self.look_at.sample()
        jumps: Jumps = ()
        if self._lag:
            state = self._lag.state
            target = target.at(state.point) if state.point else target
            jumps = tuple((target.at(jump.point), jump.progress) for jump in state.jumps)
            self._operation = self._operations[len(jumps)]
        return partial(self.solve, target, jumps, self.look_at_clamp, self.up_direction)

    def solve(self, target: Transform, jumps: Jumps, limit: float, up: Triple, pose: Posture) -> None:
        bone, locate = self._bone, self.look_at.locate
        points = [locate(point, pose).location for point, _ in jumps] if jumps else []
        points.append(goal := locate(target, pose).location)
        head, start = (incoming := pose[bone]).location, incoming.direction(self._axis)
        towards, parallax, is_short = goal - head, 1.0, False
        if rarely((distance := towards.length) <= 1e-9 * goal.length):
            return
        if jumps or anywhere(limit > 0) or (self._releases and anywhere(is_behind(start, towards, distance))):
            aim, is_short = aim_at(start, points[0] - head, limit, self._releases)
            for point, (_, progress) in zip(points[1:], jumps, strict=True):
                later, _ = aim_at(start, point - head, limit, self._releases)
                aim, is_short = aim.mixed(later, progress), True
            if anywhere(is_short):
                towards, parallax = where(is_short, aim.towards(start), towards), aim.parallax

        def gaze() -> tuple[Vec, Vec]:
            """As it is and as it should be, now that the bone may have moved."""
            placed = pose[bone]
            wanted = goal - placed.location
            if anywhere(is_short):
                wanted = where(is_short, towards + (head - placed.location) * parallax, wanted)
            return placed.direction(self._axis), wanted

        control = pose.control_of(bone)
        passes = _PASSES if control != bone or bone in pose.constraint_graph.action_bones else 1
        chain = list(enumerate(self._chain(pose, control), 1))
        for done, (left, each) in enumerate(chain[:0:-1] + chain[:1] * passes):
            pose.swing(each, *(gaze() if done else (start, towards)), 1 / left)
        if self.use_look_up_axis:
            self._roll(pose, control, up)
        if pose.constraint_graph.is_constrained and rarely(Quat.between(*gaze()).angle > 1e-2):
            pose.overruled(bone, _AIMING)

    def _is_head_like(self) -> bool:
        """Anything but a full turn of one of the bone's own axes. In a chain, the rig's head is one too."""
        is_partial = self._fixed_alpha != 1 or self._is_by_curve
        is_limited = self.look_at_clamp > 0 or "look_at_clamp" in self.linked
        if is_partial or is_limited or self.look_at_axis == "forward":
            return True
        return self.chain_length > 1 and self._bone == self.context.ground.body.joints.get("head")

    def _chain(self, pose: Posture, control: int) -> list[int]:
        above = takewhile(partial(_may_share, pose), pose.skeleton.ancestry(control)[1:])
        controls = (each for each in above if pose.skeleton.bones[each].is_control)
        return [control, *islice(controls, self.chain_length - 1)]

    def _roll(self, pose: Posture, control: int, up: Triple) -> None:
        into, placed = pose.parent_space(control).space.inverted(), pose[self._bone]
        line = into.direction(placed.direction(self._axis)).unit()
        now = into.direction(placed.direction(AXES[self.look_up_axis])).across(line)
        wanted = (upward := into.direction(up)).across(line)
        angle = now.angle_to(wanted, line)
        if self._releases:
            angle = released_roll(angle, wanted.length / divisor(upward.length))
        pose.turn(control, Quat.about(line, angle))


def _may_share(pose: Posture, bone: int) -> bool:
    """The chain ends below a bone that the rig's own IK bends, or that only Blender can evaluate."""
    if bone not in pose.constraint_graph.unsure:
        return True
    return all(
        each.kind not in CHAINED and (each.detailed or each).is_supported for each, _ in pose.active(bone)
    )
