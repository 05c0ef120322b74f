import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice, takewhile
from typing import Any

from ...errors import AnimGraphError
from ...fields import BoneName, Boolean, Choice, Integer, Number, Triple, Vector
from ...graph.context import TELEPORT, TELEPORT_PARAMETER
from ...graph.parameters import Parameter
from ...maths.rows import anywhere, divisor, rarely, where
from ...maths.transforms import AXES, Quat, Transform, Vec
from ...rig.constraints import CHAINED
from ...rig.posture import Posture
from .control_operation import Solver
from .skeletal_control import SkeletalControl
from .targets import Target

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

    #: None without a lag.
    state: State | None

    @classmethod
    def implicit_parameters(cls, name: str, settings: Mapping[str, Any]) -> dict[str, Parameter]:
        return {TELEPORT: TELEPORT_PARAMETER} if settings["interpolation_time"] else {}

    def set_up(self) -> None:
        self._bone = self.find_bone("bone_to_modify")
        self.state = State() if self.interpolation_time or "interpolation_time" in self.linked else None
        if self.look_at_axis == "forward":
            rest = self.context.constraint_graph.rest[self._bone]
            self._axis = rest.inverted().direction(self.context.ground.forward)
        else:
            self._axis = AXES[self.look_at_axis]
        if self.use_look_up_axis and self._axis.cross(AXES[self.look_up_axis]).length < 1e-3:
            raise AnimGraphError("Up Axis: it must differ from the axis that looks")

    def advance(self, dt: float) -> None:
        if self.state is None:
            return
        earlier, self.state.point = self.state.point, None
        if self.interpolation_time and self.look_at.space != "bone":
            point = self.look_at.sample().location
            if earlier is not None and math.isfinite(sum(earlier)) and not self.context.is_teleporting:
                point = point.mixed(earlier, math.exp(-4 * dt / self.interpolation_time))
            self.state.point = point

    def bind_solver(self) -> Solver:
        target, point = self.look_at.sample(), self.state and self.state.point
        return partial(
            self.solve, target.at(point) if point else target, self.look_at_clamp, self.up_direction
        )

    def solve(self, target: Transform, limit: float, up: Triple, pose: Posture) -> None:
        bone, goal = self._bone, self.look_at.locate(target, pose).location
        towards, is_limited = goal - pose[bone].location, False
        if rarely(towards.length <= 1e-9 * goal.length):
            return
        if anywhere(limit > 0):
            start = pose[bone].direction(self._axis)
            angle = (arc := Quat.between(start, towards)).angle
            if anywhere(is_limited := (limit > 0) & (angle > limit)):
                towards = arc.scaled(limit / divisor(angle)).turn(start)

        def gaze() -> tuple[Vec, Vec]:
            """As it is and as it should be. Where the limit holds, the direction counts, not the point."""
            placed = pose[bone]
            return placed.direction(self._axis), where(is_limited, towards, goal - placed.location)

        control = pose.control_of(bone)
        passes = _PASSES if control != bone or bone in pose.constraint_graph.action_bones else 1
        for left, each in reversed(list(enumerate(self._chain(pose, control), 1))):
            for _ in range(passes if left == 1 else 1):
                pose.swing(each, *gaze(), 1 / left)
        if self.use_look_up_axis:
            self._roll(pose, control, up)
        if pose.constraint_graph.is_constrained and rarely(Quat.between(*gaze()).angle > 1e-2):
            pose.overruled(bone, _AIMING)

    def _chain(self, pose: Posture, control: int) -> list[int]:
        above = takewhile(partial(_may_share, pose), pose.skeleton.ancestry(control)[1:])
        controls = (each for each in above if pose.skeleton.bones[each].is_control)
        return [control, *islice(controls, self.chain_length - 1)]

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
