"""Ground of several kinds, and the skin of feet measured against it as Blender deforms both."""

from typing import NamedTuple

import bpy
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from animgraph.animgraph_addon.storage.armature import read_skeleton
from animgraph.runtime.analysis.gait import runs
from animgraph.runtime.rig.recognition.body import body_of

#: Lengths are given for a leg of this length.
UNIT = 0.9


def add_strip(profile, left=9.0, right=-9.0, size=1.0, turn=0.0):
    """To the collection 'Ground', through points (ahead, height). Ahead is -Y, and left is X."""
    if "Ground" not in bpy.data.collections:
        bpy.context.scene.collection.children.link(bpy.data.collections.new("Ground"))
    mesh = bpy.data.meshes.new("Strip")
    faces = [(2 * i, 2 * i + 1, 2 * i + 3, 2 * i + 2) for i in range(len(profile) - 1)]
    mesh.from_pydata(
        [(x * size, -at * size, z * size) for at, z in profile for x in (left, right)], [], faces
    )
    bpy.data.collections["Ground"].objects.link(strip := bpy.data.objects.new("Strip", mesh))
    strip.rotation_euler.z = turn
    return strip


def flight(rise=0.17, tread=0.28, count=10, start=2.0):
    """The profile of stairs between two landings."""
    steps = [(start + tread * i, rise * (i + top)) for i in range(count) for top in (0, 1)]
    return [(-9, 0), *steps, (40, count * rise)]


def leg_length(rig):
    return body_of(read_skeleton(rig)).leg_length * rig.matrix_world.median_scale


class Walk(NamedTuple):
    """In the world, scaled to a leg of the unit's length."""

    #: (frame, 3), and for each foot (frame, vertex, 3).
    hips: np.ndarray
    shoes: list
    #: (frame, leg, joint, 4, 4): the thigh, the shin and the foot, not scaled.
    legs: np.ndarray
    scale: float

    @property
    def jolt(self):
        """The most that the hips' move changes from one frame to the next."""
        return np.linalg.norm(np.diff(self.hips, 2, axis=0), axis=1).max()

    @property
    def turns(self):
        """(frame, leg, joint): in degrees, of each thigh, and of the bones below it against the one above."""
        axes = self.legs[..., :3, :3] / np.linalg.norm(self.legs[..., :3, :3], axis=-2, keepdims=True)
        local = np.concatenate((axes[:, :, :1], axes[:, :, :-1].swapaxes(-1, -2) @ axes[:, :, 1:]), axis=2)
        return np.degrees(np.arccos(np.clip(((local[1:] * local[:-1]).sum((-1, -2)) - 1) / 2, -1, 1)))

    def gaps(self):
        """For each foot, (frame, vertex): above the ground, or below 0 the distance to its nearest face."""
        strips = bpy.data.collections["Ground"].objects if "Ground" in bpy.data.collections else ()
        if not strips:
            return [shoe[..., 2] for shoe in self.shoes]
        corners, faces = [], []
        for strip in strips:
            faces += [[len(corners) + index for index in face.vertices] for face in strip.data.polygons]
            corners += [strip.matrix_world @ vertex.co * self.scale for vertex in strip.data.vertices]
        tree, down = BVHTree.FromPolygons(corners, faces), Vector((0, 0, -1))

        def gap(point):
            top = tree.ray_cast((*point[:2], point[2] + 9), down)[0]
            above = point[2] - top.z if top else 9.0
            return above if above >= 0 else -tree.find_nearest(point)[3]

        return [np.array([list(map(gap, frame)) for frame in shoe.tolist()]) for shoe in self.shoes]

    def slides(self, gaps):
        """For each contact, the sum of each frame's least move of a vertex that touches the ground."""
        found = []
        for shoe, gap in zip(self.shoes, gaps, strict=True):
            touches = (gap[1:] < 0.01) & (gap[:-1] < 0.01)
            moves = np.where(touches, np.linalg.norm(np.diff(shoe[..., :2], axis=0), axis=-1), np.inf).min(
                axis=1
            )
            found += [moves[first:after].sum() for first, after in runs(touches.any(axis=1))]
        return np.array(found)


def walk_of(rig, frames, most=60):
    """With at most about so many vertices of each foot's lower half."""
    body, bones, scale = body_of(read_skeleton(rig)), rig.pose.bones, UNIT / leg_length(rig)
    shoes = [_shoe(rig, bones[leg.bones[-1]], most) for leg in body.legs]
    hips, skins, legs = [], [], []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        points = {mesh: _vertices(mesh) for mesh in {mesh for shoe in shoes for mesh in shoe}}
        hips.append(rig.matrix_world @ bones[body.hips].head)
        legs.append([[rig.matrix_world @ bones[bone].matrix for bone in leg.bones] for leg in body.legs])
        ends = (np.array(leg[-1].translation)[None] for leg in legs[-1])
        skins.append(
            [
                np.concatenate([points[m][own] for m, own in shoe.items()] or [end])
                for shoe, end in zip(shoes, ends, strict=True)
            ]
        )
    return Walk(
        np.array(hips) * scale,
        [np.array(each) * scale for each in zip(*skins, strict=True)],
        np.array(legs),
        scale,
    )


def _shoe(rig, foot, most):
    """By mesh, the vertices that weigh most on a foot or the bones below it."""
    names, found = {bone.name for bone in (foot, *foot.children_recursive)}, {}
    for mesh in (each for each in bpy.context.scene.objects if each.type == "MESH"):
        groups = {
            group.index for group in mesh.vertex_groups if group.name in names and mesh.find_armature() == rig
        }
        own = [
            vertex.index
            for vertex in (mesh.data.vertices if groups or mesh.parent_bone in names else ())
            if not groups
            or (vertex.groups and max(vertex.groups, key=lambda each: each.weight).group in groups)
        ]
        if own:
            found[mesh] = own[:: len(own) // most + 1]
    return found


def _vertices(obj):
    mesh = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    points, matrix = np.empty((len(mesh.vertices), 3), np.float32), np.array(obj.matrix_world)
    mesh.vertices.foreach_get("co", points.ravel())
    return points @ matrix[:3, :3].T + matrix[:3, 3]
