"""Standing an imported rig as Blender's own stand: with Z up, and facing -Y."""

import math
from typing import Any

from mathutils import Matrix, Vector

from ...runtime.rig.recognition.body import body_of
from ..scene import placement
from ..storage import rig_samples
from ..storage.armature import read_skeleton


def stand_upright(rig: Any) -> None:
    """A BVH file does not state which axis is up, and the importer takes it to be Y."""
    rig_samples.update(rig)
    if (body := body_of(read_skeleton(rig))).kind != "other":
        rig.rotation_euler = Vector(body.up.tolist()).rotation_difference((0, 0, 1)).to_euler()


def face_front(rig: Any) -> None:
    """A VRM 0.x character faces backwards. Its bones are turned, so that the object stays unrotated."""
    world = Matrix(placement.world(rig, [0.0])[0].tolist()).to_3x3()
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
