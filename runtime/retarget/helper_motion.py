"""The motion of the bones that are in no bone map: twist bones, props, followers and namesakes."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from ..maths import rotations
from ..maths.arrays import Floats, length, smoothstep, unit
from ..rig.constraint_graph import ConstraintGraph
from ..rig.recognition.helper_bones import Twist
from ..rig.recognition.joints import ARM, LEG, SIDES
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
    helpers, skeleton = target.body.helpers, target.skeleton
    joints = {bone: joint for joint, bone in target.bones.items()}
    placed = {bone: _carried(moves, target, bone) for bone in joints}
    found = dict(moves)
    for segment, twists in groupby(helpers.twists, key=lambda twist: twist.segment):
        found |= _twisted(placed, target, joints[segment], list(twists)) if segment in joints else {}
    for bone, leader in (helpers.followers | helpers.props).items():
        found[bone] = _carried(found, target, leader)
    for bone, holder, other, others_holder, joint in _counterparts(source, target):
        theirs = [matrices[:, each] @ np.linalg.inv(source.stance[each]) for each in (others_holder, other)]
        if others_holder in source.skeleton.ancestry(other) or _is_keyed(source, matrices, other):
            into = _between(source, other, target, bone, joint)
            own = into @ np.linalg.pinv(theirs[0]) @ theirs[1] @ np.linalg.inv(into)
            found[bone] = _carried(found, target, holder) @ own
    found |= _stowed_props(placed, source, matrices, target)
    if not constraint_graph.is_constrained:
        return found

    def steers_nothing(bone: int) -> bool:
        dependents = constraint_graph.dependents(bone)
        return all(bone in skeleton.ancestry(each) and each not in moves for each in dependents)

    # What steers the rig's own constraints is left to its controls.
    return moves | {bone: move for bone, move in found.items() if steers_nothing(bone)}


def _is_keyed(rig: MappedRig, matrices: Floats, bone: int) -> bool:
    """Whether a loose bone leaves its rest pose. One that does not has been left behind by its clip."""
    skeleton, parent = rig.skeleton, rig.skeleton.parents[bone]
    above = matrices[:, parent] @ np.linalg.inv(skeleton.rest[parent]) if parent >= 0 else np.identity(4)
    return not np.allclose(above @ skeleton.rest[bone], matrices[:, bone], atol=1e-4 * max(rig.leg, 1.0))


def _stowed_props(placed: Moves, source: MappedRig, matrices: Floats, target: MappedRig) -> Moves:
    """Each goes where its namesake does, as seen from the hand that is mostly the nearer to that."""
    found, hands = {}, [f"{side}_hand" for side in SIDES]
    theirs = {_plain(source, bone): bone for bone in source.body.helpers.stowed_props}
    into = target.clip_axes.T @ source.clip_axes
    for bone in target.body.helpers.stowed_props:
        other = theirs.get(_plain(target, bone))
        if other is None or not _is_keyed(source, matrices, other):
            continue
        ways = {hand: matrices[:, other, :3, 3] - matrices[:, source.carrier(hand), :3, 3] for hand in hands}
        hand = min(hands, key=lambda each: float(np.median(length(ways[each]))))
        held = placed[target.carrier(hand)] @ target.skeleton.rest[target.carrier(hand), :, 3]
        rotation = matrices[:, other, :3, :3] @ np.linalg.inv(source.skeleton.rest[other, :3, :3])
        move = found[bone] = np.tile(np.identity(4), (len(matrices), 1, 1))
        move[:, :3, :3] = into @ rotation @ source.axes.T @ target.axes
        position = held[:, :3] + ways[hand] @ into.T * target.leg / source.leg
        move[:, :3, 3] = position - move[:, :3, :3] @ target.skeleton.rest[bone, :3, 3]
    return found


def _plain(rig: MappedRig, bone: int) -> str:
    """Its name without a namespace."""
    return rig.skeleton.bones[bone].name.rpartition(":")[2]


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
    joints = {bone: joint for joint, bone in target.bones.items() if joint in source.bones}
    pairs = {bone: source.bones[joint] for bone, joint in joints.items()}
    for bone, hand in ours.props.items():
        held = [prop for prop, other in theirs.props.items() if other == pairs.get(hand)]
        namesakes = [prop for prop in held if _plain(source, prop) == _plain(target, bone)]
        if namesakes or (len(held) == 1 and list(ours.props.values()).count(hand) == 1):
            pairs[bone], joints[bone] = (namesakes or held)[0], joints[hand]
            yield bone, hand, pairs[bone], pairs[hand], joints[hand]
    taken = {*target.bones.values(), *ours.followers, *(twist.bone for twist in ours.twists)}
    taken |= {each for bone in target.bones.values() for each in target.skeleton.ancestry(bone)}
    waiting = list(pairs)
    for parent in waiting:
        others = {_plain(source, each): each for each in source.skeleton.children[pairs[parent]]}
        for bone in target.skeleton.children[parent]:
            other = others.get(_plain(target, bone))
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
