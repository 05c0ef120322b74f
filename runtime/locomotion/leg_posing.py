"""Bringing the end of one leg to a goal, in the way that its kind of leg needs."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

from ..ik.chains import (
    Chain,
    ConstraintTarget,
    find_chains,
    limb_end,
    move_by_control,
    require_free,
    rotate_by_control,
)
from ..ik.folding import Bend, folded
from ..ik.limbs import chains_to_solve
from ..ik.two_bone import TwoBoneSolver
from ..maths.rows import anywhere, divisor, maximum, minimum, sqrt
from ..maths.transforms import ZERO, Quat, Transform, Vec, ratio
from ..rig.ground_space import GroundSpace
from ..rig.posture import Posture
from .leg import Leg


class LegPosing:
    """Make it before the body moves, as it notes how the foot is held."""

    def __init__(self, ground: GroundSpace, pose: Posture, leg: Leg, bend: Bend | None, turn: Quat) -> None:
        """`turn` is what the foot is to be rotated by, in armature space."""
        self._ground, self._pose, self._leg, self._bend, self._turn = ground, pose, leg, bend, turn
        self._end = leg.toe if leg.cannon else leg.ankle
        self._held = pose[self._end]
        self._facing = partial(_facing, pose, self._end, self._held, turn)
        #: Where a leg ends that has no bone there, in the shin's space.
        self._tip = ZERO if leg.shin is None else pose[leg.shin].inverted().point(leg.foot(pose))
        #: Given a goal, it poses a paw that the rig's constraints hold.
        self._by_controls = self._controls() if leg.cannon or leg.control is not None else None

    def reach(self, goal: Vec) -> None:
        """The goal is for the toe of a leg with a hock, and otherwise for the foot."""
        pose, leg = self._pose, self._leg
        if leg.shin is not None:
            self._reach_with_shin(leg.shin, goal)
            if leg.shin != leg.ankle:
                pose[leg.ankle] = pose[leg.ankle].facing(self._facing(leg.ankle)).at(goal)
        elif leg.thigh == leg.ankle:
            self._point_stub(goal)
        elif self._by_controls:
            self._by_controls(goal)
        elif self._bend and len(leg.joints) > 3 and self._is_free():
            self._fold(self._bend, goal)
        else:
            self._solve(self._end, goal, self._facing)

    def _is_free(self) -> bool:
        pose = self._pose
        return not (pose.constraint_graph.is_constrained and any(map(pose.active, self._leg.joints)))

    def _controls(self) -> Callable[[Vec], None] | None:
        """None for a free leg, and for one whose own IK goes down to the toe and so bends all its joints."""
        pose, leg, bend = self._pose, self._leg, self._bend
        if leg.control is not None:
            chains = find_chains(pose, limb_end(pose, leg.ankle))
            if all(isinstance(chain, ConstraintTarget) for chain in chains):
                return partial(self._carry, leg.control, pose[leg.control])
        if not (bend and leg.cannon) or self._is_free():
            return None
        chains = find_chains(pose, limb_end(pose, leg.toe))
        if any(isinstance(chain, ConstraintTarget) and len(chain.bones) > 2 for chain in chains):
            return None
        joints, hinge = [pose.head(bone) for bone in leg.joints], pose[leg.thigh].direction(bend.hinge)
        return partial(self._place_hock, joints, bend._replace(hinge=hinge), pose[leg.ankle])

    def _carry(self, bone: int, before: Transform, goal: Vec) -> None:
        """Move a control bone as the leg's end is to move."""
        place = goal + self._turn.turn(before.location - self._held.location)
        self._pose[bone] = before.turned(self._turn).at(place)

    def _place_hock(self, joints: list[Vec], bend: Bend, cannon: Transform, goal: Vec) -> None:
        """The rig solves the leg as far as the hock, which is put where the folded leg has it."""
        pose, ankle, moved = self._pose, self._leg.ankle, self._leg.hip(self._pose) - joints[0]
        *_, hock, toe = folded([each + moved for each in joints], goal, *bend)
        line = Quat.between(joints[-1] - joints[0], goal - joints[0] - moved)
        turn = Quat.between(line.turn(joints[-1] - joints[-2]), toe - hock) @ line
        self._solve(ankle, hock, partial(_facing, pose, ankle, cannon, turn))
        rotate_by_control(pose, self._end, self._facing(self._end))

    def _fold(self, bend: Bend, goal: Vec) -> None:
        pose, bones = self._pose, self._leg.joints
        joints = [pose.head(bone) for bone in bones]
        places = folded(joints, goal, pose[bones[0]].direction(bend.hinge), bend.leans)
        # The whole leg turns first, so that its hinges keep their axes.
        pose.swing(bones[0], joints[-1] - joints[0], goal - joints[0])
        for (bone, below), place in zip(pairwise(bones), places[1:], strict=True):
            pose.swing(bone, pose.head(below) - pose.head(bone), place - pose.head(bone))
        Chain(self._end, self._end).rotate_hand(pose, self._facing(self._end))

    def _solve(self, end: int, target: Vec, rotation_of: Callable[[int], Quat]) -> None:
        pose, own = self._pose, self._leg.joints
        for chain, goal, rotation in chains_to_solve(pose, end, target, rotation_of):
            if isinstance(chain, ConstraintTarget):
                move_by_control(pose, chain.target, goal, rotation)
                continue
            is_own = own[2:] == (chain.end,) and own[0] in pose.skeleton.ancestry(chain.end)
            joints = list(own) if is_own else pose.skeleton.ancestry(chain.end)[2::-1]
            require_free(pose, joints[:-1])
            if is_own:
                self._bend_as_usual(joints[1], lambda: pose.head(own[2]))
            solver = TwoBoneSolver(pose, joints, lambda: self._ground)
            solver.reach(solver.into.point(goal), None, 0.0)
            chain.rotate_hand(pose, rotation)

    def _reach_with_shin(self, shin: int, goal: Vec) -> None:
        """For a leg that has no bone at its end."""
        pose, thigh = self._pose, self._leg.thigh

        def end() -> Vec:
            return pose[shin].point(self._tip)

        require_free(pose, [thigh, shin])
        self._bend_as_usual(shin, end)
        hip = pose.head(thigh)
        pose.swing(thigh, end() - hip, goal - hip)
        knee, line, span = pose.head(shin), (goal - hip).unit(), goal.distance(hip)
        upper, lower = hip.distance(knee), knee.distance(end())
        along = minimum(ratio(upper * upper - lower * lower + span * span, 2 * span), upper)
        if self._bend:
            side = self._knee_side(self._bend, line).unit()
        else:
            moved = pose[thigh] @ pose.constraint_graph.rest[thigh].inverted()
            side = moved.direction(self._ground.forward)
        out = (knee - hip + side * (0.01 * upper)).across(line).unit()
        pose.swing(thigh, knee - hip, line * along + out * other_side(upper, along))
        pose.swing(shin, end() - pose.head(shin), goal - pose.head(shin))

    def _point_stub(self, goal: Vec) -> None:
        """A leg of one bone cannot bend, so it slides up into the body, if it is free to."""
        pose, leg = self._pose, self._leg
        require_free(pose, [leg.thigh])
        hip = pose.head(leg.thigh)
        pose.swing(leg.thigh, leg.foot(pose) - hip, goal - hip)
        if not pose.skeleton.bones[leg.thigh].connected:
            pose.move(leg.thigh, goal - leg.foot(pose))

    def _knee_side(self, bend: Bend, line: Vec) -> Vec:
        return line.cross(self._pose[self._leg.thigh].direction(bend.hinge))

    def _bend_as_usual(self, shin: int, end: Callable[[], Vec]) -> None:
        """Mirror a knee that is keyed past straight, or it would snap from side to side in a shorter leg."""
        if not self._bend:
            return
        pose, thigh = self._pose, self._leg.thigh
        hip, knee, foot = pose.head(thigh), pose.head(shin), end()
        side = self._knee_side(self._bend, foot - hip)
        out = side.dot(knee - hip)
        if anywhere(out < 0):
            with pose.only(out < 0):
                pose.swing(thigh, knee - hip, knee - hip - side * (2 * out / divisor(side.dot(side))))
                pose.swing(shin, end() - pose.head(shin), foot - pose.head(shin))


def other_side(longest: float, side: float) -> float:
    """Of a right triangle."""
    return sqrt(maximum(longest * longest - side * side, 0.0))


def _facing(pose: Posture, ankle: int, foot: Transform, turn: Quat, bone: int) -> Quat:
    """The rotation of a bone that goes with the ankle, once that has turned from where it is in `foot`."""
    rest = pose.constraint_graph.rest
    return turn @ (foot if bone == ankle else foot @ rest[ankle].inverted() @ rest[bone]).parts().rotation
