"""Reading the springs, colliders and humanoid table of a VRM 0.x or 1.0 file, in world-space metres."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...runtime import AnimGraphError
from ...runtime.maths import rotations
from ...runtime.maths.arrays import Floats
from .file_operations import reading
from .gltf_file import bone_map, bone_names, checked_index, parents_of, read_gltf

_LARGEST_NUMBER = 1e6
#: What exporters write in place of an object that was deleted.
_DELETED = (-1, None)


class Shape(NamedTuple):
    """A capsule between two points. For a sphere, the points are equal."""

    node: int
    start: Floats
    end: Floats
    radius: float


class Joint(NamedTuple):
    """How the segment below a joint moves."""

    drag: float
    stiffness: float
    radius: float
    gravity_power: float
    gravity_direction: tuple[float, ...]


class Spring(NamedTuple):
    name: str
    #: In 1.0, a line of nodes that ends in its tip. In 0.x, only the top of a whole tree.
    nodes: list[int]
    #: One for each segment, or in 0.x one for all.
    joints: tuple[Joint, ...]
    #: Indices into `Springs.shapes`.
    shapes: tuple[int, ...]
    #: The node whose own motion causes no sway, or -1.
    centre: int


class Springs:
    def __init__(self, document: Any) -> None:
        nodes = document.get("nodes", [])
        self.parents = parents_of(document)
        self.names = bone_names(document)
        self._matrices = [_matrix(node) for node in nodes]
        self.shapes: list[Shape] = []
        self.springs: list[Spring] = []
        extensions = document.get("extensions", {})
        if "VRMC_springBone" in extensions:
            self._read_1(extensions["VRMC_springBone"])
        elif "VRM" in extensions:
            self._read_0(extensions["VRM"].get("secondaryAnimation", {}))
        #: (node, 3)
        self.positions = np.array([self._world(node)[:3, 3] for node in range(len(nodes))])

    def ancestry(self, node: int) -> list[int]:
        """The node, and then its ancestors."""
        line = [node]
        while line[-1] in self.parents:
            line.append(self.parents[line[-1]])
            if len(line) > len(self.names):
                raise ValueError("a node is its own ancestor")
        return line

    def _world(self, node: int) -> Floats:
        matrix = np.identity(4)
        for each in self.ancestry(node):
            matrix = self._matrices[each] @ matrix
        if not np.abs(matrix).max() < _LARGEST_NUMBER:
            raise ValueError(f"node {node} is out of range")
        return matrix

    def _add_shape(self, node: Any, start: Any, end: Any, radius: Any) -> int:
        world = self._world(checked_index(node, self.names))
        first, second = (world[:3, :3] @ _numbers(point, 3) + world[:3, 3] for point in (start, end))
        scale = float(np.linalg.norm(world[:3, :3], axis=0).max())
        self.shapes.append(Shape(node, first, second, _number(radius) * scale))
        return len(self.shapes) - 1

    def _add_spring(self, name: Any, nodes: Any, joints: Any, spring: Any, groups: list[list[int]]) -> None:
        listed = _present(spring.get("colliderGroups"))
        shapes = {shape for at in listed for shape in groups[checked_index(at, groups)]}
        centre = spring.get("center")
        self.springs.append(
            Spring(
                str(name or ""),
                [checked_index(node, self.names) for node in nodes],
                tuple(joints),
                tuple(sorted(shapes)),
                -1 if centre in _DELETED else checked_index(centre, self.names),
            )
        )

    def _read_0(self, own: Any) -> None:
        groups: list[list[int]] = []
        for group in own.get("colliderGroups") or ():
            groups.append([])
            for sphere in _present(group.get("colliders")) if _has_node(group) else ():
                centre = _from_unity(sphere.get("offset", {}))
                groups[-1].append(self._add_shape(group["node"], centre, centre, sphere.get("radius", 0)))
        for group in _present(own.get("boneGroups")):
            # The format itself spells it so.
            joint = _joint(group, "stiffiness", _from_unity(group.get("gravityDir", {"y": -1})))
            for root in _present(group.get("bones")):
                self._add_spring(group.get("comment"), [root], [joint], group, groups)

    def _read_1(self, own: Any) -> None:
        colliders = [
            self._add_collider(each) if _has_node(each) else [] for each in own.get("colliders") or ()
        ]
        groups = [
            [
                shape
                for at in _present(group.get("colliders"))
                for shape in colliders[checked_index(at, colliders)]
            ]
            for group in own.get("colliderGroups") or ()
        ]
        for spring in _present(own.get("springs")):
            listed = list(filter(_has_node, spring["joints"]))
            joints = [_joint(each, "stiffness", each.get("gravityDir", (0, -1, 0))) for each in listed[:-1]]
            if joints:
                self._add_spring(
                    spring.get("name"), [each["node"] for each in listed], joints, spring, groups
                )

    def _add_collider(self, collider: Any) -> list[int]:
        is_capsule = "capsule" in collider["shape"]
        shape = collider["shape"]["capsule" if is_capsule else "sphere"]
        start = shape.get("offset", (0, 0, 0))
        end = shape.get("tail", (0, 0, 0)) if is_capsule else start
        return [self._add_shape(collider["node"], start, end, shape.get("radius", 0))]


def read_springs(path: Path) -> Springs:
    with reading(path):
        springs = Springs(read_gltf(path).document)
    if not springs.springs:
        raise AnimGraphError(f"{path} has no spring bones")
    return springs


def read_humanoid(path: Path) -> dict[str, str]:
    """The file's table of humanoid bones as a bone map, which is empty if it has none."""
    with reading(path):
        return bone_map(read_gltf(path).document)


def _present(listed: Any) -> list[Any]:
    return [each for each in listed or () if each not in _DELETED]


def _has_node(owner: Any) -> bool:
    return owner is not None and owner.get("node") not in _DELETED


def _number(value: Any) -> float:
    if type(value) not in (int, float) or not abs(value) < _LARGEST_NUMBER:
        raise ValueError(f"{value!r:.20} is not a usable number")
    return float(value)


def _numbers(values: Any, count: int) -> Floats:
    if len(values) != count:
        raise ValueError(f"{values!r:.40} is not {count} numbers")
    return np.array([_number(value) for value in values])


def _from_unity(vector: Any) -> Floats:
    """Version 0.x keeps these in Unity's axes, whose Z is opposite to that of the nodes."""
    return (_numbers([vector.get(axis, 0) for axis in "xyz"], 3) * (1, 1, -1)).tolist()


def _joint(own: Any, stiffness: str, direction: Any) -> Joint:
    defaults = {"dragForce": 0.5, stiffness: 1, "hitRadius": 0}
    drag, pull, radius = (max(_number(own.get(key, usual)), 0.0) for key, usual in defaults.items())
    power = _number(own.get("gravityPower", 0))
    return Joint(min(drag, 1.0), pull, radius, power, tuple(_numbers(direction, 3).tolist()))


def _matrix(node: Any) -> Floats:
    if "matrix" in node:
        return _numbers(node["matrix"], 16).reshape(4, 4).T
    rotation, matrix = np.roll(_numbers(node.get("rotation", (0, 0, 0, 1)), 4), 1), np.identity(4)
    matrix[:3, :3] = rotations.to_matrix(rotation) * _numbers(node.get("scale", (1, 1, 1)), 3)
    matrix[:3, 3] = _numbers(node.get("translation", (0, 0, 0)), 3)
    return matrix
