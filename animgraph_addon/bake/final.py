"""Final transforms: the channels that put bones where their constraints and drivers do, without those."""

from typing import Any

import numpy as np
from mathutils import Matrix, Vector

from ...runtime import Pose
from ...runtime.maths.arrays import Floats
from ...runtime.rig.pose import WEIGHT
from ..jobs import Job
from .sampling import Motion, Source
from .staging import Observer, Stage


def final_poses(stage: Stage, source: Source, motion: Motion) -> Job[Pose]:
    """The rig must be `staged`."""
    rig, layout = source.rig, motion.poses.layout
    if not layout.bones:
        return motion.poses
    bones = [posed.bone for posed in rig.obj.pose.bones]
    parents_first = sorted(enumerate(bones), key=lambda pair: len(pair[1].parent_recursive))

    def look(depsgraph: Any) -> Floats:
        posed, rows = rig.obj.evaluated_get(depsgraph).pose.bones[:], np.empty((len(bones), WEIGHT))
        # Channels hold no shear. Each bone is placed under its parent as that will play, so no error adds up.
        played: dict[str, Matrix] = {}
        for index, bone in parents_first:
            above: dict[str, Any] = {}
            if parent := bone.parent:
                above = {"parent_matrix": played[parent.name], "parent_matrix_local": parent.matrix_local}
            own = bone.convert_local_to_pose(posed[index].matrix, bone.matrix_local, invert=True, **above)
            location, rotation, scale = _parts(own)
            location *= not bone.use_connect
            own = Matrix.LocRotScale(location, rotation, scale)
            played[bone.name] = bone.convert_local_to_pose(own, bone.matrix_local, **above)
            rows[index] = location[:] + rotation[:] + scale[:]
        return rows.T

    data = motion.poses.data.copy()
    data[:, :WEIGHT, : len(bones)] = yield from stage.observe(source, motion, Observer(look))
    return Pose(data, layout)


def _parts(matrix: Any) -> tuple[Any, Any, Any]:
    """As `decompose`, but a sheared bone keeps its tail, which its children may be connected to."""
    x, y, z = matrix.to_3x3().col
    along = y.normalized()
    third = x.cross(along).normalized()
    if not third.length:
        return matrix.decompose()
    first = along.cross(third)
    rotation = Matrix((first, along, third)).transposed().to_quaternion()
    return matrix.to_translation(), rotation, Vector((x.dot(first), y.length, z.dot(third)))
