"""Turning the hips, spine, neck and tail of any rig, so that its limbs go with them."""

from collections.abc import Iterator, Mapping, Sequence

from ...ik.chains import Chain, find_control
from ...maths.transforms import Quat, Transform, Vec
from ...rig.constraint_graph import ConstraintGraph
from ...rig.ground_space import GroundSpace
from ...rig.pose import Layout
from ...rig.posture import Posture
from ...rig.recognition.joints import ARM, LEG, NECK, SIDES, SPINE, TAIL, both, limb

#: In leg lengths: a control that starts this near to a joint turns about it.
_NEAR = 0.02


class TrunkBones:
    """Those that an animator would turn. Each list goes outwards from the hips."""

    def __init__(self, ground: GroundSpace, constraint_graph: ConstraintGraph, layout: Layout) -> None:
        self._body, self._graph, self._skeleton = ground.body, constraint_graph, ground.skeleton
        rest, joints = Posture(constraint_graph, layout.empty), ground.body.joints
        self.hips = rest.control_of(ground.hips)
        self.spine, self.tail = self._controls(rest, SPINE), self._controls(rest, TAIL)
        #: With the head.
        self.neck = self._controls(rest, (*NECK, "head"))
        arms = [self._skeleton.ancestry(arm) for arm in both(joints, ARM[0])]
        #: Whether the arms or front legs hang from the hips, beside a spine that only bends the skin.
        self.is_loose = bool(arms) and next((b for b in arms[0] if b in arms[1]), None) == self.hips
        #: By each bone that its parent does not take along, the one that it must move with.
        self._followers: dict[int, int] = {}
        if self.is_loose and self.spine:
            tops = (arm[arm.index(self.hips) - 1] for arm in arms)
            self._followers |= {top: self.spine[-1] for top in tops if self.can_move(top)}
        for bones in filter(None, (limb(joints, side, parts) for parts in (LEG, ARM) for side in SIDES)):
            self._followers |= self._limb_followers(rest, bones)

    def can_move(self, bone: int) -> bool:
        about = self._skeleton.bones[bone]
        return about.is_control and not (about.connected or self._graph.constraints[bone])

    def pose(self, pose: Posture, turns: Mapping[int, Quat], heads: Mapping[int, Vec]) -> None:
        """Rotate bones in armature space, each from how it is now. Parents must come before their children.

        Those in `heads` are also moved there. The other bones' heads go where their parents take them.
        """
        followers = {bone: leader for bone, leader in self._followers.items() if bone not in turns}
        before = {bone: pose[bone] for bone in (*turns, *followers, *followers.values())}
        for bone, turn in turns.items():
            if bone in heads:
                _put(pose, bone, before[bone].turned(turn).at(heads[bone]))
            else:
                Chain(bone, bone).rotate_hand(pose, turn @ before[bone].parts().rotation)
        for bone, leader in followers.items():
            _put(pose, bone, pose[leader] @ before[leader].inverted() @ before[bone])

    def _controls(self, rest: Posture, joints: Sequence[str]) -> list[int]:
        """Of the controls on each joint, the uppermost. One that carries the legs too is left out."""
        graph, body, skeleton, found = self._graph, self._body, self._skeleton, dict[int, None]()
        carriers = {bone for thigh in both(body.joints, LEG[0]) for bone in skeleton.ancestry(thigh)}
        for bone in (body.joints[joint] for joint in joints if joint in body.joints):
            head, near = graph.rest[bone].location, _NEAR * body.leg_length
            controls = [
                each
                for each in skeleton.ancestry(rest.control_of(bone))
                if skeleton.bones[each].is_control
                and not (graph.constraints[each] or each in carriers or each in found)
                and graph.rest[each].location.distance(head) < near
            ]
            found |= dict.fromkeys(controls[-1:])
        return list(found)

    def _limb_followers(self, rest: Posture, bones: list[int]) -> Iterator[tuple[int, int]]:
        """The targets and poles of a limb's IK, and a foot that hangs from the root, as in an export."""
        graph, skeleton, top = self._graph, self._skeleton, bones[0]
        leader = skeleton.parents[top] if graph.constraints[top] else top
        found = [bones[-1]] if top not in skeleton.ancestry(bones[-1]) else []
        for constraint, chain in graph.ik_chains:
            if top in graph.dependents(chain[-1]) and not set(chain) & set(skeleton.ancestry(top)[1:]):
                names = filter(None, (constraint.target, constraint.settings.get("pole_subtarget")))
                found += [skeleton.index[name] for name in names]
        controls = {find_control(rest, bone) for bone in found} - set(skeleton.ancestry(top))
        for control in sorted(controls, key=lambda bone: (len(skeleton.ancestry(bone)), bone)):
            if leader >= 0 and self.can_move(control):
                yield control, leader


def _put(pose: Posture, bone: int, transform: Transform) -> None:
    """The bone keeps its own scale."""
    if pose.constraint_graph.constraints[bone] or pose.skeleton.bones[bone].connected:
        pose[bone] = transform
    else:
        pose.set_local(bone, pose.as_local(bone, transform)._replace(scale=pose.local(bone).scale))
