import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import Any

from ...animation.plan import Plan
from ...errors import AnimGraphError
from ...fields import BoneName, Boolean, Choice, Integer, Number, Triple, Vector
from ...graph.context import TELEPORT, TELEPORT_PARAMETER
from ...graph.parameters import Parameter
from ...maths.transforms import AXES, Quat, Vec
from ...rig.constraints import CHAINED
from ...rig.posture import Posture
from .skeletal_control import SkeletalControl, Solver
from .targets import Goal, Target

_OWN_AXES = {name: f"The bone's {name.replace('negative_', '-').upper()} axis" for name in AXES}
#: On a control rig, the bone's head may move a little as its control rotates.
#: An Action constraint may also skew the bone.
_PASSES = 4
#: The kinds of constraint that decide by themselves where a bone points.
_AIMING = (*CHAINED, "COPY_ROTATION", "COPY_TRANSFORMS", "DAMPED_TRACK", "STRETCH_TO", "TRACK_TO", "DRIVER")


@dataclass
class State:
    #: Where the gaze has come to, while it follows gradually.
    point: Vec | None = None


class LookAt(SkeletalControl):
    """Aim a bone at a target, alone or together with the bones above it.

    Each bone rotates by the shortest arc, as under a Damped Track constraint. With an up axis, the bone
    also rolls as under Track To.
    """

    type = "look_at"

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

    state: State

    @classmethod
    def implicit_parameters(cls, name: str, settings: Mapping[str, Any]) -> dict[str, Parameter]:
        return {TELEPORT: TELEPORT_PARAMETER} if settings["interpolation_time"] else {}

    def set_up(self) -> None:
        self.state, self._bone = State(), self.find_bone("bone_to_modify")
        if self.look_at_axis == "forward":
            rest = self.context.constraint_graph.rest[self._bone]
            self._axis = rest.inverted().direction(self.context.ground.forward)
        else:
            self._axis = AXES[self.look_at_axis]
        if self.use_look_up_axis and self._axis.cross(AXES[self.look_up_axis]).length < 1e-3:
            raise AnimGraphError("Up Axis: it must differ from the axis that looks")

    def advance(self, dt: float) -> None:
        earlier, self.state.point = self.state.point, None
        if self.interpolation_time and self.look_at.space != "bone":
            point = self.look_at.sample().location
            if earlier is not None and math.isfinite(sum(earlier)) and not self.context.is_teleporting:
                point = point.mixed(earlier, math.exp(-4 * dt / self.interpolation_time))
            self.state.point = point

    def bind_solver(self, plan: Plan) -> Solver:
        point = self.state.point
        target = self.look_at.goal(plan, self.look_at.sample().at(point) if point else None)
        return partial(self.solve, target, self.look_at_clamp, self.up_direction)

    def solve(self, target: Goal, limit: float, up: Triple, pose: Posture) -> None:
        bone, goal = self._bone, target(pose).location
        start, towards = pose[bone].direction(self._axis), goal - pose[bone].location
        if towards.length <= 1e-9 * goal.length:
            return
        arc = Quat.between(start, towards)
        if limit and arc.angle > limit:
            goal = pose[bone].location + arc.scaled(limit / arc.angle).turn(start).unit() * towards.length
        # Where the limit holds, the direction counts. Otherwise it is the point, wherever the head goes.
        fixed = goal - pose[bone].location if limit and arc.angle > limit else None
        control = pose.control_of(bone)
        bones = pose.skeleton.bones
        above = takewhile(partial(_may_share, pose), pose.skeleton.ancestry(control)[1:])
        chain = [control, *(each for each in above if bones[each].is_control)]
        passes = _PASSES if control != bone or bone in pose.constraint_graph.action_bones else 1
        for left, each in reversed(list(enumerate(chain[: self.chain_length], 1))):
            for _ in range(passes if left == 1 else 1):
                placed = pose[bone]
                pose.swing(each, placed.direction(self._axis), fixed or goal - placed.location, 1 / left)
        if self.use_look_up_axis:
            self._roll(pose, control, up)
        if pose.constraint_graph.is_constrained:
            placed = pose[bone]
            if Quat.between(placed.direction(self._axis), fixed or goal - placed.location).angle > 1e-2:
                pose.overruled(bone, _AIMING)

    def _roll(self, pose: Posture, control: int, up: Triple) -> None:
        into, placed = pose.parent_space(control).space.inverted(), pose[self._bone]
        line = into.direction(placed.direction(self._axis)).unit()
        now = into.direction(placed.direction(AXES[self.look_up_axis])).across(line)
        wanted = into.direction(up).across(line)
        pose.turn(control, Quat.about(line, now.angle_to(wanted, line)))


def _may_share(pose: Posture, bone: int) -> bool:
    """The chain ends below a bone that the rig's own IK bends, or that only Blender can evaluate."""
    if bone not in pose.constraint_graph.unsure:
        return True
    return all(
        each.kind not in CHAINED and (each.detailed or each).is_supported for each, _ in pose.active(bone)
    )
