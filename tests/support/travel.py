"""Clips that are authored as armature-space matrices, which root motion must reproduce."""

from math import sin

import numpy as np
from numpy.linalg import inv, matrix_power

from animgraph.runtime import Bone, Layout, Rig, Skeleton
from support.graphs import clip, keyed_clip, link, player
from support.matrices import quaternion, rotation_vector, transform

#: The parent and the rest matrix of each bone. No bone's axes are those of the rig.
BONES = {
    "root": (None, transform((0, 0, 0), (0.5, 0.2, -0.3))),
    "hips": ("root", transform((0, 0.1, 1), (1.4, 0, 0.2))),
    "spine": ("hips", transform((0, 0.1, 1.4), (1.5, 0, 0))),
    "thigh.L": ("hips", transform((0.2, 0, 0.9), (-1.5, 0, 0))),
    "thigh.R": ("hips", transform((-0.2, 0, 0.9), (-1.5, 0, 0))),
    "foot.L": ("thigh.L", transform((0.2, 0, 0.1), (0.2, 0, 0))),
    "foot.R": ("thigh.R", transform((-0.2, 0, 0.1), (0.2, 0, 0))),
}
ALL = {"root_horizontal": True, "root_vertical": True, "root_yaw": True}
CUTS = {"transition_in_duration": 0, "transition_out_duration": 0}


def matrix_of(x=0.0, y=0.0, z=0.0, yaw=0.0):
    return transform((x, y, z), (0, 0, yaw))


def swerve(t):
    """Where the character is after `t` seconds, as the arguments of `matrix_of`."""
    return 0.5 * t * t, -2 * t, 0.3 * t, 0.8 * t + 0.2 * sin(5 * t)


def path(t):
    return matrix_of(*swerve(t))


def captured(t):
    """The same, begun somewhere else and facing another way."""
    return matrix_of(3, -2, 0, 1.1) @ path(t)


class Character:
    def __init__(self, bones=BONES, space=None):
        """`space` turns the whole rig and its motion within the armature."""
        self.space = np.identity(4) if space is None else space
        self.rest = {name: rest for name, (_, rest) in bones.items()}
        self.skeleton = Skeleton(
            Bone(name, parent, self.space @ rest) for name, (parent, rest) in bones.items()
        )

    def action(self, name, motion, frames=10, bones=("root",)):
        """A clip that carries bones from rest by `motion`, with a key on each tenth of a second."""
        channels = {}
        for bone in bones:
            bases = [inv(self.rest[bone]) @ motion(f / 10) @ self.rest[bone] for f in range(frames + 1)]
            quaternions = np.array([quaternion(rotation_vector(basis)) for basis in bases])
            quaternions[1:] *= np.cumprod(np.sign((quaternions[1:] * quaternions[:-1]).sum(axis=1)))[:, None]
            channels |= {(bone, "location", i): [basis[i, 3] for basis in bases] for i in range(3)}
            channels |= {(bone, "rotation_quaternion", i): quaternions[:, i] for i in range(4)}
        return keyed_clip(name, channels, range(frames + 1))

    def play(self, nodes, clips, *more, mode="object", rate=10.0, sets=None, output=None, **rig):
        output = {"type": "output", "pose": link(list(nodes)[-1]), "root_motion": mode, **(output or {})}
        layout, rig = Layout(tuple(self.rest)), Rig(lambda: self.skeleton, **rig)
        return player(
            nodes | {"out": output}, clips, *more, layout=layout, rate=rate, rig=rig, sets=sets or {}
        )

    def moved(self, played, frame, bone="root"):
        """What takes a bone from rest to its transform in the pose."""
        matrix = self.skeleton.matrices(played.pose(frame))[self.skeleton.index[bone]]
        return inv(self.space) @ matrix @ inv(self.rest[bone])


HERO = Character()
SWERVE = HERO.action("go", path)
WALK = HERO.action("walk", lambda t: matrix_of(y=-t))
STRAFE = HERO.action("strafe", lambda t: matrix_of(x=3 * t), 5)
IDLE = HERO.action("idle", lambda t: matrix_of())
WAVE = HERO.action("wave", lambda t: transform(vector=(0.2 * t, 0, 0)), bones=("spine",))
GAITS = [WALK, STRAFE, IDLE, WAVE]
NODES = {each.name: clip(each.name, **ALL) for each in GAITS}


def travelled(played, frame):
    return matrix_of(*played.plan(frame).root_delta)


def looped(motion, t, start=0.0, end=1.0):
    """The travel after `t` seconds, which may be negative, of a loop over a part of `motion`."""
    cycles, rest = divmod(round(t, 9), end - start)
    return (
        matrix_power(motion(end) @ inv(motion(start)), int(cycles))
        @ motion(start + rest)
        @ inv(motion(start))
    )
