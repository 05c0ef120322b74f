"""Standing an imported rig as Blender's own stand: on the floor, with Z up, and facing -Y."""

import math
from typing import Any

from mathutils import Matrix, Quaternion, Vector

from ...runtime.rig.recognition.body import body_of
from ..scene import placement
from ..storage import rig_samples
from ..storage.armature import StoredPose, as_transforms, read_skeleton


def stand_upright(rig: Any) -> None:
    """A BVH file does not state which axis is up, and the importer takes it to be Y."""
    rig_samples.update(rig)
    if (body := body_of(read_skeleton(rig))).kind != "other":
        rig.rotation_euler = Vector(body.up.tolist()).rotation_difference((0, 0, 1)).to_euler()


def rests_off_the_floor(rig: Any, pose: StoredPose) -> bool:
    """Whether the rig stands on the floor in its file's pose, but not at rest.

    The glTF importer takes the rest pose from the bind matrices, which may count from any mesh's origin.
    """
    world, posed = _world(rig), dict[Any, Matrix]()
    for bone, own in zip(rig.pose.bones, as_transforms(rig, pose), strict=True):
        basis = bone.bone.matrix_local @ Matrix.LocRotScale(own[:3], Quaternion(own[3:7]), own[7:])
        above = bone.parent
        posed[bone] = posed[above] @ above.bone.matrix_local.inverted() @ basis if above else world @ basis
    heights = [matrix.translation.z for matrix in posed.values()]
    at_rest = [(world @ bone.head_local).z for bone in rig.data.bones]
    return bool(heights) and abs(min(heights)) < 0.1 * max(heights) < 0.4 * abs(min(at_rest))


def _world(rig: Any) -> Matrix:
    return Matrix(placement.world(rig, [0.0])[0].tolist())


def face_front(rig: Any) -> None:
    """A VRM 0.x character faces backwards. Its bones are turned, so that the object stays unrotated."""
    world = _world(rig).to_3x3()
    if (world @ Vector(body_of(read_skeleton(rig)).left.tolist())).x >= 0:
        return
    turn = (world.inverted_safe() @ Matrix.Rotation(math.pi, 3, "Z") @ world).to_4x4()
    rig.data.transform(turn)
    rig.data.update_tag()
    for child in (child for child in rig.children if child.parent_type != "BONE"):
        if child.type == "MESH" and child.data.users == 1 and not child.children:
            local = child.matrix_parent_inverse @ child.matrix_basis
            child.data.transform(local.inverted_safe() @ turn @ local, shape_keys=True)
        else:
            child.matrix_parent_inverse = turn @ child.matrix_parent_inverse
