"""Bringing the end of a limb to a goal, whether the limb follows FK, the rig's own IK or a mix of both."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..errors import AnimGraphError
from ..maths.rows import leave_batch
from ..maths.transforms import Quat, Vec
from ..rig.constraint_ik import solve_ik
from ..rig.posture import Posture
from .chains import Chain, ConstraintTarget, find_chains, limb_end, move_by_control

_PASSES = 8
#: A limb bent by less than this fraction of its length has less and less of a side to swivel.
_NEARLY_STRAIGHT = 0.01
#: A chain, the goal for its end, and the rotation for its end if there is one.
Task = tuple[Chain | ConstraintTarget, Vec, Quat | None]


def chains_to_solve(
    pose: Posture, bone: int, goal: Vec, rotation_of: Callable[[int], Quat | None], pole: Vec | None = None
) -> Iterator[Task]:
    """Each chain that must be solved to bring a bone's head to a goal.

    On a plain rig that is one chain. Solve each before taking the next, as a chain that misses comes again.
    """
    if not pose.constraint_graph.is_constrained:
        yield Chain(bone, bone), goal, rotation_of(bone)
        return
    end = limb_end(pose, bone)
    chain, *others = find_chains(pose, end)
    if others or chain != Chain(end, end):
        leave_batch()
    for each in (chain, *others):
        _require_end(pose, end, each)
    if others:
        yield from _mixed(pose, end, [chain, *others], goal, rotation_of, pole)
        return
    rotations, gap = _rotations(pose, chain, rotation_of), Vec()
    is_copy = end != chain.tip and pose.control_of(end) != end
    for _ in range(_PASSES):
        yield from _tasks(pose, chain, goal - gap, rotations, pole)
        # A tweak bone may hold the end away from the limb.
        before, gap = gap, pose[end].location - pose[chain.tip].location if is_copy else gap
        if math.dist(before, gap) <= 1e-4 * pose.skeleton.bones[end].length:
            break


def _require_end(pose: Posture, end: int, chain: Chain | ConstraintTarget) -> None:
    if isinstance(chain, ConstraintTarget) and end != (lowest := chain.bones[0]):
        rest = pose.constraint_graph.rest
        if math.dist(rest[end].location, rest[lowest].location) < 1e-3 * pose.skeleton.bones[lowest].length:
            about = (
                f"Bone '{pose.name(end)}' is in the middle of the chain that '{chain.constraint.name}' bends"
            )
            raise AnimGraphError(f"{about}; choose the bone at its end")


def _rotations(
    pose: Posture, chain: Chain | ConstraintTarget, rotation_of: Callable[[int], Quat | None]
) -> dict[int, Quat | None]:
    """For the bones that give the end its rotation. One that just hangs from an IK chain needs its own."""
    if isinstance(chain, Chain):
        return {chain.hand: rotation_of(chain.hand)}
    is_hanging = chain.end >= 0 and not pose.active(chain.end)
    return {bone: rotation_of(bone) for bone in (chain.target, chain.end)[: 1 + is_hanging]}


def _tasks(
    pose: Posture,
    chain: Chain | ConstraintTarget,
    goal: Vec,
    rotations: dict[int, Quat | None],
    pole: Vec | None,
) -> Iterator[Task]:
    if isinstance(chain, Chain):
        yield chain, goal, rotations[chain.hand]
        return
    yield chain, goal, rotations[chain.target]
    if chain.influence < 1 and _is_solved(pose, chain):
        yield from _meet_target(pose, chain, goal)
    if pole and not chain.constraint.settings["pole_subtarget"] and len(chain.bones) > 1:
        constraint = chain.constraint.detailed or chain.constraint
        if constraint.pole_object:
            pose.doubts[f"The Joint Target does nothing, as an object is the pole of '{constraint.name}'"] = (
                None
            )
        elif _is_solved(pose, chain):
            bend = _ik_bend(pose, chain)
            _swivel(pose, bend, bend.angle_to(pole - bend.root))
    if rotation := rotations.get(chain.end):
        Chain(chain.end, chain.end).rotate_hand(pose, rotation)


def _is_solved(pose: Posture, ik: ConstraintTarget) -> bool:
    """Whether the pose evaluates this IK chain. If not, asking has the node try again with one that does."""
    pose[ik.bones[0]]
    return ik.constraint.is_detailed and not pose.unsupported(ik.bones[0])


def _meet_target(pose: Posture, ik: ConstraintTarget, goal: Vec) -> Iterator[Task]:
    """Rotate an IK chain's own bones to its target, so that the constraint's influence has no way left to go.

    The more influence it has, the more they bend as it would bend them, so nothing jumps as it fades.
    """
    bones, settings = ik.bones[::-1], {**ik.constraint.settings, "pole_subtarget": "", "use_stretch": False}
    plain = replace(ik.constraint, settings=settings, pole_object=None)

    def solve() -> list[Quat]:
        for bone, transform in zip(bones, solve_ik(plain, pose, bones, 1.0), strict=True):
            Chain(bone, bone).rotate_hand(pose, transform.parts().rotation)
        return [pose.local(bone).rotation for bone in bones]

    with pose.without(ik.constraint, bones[0]):
        if ik.end >= 0:
            changes, solved = pose.changes(), solve()
            pose.restore(changes)
            yield Chain(ik.end, ik.end), goal, None
            for bone, rotation in zip(bones, solved, strict=True):
                own = pose.local(bone)
                pose.set_local(bone, own._replace(rotation=own.rotation.mixed(rotation, ik.influence)))
        solve()


def _mixed(
    pose: Posture,
    end: int,
    chains: Sequence[Chain | ConstraintTarget],
    goal: Vec,
    rotation_of: Callable[[int], Quat | None],
    pole: Vec | None,
) -> Iterator[Task]:
    """Blender mixes chains bone by bone, so the end arrives with them only if they have the same shape."""
    iks = [chain for chain in chains if isinstance(chain, ConstraintTarget)]
    rotations, changes, gap = (
        [_rotations(pose, chain, rotation_of) for chain in chains],
        pose.changes(),
        Vec(),
    )
    for _ in range(_PASSES):
        pose.restore(changes)
        for chain, each in zip(chains, rotations, strict=True):
            yield from _tasks(pose, chain, goal - gap, each, pole)
        # With one Joint Target they bend alike, which must do where only Blender can solve the IK.
        if pole and not all(ik.constraint.detailed or ik.constraint.is_detailed for ik in iks):
            return
        if not all(_is_solved(pose, ik) for ik in iks):
            return
        if iks and not pole:
            _bend_alike(pose, chains, iks[0])
        # What is left comes of different lengths, or of a tweak bone.
        arrival = sum((_tip(pose, chain) * chain.weight for chain in chains), Vec())
        before, gap = gap, pose[end].location - arrival
        if math.dist(before, gap) <= 1e-4 * pose.skeleton.bones[end].length:
            return


def _tip(pose: Posture, chain: Chain | ConstraintTarget) -> Vec:
    if isinstance(chain, Chain):
        return pose[chain.end].location
    return pose[chain.bones[0]].point((0.0, pose.skeleton.bones[chain.bones[0]].length, 0.0))


class _Bend(NamedTuple):
    """How a solved chain stands out from the line between its ends."""

    chain: Chain | ConstraintTarget
    top: int
    root: Vec
    span: Vec
    side: Vec

    @staticmethod
    def of(pose: Posture, chain: Chain | ConstraintTarget, top: int, joint: int) -> "_Bend":
        root = pose[top].location
        span = _tip(pose, chain) - root
        return _Bend(chain, top, root, span, (pose[joint].location - root).across(span.unit()))

    def angle_to(self, side: Vec) -> float:
        """The swivel that bends it to a side. A straight chain's side is noise, so it counts for less."""
        line, least = self.span.unit(), _NEARLY_STRAIGHT * self.span.length
        side = side.across(line)
        return self.side.angle_to(side, line) * min(self.side.length, side.length, least) / (least or 1.0)


def _ik_bend(pose: Posture, ik: ConstraintTarget) -> _Bend:
    return _Bend.of(pose, ik, ik.bones[-1], ik.bones[-2])


def _bend_alike(pose: Posture, chains: Sequence[Chain | ConstraintTarget], ik: ConstraintTarget) -> None:
    """Swivel all the chains into one plane. The one with the most weight swivels least."""
    bends = []
    for chain in chains:
        if isinstance(chain, ConstraintTarget):
            if len(chain.bones) < 2 or chain.constraint.pole_object:
                return
            bends.append(_ik_bend(pose, chain))
        else:
            top, joint = (
                pose.constraint_graph.counterpart(ik.bones[i], chain.end) for i in (-1, -2 % len(ik.bones))
            )
            if top is None or joint is None:
                return
            bends.append(_Bend.of(pose, chain, top, joint))
    angles = [bends[0].angle_to(bend.side) for bend in bends]
    mean = sum(angle * bend.chain.weight for angle, bend in zip(angles, bends, strict=True))
    for angle, bend in zip(angles, bends, strict=True):
        _swivel(pose, bend, mean - angle)


def _swivel(pose: Posture, bend: _Bend, angle: float) -> None:
    """Rotate a chain about the line between its ends. Its end bone keeps its rotation."""
    chain = bend.chain
    if isinstance(chain, ConstraintTarget) and (name := chain.constraint.settings["pole_subtarget"]):
        out = pose[name].location - bend.root
        move_by_control(pose, pose.index(name), bend.root + Quat.about(bend.span, angle).turn(out))
        return
    kept = pose[chain.hand].parts().rotation if isinstance(chain, Chain) else None
    # Blender's IK starts from the bones' own rotations, so its result swivels as far as they do.
    into = pose.parent_space(bend.top).space.inverted()
    pose.turn(bend.top, Quat.about(into.direction(bend.span), angle * math.copysign(1.0, into.volume)))
    if isinstance(chain, Chain):
        chain.rotate_hand(pose, kept)
