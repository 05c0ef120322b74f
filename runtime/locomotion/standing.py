"""A pose that stands on all its feet, for a character that has a walk and no idle."""

import math

import numpy as np

from ..analysis.bone_tracks import bone_matrices
from ..analysis.gait import Gait, gait_of
from ..animation.blending import resolve
from ..animation.clip import Clip
from ..errors import DegenerateError
from ..maths.arrays import Floats, dot, unit
from ..maths.transforms import Transform
from ..rig.constraint_graph import ConstraintGraph
from ..rig.ground_space import GroundSpace
from ..rig.pose import Layout, Pose, quaternions
from ..rig.posture import Posture
from .body_path import BodyPath
from .foot_plant import FootOffset
from .leg_solver import LegSolver

#: The fraction of its length to which a standing leg is straightened at most.
_STRAIGHT = 0.99
#: No more poses of a long take are looked at.
_MOST_POSES = 400


def standing_pose(walk: Clip, layout: Layout, ground: GroundSpace) -> Pose:
    """The mean of the walk, with each foot as it is when it bears the body, and put under its hip."""
    gait, constraint_graph = (
        gait_of(walk, layout, ground),
        ConstraintGraph(ground.skeleton),
    )
    rows = np.flatnonzero(gait.frames < gait.walking[1])[:: len(gait.frames) // _MOST_POSES + 1]
    poses = _on_the_spot(walk, layout, ground, gait, gait.frames[rows])
    mean, solver = _mean(poses), LegSolver(ground, constraint_graph, layout, gait.feet, [walk])
    pose = solver.with_feet_solved(Posture(constraint_graph, mean, driven_values=ground.driven_values))
    ankles = bone_matrices(constraint_graph, poses, [leg.ankle for leg in solver.legs], ground.driven_values)
    ahead, up, steps, drops = ground.forward, solver.up, [], []
    places = np.stack([foot.points(ankles[:, index]) for index, foot in enumerate(gait.feet)], axis=1)
    for index, (leg, foot) in enumerate(zip(solver.legs, gait.feet, strict=True)):
        level = float((places[:, [index, index ^ 1]] @ ahead).mean())
        gaps = np.abs(places[:, index] @ ahead - level) + ground.size * ~gait.is_down[rows, index]
        bearing, hip = int(gaps.argmin()), leg.hip(pose)
        goal = hip + ahead * (level - hip.dot(ahead)) + up * (places[bearing, index] @ up - hip.dot(up))
        wanted = Transform.from_rows(ankles[bearing, index].tolist()).parts().rotation
        steps.append(FootOffset(goal - leg.foot(pose), wanted @ pose[leg.ankle].parts().rotation.inverted()))
        at_rest = math.dist(ground.body.stance[leg.thigh, :3, 3], foot.points(ground.body.stance[leg.ankle]))
        span = min(at_rest, leg.length * (1.0 if foot.is_stub else _STRAIGHT))
        drops.append(math.dist(hip, goal) - span)
    solver.place(pose, steps, max(drops))
    if (standing := pose.applied_to(mean)) is None:
        raise DegenerateError
    return standing


def _on_the_spot(clip: Clip, layout: Layout, ground: GroundSpace, gait: Gait, frames: Floats) -> Pose:
    sampler = clip.sampler(layout)
    path = BodyPath(clip, sampler, ground, gait)
    seconds, anchor = (frames - clip.start) / clip.frame_rate, path.anchor(0.0, True)
    moves = [anchor.then(path.at(each).inverse()) for each in seconds.tolist()]
    return path.apply_delta(np.array(moves), resolve(sampler(frames[:, None])))


def _mean(poses: Pose) -> Pose:
    data = poses.data.mean(axis=0)
    signs = np.where(dot(poses.rotation, poses.rotation[0]) < 0, -1.0, 1.0)
    quaternions(data)[:] = unit((poses.rotation * signs).sum(axis=0))
    return Pose(data, poses.layout)
