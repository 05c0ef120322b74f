"""Where bones go in a clip, as the rig's constraints leave them. Matrices are in armature space."""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

import numpy as np

from ..animation.blending import resolve
from ..animation.clip import Clip
from ..animation.sampling import sampled
from ..jobs import Job
from ..maths.arrays import Floats
from ..rig.constraint_graph import ConstraintGraph
from ..rig.ground_space import GroundSpace
from ..rig.pose import Layout, Pose
from ..rig.posture import Posture

#: About so many samples a second.
_RATE = 30.0
#: The poses of a rig with constraints that are evaluated between two pauses.
_BATCH = 4


class _NeedsIKError(Exception):
    """IK is slow, so it is solved only once a bone turns out to hang from a chain."""


def own_frames(clip: Clip) -> Floats:
    """Evenly spaced, and on the clip's own frames if that can be, as its keys are there."""
    apart = 2.0 ** round(math.log2(clip.frame_rate / _RATE))
    return np.linspace(clip.start, clip.end, max(round((clip.end - clip.start) / apart), 8) + 1)


def overview(
    clips: Iterable[Clip], layout: Layout, ground: GroundSpace, bones: list[int]
) -> Iterator[Floats]:
    """The `bone_matrices` of poses from all through each of the first clips. They are kept with the clip."""
    key = overview, layout, ground.signature, tuple(bones)
    for clip in islice(filter(Clip.is_usable, clips), 16):
        if key not in clip.derived:
            poses = resolve(clip.sampler(layout)(np.linspace(clip.start, clip.end, 64)[:, None]))
            clip.derived[key] = bone_matrices(
                ConstraintGraph(ground.skeleton), poses, bones, ground.driven_values
            )
        yield clip.derived[key]


def bone_matrices(
    constraint_graph: ConstraintGraph, poses: Pose, bones: list[int], driven_values: Mapping[str, float]
) -> Floats:
    """(pose, bone, 4, 4)"""
    try:
        return _evaluated(constraint_graph, poses, bones, driven_values)
    except _NeedsIKError:
        return _evaluated(constraint_graph.solving_ik, poses, bones, driven_values)


def bone_tracks(
    clip: Clip,
    layout: Layout,
    ground: GroundSpace,
    bones: list[int],
    frames: Floats,
    driven_values: Mapping[str, float],
) -> Job[Floats]:
    """(frame, bone, 4, 4). IK is solved on the clip's `own_frames` alone, and once for all who ask."""
    graph = ConstraintGraph(ground.skeleton)

    def track(graph: ConstraintGraph, bones: list[int], frames: Floats) -> Job[Floats]:
        def read(poses: Pose) -> Floats:
            return _evaluated(graph, poses, bones, driven_values)

        sampler = clip.sampler(layout)
        return (
            sampled(sampler, frames, read, _BATCH) if graph.is_constrained else sampled(sampler, frames, read)
        )

    try:
        return (yield from track(graph, bones, frames))
    except _NeedsIKError:
        key = bone_tracks, layout, ground.signature, tuple(driven_values.items())
        known, solved = clip.derived.setdefault(key, {}), own_frames(clip)
    if missing := set(bones) - known.keys():
        # The other joints of a leg come at no cost, and the next measure will ask for them.
        legs = (bone for leg in ground.body.legs for bone in (*leg.bones, leg.toe) if bone is not None)
        new = sorted(missing.union(legs, [ground.body.joints.get("head", ground.hips)]) - known.keys())
        tracks = yield from track(graph.solving_ik, new, solved)
        known.update(zip(new, tracks.swapaxes(0, 1), strict=True))
    table, at = (
        np.stack([known[bone] for bone in bones], axis=1),
        np.interp(frames, solved, range(len(solved))),
    )
    before = np.minimum(at.astype(int), len(solved) - 2)
    return table[before] + (table[before + 1] - table[before]) * (at - before)[:, None, None, None]


def _evaluated(
    graph: ConstraintGraph, poses: Pose, bones: list[int], driven_values: Mapping[str, float]
) -> Floats:
    if not graph.is_constrained:
        return graph.skeleton.matrices(poses, bones)
    found = []
    for row in poses.data:
        posture = Posture(graph, Pose(row, poses.layout), driven_values=driven_values)
        found.append([posture[bone].rows for bone in bones])
        if posture.blender_only and graph.solving_ik is not graph:
            raise _NeedsIKError
    return np.array(found)
