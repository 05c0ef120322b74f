"""Seeded graph files that are valid and, between them, use every type of node and every setting.

Settings come from the nodes' declarations, so a new node or setting is drawn without a change here.
Numbers are multiples of 1/8, which 32 bits hold exactly.
"""

import math
import random

from animgraph.runtime import fields
from animgraph.runtime.dynamics.entries import Limit
from animgraph.runtime.formats.migration import current_version
from animgraph.runtime.graph.description import PORT_TYPES
from animgraph.runtime.graph.node import PoseNode, ValueNode
from animgraph.runtime.nodes import NODE_TYPES
from support.graphs import link

ACTIONS = ("Idle", "Walk", "Run", "Wave")
#: This one must have a length, for the sections of montages.
NEVER_STILL = "Walk"
#: The first is the root and the second the hips.
BONES = ("root", "hips", "spine", "arm", "leg")
SLOTS = ("stand", "move")
NAMES = ("a", "b", "c", "d")
PARAMETERS = {
    "x": {"type": "number", "default": 0.5},
    "y": {"type": "number", "default": 0.25, "minimum": -4, "maximum": 4},
    "count": {"type": "integer", "default": 1},
    "on": {"type": "boolean", "default": True},
    "fire": {"type": "trigger", "default": False},
    "aim": {"type": "vector", "default": [0, 1, 0.5]},
    "pick": {"type": "choice", "default": "a", "choices": ["a", "b"]},
}
_PARAMETERS_FOR = {
    "number": ("x", "y", "x", "y", "count", "on", "aim"),
    "integer": ("count", "x"),
    "boolean": ("on", "fire", "x", "y"),
    "vector": ("aim", "x"),
    "text": ("pick", "pick", "count", "on"),
}
_CONDITIONS = ("on", "not on", "fire", "x > 0.25", "y < x and count ~= 1", 'pick == "b"')
_FORMULAS = {
    "number": ("x * 2 - y", "if on then x else 1", "aim.Magnitude", "sin(x) + count"),
    "integer": ("count + 1", "floor(x)"),
    "boolean": _CONDITIONS,
    "vector": ("aim * x", "Vector3.new(x, y, 1)"),
    "text": ("pick", 'if on then "a" else "b"'),
}
_LEAVES = ("clip", "rig_pose", "composite", "montage")
CURVES = ("smile",)
#: Montages can be linked to a Slot alone.
_MONTAGE_HOLDER = NODE_TYPES["slot"].fields["inputs"]
#: No bone has the name of a foot, and an ankle needs two above it.
_FEET = [NODE_TYPES[kind].fields["feet"] for kind in ("foot_lock", "motion_matching")]
#: Most texts in these find no pairs, which is an error.
_PATTERNS = [NODE_TYPES["link_set"].fields[f"bone{end}_pattern"] for end in (1, 2)]
_BRANCHES = [
    name
    for name, node in NODE_TYPES.items()
    if issubclass(node, PoseNode) and name not in (*_LEAVES, "output")
]
#: The type of node that gives each kind of bundle.
_BUNDLES = {"colliders": "collider_set", "links": "link_set"}
_VALUES = [
    name
    for name, node in NODE_TYPES.items()
    if issubclass(node, ValueNode) and name not in ("parameter", "bone_mask", *_BUNDLES.values())
]
#: Roots of which none is beneath another.
_TREES = (("root",), ("hips",), ("spine",), ("spine", "leg"), ("leg", "arm"))


def random_document(seed, depth=3):
    """A graph file with up to `depth` levels of pose nodes between its clips and its Output."""
    rng, groups, sets = random.Random(seed), {}, {}
    if rng.random() < 0.5:
        sets["First"] = {slot: rng.choice(ACTIONS) for slot in SLOTS}
        sets |= {name: {rng.choice(SLOTS): rng.choice(ACTIONS)} for name in ("Second", "Third")}
    canvas = _Canvas(rng, groups, bool(sets))
    mode = rng.choice(list(NODE_TYPES["output"].fields["root_motion"].options))
    canvas.add({"type": "output", "pose": canvas.pose(depth, is_branch=True), "root_motion": mode})
    document = {
        "format": "animgraph",
        "version": current_version(),
        "parameters": _parameters(),
        "nodes": canvas.nodes,
    }
    return document | {key: value for key, value in (("sets", sets), ("groups", groups)) if value}


def random_node(rng, kind, nodes):
    """Add a node of one type to a graph file's nodes, with all that it is linked to. Returns a link to it."""
    canvas = _Canvas(rng, {}, has_sets=False)
    canvas.nodes = nodes
    return canvas.add(canvas.node(kind, 0))


def _parameters():
    return {name: dict(parameter) for name, parameter in PARAMETERS.items()}


class _Canvas:
    """The graph or one of its groups, built from its output backwards."""

    def __init__(self, rng, groups, has_sets, is_group=False):
        self.rng, self.groups, self.has_sets, self.is_group = rng, groups, has_sets, is_group
        self.nodes, self.ports = {}, {}

    def chance(self, probability):
        return self.rng.random() < probability

    def add(self, node):
        name = f"{node['type']} {len(self.nodes)}"
        self.nodes[name] = node
        return link(name)

    def port(self, kind):
        """A link from a new input of this group."""
        name = f"{kind} {len(self.ports)}"
        self.ports[name] = {"type": kind}
        if kind not in ("pose", "mask", *_BUNDLES) and (default := self.constant(PORT_TYPES[kind])):
            self.ports[name]["default"] = default
        self.nodes.setdefault("inputs", {"type": "group_input"})
        return link("inputs", output=name)

    def pose(self, depth, is_branch=False):
        rng = self.rng
        if depth and (is_branch or self.chance(0.7)):
            if self.chance(0.1):
                return self.group(depth)
            kind = rng.choice(_BRANCHES)
            return self.add(self.node(kind, depth - 1, may_mute=kind != "reroute"))
        if self.is_group and self.chance(0.4):
            return self.port("pose")
        # A finished node is never above the one being built, so using it again closes no cycle.
        shared = [name for name, node in self.nodes.items() if node["type"] == "cached_pose"]
        if shared and self.chance(0.4):
            return link(rng.choice(shared))
        if (clips := [name for name, node in self.nodes.items() if node["type"] == "clip"]) and self.chance(
            0.1
        ):
            return link(rng.choice(clips))
        return self.add(self.node(rng.choices(_LEAVES[:3], (17, 1, 2))[0], 0))

    def group(self, depth):
        if self.groups and self.chance(0.3):
            name = self.rng.choice(list(self.groups))
        else:
            inner = _Canvas(self.rng, self.groups, self.has_sets, is_group=True)
            outputs = {
                "pose": inner.pose(max(depth - 1, 1), is_branch=True),
                "amount": inner.value("number", 1),
            }
            inner.add({"type": "group_output", "outputs": outputs})
            name = f"Group {len(self.groups)}"
            self.groups[name] = {
                "inputs": inner.ports,
                "outputs": {"pose": {"type": "pose"}, "amount": {"type": "number"}},
                "parameters": _parameters(),
                "nodes": inner.nodes,
            }
        inputs = {
            port: self.setting(PORT_TYPES[declared["type"]], depth - 1)
            for port, declared in self.groups[name]["inputs"].items()
            if declared["type"] == "pose" or self.chance(0.7)
        }
        mute = {"mute": True} if self.chance(0.05) else {}
        return self.add({"type": "group", "group": name, "inputs": inputs, **mute}) | {"output": "pose"}

    def value(self, kind, depth):
        """A link from a node whose output a pin of this kind accepts."""
        rng = self.rng
        if self.is_group and self.chance(0.3):
            return self.port(kind)
        if kind == "mask":
            return self.add({"type": "bone_mask", "mask": self.constant(PORT_TYPES["mask"])})
        if kind in _BUNDLES:
            return self.add(self.node(_BUNDLES[kind], 0))
        uses = [name for name, node in self.nodes.items() if node["type"] == "group"]
        if uses and self.chance(0.1):
            return link(rng.choice(uses), output="amount")
        if not depth or self.chance(0.6):
            source = self.add({"type": "parameter", "name": rng.choice(_PARAMETERS_FOR[kind])})
            return self.add({"type": "reroute", "input": source}) if self.chance(0.05) else source
        node = self.node(rng.choice(_VALUES), depth - 1)
        if node["type"] in ("constant", "expression"):
            node["data_type"] = kind
        if node["type"] == "expression":
            node["expression"] = rng.choice(_FORMULAS[kind])
        return self.add(node)

    def node(self, kind, depth, may_mute=True):
        node = {"type": kind, **self.settings(NODE_TYPES[kind].fields, depth)}
        if kind == "fabrik":
            node["root_bone"] = ""
        elif kind == "look_at":
            node["look_up_axis"] = "z" if node.get("look_at_axis", "y") in ("y", "negative_y") else "y"
            node["use_look_up_axis"] = node.get("look_at_axis") != "forward" and self.chance(0.5)
        elif kind == "bone_dynamics":
            self.make_simulable(node)
        elif kind == "motion_matching":
            node["clips"][0]["action"] = NEVER_STILL
        elif kind == "montage":
            node["name"] = f"{len(self.groups)}.{self.is_group}.{len(self.nodes)}"
            node["segments"][0]["action"] = NEVER_STILL
            node["inputs"] = [
                {"name": "a", "start": 0},
                {"name": "b", "start": 0.0625, "next_section": self.rng.choice(["", "a", "b"])},
            ]
        return node | {"mute": True} if may_mute and self.chance(0.03) else node

    def make_simulable(self, node):
        node["root_bone"], *others = self.rng.choice(_TREES)
        roots = zip(node["additional_root_bones"], others, strict=False)
        node["additional_root_bones"] = [entry | {"root_bone": bone} for entry, bone in roots]
        if not others:
            del node["additional_root_bones"]
        if isinstance(node.get("radius"), float):
            node["radius"] = abs(node["radius"])

    def settings(self, declared, depth):
        settings = {}
        for key, field in declared.items():
            if field is _MONTAGE_HOLDER:
                settings[key] = [
                    {"pose": self.add(self.node("montage", 0, may_mute=False))} for _ in range(2)
                ]
            elif (
                isinstance(field, fields.BoneName | fields.DataName | fields.CurveName) and key != "root_bone"
            ):
                settings[key] = self.constant(field)
            elif field in _FEET:
                settings[key] = [self.rng.choice(BONES[2:])]
            elif isinstance(field, fields.Entries):
                settings[key] = self.entries(field, depth, settings.get("inputs", ()))
            elif isinstance(field, fields.SlotName):
                if self.has_sets and self.chance(0.5):
                    settings[key] = self.rng.choice(SLOTS)
            elif isinstance(field, fields.PoseInput | fields.ActionName | fields.Formula) or self.chance(0.5):
                settings[key] = self.setting(field, depth)
        return settings

    def entries(self, field, depth, inputs):
        rng, declared = self.rng, field.entry.fields
        entries = [self.settings(declared, depth) for _ in range(rng.choice([2, 2, 3, 3, 4]))]
        positions = rng.sample(range(-8, 17), len(entries))
        for name, position, entry in zip(NAMES, positions, entries, strict=False):
            if "name" in declared:
                entry["name"] = name
            # No two poses of a blend are in one place.
            entry |= {key: position / 8 for key in ("position", "x") if key in declared}
            if "y" in declared:
                entry["y"] = rng.randint(1, 12) / 8
            if "loop_count" in declared:
                entry |= {"start": 0, "end": 0, "rate": rng.choice([1, 1.5, -1])}
            if issubclass(field.entry, Limit):
                entry |= {key: rng.randint(1, 4) / 8 for key in ("radius", "length") if key in entry}
                if "extent" in entry:
                    entry["extent"] = [rng.randint(1, 4) / 8 for _ in range(3)]
                if self.chance(0.7):
                    del entry["driving_object"]
            if "to" in declared:
                source, entry["to"] = rng.sample([each["name"] for each in inputs], 2)
                entry["from"] = source if self.chance(0.7) else ""
        return entries

    def setting(self, field, depth):
        if isinstance(field, fields.PoseInput):
            return self.pose(depth)
        if isinstance(field, fields.Bundle):
            return self.value(field.kind, 0)
        if not field.pin or self.chance(0.7 if field.kind == "number" else 0.4):
            return self.constant(field)
        source = self.value(field.kind, min(depth + 1, 2) if self.chance(0.7) else 0)
        return source | {"mute": True, "value": self.constant(field)} if self.chance(0.05) else source

    def constant(self, field):
        rng = self.rng
        match field:
            case fields.Choice():
                return rng.choice(list(field.options))
            case fields.ActionName():
                return rng.choice(ACTIONS)
            case fields.BoneName():
                return rng.choice(BONES)
            case fields.CurveName():
                return rng.choice(CURVES)
            case fields.Formula():
                return rng.choice(_CONDITIONS)
            case fields.Text() if field in _PATTERNS:
                return ""
            case fields.Text():
                return rng.choice(NAMES[:2])
            case fields.Boolean():
                return self.chance(0.5)
            case fields.Integer():
                return min(max(rng.randint(-1, 3), field.minimum), field.maximum)
            case fields.Number():
                eighths = (
                    rng.randint(0, 5) if field.unit == "seconds" else rng.choice([*range(-3, 15), 0, 8, 8])
                )
                return min(max(eighths / 8, math.ceil(field.minimum * 8) / 8), field.maximum)
            case fields.Vector():
                return [rng.randint(-8, 8) / 8 for _ in range(3)]
            case fields.BoneList():
                return rng.sample(BONES, rng.randint(1, 2))
            case fields.Curve():
                positions = sorted(rng.sample(range(9), rng.randint(1, 4)))
                return [[position / 8, rng.randint(0, 12) / 8] for position in positions]
            case fields.BoneWeights():
                return {
                    bone: rng.choice([1, 1, 0.5, 0.25, 0]) for bone in rng.sample(BONES, rng.randint(1, 4))
                }
        raise NotImplementedError(f"There is no way to draw a {type(field).__name__}")
