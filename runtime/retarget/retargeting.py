"""Retargeting a clip. All the work is done once, so that the result plays as fast as any clip."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..animation.clip import POSE_CHANNELS, Channel, Clip, ClipError, LazySpline
from ..animation.sampling import sampled
from ..jobs import Job, part
from ..maths.arrays import Floats
from ..maths.sparse_spline import SparseSpline, column_of, joined
from ..maths.spline import Spline
from ..names import spelled
from ..rig.ground_space import GroundSpace
from ..rig.pose import WEIGHT, Layout
from ..rig.recognition.body import body_of
from . import animal_motion, controls, humanoid_motion
from .animal_rig import AnimalRig
from .axes import ground_axes
from .helper_motion import Moves, with_helpers
from .humanoid_rig import HumanoidRig
from .mapped_rig import MappedRig
from .motion import Motion
from .retarget_rig import RetargetRig
from .same_hierarchy import SameHierarchy

#: Samples a second: the fewest, and the most for a rig with constraints, which is slow to solve.
_FEWEST, _MOST = 24.0, 60.0


def fits(clip: Clip, source: RetargetRig, target: RetargetRig) -> bool:
    """Whether a clip plays on the target as it is, which may lack bones at the ends of chains."""
    theirs, ours = source.skeleton, target.skeleton
    near = 1e-4 * (float(np.ptp(theirs.rest[:, :3, 3])) if theirs.bones else 0.0)
    channels = [(spelled(c.target, theirs.index), c.property) for c in clip.channels if c.property]
    keyed = {bone for bone, _ in channels} & theirs.index.keys()
    eulers = {bone for bone, name in channels if name == "rotation_euler"}
    for name in keyed & ours.index.keys():
        other, own = theirs.bones[theirs.index[name]], ours.bones[ours.index[name]]
        gap = np.abs(own.rest - other.rest)
        if own.parent != other.parent or gap[:3, 3].max() > near or gap[:3, :3].max() > 1e-3:
            return False
        modes = [r.rotation_modes[r.skeleton.index[name]] for r in (source, target) if r.rotation_modes]
        if name in eulers and len(set(modes)) > 1 and len(modes[0]) == 3:
            return False
    twists = body_of(ours).helpers.twists if ours.index.keys() - theirs.index.keys() else ()
    if any(ours.bones[twist.bone].name not in theirs.index for twist in twists):
        return False
    if not (lacking := keyed - ours.index.keys()):
        return True
    below = (theirs.bones[child].name for name in lacking for child in theirs.children[theirs.index[name]])
    return (
        lacking != keyed
        and 2 * len(theirs.index.keys() & ours.index.keys()) > min(len(theirs.bones), len(ours.bones))
        and not any(name in ours.index for name in below)
        and not any(source.bone_map.get(joint) in lacking for joint in target.bone_map)
    )


def can_retarget(source: RetargetRig, target: RetargetRig) -> bool:
    """Whether `retarget` takes the source's clips. It reads no motion."""
    return not _mismatch(source, target) or _matches(source, target) is not None


def retarget(
    clip: Clip,
    source: RetargetRig,
    target: RetargetRig,
    keeps_distances: bool = False,
    solved: Clip | None = None,
) -> Clip:
    """Its markers and curves stay as they are. Raises ClipError if the skeletons are too unlike.

    The motion is worked out on first use.
    `solved` is the clip as it played on the source, with quaternions, where its own keys do not tell.
    """
    if not can_retarget(source, target):
        raise ClipError(clip.name, f"cannot be retargeted: {_mismatch(source, target)}")
    keyed = _bone_channels(tuple(target.skeleton.index))
    values = LazySpline(lambda: _retargeted(clip, source, target, keeps_distances, solved))
    curves = (channel for channel in clip.channels if not channel.property)
    return replace(clip, channels=(*keyed, *curves), values=values, muted=())


@lru_cache(maxsize=8)
def _bone_channels(bones: tuple[str, ...]) -> tuple[Channel, ...]:
    return tuple(Channel(bone, *channel) for bone in bones for channel in POSE_CHANNELS)


def _retargeted(
    clip: Clip, source: RetargetRig, target: RetargetRig, keeps_distances: bool, solved: Clip | None
) -> Job[Spline | SparseSpline]:
    matches = _matches(source, target)
    frames = _frames(clip, target.constraint_graph.is_constrained)
    layout = Layout(tuple(source.skeleton.index), () if solved else source.rotation_modes)
    sampler = (solved or clip).sampler(layout)
    matrices = yield from part(sampled(sampler, frames, source.skeleton.matrices), 0, 2)
    if matches:
        moves = matches.moves(matrices, hips := GroundSpace(target.skeleton).hips)
        if source.clip_floor is not None and target.clip_floor is not None:
            lift = target.clip_floor - source.clip_floor * matches.scale
            for move in moves.values():
                move[:, :3, 3] += lift * body_of(target.skeleton).up
        if isinstance(source.mapped, MappedRig) and isinstance(target.mapped, MappedRig):
            moves = (
                with_helpers(moves, source.mapped, matrices, target.mapped, target.constraint_graph) | moves
            )
    else:
        travel = source.unit / target.unit if keeps_distances else None
        moves, hips = _by_joints(source, target, matrices, frames / clip.frame_rate, travel)
    data = yield from part(
        controls.channels(target.constraint_graph, moves, target.driven_values, hips), 1, 2
    )
    if not np.isfinite(data).all():
        raise ClipError(clip.name, "cannot be retargeted, as it scales a bone to nothing")
    return _with_curves(clip, frames, data)


def _by_joints(
    source: RetargetRig, target: RetargetRig, matrices: Floats, seconds: Floats, travel: float | None
) -> tuple[Moves, int]:
    """The moves of the target's bones, and the bone of its hips."""
    theirs: MappedRig | None
    ours: MappedRig | None
    if isinstance(source.mapped, HumanoidRig) and isinstance(target.mapped, HumanoidRig):
        theirs, ours = source.mapped, target.mapped
        moves = humanoid_motion.follow(Motion.of(theirs, matrices), ours, seconds, travel).moves()
    else:
        theirs, ours = source.as_animal, target.as_animal
        assert theirs and ours
        moves = animal_motion.follow(Motion.of(theirs, matrices), ours, travel).moves()
    moves = with_helpers(moves, theirs, matrices, ours, target.constraint_graph)
    if ours.body.shift.any():
        shift = np.tile(np.identity(4), (len(matrices), 1, 1))
        shift[:, :3, 3] = ours.body.shift
        moves = dict.fromkeys(ours.skeleton.children[-1], shift) | moves
    return moves, ours.bones["hips"]


def _mismatch(source: RetargetRig, target: RetargetRig) -> str:
    """Why motion cannot pass through their bone maps. Empty if it can."""
    if not _stand_differently(source, target):
        if faults := [each.mapped for each in (source, target) if isinstance(each.mapped, str)]:
            return ". And ".join(faults)
        level = [each for each in (source, target) if isinstance(each.mapped, AnimalRig)]
        if not level or (source.as_animal and target.as_animal):
            return ""
        limbs = " to ".join(f"'{level[0].bone_map[f'left_{part}']}'" for part in ("thigh", "upper_arm"))
        return f"{level[0].name} is not humanoid, as its trunk from {limbs} is not upright"
    animal, other = (source, target) if source.kind == "quadruped" else (target, source)
    return (
        f"{animal.name} goes on four legs, with '{animal.bone_map['left_upper_arm']}' as a front leg, and "
        f"{other.name} goes on two. Use a clip that was made for {'four' if animal is target else 'two'} legs"
    )


def _stand_differently(source: RetargetRig, target: RetargetRig) -> bool:
    return {source.kind, target.kind} == {"biped", "quadruped"}


def _matches(source: RetargetRig, target: RetargetRig) -> SameHierarchy | None:
    """The skeletons paired bone by bone, where that serves better than their bone maps do."""
    theirs = {name.rpartition(":")[2]: bone for name, bone in source.skeleton.index.items()}
    ours = {name.rpartition(":")[2]: bone for name, bone in target.skeleton.index.items()}
    seeds = {ours[name]: theirs[name] for name in ours if name in theirs}
    if are_mapped := not _mismatch(source, target):
        # A control rig needs its IK targets and poles set, which only the bone map tells.
        if target.constraint_graph.is_constrained and isinstance(target.mapped, HumanoidRig):
            return None
        joints = sorted(source.bone_map.keys() & target.bone_map.keys())
        pairs = ((target.bone_map[joint], source.bone_map[joint]) for joint in joints)
        seeds = {target.skeleton.index[own]: source.skeleton.index[other] for own, other in pairs}
    elif 2 * len(seeds) <= min(len(theirs), len(ours)):
        return None
    into, back = (ground_axes(each.skeleton) for each in (source, target))
    matches = SameHierarchy(source.skeleton, target.skeleton, seeds, back.T @ into)
    return matches if matches.are_alike or not (are_mapped or _stand_differently(source, target)) else None


def _frames(clip: Clip, is_costly: bool) -> Floats:
    """The frames that it plays and its keys, unless those are far more, within the limits on their rate."""
    step = 1 / math.ceil(_FEWEST / clip.frame_rate - 1e-6)
    step *= math.ceil(clip.frame_rate / _MOST - 1e-6) if is_costly else 1
    frames = np.append(np.arange(clip.start, clip.end, step), clip.end)
    keys = clip.spline.knots if len(clip.spline.knots) < 2 * len(frames) and step <= 1 else ()
    whole = np.arange(math.ceil(clip.start / step), clip.end / step) * step if step <= 1 else ()
    return np.unique(np.round(np.concatenate((frames, whole, keys)), 4).clip(clip.start, clip.end))


def _with_curves(clip: Clip, frames: Floats, data: Floats) -> Spline | SparseSpline:
    """The bones' channels in these poses, and then the clip's own curves."""
    values = data[:, :WEIGHT].swapaxes(1, 2).reshape(len(frames), -1)
    slopes = np.vstack((np.diff(values, axis=0) / np.diff(frames)[:, None], 0 * values[:1]))
    spline = Spline(frames, np.stack((values, slopes), axis=1))
    kept = [column_of(clip.spline, i) for i, channel in enumerate(clip.channels) if not channel.property]
    bones = (column_of(spline, i) for i in range(values.shape[1]))
    return joined([*bones, *kept], clip.start, clip.end) if kept else spline
