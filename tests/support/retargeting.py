"""Retargeting without Blender: clips from rotations in armature space, and four-legged animals."""

from dataclasses import replace

import numpy as np

from animgraph.runtime import Bone, Channel, Clip, Layout, Skeleton, Spline
from animgraph.runtime.animation.blending import resolve
from animgraph.runtime.animation.clip import POSE_CHANNELS
from animgraph.runtime.maths import rotations
from animgraph.runtime.retarget.retarget_rig import RetargetRig
from animgraph.runtime.retarget.retargeting import retarget
from animgraph.runtime.rig.skeleton import RigSamples

RATE = 30


def at(name, parent, position):
    """A bone whose axes are the armature's."""
    rest = np.identity(4)
    rest[:3, 3] = position
    return Bone(name, parent, rest)


def with_bones(skeleton, *bones):
    deforming = skeleton.samples.deforming and skeleton.samples.deforming | {bone.name for bone in bones}
    samples = replace(skeleton.samples, deforming=deforming)
    return Skeleton([*skeleton.bones, *bones], skeleton.bone_map, samples=samples)


def clip_of(turns=None, moves=None, scales=None):
    """Each gives (frame, 3) by bone: rotation vectors, locations and scales."""
    parts = [each or {} for each in (turns, moves, scales)]
    count = max(len(values) for part in parts for values in part.values())
    frames, channels, splines = np.arange(float(count)), [], []
    for name in dict.fromkeys(name for part in parts for name in part):
        turn, move, scale = (
            np.broadcast_to(np.array(part.get(name, rest), float), (count, 3))
            for part, rest in zip(parts, (0, 0, 1), strict=True)
        )
        channels += [Channel(name, *channel) for channel in POSE_CHANNELS]
        splines += [
            Spline.through(frames, v) for v in np.hstack((move, rotations.from_vector(turn), scale)).T
        ]
    return Clip("Take", tuple(channels), Spline.stack(splines, 0.0, count - 1.0), 0.0, count - 1.0, RATE)


def played(clip, skeleton):
    """By bone, (frame, 4, 4) in armature space."""
    pose = clip.sampler(Layout(tuple(skeleton.index)))(np.arange(clip.end + 1)[:, None])
    return dict(zip(skeleton.index, skeleton.matrices(resolve(pose)).swapaxes(0, 1), strict=True))


def retargeted(clip, source, target, **options):
    rigs = RetargetRig("the source", source), RetargetRig("the target", target)
    return played(retarget(clip, *rigs, **options), target)


def with_poses(skeleton, clip):
    """With sample poses from a clip, as an import takes them."""
    pose = clip.sampler(Layout(tuple(skeleton.index)))(np.arange(clip.end + 1)[:, None])
    poses = dict(zip(skeleton.index, resolve(pose).data[:, :7].transpose(2, 0, 1), strict=True))
    return Skeleton(skeleton.bones, skeleton.bone_map, samples=replace(skeleton.samples, poses=poses))


def animal(height=1.0, length=1.5, segments=2, spine=2, neck=1, tail=3):
    """It faces -Y, and its bones are named for their joints. Its legs have one, two or three segments."""
    bones = [at("hips", None, (0, length / 2, 1.1 * height))]

    def add_chain(parent, names, positions):
        for name, position in zip(names, positions, strict=False):
            bones.append(at(name, parent, position))
            parent = name
        return parent

    def add_line(parent, part, count, start, way):
        names = [f"{part}_{i + 1}" for i in range(count)]
        return add_chain(parent, names, [np.add(start, np.multiply(way, i / count)) for i in range(count)])

    chest = add_line("hips", "spine", spine, (0, length / 4, 1.1 * height), (0, -0.7 * length, 0))
    nape = add_line(chest, "neck", neck, (0, -0.55 * length, 1.1 * height), (0, -0.3, 0.3 * height))
    add_chain(nape, ["head"], [(0, -0.55 * length - 0.3, 1.4 * height)])
    add_line("hips", "tail", tail, (0, length / 2 + 0.3 * height, 1.1 * height), (0, height, 0))
    shape = {
        1: [(0, 1)],
        2: [(0, 1), (-0.15, 0.52), (0, 0.05)],
        3: [(0, 1), (-0.15, 0.68), (0.1, 0.35), (0, 0.05)],
    }[segments]
    for side, x in (("left", 0.2 * height), ("right", -0.2 * height)):
        for parent, sign, parts in (
            ("hips", 1, "thigh shin foot toe"),
            (chest, -1, "upper_arm forearm hand front_toe"),
        ):
            positions = [(x, sign * (length / 2 + y * height), z * height) for y, z in shape]
            add_chain(parent, [f"{side}_{part}" for part in parts.split()], positions)
    skin = np.array([bone.rest[:3, 3] * (1, 1, z) for bone in bones[-8:] for z in (0, 1)])
    return Skeleton(bones, {bone.name: bone.name for bone in bones}, samples=RigSamples(skin))
