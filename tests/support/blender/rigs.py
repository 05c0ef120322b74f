"""Rigs and objects for the tests of controls in real Blender."""

import bpy
import numpy as np
from mathutils import Euler, Matrix, Quaternion

from support.blender.scenes import add_action, add_rig, attach, bone, evaluated
from support.graphs import clip, link

RIG_MATRIX = Matrix.LocRotScale((1, -2, 0.5), Euler((0.3, -0.4, 1.1)), (1.5, 1.5, 1.5))


def add_pair(name="Rig"):
    """Two branches: base > arm > owner > tip, and base > other > target."""
    rig = add_rig(name, ("base", "arm", "owner", "tip", "other", "target"))
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["other"].parent = rig.data.edit_bones["base"]
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def random_clip(rig, stretched=(), mirrored=(), seed=3):
    """Another pose on each of frames 0 to 4. Only `stretched` bones are scaled unevenly."""
    rng, curves = np.random.default_rng(seed), {}
    for name in rig.pose.bones.keys():  # noqa: SIM118
        scale = rng.uniform(0.7, 1.4, (5, 3 if name in stretched else 1)) * np.ones(3)
        channels = {
            "location": rng.normal(size=(5, 3)) * 0.4,
            "rotation_quaternion": np.array([Quaternion(v) for v in rng.normal(size=(5, 3)) * 0.6]),
            "scale": scale * (-1 if name in mirrored else 1, 1, 1),
        }
        for what, table in channels.items():
            curves |= {(bone(name, what), i): dict(enumerate(keys)) for i, keys in enumerate(table.T)}
    return add_action("Random", rig, curves)


def constrain(rig, kind, **settings):
    """Have the bone 'owner' follow the bone 'target'."""
    made = rig.pose.bones["owner"].constraints.new(kind)
    link = {"target": rig, "subtarget": "target"} if hasattr(made, "target") else {}
    for name, value in (link | settings).items():
        setattr(made, name, value)
    return made


def control(rig, action, *controls, parameters=None):
    """Play an action through these nodes, which are named c0, c1 and so on."""
    nodes = {"clip": clip(action.name)}
    for number, node in enumerate(controls):
        nodes[f"c{number}"] = {"pose": link(list(nodes)[-1]), **node}
    return attach(rig, nodes, parameters)


def add_empty(name="Ball", location=(0, 0, 0), **keys):
    """Each keyword gives a property's value by frame."""
    empty = bpy.data.objects.new(name, None)
    bpy.context.scene.collection.objects.link(empty)
    empty.location = location
    key(empty, **keys)
    return empty


def key(owner, **keys):
    for path, values in keys.items():
        for frame, value in values.items():
            setattr(owner, path, value)
            owner.keyframe_insert(path, frame=frame)


def rows(pose):
    return np.array([pose[index].rows for index in range(len(pose.skeleton.bones))])


def placed(obj, name=None):
    """The world matrix of an object or of its bone, as Blender has evaluated it."""
    obj = evaluated(obj)
    return obj.matrix_world @ obj.pose.bones[name].matrix if name else obj.matrix_world.copy()


def aim_error(rig, name, point, axis=1):
    """The angle in radians by which a bone's axis misses a point in the world."""
    matrix = np.array(placed(rig, name))
    along, towards = matrix[:3, axis], np.array(point) - matrix[:3, 3]
    return np.arctan2(np.linalg.norm(np.cross(along, towards)), along @ towards)
