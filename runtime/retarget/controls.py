"""From where bones are to go, to the channels that take them there, also through a rig's control bones."""

from collections.abc import Iterator, Mapping

import numpy as np

from ..ik.chains import find_control
from ..jobs import Job
from ..maths import rotations
from ..maths.arrays import Floats, dot, length, unit
from ..maths.transforms import Transform
from ..rig.constraint_graph import ConstraintGraph
from ..rig.pose import LOCATION, ROTATION, SCALE, Layout, quaternions
from ..rig.posture import Posture
from ..rig.skeleton import Skeleton
from .axes import axes_of, frame


def channels(
    constraint_graph: ConstraintGraph,
    moves: Mapping[int, Floats],
    driven_values: Mapping[str, float],
    hips: int,
) -> Job[Floats]:
    """The array of a pose for each frame. `moves` take bones from rest, (frame, 4, 4) in armature space."""
    skeleton, layout = constraint_graph.skeleton, Layout(tuple(constraint_graph.skeleton.index))
    data = np.tile(layout.empty.data, (len(next(iter(moves.values()))), 1, 1))
    if constraint_graph.is_constrained:
        at_rest = Posture(constraint_graph, layout.empty, driven_values=driven_values)
        carried = dict(_controls(at_rest, moves, hips))
        # Whatever depends on a bone has fewer that depend on it.
        order = sorted(carried, key=lambda bone: -len(constraint_graph.dependents(bone)))
        goals = {b: (carried[b] @ skeleton.rest[b])[:, :3].reshape(-1, 12).tolist() for b in order}
        for row in range(len(data)):
            yield row / len(data)
            pose = Posture(constraint_graph, layout.empty, driven_values=driven_values)
            for bone in order:
                pose.set_local(bone, parts := pose.as_local(bone, Transform(goals[bone][row])))
                data[row, : SCALE.stop, bone] = (*parts.location, *parts.rotation, *parts.scale)
        # Blender misses the pole if such a bone is locked for IK and starts out twisted.
        for bone in _led_by_poles(constraint_graph):
            data[:, ROTATION, bone] = rotations.IDENTITY
    else:
        yield from _pose_plainly(skeleton, moves, data)
    data[:, LOCATION, [i for i, bone in enumerate(skeleton.bones) if bone.connected]] = 0.0
    quaternions(data)[...] = rotations.to_continuous_channels(quaternions(data), "QUATERNION")
    return data


def _pose_plainly(skeleton: Skeleton, moves: Mapping[int, Floats], data: Floats) -> Job[None]:
    matrices = {-1: np.tile(np.identity(4), (len(data), 1, 1))}
    bones = dict.fromkeys(each for moved in moves for each in reversed(skeleton.ancestry(moved)))
    for count, bone in enumerate(bones):
        yield count / len(bones)
        about, parent = skeleton.bones[bone], skeleton.parents[bone]
        offset = np.linalg.solve(skeleton.rest[parent], about.rest) if parent >= 0 else about.rest
        own = matrices[bone] = matrices[parent] @ offset
        along = (own if about.local_location else matrices[parent])[:, :3, :3].copy()
        axes, inherited = skeleton.inherited_axes(bone, matrices[parent][:, :3, :3])
        own[:, :3, :3] = axes * inherited
        if bone in moves:
            goal = moves[bone] @ about.rest
            basis = _inverse(axes) @ goal[:, :3, :3] / inherited
            rotation = axes_of(basis)
            data[:, ROTATION, bone] = rotations.from_matrix(rotation)
            data[:, SCALE, bone] = scale = (basis * rotation).sum(axis=1)
            own[:, :3, :3] = axes @ rotation * scale[:, None] * inherited
            if not about.connected:
                data[:, LOCATION, bone] = (_inverse(along) @ (goal - own)[:, :3, 3:])[..., 0]
                own[:, :3, 3] = goal[:, :3, 3]


def _inverse(axes: Floats) -> Floats:
    """Of (frame, 3, 3), or zero where there is none. `pinv` takes ten times as long."""
    columns = axes.swapaxes(1, 2)
    rows = np.cross(columns[:, [1, 2, 0]], columns[:, [2, 0, 1]])
    volumes = dot(rows[:, :1], columns[:, :1])
    return rows / np.where(volumes, volumes, np.inf)


def _controls(pose: Posture, moves: Mapping[int, Floats], hips: int) -> Iterator[tuple[int, Floats]]:
    """Each bone to key, with its move from rest. Both IK and FK are keyed, for either side of a switch."""
    constraint_graph, skeleton, joints = pose.constraint_graph, pose.skeleton, list(moves)
    heads, near = skeleton.rest[:, :3, 3], 1e-3 * float(np.ptp(skeleton.rest[joints, :3, 3]))
    solved = {bone for _, chain in constraint_graph.ik_chains for bone in chain}

    def joint_at(point: Floats) -> int | None:
        return next((joint for joint in joints if length(heads[joint] - point) < near), None)

    for target, constraint_targets in constraint_graph.constraint_targets.items():
        for constraint, chain in constraint_targets:
            if (end := joint_at(heads[target])) is None:
                continue
            yield find_control(pose, target), moves[end]
            pole, top = skeleton.index.get(constraint.settings["pole_subtarget"]), joint_at(heads[chain[-1]])
            if pole is not None and top is not None:
                upper, tip = moves[top] @ skeleton.rest[chain[-1]], moves[end][:, :3] @ (*heads[target], 1.0)
                move = _pole_move(upper, tip, constraint.settings["pole_angle"], heads[pole], heads[top])
                yield find_control(pose, pole), move
    for joint in joints:
        copied = [joint]
        for bone in copied:
            targets = {skeleton.index[c.target] for c in skeleton.bones[bone].constraints if c.replaces}
            copied += targets - set(copied)
        free = [b for b in copied if not any(c.replaces for c in skeleton.bones[b].constraints)]
        is_plain = not constraint_graph.constraints[joint]
        keyed = [b for b in free if skeleton.bones[b].is_control or b in solved or (b == joint and is_plain)]
        for bone in keyed or _lying_on(constraint_graph, joint, near):
            yield bone, moves[joint]
            if joint == hips and (body := _body_control(skeleton, bone)) not in joints:
                yield body, moves[joint]


def _led_by_poles(constraint_graph: ConstraintGraph) -> Iterator[int]:
    """The upper bones of the IK chains that have a pole and no switch."""
    for constraint, chain in constraint_graph.ik_chains:
        has_pole = constraint.settings["pole_subtarget"] in constraint_graph.skeleton.index
        if has_pole and len(chain) > 1 and (constraint.influence, constraint.mute) == (1, 0):
            yield chain[-1]


def _pole_move(upper: Floats, tip: Floats, angle: float, pole: Floats, root: Floats) -> Floats:
    """Blender turns a chain until its upper bone's X axis, turned by the pole angle, faces the pole."""
    facing = upper[:, :3, 0] * np.cos(angle) + upper[:, :3, 2] * np.sin(angle)
    aside = frame(tip - upper[:, :3, 3], facing)[..., 1]
    move = np.tile(np.identity(4), (len(tip), 1, 1))
    move[:, :3, 3] = (upper[:, :3, 3] + tip) / 2 + aside * length(pole - root) - pole
    return move


def _lying_on(constraint_graph: ConstraintGraph, joint: int, near: float) -> list[int]:
    """The nearest control bone that a joint follows in some other way than by copying it."""
    skeleton, rest = constraint_graph.skeleton, constraint_graph.skeleton.rest
    found = [
        bone
        for bone, about in enumerate(skeleton.bones)
        if about.is_control and length(rest[bone, :3, 3] - rest[joint, :3, 3]) < near
        if unit(rest[bone, :3, 1]) @ unit(rest[joint, :3, 1]) > 0.99
        and joint in constraint_graph.dependents(bone)
    ]
    return sorted(found, key=lambda bone: len(constraint_graph.dependents(bone)))[:1]


def _body_control(skeleton: Skeleton, bone: int) -> int:
    """The control bone that carries the whole trunk, where the hips' own is a minor one under a mechanism."""
    above = skeleton.ancestry(bone)
    is_beneath = False
    for each in above[1:-1]:
        if is_beneath and skeleton.bones[each].is_control:
            bone = each
        is_beneath |= not skeleton.bones[each].is_control
    return bone
