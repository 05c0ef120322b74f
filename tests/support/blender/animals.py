"""Animals on rough ground: one that is made by formula, and the measuring of any as Blender shows it."""

import math
from typing import NamedTuple

import bpy
import numpy as np

from animgraph.animgraph_addon.storage.armature import read_skeleton
from animgraph.runtime.analysis.feet import find_all_feet
from animgraph.runtime.analysis.gait import runs
from animgraph.runtime.rig.ground_space import GroundSpace
from support.blender.scenes import attach, evaluated, go, world_matrices
from support.graphs import clip, link

#: The height of the ground so far ahead of the animal and to its left, where a leg is 0.9 long.
GROUNDS = {
    "flat": lambda ahead, _left: 0 * ahead,
    "up": lambda ahead, _left: 0.2 * ahead,
    "down": lambda ahead, _left: -0.2 * ahead,
    "across": lambda _ahead, left: 0.2 * left,
    "upstairs": lambda ahead, _left: 0.17 * np.maximum(np.floor((ahead - 1.5) / 0.4), 0),
    "downstairs": lambda ahead, _left: -0.17 * np.maximum(np.floor((ahead - 1.5) / 0.4), 0),
}


class Figures(NamedTuple):
    """Lengths are in centimetres, where a leg is 90 long. Angles are in degrees."""

    #: The mean for a contact, and the deepest that the skin of a foot goes.
    slide: float
    depth: float
    #: Of the joints of the legs, the one whose largest turn in a frame has grown most, and by what factor.
    turn: float
    joint: str
    #: The factor by which the largest turn of any bone of the legs has grown, in the world.
    fastest: float
    #: How far the line from the hips to the shoulders has risen at the end, and its largest change of speed.
    pitch: float
    jolt: float


class Animal:
    """A rig that walks straight ahead under Foot Lock."""

    def __init__(self, rig, action, frames=61, **playing):
        """`playing` are settings of the Clip node."""
        attach(rig, {"walk": clip(action, **playing)})
        go(1)
        self.playing = playing
        self.rig, self.action, ground = rig, action, GroundSpace(read_skeleton(rig))
        self.feet, world = find_all_feet(ground), np.array(rig.matrix_world)
        self.names = [each.name for each in ground.skeleton.bones]
        self.order = [rig.pose.bones.find(name) for name in self.names]
        self.parents, self.rest = ground.skeleton.parents, world @ ground.body.stance
        self.tops = [leg.bones[0] for leg in ground.body.legs]
        chains = [[*leg.bones, *[leg.toe] * (leg.toe is not None)] for leg in ground.body.legs]
        self.joints = [each for chain in chains for each in chain]
        #: What 1 is in the units of the scene: a hind leg, from the hip to its last joint, is 0.9.
        self.unit = np.linalg.norm(np.diff(self.rest[chains[0], :3, 3], axis=0), axis=1).sum() / 0.9
        ahead = world[:3, :3] @ ground.forward
        self.ahead = ahead / np.linalg.norm(ahead)
        self.left = np.cross((0, 0, 1), self.ahead)
        self.origin = self.rest[self.tops, :3, 3].mean(axis=0) * (1, 1, 0) + (0, 0, world[2, 3])
        self.height = GROUNDS["flat"]
        self.source = self.shown(range(1, 1 + frames))

    def posed(self, nodes, frames):
        attach(self.rig, nodes)
        return self.shown(frames)

    def shown(self, frames):
        return np.array([world_matrices(self.rig, frame)[self.order] for frame in frames])

    def lay(self, name):
        """Makes that ground the only mesh of the collection 'Ground'."""
        if "Ground" in bpy.data.collections:
            bpy.data.batch_remove([*bpy.data.collections["Ground"].objects, bpy.data.collections["Ground"]])
        self.height = GROUNDS[name]
        marks = [-9, *(1.5 + 0.4 * i + gap for i in range(1, 90) for gap in (-1e-5, 1e-5))]
        points = [
            self.origin + self.unit * (self.ahead * a + self.left * b + (0, 0, self.height(a, b)))
            for a in marks
            for b in (-9, 9)
        ]
        mesh = bpy.data.meshes.new("Ground")
        mesh.from_pydata(points, [], [(i, i + 2, i + 3, i + 1) for i in range(0, len(points) - 2, 2)])
        bpy.context.scene.collection.children.link(collection := bpy.data.collections.new("Ground"))
        collection.objects.link(bpy.data.objects.new("Ground", mesh))

    def walk(self, ground, frames=range(1, 61), warp=None, **settings):
        """(frame, bone, 4, 4), and the points of the feet's skin on each frame."""
        self.lay(ground)
        nodes = {"walk": clip(self.action, root_horizontal=True, root_source="feet", **self.playing)}
        if warp:
            nodes["warp"] = {"type": "stride_warp", "pose": link("walk"), "stride_scale": warp}
        nodes["feet"] = {"type": "foot_lock", "pose": link(list(nodes)[-1]), "ground": "Ground", **settings}
        attach(self.rig, nodes | {"out": {"type": "output", "pose": link("feet"), "root_motion": "object"}})
        soles = self._soles()
        shown = [(world_matrices(self.rig, frame)[self.order], _skin(soles)) for frame in frames]
        return tuple(map(np.array, zip(*shown, strict=True)))

    def above(self, points):
        """The height of points over the ground, in the unit."""
        points = (points - self.origin) / self.unit
        return points[..., 2] - self.height(points @ self.ahead, points @ self.left)

    def depth(self, points):
        """How far points are inside the ground, which in a stair may be from its riser."""
        shifts = np.linspace(-0.1, 0.1, 41)
        depths = [np.hypot(s, np.minimum(self.above(points + self.ahead * s * self.unit), 0)) for s in shifts]
        return np.min(depths, axis=0)

    def turns(self, posed, is_local=True):
        """(frame, joint): how far each bone of the legs turns, against its parent or in the world."""
        own = posed[:, self.joints]
        own = np.linalg.inv(posed[:, [self.parents[each] for each in self.joints]]) @ own if is_local else own
        axes = own[..., :3, :3] / np.linalg.norm(own[..., :3, :3], axis=-2, keepdims=True)
        return np.degrees(2 * np.arcsin(np.linalg.norm(np.diff(axes, axis=0), axis=(-1, -2)) / math.sqrt(8)))

    def bends(self, posed, names):
        """(frame, joint): the degrees by which a line of bones is bent at each joint, seen from the side."""
        segments = np.diff(posed[:, [self.names.index(name) for name in names]][..., :3, 3], axis=1)
        above, below = segments[:, :-1], segments[:, 1:]
        return np.degrees(np.arctan2(np.cross(above, below) @ self.left, (above * below).sum(axis=-1)))

    def heights(self, posed):
        """(frame, foot): how far the last joint of each foot is above where it stands, in the unit."""
        return np.transpose(
            [self.above(f.points(posed[:, f.bones[-1]])) - self._planted(f) for f in self.feet]
        )

    def tilts(self, posed):
        """The pitch and the roll on each frame, in degrees, as the tops of the legs show them."""
        tops = posed[:, self.tops][..., :3, 3]
        along = tops[:, -2:].mean(axis=1) - tops[:, :2].mean(axis=1)
        aside = (tops[:, ::2] - tops[:, 1::2]).mean(axis=1)
        return [np.degrees(np.arctan2(v[:, 2], np.hypot(v[:, 0], v[:, 1]))) for v in (along, aside)]

    def measure(self, posed, skin):
        slides = []
        for foot, heights in zip(self.feet, self.heights(posed).T, strict=True):
            track = foot.points(posed[:, foot.bones[-1]])
            steps = np.linalg.norm(np.diff(track[:, :2], axis=0), axis=1) / self.unit
            slides += [steps[a : b - 1].sum() for a, b in runs(heights < np.quantile(heights, 0.1) + 0.01)]
        # A joint that hardly turns in the source is allowed what a slow one does.
        ratios = self.turns(posed).max(axis=0) / np.maximum(self.turns(self.source).max(axis=0), 5)
        own = self.tilts(self.source)[0]
        pitch = self.tilts(posed)[0][: len(own)] - own[: len(posed)]
        return Figures(
            100 * np.mean(slides or [np.nan]),
            100 * self.depth(skin).max(initial=0),
            ratios.max(),
            self.names[self.joints[ratios.argmax()]],
            self.turns(posed, False).max() / self.turns(self.source, False).max(),
            pitch[-12:].mean(),
            np.abs(np.diff(pitch, 2)).max(),
        )

    def _planted(self, foot):
        return (foot.points(self.rest[foot.bones[-1]])[2] - self.origin[2]) / self.unit

    def _soles(self):
        """For each mesh of the rig, the vertices that are near the floor at rest."""
        found = {}
        for obj in bpy.data.objects:
            if any(each.type == "ARMATURE" and each.object == self.rig for each in obj.modifiers):
                for each in obj.modifiers:
                    each.show_viewport = each.type in ("ARMATURE", "MIRROR")
                found[obj] = slice(None)
        self.rig.data.pose_position = "REST"
        for obj in found:
            heights = _skin({obj: slice(None)})[:, 2] - evaluated(self.rig).matrix_world[2][3]
            found[obj] = np.flatnonzero(heights < 0.1 * self.unit)
        self.rig.data.pose_position = "POSE"
        return found


def _skin(vertices):
    found = [np.empty((0, 3))]
    for obj, chosen in vertices.items():
        shown = evaluated(obj)
        points, world = np.empty(3 * len(shown.data.vertices), "f"), np.array(shown.matrix_world)
        shown.data.vertices.foreach_get("co", points)
        found.append(points.reshape(-1, 3)[chosen] @ world[:3, :3].T + world[:3, 3])
    return np.concatenate(found)
