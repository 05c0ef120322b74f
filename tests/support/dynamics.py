"""A rig with a chain that swings, and a scene round it, without Blender."""

import numpy as np

from animgraph.runtime import Bone, Layout, Quat, Rig, Skeleton, Transform
from animgraph.runtime.maths.transforms import IDENTITY
from animgraph.runtime.nodes.dynamics.own_skin import OWN_SKIN
from animgraph.runtime.nodes.dynamics.wind_fields import WIND_FIELDS

from .graphs import clip, keyed_clip, link, player

#: The chain's bones 'c0', 'c1' and so on are this long. They run along Y from TOP.
STEP = 0.2
TOP = np.array([0.0, 0.0, 1.5])
#: With these, a particle only goes where forces and colliders put it.
LIMP = {"damping": 1, "stiffness": 0}


def bone(name, parent, head, angles=(0, 0, 0), size=1.0, **more):
    rest = Transform.of(np.multiply(head, size), Quat.from_euler(angles))
    return Bone(name, parent, np.array(rest.rows), length=STEP * size, **more)


def chain(count, name="c", x=0.0, size=1.0, **more):
    heads = [np.add(TOP, (x, STEP * i, 0)) for i in range(count)]
    below = [bone(f"{name}{i}", f"{name}{i - 1}", heads[i], size=size, **more) for i in range(1, count)]
    return [bone(f"{name}0", "head", heads[0], size=size), *below]


def transform_of(location=(0, 0, 0), angles=(0, 0, 0), scale=(1, 1, 1)):
    return Transform.of(location, Quat.from_euler(angles), scale)


def action(name="move", seconds=3, **bones):
    """Each bone has a function of the time that gives its transform from rest."""
    frames, channels = np.arange(seconds * 120 + 1), {}
    for key, path in bones.items():
        parts = [path(frame / 120).parts() for frame in frames]
        for kind, index in (("location", 0), ("rotation_quaternion", 1), ("scale", 2)):
            channels |= {(key, kind, i): row for i, row in enumerate(np.array([p[index] for p in parts]).T)}
    return keyed_clip(name, channels, frames, rate=120.0)


def held(**bones):
    return action(seconds=1, **{name: lambda t, at=at: at for name, at in bones.items()})


def shake(t, size=1.0):
    """Smooth, and still at the start."""
    wave = (1 - np.cos(2 * np.pi * t)) / 2
    return transform_of(np.multiply((0.25, 0, 0.1), wave * size), (0.3 * wave, 0, 0.8 * wave))


def tour(t, size=1.0):
    wave = (1 - np.cos(np.pi * t)) / 2
    return transform_of(np.multiply((1.5, 0.5, 0), wave * size), (0.3 * wave, 0, 1.5 * wave))


STILL, SHAKE = held(head=IDENTITY), action(head=shake)


def swing(pose="move", **settings):
    return {"type": "bone_dynamics", "pose": link(pose), "root_bone": "c0", **settings}


class Scene:
    """`paths` gives the transform of the 'rig' and of each object by the time."""

    def __init__(self, rate, paths, scene_forces, collections):
        self.rate, self.paths, self.scene_forces, self.collections = rate, paths, scene_forces, collections
        self.queries = []

    def error(self, query):
        return f"there is no object '{query.name}'" if query.name and query.name not in self.paths else ""

    def read(self, frame):
        return [self._reading(query, frame / self.rate) for query in self.queries]

    def collision_objects(self, collection):
        return self.collections.get(collection, [] if collection[:1] in (WIND_FIELDS, OWN_SKIN) else None)

    def _reading(self, query, time):
        path = self.paths.get(query.name or query.kind)
        return self.scene_forces if query.kind == "weather" else path(time) if path else query.default


class Shot:
    """The rig on a timeline from frame 0. By default its graph is the clip 'move' into the node 'swing'.

    `keys` gives parameters as functions of the frame. A setting that is a function is keyed so too.
    """

    def __init__(
        self,
        bones=None,
        clips=(STILL,),
        nodes=None,
        *,
        rate=60.0,
        size=1.0,
        paths=None,
        wind=(0, 0, 0),
        scene_gravity=(0, 0, -9.8),
        collections=None,
        keys=None,
        rig=None,
        sections=None,
        **settings,
    ):
        body = [bone("root", None, (0, 0, 0)), bone("head", "root", TOP, size=size)]
        self.skeleton = Skeleton(body + (bones or chain(4, size=size)))
        keyed = {f"keyed_{name}": value for name, value in settings.items() if callable(value)}
        settings |= {name.removeprefix("keyed_"): link(name) for name in keyed}
        keys = (keys or {}) | keyed
        kinds = {bool: "boolean", tuple: "vector"}
        types = {
            k: "trigger" if k == "teleport" else kinds.get(type(v(0)), "number") for k, v in keys.items()
        }
        scene = Scene(rate, paths or {}, (*wind, *scene_gravity), collections or {})
        self.player = played = player(
            {"move": clip("move"), "swing": swing(**settings)} | (nodes or {}),
            clips,
            types,
            layout=Layout(tuple(self.skeleton.index)),
            rate=rate,
            rig=Rig(lambda: self.skeleton, scene=scene, **(rig or {})),
            **(sections or {}),
        )
        scene.queries, declared = played.instance.context.queries, played.instance.context.parameters
        played.inputs = lambda frame: tuple(
            keys[name](frame) if name in keys else each.initial for name, each in declared.items()
        )

    def result(self, frame, name="swing"):
        self.player.pose(frame)
        return next(node for node in self.player.instance.nodes if node.node_name == name).state.result

    def points(self, frame):
        """The particles, in the order of their depth."""
        return self.result(frame).points

    def matrices(self, frame):
        """Those of the bones beneath the head."""
        return self.skeleton.matrices(self.player.pose(frame))[2:]

    def heads(self, frame):
        return self.matrices(frame)[:, :3, 3]

    def joints(self, frame):
        """The heads, and the last bone's tail."""
        matrices = self.matrices(frame)
        tail = matrices[-1, :3, 3] + matrices[-1, :3, 1] * self.skeleton.bones[-1].length
        return np.vstack((matrices[:, :3, 3], tail))

    def tip(self, frame):
        return self.joints(frame)[-1]

    def messages(self, frame):
        self.player.pose(frame)
        return " | ".join(problem.message for problem in self.player.problems)


def pendulum(**settings):
    """One bone, whose tip is the only particle that moves."""
    return Shot(chain(1), **LIMP | settings)


def pushed(move):
    """Where a pendulum's tip ends up that one step moves by this from rest."""
    way = np.add(move, (0, STEP, 0))
    return TOP + way * (STEP / np.linalg.norm(way))


def assert_near(found, expected, tolerance=1e-9):
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance, equal_nan=False)


SPACES = ("component_space", "world_space", "base_bone_space")
DOWN = (0, 0, -9.8)
REST = TOP + np.outer(range(5), (0, STEP, 0))
SYNC = [{"bone": "knee", "target_root": "c1"}]
KNEE = bone("knee", "root", (0, 0, 0.5))


def in_space(space, **settings):
    return {"simulation_space": space, "simulation_base_bone": "head", **settings}


def lengths(joints):
    return np.linalg.norm(np.diff(joints, axis=0), axis=1)
