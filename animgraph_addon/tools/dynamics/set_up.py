"""Adding a Bone Dynamics node to a rig's graph."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np

from ....runtime import AnimGraphError
from ....runtime.dynamics.tips import is_end_bone
from ....runtime.errors import suggestion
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
from ...editor.nodes import TREE_TYPE, node_type
from ...live import scene_edits
from ...live.session import session
from ...storage import ownership, rig_backup
from ...storage.digests import part_digest
from ...storage.settings import graph_of

#: The spacing from one new node to the next, in the editor.
COLUMN = 280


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


def longest_line(top: Any, among: Collection[Any] | None = None) -> list[Any]:
    """From a bone down to a leaf."""
    lines = (longest_line(child, among) for child in top.children if among is None or child in among)
    return [top, *max(lines, key=len, default=[])]


def joints_of(line: list[Any]) -> Floats:
    """The heads of a line of bones, and the automatic tip if it has one."""
    points, last = heads(line), line[-1]
    if len(line) > 1 and is_end_bone(last.name):
        return points
    if len(line) > 1 and (line[-2].tail_local - last.head_local).length > 1e-3 * line[-2].length:
        return np.vstack((points, 2 * points[-1] - points[-2]))
    return np.vstack((points, last.tail_local))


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
