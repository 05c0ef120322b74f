"""Skirts and capes for any rig, and measuring them on the meshes that Blender deforms."""

import math

import bpy
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree


def add_cloth(rig, parent, top, hem, chains=8, bones=3, arc=1.0, name="part"):
    """Chains that nothing keys, and their mesh. Returns the roots' names and the mesh's object.

    `top` and `hem` are level ellipses in the world: a centre, a half width and a half depth.
    `arc` is the fraction of the way round, about +Y.
    """
    is_closed, into = arc == 1, rig.matrix_world.inverted()
    gaps = chains - (not is_closed)

    def point(across, down):
        angle = math.tau * arc * ((across + 0.5 * is_closed) / gaps - 0.5)
        width, depth = (a + (b - a) * down**0.7 for a, b in zip(top[1:], hem[1:], strict=True))
        return Vector(top[0]).lerp(hem[0], down) + Vector(
            (width * math.sin(angle), depth * math.cos(angle), 0)
        )

    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for chain in range(chains):
        above = rig.data.edit_bones[parent]
        for level in range(bones):
            bone = rig.data.edit_bones.new(f"{name}.{chain}.{level}")
            bone.head, bone.tail = (into @ point(chain, at / bones) for at in (level, level + 1))
            bone.parent, bone.use_connect, above = above, level > 0, bone
    bpy.ops.object.mode_set(mode="OBJECT")

    fine = max(48 // chains, 2)
    columns, rows = gaps * fine + (not is_closed), 17
    grid = [(column / fine, row / (rows - 1)) for row in range(rows) for column in range(columns)]
    sides = [(column, (column + 1) % columns) for column in range(gaps * fine)]
    starts = range(0, (rows - 1) * columns, columns)
    faces = [(at + a, at + b, at + columns + b, at + columns + a) for at in starts for a, b in sides]
    cloth = bpy.data.objects.new(name, bpy.data.meshes.new(name))
    cloth.data.from_pydata([into @ point(*each) for each in grid], [], faces)
    bpy.context.scene.collection.objects.link(cloth)
    cloth.parent, cloth.modifiers.new("Skin", "ARMATURE").object = rig, rig
    for vertex, (across, down) in enumerate(grid):
        # A bone passes its weight on within a quarter of its length from each joint.
        reached = [1.0, *np.clip((down * bones - np.arange(1, bones)) * 2 + 0.5, 0, 1), 0.0]
        for chain, share in ((int(across), 1 - across % 1), (int(across) + 1, across % 1)):
            for level, weight in enumerate(-np.diff(reached) * share):
                if weight > 0:
                    group = f"{name}.{chain % chains}.{level}"
                    groups = cloth.vertex_groups
                    (groups.get(group) or groups.new(name=group)).add([vertex], weight, "REPLACE")
    return [f"{name}.{chain}.0" for chain in range(chains)], cloth


def faces_of(obj, *prefixes):
    """The faces whose vertices all weigh most on bones whose names start so."""
    names = obj.vertex_groups.keys()
    heaviest = [
        max(((g.weight, names[g.group]) for g in v.groups), default=(0, ""))[1] for v in obj.data.vertices
    ]
    faces = (face.vertices[:] for face in obj.data.polygons)
    return [face for face in faces if all(heaviest[index].startswith(prefixes) for index in face)]


def deformed(obj):
    """(vertex, 3) in the world."""
    vertices = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.vertices
    vertices.foreach_get("co", points := np.empty(3 * len(vertices), np.float32))
    matrix = np.array(obj.matrix_world)
    return points.reshape(-1, 3) @ matrix[:3, :3].T + matrix[:3, 3]


def cut_frames(frames, one, other):
    """The frames on which two surfaces pass through each other. Each is an object and some of its faces."""
    found = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        first, second = (BVHTree.FromPolygons(deformed(obj).tolist(), faces) for obj, faces in (one, other))
        found += [frame] if first.overlap(second) else []
    return found
