"""Adding a Bone Dynamics node to a rig's graph, and linking its chains."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise, zip_longest
from typing import Any

import bpy
import numpy as np

from ....runtime import AnimGraphError
from ....runtime.dynamics.presets import PRESETS
from ....runtime.errors import listing, suggestion
from ....runtime.fields import Entries
from ....runtime.maths.arrays import Floats
from ....runtime.names import find, spelled
from ....runtime.nodes.dynamics.binding import guess_unit
from ....runtime.nodes.dynamics.bone_dynamics import BoneDynamics
from ....runtime.nodes.input.rig_pose import RigPose
from ....runtime.nodes.output import Output
from ... import notices, versions
from ...data.curves import plain_settings
from ...editor import properties
from ...editor.editing.additions import add_node
from ...editor.editing.masks import chosen_bones
from ...editor.nodes import TREE_TYPE, node_type
from ...live import scene_edits
from ...live.session import session
from ...storage import ownership, rig_backup
from ...storage.digests import part_digest
from ...storage.settings import graph_of

#: The spacing from one new node to the next, in the editor.
COLUMN = 280
#: Chains count as a row if they spread less than this across it, relative to along it.
_FLAT = 0.15


def is_dynamics(node: Any) -> bool:
    return getattr(node, "declaration", None) is BoneDynamics


def dynamics_nodes(tree: Any) -> list[Any]:
    return [node for node in tree.nodes if is_dynamics(node)] if tree else []


def write(node: Any, values: Mapping[str, Any]) -> None:
    """Set a node's settings. What is given for a list is added to it."""
    for key, value in values.items():
        field = node.declaration.fields[key]
        if isinstance(field, Entries):
            for entry in value:
                node.add_entry(key, entry)
        else:
            properties.write(node.settings, key, field, value)


def replace_entries(
    node: Any, key: str, new: Mapping[Any, Any], subject_of: Callable[[Any], Any], is_stale: Any = None
) -> list[Any]:
    """Put entries in a node's list, each for a subject such as a bone. Returns the subjects that got one.

    Our earlier entries for these subjects are removed, as are stale ones. The user's own stay, and win.
    """
    tree, entries = node.id_data, getattr(node.settings, key)
    ours = ownership.stamped_parts(tree, key)
    for index, entry in reversed(list(enumerate(entries))):
        if _digest(entry) in ours and (subject_of(entry) in new or (is_stale and is_stale(entry))):
            entries.remove(index)
    kept = set(map(subject_of, entries))
    subjects, count = [subject for subject in new if subject not in kept], len(entries)
    write(node, {key: [new[subject] for subject in subjects]})
    present = {_digest(entry) for each in dynamics_nodes(tree) for entry in getattr(each.settings, key)}
    ownership.stamp_parts(tree, (ours & present).union(map(_digest, entries[count:])), key)
    if len(subjects) < len(new):
        kept_count = len(new) - len(subjects)
        notices.tell(f"Node '{node.name}' keeps {kept_count} of its own; remove them to get new ones")
    return subjects


def _digest(entry: Any) -> int:
    return part_digest(sorted(plain_settings(entry).items()))


def roots_settings(names: list[str]) -> dict[str, Any]:
    return {"root_bone": names[0], "additional_root_bones": [{"root_bone": name} for name in names[1:]]}


def topmost(rig: Any, names: Collection[str]) -> list[str]:
    bones = rig.data.bones
    return [name for name in names if not any(above.name in names for above in bones[name].parent_recursive)]


def unit_of(rig: Any, node: Any = None) -> float:
    """The armature's units in a metre of a node's settings."""
    return (node and node.settings.unit_scale) or guess_unit(heads(rig.data.bones))


def heads(bones: Iterable[Any]) -> Floats:
    """(bone, 3) at rest, in armature space."""
    return np.array([bone.head_local for bone in bones], dtype=np.float64).reshape(-1, 3)


def trees_of(rig: Any, node: Any) -> list[list[Any]]:
    """The bones that a node simulates, for each of its roots that the rig has. Parents come first."""
    own, trees = node.settings, []
    roots = [(own.root_bone, own.exclude_bones)]
    for root in own.additional_root_bones:
        excluded = root.override_exclude_bones if root.use_override_exclude_bones else own.exclude_bones
        roots.append((root.root_bone, excluded))
    for name, excluded in roots:
        if top := find(name, rig.data.bones):
            trees.append(bones := [top])
            for bone in bones:
                bones += [
                    child for child in bone.children if spelled(child.name, excluded.keys()) not in excluded
                ]
    return trees


def whole_trees_of(rig: Any, node: Any) -> list[list[Any]]:
    """As `trees_of`, but a missing root is an error."""
    if rig.mode == "EDIT":
        rig.update_from_editmode()
    for root in (node.settings, *node.settings.additional_root_bones):
        if not (name := root.root_bone):
            raise AnimGraphError("Choose the node's root bones first")
        if not find(name, rig.data.bones):
            hint = suggestion(name, rig.data.bones.keys())
            raise AnimGraphError(f"Rig '{rig.name}' has no bone '{name}'{hint}")
    return trees_of(rig, node)


def simulated_bones(rig: Any, tree: Any) -> set[str]:
    nodes = [node for node in dynamics_nodes(tree) if not node.mute]
    return {bone.name for node in nodes for bones in trees_of(rig, node) for bone in bones}


def add_dynamics(rig: Any, preset: str) -> Any:
    """A new node, whose roots are the topmost selected bones."""
    roots = topmost(rig, dict.fromkeys(chosen_bones(rig, "SELECTION")))
    simulated = simulated_bones(rig, graph_of(rig))
    if taken := [name for name in roots if name in simulated]:
        raise AnimGraphError(f"These bones have dynamics already: {listing(taken, 3)}")
    with extending(rig) as tree:
        return insert(tree, preset.title(), PRESETS[preset] | roots_settings(roots))


@contextmanager
def extending(rig: Any) -> Iterator[Any]:
    """Edit the rig's graph, or else a new one, whose Rig Pose goes on playing the rig's action."""
    tree: Any = graph_of(rig)
    if (tree or rig).library:
        raise AnimGraphError(f"'{(tree or rig).name}' is linked from another file")
    tree = tree or bpy.data.node_groups.new(f"{rig.name} Graph", TREE_TYPE)  # type: ignore[arg-type]
    with tree.editing():
        yield tree
    if not graph_of(rig):
        scene_edits.attach([rig], tree)
        if session.rig(rig).own_keys and rig_backup.has_aside_keys(rig):
            rig_backup.inherit_keys(rig, lambda path: path.startswith("pose.bones["))
            rig_backup.record_of(rig).own_action.update_tag()


def insert(tree: Any, name: str, values: Mapping[str, Any]) -> Any:
    """Put a Bone Dynamics node before the Output, and make it the active one."""
    outputs = [node for node in tree.nodes if node.bl_idname == node_type(Output)]
    outputs.sort(key=lambda node: not node.inputs[0].is_linked)
    output = outputs[0] if outputs else add_node(tree, Output, 200, 0)
    x, y = versions.canvas_location(output)
    links = output.inputs[0].links
    source = links[0].from_socket if links else add_node(tree, RigPose, x - COLUMN, y).outputs[0]
    node = add_node(tree, BoneDynamics, x, y)
    node.name = node.label = name
    write(node, values)
    node.sync_sockets()
    tree.links.new(source, node.inputs[list(node.pins()).index("pose")])
    tree.links.new(node.outputs[0], output.inputs[0])
    output.location.x += COLUMN
    for each in tree.nodes:
        each.select = each == node
    tree.nodes.active = node
    return node


def link_ring(rig: Any, node: Any, is_closed: bool) -> int:
    """Link each chain to the next, in place of our earlier links on the same level. Returns how many."""
    trees = whole_trees_of(rig, node)
    chains, roots = _chains(trees), {bones[0] for bones in trees}
    if len(chains) < 2:
        raise AnimGraphError("A ring needs two or more chains, and the node has one")
    order = _ring_order(np.array([heads(chain[:2]).mean(axis=0) for chain in chains]), is_closed)
    pairs, level_of = [], dict[str, int]()
    for level, bones in enumerate(zip_longest(*(chains[index] for index in order))):
        names = [bone.name if bone and bone not in roots else "" for bone in bones]
        level_of |= dict.fromkeys(filter(None, names), level)
        ring = [*names, names[0]] if is_closed and len(names) > 2 else names
        pairs += [pair for pair in pairwise(ring) if all(pair)]
    if not pairs:
        raise AnimGraphError("The chains have no bones below their roots to link")
    made = replace_entries(
        node,
        "bone_constraints",
        {frozenset(pair): {"bone1": pair[0], "bone2": pair[1]} for pair in pairs},
        lambda link: frozenset((link.bone1, link.bone2)),
        lambda link: level_of.get(link.bone1, -1) == level_of.get(link.bone2),
    )
    return len(made)


def _chains(trees: list[list[Any]]) -> list[list[Any]]:
    """Each tree's longest line of bones. A single tree is taken apart where it first branches."""
    included = {bone for bones in trees for bone in bones}

    def below(bone: Any) -> list[Any]:
        return [child for child in bone.children if child in included]

    def line(bone: Any) -> list[Any]:
        return [bone, *max(map(line, below(bone)), key=len, default=[])]

    tops = [bones[0] for bones in trees]
    while len(tops) == 1 and below(tops[0]):
        tops = below(tops[0])
    return [line(top) for top in tops]


def _ring_order(points: Floats, is_closed: bool) -> list[int]:
    """Order the points by their angle round their centre, starting after the widest gap."""
    points = points - points.mean(axis=0)
    _, spreads, axes = np.linalg.svd(points)
    along, across = points @ axes[0], points @ axes[1]
    if not is_closed and spreads[1] < _FLAT * spreads[0]:
        return np.argsort(along).tolist()
    order = np.argsort(np.arctan2(across, along))
    gaps = np.linalg.norm(points[order] - points[np.roll(order, 1)], axis=1)
    return np.roll(order, -gaps.argmax()).tolist()
