"""Posed rigs for controls to work on, and a scene for them to read."""

import numpy as np

from animgraph.runtime import Bone, Layout, Rig, Skeleton
from support.graphs import clip, link, player
from support.matrices import held, rotation, transform


def unit(vector):
    return np.divide(vector, np.linalg.norm(vector))


def across(vector, axis):
    """The unit part of a vector at right angles to a unit axis."""
    return unit(vector - axis * np.dot(vector, axis))


def angle(a, b):
    return np.arctan2(np.linalg.norm(np.cross(a, b)), np.dot(a, b))


def arc(start, end, share=1.0):
    """The 3x3 matrix of the shortest turn from one direction to another."""
    axis = np.cross(start, end)
    return rotation(axis / (np.linalg.norm(axis) or 1.0) * angle(start, end) * share)


def euler(angles):
    x, y, z = (rotation(row) for row in np.diag(angles))
    return z @ y @ x


def composed(location=(0, 0, 0), angles=(0, 0, 0), scale=(1, 1, 1)):
    matrix = transform(location)
    matrix[:3, :3] = euler(angles) * scale
    return matrix


def point(matrix, offset=(0, 0, 0)):
    return matrix[:3, :3] @ offset + matrix[:3, 3]


def posed(location=(0, 0, 0), turn=(0, 0, 0), scale=(1, 1, 1)):
    return location, turn, scale


def keyed(played, keys):
    """Steer parameters by their values by the frame from which they hold. Choices are given by name."""
    parameters = played.instance.context.parameters

    def value(name, frame):
        parameter, values = parameters[name], keys.get(name, {})
        if not (past := [at for at in values if at <= frame]):
            return parameter.initial
        found = values[max(past)]
        return parameter.choices.index(found) if parameter.type == "choice" else found

    played.inputs = lambda frame: tuple(value(name, frame) for name in parameters)
    return played


class Stage:
    """A scene. Each object, and the rig, is a 4x4 matrix or a function that gives one for a frame."""

    def __init__(self, **objects):
        self.objects, self.queries = {"rig": np.identity(4), **objects}, []

    def find(self, query):
        return self.objects.get("_".join(filter(None, (query.name, query.bone))) or "rig")

    def error(self, query):
        return f"Object '{query.name}' is missing" if self.find(query) is None else ""

    def read(self, frame):
        found = (self.find(query) for query in self.queries)
        return [tuple((each(frame) if callable(each) else each)[:3].ravel().tolist()) for each in found]


class Body:
    """Bones, and the pose in which the clip 'pose' holds them."""

    def __init__(self, bones, pose, curves=None):
        self.skeleton = Skeleton(bones)
        self.names = tuple(self.skeleton.index)
        self.layout = Layout(self.names, curves=tuple(curves or ()))
        known = {name: value for name, value in (curves or {}).items() if value is not None}
        self.clip = held("pose", pose, known)
        self.incoming = self.play().pose(0)
        self.before = self.matrices(self.incoming)

    def play(self, *nodes, keys=None, source=None, clips=(), rate=10.0, output=None, declared=None, **rig):
        """The nodes, named n0, n1 and so on, act in turn. `keys` declares parameters, as for `keyed`."""
        graph = {"source": source or clip("pose")}
        for i, node in enumerate(nodes):
            graph[f"n{i}"] = {"pose": link(list(graph)[-1]), **node}
        graph["out"] = {"type": "output", "pose": link(list(graph)[-1]), **(output or {})}
        kinds = {bool: "boolean", tuple: "vector"}
        parameters = {name: kinds.get(type(values[0]), "number") for name, values in (keys or {}).items()}
        played = player(
            graph,
            [self.clip, *clips],
            parameters | (declared or {}),
            layout=self.layout,
            rate=rate,
            rig=Rig(lambda: self.skeleton, **rig),
        )
        if "scene" in rig:
            rig["scene"].queries = played.instance.context.queries
        return keyed(played, keys or {})

    def matrices(self, pose):
        return dict(zip(self.names, self.skeleton.matrices(pose), strict=True))

    def at(self, played, frame=0):
        """The armature-space matrices on a frame on which nothing is wrong."""
        pose = played.pose(frame)
        assert not played.problems
        return self.matrices(pose)

    def after(self, *nodes, **more):
        return self.at(self.play(*nodes, **more))


def tree(pose=None, curves=None):
    """Bones a, b and c in a chain, and d on its own. No two have the same axes."""
    bones = [
        Bone("a", None, transform((0.1, 0, 1), (0.5, 0.2, -0.3))),
        Bone("b", "a", transform((0, 0.3, 1.5), (1.4, 0, 0.2))),
        Bone("c", "b", transform((0.4, 0.1, 2), (-0.6, 0.9, 0))),
        Bone("d", None, transform((-1, 0.5, 0), (0, 0.3, 1))),
    ]
    default = {
        "a": posed((0.1, 0.2, -0.1), (0.2, -0.4, 0.1)),
        "b": posed((0, 0.1, 0.2), (-0.3, 0.1, 0.5)),
        "c": posed((0.05, 0, 0), (0.1, 0.1, 0.3)),
        "d": posed((0.3, 0, 0), (0.7, 0, 0.2)),
    }
    return Body(bones, default | (pose or {}), curves)


def limb(lengths=(0.5, 0.4), bend=0.6, connected=True, **pose):
    """A base, then bones s0, s1 and so on end to end along their Y axes, then an end and its finger.

    Each segment after the first is bent about its X axis.
    """
    names = [*(f"s{i}" for i in range(len(lengths))), "end", "finger"]
    bones = [Bone("base", None, transform((0, 0, 1), (0.3, 0.1, 0.2)))]
    rest = transform((0.2, 0, 1.3), (0.2, 0.7, -1.2))
    for name, length in zip(names, (*lengths, 0.1, 0.1), strict=True):
        bones.append(Bone(name, bones[-1].name, rest, connected and name != "s0", length=length))
        rest = rest @ transform((0, length, 0))
    default = {name: posed(turn=(bend, 0, 0)) for name in names[1:-2]} | {
        "base": posed((0.1, -0.2, 0.1), (0.1, 0.3, -0.2)),
        "s0": posed(turn=(0.2, -0.1, 0.3)),
        "end": posed(turn=(0.1, 0.4, -0.2)),
    }
    scaled = {name: (*default[name][:2], scale) for name, scale in pose.items()}
    return Body(bones, default | scaled)


def legs(is_connected=False, inherits="FULL"):
    """The bones of a root, hips and two legs whose knees are a little bent."""
    heads = {"thigh": (0, 0.9), "shin": (-0.03, 0.5), "foot": (0, 0.08), "toe": (-0.13, 0.02)}
    bones = [Bone("root"), Bone("hips", "root", transform((0, 0, 0.95)))]
    for side, x in (("L", 0.1), ("R", -0.1)):
        for name, (y, z) in heads.items():
            parent = "hips" if name == "thigh" else bones[-1].name
            rest = transform((x, y, z), (1.5, 0, 0))
            bones.append(Bone(f"{name}.{side}", parent, rest, bool(is_connected), inherit_scale=inherits))
    return bones


def joints(matrices):
    """The heads of a limb's segments and of its end."""
    return np.array([m[:3, 3] for name, m in matrices.items() if name not in ("base", "finger")])


def spans(matrices):
    return np.linalg.norm(np.diff(joints(matrices), axis=0), axis=1)
