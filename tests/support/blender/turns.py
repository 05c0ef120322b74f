"""A character that stands under Foot Lock, decks for it to ride, and the measuring of its steps."""

from typing import NamedTuple

import bpy
import numpy as np

from animgraph.animgraph_addon.live.session import session
from animgraph.runtime.analysis.gait import runs
from animgraph.runtime.nodes.locomotion.foot_lock import FootLock
from support.blender.courses import add_slab
from support.blender.scenes import add_action, attach, play, world_matrices
from support.graphs import link


def stand(rig, pose, root_motion="in_place", **settings):
    nodes = {"pose": pose, "feet": {"type": "foot_lock", "pose": link("pose"), **settings}}
    attach(rig, nodes | {"out": {"type": "output", "pose": link("feet"), "root_motion": root_motion}})
    return rig


def animate(obj, interpolation="LINEAR", **channels):
    """Each of x, y, z, pitch, roll and yaw is given by frame."""
    addresses = [(path, axis) for path in ("location", "rotation_euler") for axis in range(3)]
    names = dict(zip(("x", "y", "z", "pitch", "roll", "yaw"), addresses, strict=True))
    play(obj, add_action("Move", obj, {names[name]: keys for name, keys in channels.items()}, interpolation))
    return obj


def add_deck(size=10, centre=(0, 0, 0), **channels):
    """A square in the collection 'Ground', which reaches so far each way from its origin."""
    deck = add_slab(0)
    deck.location = centre
    for vertex in deck.data.vertices:
        vertex.co *= size / 10
    return animate(deck, **channels) if channels else deck


class Steps(NamedTuple):
    """Lengths are scaled to a leg of 0.9."""

    #: (frame, foot, 2, 3): each ankle and toe.
    joints: np.ndarray
    #: (frame, foot): how far the toe is above where it is on the first frame.
    lifts: np.ndarray
    labels: list[str]
    #: (frame, bone, 4, 4), unscaled.
    posed: np.ndarray
    scale: float

    @property
    def slides(self):
        """The longest path of an ankle during one contact, and of a toe. An ankle moves as its foot rolls."""
        moves = np.linalg.norm(np.diff(self.joints[..., :2], axis=0), axis=-1)
        contacts = ((foot, a, b) for foot, lift in enumerate(self.lifts.T) for a, b in runs(lift < 0.02))
        return np.max([moves[a : b - 1, foot].sum(axis=0) for foot, a, b in contacts], axis=0)

    @property
    def are_up(self):
        return self.lifts > 0.01

    @property
    def order(self):
        return [self.labels[foot] for _, foot in np.argwhere(self.are_up[1:] & ~self.are_up[:-1])]


def legs_of(rig):
    nodes = session.rig(rig).player.instance.nodes
    return next(node for node in nodes if isinstance(node, FootLock)).solver


def steps_of(rig, frames, deck=None):
    """As Blender evaluates the bones, seen from the deck if there is one."""
    posed = []
    for frame in frames:
        shown = world_matrices(rig, frame)
        posed.append(np.linalg.inv(deck.matrix_world) @ shown if deck else shown)
    posed, solver = np.array(posed), legs_of(rig)
    bones, names = rig.pose.bones, [bone.name for bone in session.rig(rig).evaluator.ground.skeleton.bones]
    ends = [
        [foot.points(posed[:, bones.find(names[foot.bones[end]])]) for end in (0, -1)] for foot in solver.feet
    ]
    scale = 0.9 / (solver.legs[0].length * bpy.data.objects[rig.name].matrix_world.median_scale)
    joints = np.array(ends).transpose(2, 0, 1, 3) * scale
    lifts = joints[..., 1, 2] - joints[0, :, 1, 2]
    return Steps(joints, lifts, [foot.label for foot in solver.feet], posed, scale)
