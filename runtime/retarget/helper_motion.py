"""The motion of the bones that are in no bone map: twist bones, props, followers and namesakes."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from ..maths import rotations
from ..maths.arrays import Floats, smoothstep, unit
from ..rig.constraint_graph import ConstraintGraph
from ..rig.recognition.helper_bones import Twist
from ..rig.recognition.joints import ARM, LEG
from .axes import X, about, axes_of, swing
from .mapped_rig import MappedRig

#: By bone, (frame, 4, 4): what takes it from rest to its position, in armature space.
Moves = dict[int, Floats]
#: In radians. A roll this near to half a turn fades out, as beyond that it would flip.
_NEAR_FLIP = 0.5


def with_helpers(
    moves: Moves, source: MappedRig, matrices: Floats, target: MappedRig, constraint_graph: ConstraintGraph
) -> Moves:
    """`moves` are those of the target's joints, and `matrices` the source's bones, frame by frame."""
    helpers, found = target.body.helpers, dict(moves)
    joints = {bone: joint for joint, bone in target.bones.items()}
    for segment, twists in groupby(helpers.twists, key=lambda twist: twist.segment):
        found |= _twisted(moves, target, joints[segment], list(twists))
    found |= {bone: found[joint] for bone, joint in helpers.followers.items() if joint in moves}
    found |= {bone: moves[hand] for bone, hand in helpers.props.items() if hand in moves}
    for bone, holder, other, others_holder, joint in list(_counterparts(source, target)):
        theirs = [matrices[:, each] @ np.linalg.inv(source.stance[each]) for each in (others_holder, other)]
        # A loose prop that a clip does not key is left behind on the source too.
        if np.ptp(theirs[1], axis=0).max() > 1e-6 or others_holder in source.skeleton.ancestry(other):
            into = _between(source, other, target, bone, joint)
            own = into @ np.linalg.pinv(theirs[0]) @ theirs[1] @ np.linalg.inv(into)
            found[bone] = _carried(found, target, holder) @ own
    if not constraint_graph.is_constrained:
        return found
    # What steers the rig's own constraints is left to its controls.
    skeleton = target.skeleton
    free = (
        b
        for b in found
        if all(b in skeleton.ancestry(each) and each not in moves for each in constraint_graph.dependents(b))
    )
    return moves | {bone: found[bone] for bone in free if bone not in moves}


def _carried(moves: Moves, rig: MappedRig, bone: int) -> Floats:
    """The move of a bone, which is that of its nearest moved ancestor if it has none of its own."""
    above = (moves[each] for each in rig.skeleton.ancestry(bone) if each in moves)
    return next(above, moves[rig.bones["hips"]])


def _twisted(moves: Moves, rig: MappedRig, joint: str, twists: list[Twist]) -> Moves:
    """The roll of a segment rises along it, from none at its top to that of the next segment at its end."""
    skeleton, segment, end = rig.skeleton, twists[0].segment, twists[0].end
    head = skeleton.rest[segment, :3, 3]
    axis, is_upper = unit(skeleton.rest[end, :3, 3] - head), joint.endswith((ARM[0], LEG[0]))
    above, own = moves[rig.carrier(rig.parents[joint])], moves[segment]
    # An arm swings furthest from pointing sideways, whichever way it rests.
    is_arm = joint.endswith(ARM[0]) and rig.body.kind == "biped" and rig.body.stands_at_rest
    neutral = X @ rig.axes * (1 if joint.startswith("left") else -1) if is_arm else axis
    roll = _roll(above, own, axis, neutral)
    whole = roll if is_upper else roll + _roll(own, moves[end], axis, axis)
    shares = {twist.bone: twist.position for twist in twists}
    if links := [twist.bone for twist in twists if twist.is_link]:
        shares[max(links, key=shares.__getitem__)] = 1.0
    if links or not is_upper:
        shares[segment] = 0.0
    found = {}
    for bone, share in shares.items():
        turn = np.tile(np.identity(4), (len(own), 1, 1))
        turn[:, :3, :3] = about(axis, share * whole - roll)
        turn[:, :3, 3] = head - turn[:, :3, :3] @ head
        found[bone] = own @ turn
    return found


def _roll(first: Floats, second: Floats, axis: Floats, neutral: Floats) -> Floats:
    """How far the second of two moves rolls about its axis, beyond a plain swing from `neutral`."""
    relative = axes_of(first).swapaxes(1, 2) @ axes_of(second) @ swing(neutral, axis)
    quaternions = rotations.from_matrix(relative)
    quaternions *= np.copysign(1.0, quaternions[:, :1])
    angles = 2 * np.arctan2(quaternions[:, 1:] @ neutral, quaternions[:, 0])
    return angles * smoothstep(np.clip((np.pi - np.abs(angles)) / _NEAR_FLIP, 0, 1))


def _counterparts(source: MappedRig, target: MappedRig) -> Iterator[tuple[int, int, int, int, str]]:
    """A target's bone and the bone that holds it, the same for the source, and the joint that carries both.

    Parents come first.
    """
    theirs, ours = (each.body.helpers for each in (source, target))
    their_names, our_names = (
        [name.rpartition(":")[2] for name in r.skeleton.index] for r in (source, target)
    )
    joints = {bone: joint for joint, bone in target.bones.items() if joint in source.bones}
    pairs = {bone: source.bones[joint] for bone, joint in joints.items()}
    for bone, hand in ours.props.items():
        held = [prop for prop, other in theirs.props.items() if other == pairs.get(hand)]
        namesakes = [prop for prop in held if their_names[prop] == our_names[bone]]
        if namesakes or (len(held) == 1 and list(ours.props.values()).count(hand) == 1):
            pairs[bone], joints[bone] = (namesakes or held)[0], joints[hand]
            yield bone, hand, pairs[bone], pairs[hand], joints[hand]
    taken = {*target.bones.values(), *ours.followers, *(twist.bone for twist in ours.twists)}
    taken |= {each for bone in target.bones.values() for each in target.skeleton.ancestry(bone)}
    waiting = list(pairs)
    for parent in waiting:
        others = {their_names[each]: each for each in source.skeleton.children[pairs[parent]]}
        for bone in target.skeleton.children[parent]:
            other = others.get(our_names[bone])
            if other is not None and other not in source.bones.values() and bone not in taken | pairs.keys():
                pairs[bone], joints[bone] = other, joints[parent]
                waiting.append(bone)
                yield bone, parent, other, pairs[parent], joints[parent]


def _between(source: MappedRig, other: int, target: MappedRig, bone: int, joint: str) -> Floats:
    """4x4: from the source's armature space to the target's, as a joint sees two bones at rest."""
    theirs, ours = (rig.to_reference[joint] @ rig.axes for rig in (source, target))
    into = np.identity(4)
    into[:3, :3] = ours.T @ theirs * (target.leg / source.leg)
    into[:3, 3] = target.stance[bone, :3, 3] - into[:3, :3] @ source.stance[other, :3, 3]
    return target.skeleton.rest[bone] @ np.linalg.inv(target.stance[bone]) @ into
