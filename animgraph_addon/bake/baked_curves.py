"""From sampled poses to the values of Blender's channels, and from those to actions."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import ID, Action, FCurve

from ...runtime import Event, Pose
from ...runtime.analysis import reduction
from ...runtime.analysis.reduction import Tolerance
from ...runtime.animation.clip import TRANSFORMS, rotation_property
from ...runtime.maths import rotations
from ...runtime.maths.arrays import Flags, Floats
from .. import versions
from ..data import animation
from ..data.keys import fill_curve
from ..data.paths import Address, PropertyRef, bone_property, split_bone
from ..jobs import Job, part
from ..live.output.pose_writer import bones_by_mode
from ..live.rig import LiveRig
from ..live.session import scene_of
from ..live.timeline import walked_values
from ..storage import bakes
from ..storage.digests import written_digest
from ..storage.key_actions import note_made_for
from .sampling import Motion, Source

_SAMPLES_AT_ONCE = 8192


class Channel(NamedTuple):
    values: Floats
    is_discrete: bool = False
    #: Whether it stands for the user's own keys.
    is_own: bool = False


class Target(NamedTuple):
    """The rig or one of its shape key data-blocks, with the action and slot that hold its keys."""

    block: Any
    action: Action
    slot: str
    #: Of the curves that were written for it.
    digests: dict[FCurve, int]


@dataclass
class BakedCurves:
    """All that is baked for one rig, still as arrays."""

    animated_ids: Sequence[Any]
    #: The frame of each sample.
    frames: Floats
    frame_rate: float
    #: For each animated ID.
    channels: list[dict[Address, Channel]]
    #: For each animated ID, what the curves that are baked would be without the graph.
    own_values: list[dict[Address, float]] = field(default_factory=list)
    events: Sequence[Event] = ()
    #: Whether it repeats, so that the steps on both sides of its seam must stay as they are.
    loops: bool = False


def fill_curves(
    source: Source, motion: Motion, bones: Collection[str], is_final: bool, left_out: Collection[Address]
) -> Job[BakedCurves]:
    """The curves of the chosen bones, of the graph's other channels, and of own keys not `left_out`."""
    rig, writer, frames, layout = source.rig, source.writer, source.frames, motion.poses.layout
    of_bones = yield from part(_bone_channels(motion.poses, bones), 0, 2)
    channels: list[dict[Address, Channel]] = [dict(of_bones), *({} for _ in rig.animated_ids[1:])]
    own, own_values = writer.own_values(), [dict[Address, float]() for _ in rig.animated_ids]
    values, weights = writer.curve_values(motion.poses, motion.root_deltas, frames, own)
    has_weight, discrete = weights.any(axis=0), layout.discrete_columns
    for column, (id_index, ref) in enumerate(writer.curves):
        if has_weight[column] and ref.get(rig.animated_ids[id_index]) is not None:
            is_discrete = len(layout.bones) + column in discrete
            channels[id_index][ref.address] = Channel(values[:, column], is_discrete)
            own_values[id_index][ref.address] = float(own[column])
    left_out = {*left_out, *rig.read_keys}
    for index, (block, found) in enumerate(zip(rig.animated_ids, channels, strict=True)):
        if found or not index:
            keyed = _own_channels(rig, block, frames, writer.baked_by_others[index] if index else left_out)
            channels[index] = {at: keys for at, keys in found.items() if at not in writer.kept[index]}
            channels[index] |= yield from part(keyed, len(channels) + index, 2 * len(channels))
    channels[0] |= of_bones if is_final else {}
    key_frames = np.array(frames, dtype=np.float64)
    return BakedCurves(rig.animated_ids, key_frames, rig.frame_rate, channels, own_values)


def write_actions(
    baked_curves: BakedCurves, name: str, tolerance: Tolerance | None, made: list[Action]
) -> Job[list[Target]]:
    """One action, or one for each animated ID where Blender has no slots. Each joins `made` at once."""
    targets: list[Target] = []
    baked = [index for index, found in enumerate(baked_curves.channels) if found or not index]
    for done, index in enumerate(baked):
        block, channels = baked_curves.animated_ids[index], baked_curves.channels[index]
        if not (versions.HAS_SLOTS and targets):
            action: Any = bpy.data.actions.new(f"{name} {block.name}" if targets else name)
            action.animgraph.frame_rate = baked_curves.frame_rate
            made.append(action)
        targets.append(Target(block, action, versions.ensure_slot(action, block), {}))
        note_made_for(action, block, targets[-1].slot)
        yield from part(_write(baked_curves, channels, targets[-1], tolerance), done, len(baked))
    for event in baked_curves.events:
        targets[0].action.pose_markers.new(event.name).frame = math.ceil(event.frame)
    return targets


def action_names(targets: Sequence[Target], name: str) -> dict[Any, str]:
    """What each of a bake's actions is to be called."""
    return {action: f"{name} {block.name}" for block, action, *_ in targets} | {targets[0].action: name}


def written_digests(targets: Sequence[Target]) -> dict[FCurve, int]:
    return {curve: digest for target in targets for curve, digest in target.digests.items()}


def transform_of(path: str) -> tuple[str, str] | None:
    """The bone and the name of the transform that a path leads to, if it does."""
    found = split_bone(path)
    return found if found and found[1] in TRANSFORMS else None


def world_unit(obj: Any) -> float:
    """The most that a unit of a rig is in the world."""
    return float(max(map(abs, obj.matrix_world.to_scale()))) or 1.0


def _share(samples: int) -> int:
    """How many tracks to work on between two chances to stop."""
    return max(_SAMPLES_AT_ONCE // samples, 1)


def _bone_channels(poses: Pose, chosen: Collection[str]) -> Job[dict[Address, Channel]]:
    layout, count, found = poses.layout, 4 * _share(len(poses.data)), {}
    rotated: dict[int, Floats] = {}
    for mode, alike in bones_by_mode(layout).items():
        for bones in (alike[start : start + count] for start in range(0, len(alike), count)):
            yield len(rotated) / len(layout.bones)
            channels = rotations.to_continuous_channels(poses.rotation[:, bones], mode)
            rotated |= {bone: channels[:, index] for index, bone in enumerate(bones)}
    for bone, (name, mode) in enumerate(zip(layout.bones, layout.rotation_modes, strict=True)):
        for transform, values in (
            ("location", poses.location[:, bone]),
            (rotation_property(mode), rotated[bone]),
            ("scale", poses.scale[:, bone]),
        ):
            path = bone_property(name, transform)
            for component, column in enumerate(values.T if name in chosen else ()):
                found[path, component] = Channel(column)
    return found


def _own_channels(
    rig: LiveRig, block: ID, frames: Sequence[float], left_out: Collection[Address]
) -> Job[dict[Address, Channel]]:
    """The keys that played along with the graph must play on. These are sampled for it."""
    curves = {at: curve for at, curve in animation.active_curves(block).items() if at not in left_out}
    if animation.plays_unblended(block):
        sampled: dict[Address, list[float]] = {}
        for at, curve in curves.items():
            yield len(sampled) / len(curves)
            sampled[at] = list(map(curve.evaluate, frames))
    else:
        sampled = yield from walked_values(scene_of(rig.obj), block, list(curves), frames)
    stepped = {at for at in sampled if not isinstance(PropertyRef(at).get(block), float)}
    return {at: Channel(np.array(sampled[at], np.float64), at in stepped, is_own=True) for at in sampled}


def _write(
    baked_curves: BakedCurves, channels: dict[Address, Channel], to: Target, tolerance: Tolerance | None
) -> Job[None]:
    kept = (yield from part(_reduced(baked_curves, channels, to.block, tolerance), 0, 2)) if tolerance else {}
    frames = baked_curves.frames.astype(np.float32)
    for done, ((path, index), (values, is_discrete, is_own)) in enumerate(channels.items()):
        yield (1 + done / len(channels)) / 2
        bone, rows = split_bone(path), kept.get((path, index), slice(None))
        mode: Any = "CONSTANT" if is_discrete else "LINEAR"
        group = bone[0] if bone else bakes.SAMPLED if is_own else ""
        curve = versions.new_fcurve(to.action, to.slot, path, index, group)
        to.digests[curve] = written_digest(curve, fill_curve(curve, frames[rows], values[rows], mode), mode)


def _reduced(
    baked_curves: BakedCurves, channels: dict[Address, Channel], block: Any, tolerance: Tolerance
) -> Job[dict[Address, Flags]]:
    """The samples to keep. The components of a transform keep the same ones."""
    #: By how they are joined and how far they may be off.
    kinds: dict[tuple[str, float, int], list[list[Address]]] = {}
    for path in dict.fromkeys(path for path, _ in channels):
        bone, name = transform_of(path) or ("", path.removeprefix("delta_"))
        parts = [(path, index) for index in range(TRANSFORMS[name][1] if name in TRANSFORMS else 0)]
        limit, mode = tolerance.angle, ""
        if name == "location":
            space = block if bone else block.parent
            limit = tolerance.distance / (world_unit(space) if space else 1.0)
        elif name.startswith("rotation_") and parts:
            owner = block.pose.bones.get(bone) if bone else block
            mode = owner.rotation_mode if owner and rotation_property(owner.rotation_mode) == name else ""
        if parts and all(at in channels for at in parts):
            kinds.setdefault((mode, limit, len(parts)), []).append(parts)
            continue
        for at in (at for at in channels if at[0] == path):
            # A rotation is off by twice the error of its four numbers together.
            kind = ("held", 0.0, 1) if channels[at].is_discrete else ("", limit / (4 if parts else 1), 1)
            kinds.setdefault(kind, []).append([at])
    kept, count = dict[Address, Flags](), _share(len(baked_curves.frames))
    for done, ((mode, limit, _), groups) in enumerate(kinds.items()):
        error = {"": reduction.straight, "held": _changed}.get(mode) or reduction.turning(mode)
        for start in range(0, len(groups), count):
            yield (done + start / len(groups)) / len(kinds)
            some = groups[start : start + count]
            tracks = np.array([[channels[at].values for at in group] for group in some]).swapaxes(1, 2)
            needed = reduction.needed(baked_curves.frames, tracks, error, limit, 1 + baked_curves.loops)
            kept |= {at: flags for group, flags in zip(some, needed, strict=True) for at in group}
    return kept


def _changed(before: Floats, _after: Floats, _fraction: Floats, values: Floats) -> Floats:
    """For values that are held. All changes count alike, so that the first is the one to get a key."""
    return (before != values).any(axis=-1).astype(np.float64)
