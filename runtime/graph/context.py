"""What the nodes of one rig share."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from ..animation.clip import Clip
from ..errors import AnimGraphError, Problem, suggestion
from ..maths.transforms import Transform
from ..names import spelled
from ..rig.constraint_graph import ConstraintGraph
from ..rig.ground_space import GroundSpace
from ..rig.pose import Layout, Pose
from ..rig.posture import Posture
from ..rig.scene_query import CollisionObject, CurvePoints, Reading, SceneQuery
from ..rig.skeleton import Bone, Skeleton
from .parameters import Parameter, Values
from .phases import Phases
from .root_motion import RootMotionAccumulator
from .sets import SetStack
from .sleep import Sleep
from .tick import Tick

T = TypeVar("T")


class Event(NamedTuple):
    name: str
    #: The weight of its clip in the final pose, by the rules of the nodes in between.
    weight: float
    #: The node that sent it.
    node: str
    #: The scene frame on which it happened, with a fraction.
    frame: float


#: A trigger of this name tells that the rig has jumped, so that nothing should trail behind it.
TELEPORT = "teleport"
TELEPORT_PARAMETER = Parameter("trigger", False, description="The rig has jumped here, rather than moved")


class Scene(Protocol):
    """Answers a rig's scene queries."""

    def error(self, query: SceneQuery) -> str:
        """Why it cannot be answered, if it cannot."""

    def read(self, frame: int) -> Sequence[Reading]:
        """A reading for each of the context's `queries`."""

    def collision_objects(self, collection: str) -> Sequence[CollisionObject] | None:
        """The objects in a collection, or None if there is no such collection."""

    def path(self, curve: str) -> CurvePoints | str:
        """The points of a curve object in its own space, or why it has none."""


@dataclass(frozen=True)
class Rig:
    """What makes one rig play a graph differently from another."""

    #: Called only if a node needs the bones at rest. Without it, no bone has a parent.
    skeleton: Callable[[], Skeleton] | None = field(default=None, compare=False)
    #: Gives a clip of the rig's own keys that is valid around a scene frame, if it has any.
    own_keys: Callable[[float], Clip | None] | None = field(default=None, compare=False)
    #: Starts the random draws of the nodes that have no seed of their own.
    seed: int = 0
    #: The set that fills the slots at the start. The graph's first if empty.
    default_set: str = ""
    #: In place of the Output's settings of these names, unless empty.
    root_motion: str = ""
    root_bone: str = ""
    #: Whether In Place was asked for as such, so that moving ground does not carry the rig either.
    stays_in_place: bool = False
    #: In armature space, such as 'Z' or '-Y'. Found from the bones if empty.
    up_axis: str = ""
    #: Its shape keys and custom properties, which a mask may name even if no clip keys them.
    property_names: frozenset[str] = frozenset()
    #: Skeletal controls whose limit is below this are skipped.
    detail_level: int = 0
    #: Whether its own keys play over the graph, rather than through a Rig Pose node.
    own_keys_win: bool = False
    #: Without it, scene queries give their defaults.
    scene: Scene | None = field(default=None, compare=False)
    #: Gives the colliders that other rigs share under a tag on a frame, in the world.
    neighbours: Callable[[str, float], Sequence[Any]] | None = field(default=None, compare=False)
    #: A script's force on simulated particles.
    force: Callable[[Any], None] | None = field(default=None, compare=False)
    #: What a Follow Path follows in place of its own object, unless empty.
    path: str = ""


class ChoiceValue(int):
    """The value of a choice parameter: an index that knows its name."""

    name: str


@dataclass
class Context:
    layout: Layout
    parameters: Mapping[str, Parameter]
    #: Finds a clip by name, or raises AnimGraphError.
    clip: Callable[[str], Clip]
    rig: Rig = field(default_factory=Rig)
    #: The frame that the present step ends on, and how much of that step is left out for a sub-frame.
    frame: int = 0
    shortfall: float = 0.0
    #: The parameters on this step and the one before. There is none before the first.
    values: Values = ()
    previous_values: Values | None = None
    #: What the present step has brought up.
    events: list[Event] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    accumulator: RootMotionAccumulator = field(default_factory=RootMotionAccumulator)
    sets: SetStack = field(init=False)
    #: What nodes read from the scene, and all that they asked for, with why it could not be had.
    queries: list[SceneQuery] = field(default_factory=list)
    query_errors: dict[SceneQuery, str] = field(default_factory=dict)
    #: The collections that nodes asked for, with what they got.
    collections: dict[str, Sequence[CollisionObject] | None] = field(default_factory=dict)
    #: The same for the curves.
    paths: dict[str, CurvePoints | str] = field(default_factory=dict)
    #: The clips that nodes have loaded so far.
    clips: list[Clip] = field(default_factory=list)
    #: False while only the poses that come into Bone Dynamics nodes are wanted.
    simulates: bool = True
    #: The present step as a whole, and the callbacks that end it.
    tick: Tick = field(init=False)
    phases: Phases = field(default_factory=Phases)
    #: The pose nodes that hold results of queries.
    queried: list[Any] = field(default_factory=list)
    has_sync_groups: bool = False
    _registries: dict[tuple[type, str], list[Any]] = field(default_factory=dict)
    #: The frames whose steps have read the scene on the frame after.
    foreseeing: set[int] = field(default_factory=set)

    @cached_property
    def sleep(self) -> Sleep:
        return Sleep(self.phases)

    def clear_query_results(self) -> None:
        """To follow a change of pins, or of a node other than by way of all its users."""
        for node in self.queried:
            node.query_results = None
        self.queried.clear()

    @cached_property
    def skeleton(self) -> Skeleton:
        return self.rig.skeleton() if self.rig.skeleton else Skeleton(map(Bone, self.layout.bones))

    @property
    def uses_skeleton(self) -> bool:
        return "skeleton" in vars(self)

    @cached_property
    def ground(self) -> GroundSpace:
        return GroundSpace(self.skeleton, self.rig.root_bone, self.rig.up_axis)

    @cached_property
    def constraint_graph(self) -> ConstraintGraph:
        return ConstraintGraph(self.skeleton)

    @property
    def is_teleporting(self) -> bool:
        return self._teleport() if self._teleport else False

    @cached_property
    def _teleport(self) -> Callable[[], bool] | None:
        is_declared = self.parameters.get(TELEPORT, Parameter()).type == "trigger"
        return self.reader(TELEPORT, lambda message: None) if is_declared else None

    def registry(self, kind: type[T], group: str = "") -> list[T]:
        """The rig's nodes of one class and group that must know of one another. Each appends itself."""
        return self._registries.setdefault((kind, group), [])

    def query(self, query: SceneQuery) -> Callable[[], Reading]:
        """A function that gives a query's present reading. Between frames, readings are joined linearly."""
        scene = self.rig.scene
        if scene is None:
            return lambda: query.default
        if error := self.query_errors.setdefault(query, scene.error(query)):
            raise AnimGraphError(error)
        if query not in self.queries:
            self.queries.append(query)
        index = self.queries.index(query)

        def read() -> Reading:
            after = scene.read(self.frame)[index]
            if not self.shortfall or self.is_teleporting:
                return after
            before = scene.read(self.frame - 1)[index]
            return tuple(b + (a - b) * self.shortfall for a, b in zip(before, after, strict=True))

        return read

    def foresight(self, query: SceneQuery) -> Callable[[int], tuple[Reading, Reading]]:
        """A function that gives a query's readings on the frame that a step ends on, and on the next."""
        self.query(query)

        def read(frame: int) -> tuple[Reading, Reading]:
            if (scene := self.rig.scene) is None:
                return query.default, query.default
            self.foreseeing.add(frame)
            index = self.queries.index(query)
            return scene.read(frame)[index], scene.read(frame + 1)[index]

        return read

    def collision_objects(self, collection: str) -> Sequence[CollisionObject]:
        objects = self.collections[collection] = (
            self.rig.scene.collision_objects(collection) if self.rig.scene else ()
        )
        if objects is None:
            raise AnimGraphError(f"There is no collection '{collection}'")
        return objects

    def shape_reader(self, prop: CollisionObject) -> Callable[[], CollisionObject]:
        """A function that gives a prop with the surface that it has now."""
        if not (prop.query and (shaped := prop.shaped)):
            return lambda: prop
        read = self.query(prop.query)
        known: list[Any] = [None, prop]

        def now() -> CollisionObject:
            if (reading := read()) is not known[0]:
                vertices = np.reshape(reading, (-1, 3))
                known[:] = reading, replace(shaped(vertices), vertices=vertices, triangles=prop.triangles)
            return known[1]

        return now

    def path(self, curve: str) -> CurvePoints | None:
        """None without a scene."""
        if not self.rig.scene:
            return None
        curve_points = self.paths[curve] = self.rig.scene.path(curve)
        if isinstance(curve_points, str):
            raise AnimGraphError(curve_points)
        return curve_points

    def carried_back(self, transform: Transform) -> Transform:
        """Where a bone that Blender has evaluated was before the Output added root motion to it."""
        if self.rig.root_motion == "root_bone" and self.accumulator.is_used:
            return self.ground.transform(self.accumulator.state.total).inverted() @ transform
        return transform

    def present_name(self, name: str, names: Collection[str]) -> str:
        """A name as these have it, also if it is one that a bone once had."""
        name = spelled(name, names)
        return name if not name or name in names else self.skeleton.present_name(name)

    def bone_reader(self, bone: int) -> Callable[[], Transform]:
        """A function that gives a bone as Blender has evaluated it, in armature space. That is recorded."""
        name, rest = self.skeleton.bones[bone].name, self.constraint_graph.rest[bone]
        read = self.query(SceneQuery("bone", "", name, rest))
        return lambda: self.carried_back(Transform(read()))

    def world_reader(self) -> Callable[[], Transform]:
        """A function that gives the way from armature space to the world, root motion included."""
        read = self.query(SceneQuery("rig"))

        def world() -> Transform:
            transform = Transform(read())
            if self.rig.root_motion == "in_place" or not self.accumulator.is_used:
                return transform
            return transform @ self.ground.transform(self.accumulator.state.total)

        return world

    def posture_reader(self, world: Callable[[], Transform]) -> Callable[[], Callable[[Pose], Posture]]:
        """A function that gives a maker of Postures, which holds all that constraints read on this step."""
        constraint_graph = self.constraint_graph
        curves = constraint_graph.driven_values
        driven_values = {curve: self.query(SceneQuery("value", curve, default=(0.0,))) for curve in curves}
        objects = {query: self.query(query) for query in constraint_graph.objects}
        return lambda: partial(
            Posture,
            constraint_graph,
            world=world(),
            driven_values={curve: read()[0] for curve, read in driven_values.items()},
            objects={query: Transform(read()) for query, read in objects.items()},
        )

    def reader(self, name: str, warn: Callable[[str], None]) -> Callable[[], Any]:
        """A function that gives a parameter's present value, always finite."""
        if name not in self.parameters:
            raise AnimGraphError(f"The graph has no parameter '{name}'{suggestion(name, self.parameters)}")
        index, parameter = list(self.parameters).index(name), self.parameters[name]

        def finite(number: float) -> float:
            if math.isfinite(number):
                return number
            warn(f"Parameter '{name}' is {'NaN' if math.isnan(number) else 'infinite'}, so 0 is used")
            return 0.0

        if parameter.type == "trigger":
            return lambda: self.values[index] and not (self.previous_values and self.previous_values[index])
        if parameter.type == "vector":
            return lambda: tuple(map(finite, self.values[index]))
        if parameter.type == "choice":
            choices = [ChoiceValue(ordinal) for ordinal in range(len(parameter.choices))]
            for chosen, choice in zip(choices, parameter.choices, strict=True):
                chosen.name = choice
            return lambda: choices[self.values[index]]
        return lambda: number if math.isfinite(number := self.values[index]) else finite(number)
