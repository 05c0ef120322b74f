"""A person and an animal that walk by formula, for the nodes that turn the whole body. Both face -Y."""

import cmath
import math

import numpy as np

from animgraph.runtime import Bone, Layout, Rig, Skeleton, Vec, evaluate
from animgraph.runtime.rig.scene_query import CollisionObject, CurvePoints
from support import strides
from support.controls import Stage, composed
from support.graphs import clip, link, player
from support.matrices import transform

#: Of the clip 'Walk'.
SPEED, RATE = 1.1, strides.RATE
CLIPS = [
    strides.as_clip(strides.stepping(1, travels=True), "Walk"),
    strides.as_clip(strides.stepping(4, travels=True, turn=2.0), "Turn"),
    strides.as_clip(strides.breathing(), "Idle"),
]
WALK = clip("Walk", root_horizontal=True, root_steady=True)


def _skeleton(trunk, arm, carrier):
    joints = {name: joint for name, joint in strides.JOINTS.items() if name != "head"} | trunk
    for side, sign in (("L", 1), ("R", -1)):
        parent = carrier
        for part, (x, y, z) in zip(("upper_arm", "forearm", "hand"), arm, strict=True):
            joints[f"{part}.{side}"], parent = (parent, sign * x, y, z), f"{part}.{side}"
    return Skeleton(Bone(name, parent, transform(at)) for name, (parent, *at) in joints.items())


PERSON = _skeleton(
    {
        "spine": ("hips", 0, 0, 1.1),
        "chest": ("spine", 0, 0, 1.3),
        "neck": ("chest", 0, 0, 1.5),
        "head": ("neck", 0, 0, 1.6),
    },
    [(0.2, 0, 1.45), (0.45, 0, 1.45), (0.7, 0, 1.45)],
    "chest",
)
_TAIL = {"tail1": ("hips", 0, 0.2, 1), "tail2": ("tail1", 0, 0.6, 1), "tail3": ("tail2", 0, 1, 1)}
_FRONT_LEG = [(0.1, -1.2, 0.95), (0.1, -1.1, 0.5), (0.1, -1.2, 0.08)]
_NECK = {"neck": ("chest", 0, -1.3, 1.05), "head": ("neck", 0, -1.8, 1.3)}
ANIMAL = _skeleton(
    {"spine": ("hips", 0, -0.4, 1), "chest": ("spine", 0, -0.8, 1)} | _NECK | _TAIL, _FRONT_LEG, "chest"
)
#: All its parts hang from the hips.
LOOSE_ANIMAL = _skeleton(_NECK | {"neck": ("hips", 0, -1.3, 1.05)} | _TAIL, _FRONT_LEG, "hips")


class Course(Stage):
    def __init__(self, points, rig):
        super().__init__(rig=rig, Path=np.identity(4), Deck=np.identity(4))
        self._points = CurvePoints(tuple(Vec(point.real, point.imag) for point in points), False)

    def path(self, _curve):
        return self._points

    def collision_objects(self, collection):
        """A platform that is never under a foot."""
        misses = dict.fromkeys(("nearest", "cast"), lambda *_: None)
        return [CollisionObject(collection, is_animated=True, is_platform=True, **misses)]


def bend(radius, straight=3.0):
    """As X + iY: straight ahead, and then three quarters of a circle to the left."""
    arc = radius - 1j * straight - radius * np.exp(1j * np.linspace(0, 1.5 * math.pi, 200))
    return np.concatenate(([0], arc))


def circling(radius, speed, ahead=0.0):
    """Keys that take the rig round to the left. The point that is so far `ahead` keeps to the circle."""

    def matrix(frame):
        angle = speed / radius * frame / RATE
        place = -radius * cmath.rect(1, angle)
        return composed((place.real, place.imag, 0), (0, 0, angle)) @ composed((0, ahead, 0))

    return matrix


def follow(**settings):
    return {"type": "follow_path", "object": "Path", "speed": SPEED, "acceleration": 0} | settings


def walker(*nodes, body=PERSON, source=WALK, curve=(), rig=None, root_motion="object", more=None, **inputs):
    """The nodes act in turn. Each of the `inputs` is a parameter, as a function of the frame."""
    graph = (more or {}) | {"source": source}
    for index, node in enumerate(nodes):
        graph[f"n{index}"] = {"pose": link(list(graph)[-1])} | node
    graph["out"] = {"type": "output", "pose": link(list(graph)[-1]), "root_motion": root_motion}
    kinds = {bool: "trigger", tuple: "vector"}
    declared = {name: kinds.get(type(each(0)), "number") for name, each in inputs.items()}
    stage, layout = (
        Course(curve, rig or np.identity(4)),
        Layout(tuple(body.index), ("XYZ",) * len(body.bones)),
    )
    played = player(graph, CLIPS, declared, layout=layout, rate=RATE, rig=Rig(lambda: body, scene=stage))
    stage.queries, names = played.instance.context.queries, played.instance.context.parameters
    played.inputs = lambda frame: tuple(inputs[name](frame) if name in inputs else False for name in names)
    return played


def joints(played, frames):
    """By bone, (frame, 3) in the world."""
    context, found = played.instance.context, []
    for frame in frames:
        plan, rig = played.plan(frame), context.rig.scene.objects["rig"]
        world = rig(frame) if callable(rig) else rig
        if context.rig.root_motion == "object":
            world = world @ np.array(context.ground.transform(plan.root_delta).rows)
        found.append((world @ context.skeleton.matrices(evaluate(plan)))[:, :3, 3])
    return dict(zip(context.skeleton.index, np.swapaxes(found, 0, 1), strict=True))


def level(points):
    return points[..., 0] + 1j * points[..., 1]


def facing(at, part):
    """In degrees to the left of -Y, by a pair of joints."""
    return np.angle(level(at[f"{part}.L"] - at[f"{part}.R"]), deg=True)
