"""The node tree type, and what it does when it is edited."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import bpy
from bpy import props
from bpy.types import Action, Context, NodeTree

from ...runtime import AnimGraphError, Definition, Parameter, Problem
from ...runtime.compiler.groups import SEPARATOR
from ...runtime.formats.migration import current_version
from ...runtime.nodes.output import Output
from ..clips.actions import find_action
from ..data.animated_ids import find_animated_ids, property_names
from ..storage.armature import pose_bones
from ..storage.rig_backup import keep_in_file
from ..storage.settings import graph_of, rig_of
from . import groups, migration
from .montages import follow_montages
from .nodes import TREE_TYPE, GraphNode, node_type
from .parameters import AnimGraphParameter
from .ports import AnimGraphPort
from .sets import AnimGraphSet, AnimGraphSlot, sync_table
from .tracking import definitions, uses
from .tracking.definitions import mark_all_dirty as mark_all_dirty

#: Called when any graph is edited, added or brought in from another file.
observers: list[Callable[[], None]] = []
#: Given a tree and the active object, return the problems of a rig that runs it, or None if none does.
problem_sources: list[Callable[[Any, Any], tuple[Problem, ...] | None]] = []
_busy: set[int] = set()
#: For each editor, the session IDs of the rig and the graph that were active when it last looked.
_followed: dict[int, object] = {}


class AnimGraphTree(NodeTree):
    """Blend actions into a pose that drives a rig"""

    bl_idname = TREE_TYPE
    bl_label = "AnimGraph"
    bl_icon = "ARMATURE_DATA"
    bl_use_group_interface = False

    parameters: props.CollectionProperty(type=AnimGraphParameter, name="Parameters")
    active_parameter: props.IntProperty(
        name="Active Parameter", description="The one being edited", options=set()
    )
    sets: props.CollectionProperty(type=AnimGraphSet, name="Sets")
    slots: props.CollectionProperty(type=AnimGraphSlot, name="Slots")
    port_inputs: props.CollectionProperty(type=AnimGraphPort, name="Inputs")
    port_outputs: props.CollectionProperty(type=AnimGraphPort, name="Outputs")
    ports_made: props.IntProperty(description="Keeps the identifiers of ports apart", options={"HIDDEN"})
    action_uses: props.CollectionProperty(type=uses.AnimGraphActionUse, options={"HIDDEN"})
    curve_uses: props.CollectionProperty(type=uses.AnimGraphCurveUse, options={"HIDDEN"})
    montages: props.StringProperty(description="Its montages as of the last edit", options={"HIDDEN"})
    is_set_up: props.BoolProperty(description="The graph has been given its Output", options={"HIDDEN"})
    format_version: props.IntProperty(
        description="The version of the format that it is stored in", default=1, min=1, options={"HIDDEN"}
    )

    @property
    def is_locked(self) -> bool:
        """Whether the tree is read-only, as it is linked from another file or in another format."""
        return bool(self.library or self.refusal())

    def refusal(self) -> str:
        """Why the tree cannot be used, if it or one of its groups cannot be migrated."""
        return migration.migrate(self) or next(
            filter(None, map(migration.migrate, groups.with_groups(self))), ""
        )

    def check_usable(self) -> None:
        if refusal := self.refusal():
            raise AnimGraphError(refusal)

    def mark_set_up(self) -> None:
        self.is_set_up, self.format_version = True, current_version()

    @classmethod
    def valid_socket_type(cls, idname: str | None) -> bool:
        """For Blender's own group interface, which is not used."""
        return False

    @classmethod
    def get_from_context(cls, context: Any) -> tuple[Any, None, None]:
        """An editor that is not pinned follows the active rig, but stays on a graph that was picked in it."""
        space, graph = context.space_data, graph_of(rig) if (rig := rig_of(context.object)) else None
        if space is None:
            return graph, None, None
        followed = graph and (rig.session_uid, graph.session_uid)
        is_new, _followed[space.as_pointer()] = _followed.get(space.as_pointer()) != followed, followed
        # An editor that was just switched over from shaders still holds their tree.
        shown = space.node_tree if getattr(space.node_tree, "bl_idname", "") == TREE_TYPE else None
        return graph if graph and (is_new or not shown) else shown, None, None

    def update(self) -> None:
        """Blender calls this for a new tree, and when nodes or links change."""
        # Blender also calls this while our classes are still being registered, when the tree is not yet
        # usable.
        if observers and self.session_uid not in _busy:
            # `self` can be a plain NodeTree left from when the add-on was off. `id_data` never is.
            tree: Any = self.id_data
            tree._updated()
            for user in groups.users_of(tree):
                if user.session_uid not in _busy:
                    user._updated()
                    user.update_tag()

    def _updated(self) -> None:
        # Any tree may have this one as a group.
        mark_all_dirty()
        with self.unwatched():
            if not (self.is_set_up or self.is_property_set("format_version")):
                self.mark_set_up()
                self.use_fake_user = True
                self.nodes.new(node_type(Output)).location = (200, 0)
            if not self.refusal():
                self._tidy()
        for observer in observers:
            observer()

    def _tidy(self) -> None:
        # Twice, as one node may have made a port that another has too.
        nodes: Iterable[object] = self.nodes
        for node in 2 * [node for node in nodes if isinstance(node, groups.PortNode)]:
            node.sync_sockets()
        if not self.library:
            sync_table(self)
            uses.unshare_curves(self)
            follow_montages(self)
        uses.list_actions(self)

    def edited(self, part: Any = None) -> None:
        """To be called when a setting changes, which Blender does not count as a change of the tree.

        `part` is the parameter, the node's settings or the entry that has changed, if only one has.
        """
        if self.session_uid not in _busy:
            with self.unwatched():
                for node in () if self.refusal() else self.graph_nodes():
                    if part is None or node.has_sockets_from(part):
                        node.sync_sockets()
            self.update()
            self.update_tag()

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Make many changes as one."""
        if self.session_uid not in _busy:
            self.check_usable()
        with self.unwatched():
            yield
        self.edited()

    def relink_actions(self, actions: list[Action]) -> None:
        """Point the nodes that only know these actions by name at them."""
        if self.library:
            # Undo passes linked data by, which would go on pointing at a local action that it has freed.
            for played in actions:
                keep_in_file(played)
        elif not {use.action for use in self.action_uses}.issuperset(actions):
            with self.editing():
                for settings, key, *_ in uses.action_settings(self):
                    if not getattr(settings, key) and (
                        action := find_action(getattr(settings, f"{key}_name"))
                    ):
                        setattr(settings, key, action)

    def replace_action(self, old: Action, new: Action) -> None:
        """Replace an action in the tree's nodes, groups and sets."""
        with self.editing():
            for settings, key, *_ in uses.action_settings(self):
                if getattr(settings, key) == old and not settings.id_data.library:
                    setattr(settings, key, new)

    def read_again(self) -> None:
        """Mark the tree dirty after a change that Blender does not report, such as a renamed target."""
        definitions.mark_dirty(self)

    def follow_rig_rename(self, old: str, new: str, is_bone: bool) -> None:
        """Nodes take a bone's or a curve's new name, unless another of their rigs has the old one."""
        for tree in groups.with_groups(self):
            rigs = find_animated_ids(tree.rigs())
            bones = [bone for rig in rigs for bone in pose_bones(rig)]
            names = {bone.name for bone in bones}
            if not is_bone:
                names.update(*map(property_names, rigs.values()))
                names.update(f"{bone.name}/{name}" for bone in bones for name in bone.keys())  # noqa: SIM118
            if not tree.is_locked and old not in names:
                tree.rename_in_nodes([(old, new)], is_bone)

    def follow_bone_swap(
        self, names: Mapping[str, str], has_swapped: Callable[[Any], bool], done: set[Any]
    ) -> None:
        """Nodes take these names all at once, if each of their rigs has. It skips the trees `done`."""
        spare = {old: f"\n{index}" for index, old in enumerate(names)}
        for tree in groups.with_groups(self):
            if tree not in done and not tree.is_locked and all(map(has_swapped, tree.rigs())):
                done.add(tree)
                tree.rename_in_nodes(
                    [*spare.items(), *((spare[old], new) for old, new in names.items())], True
                )

    def rigs(self) -> list[Any]:
        """The rigs that use this tree as their graph, or as a group in it."""
        users = (self, *groups.users_of(self))
        return [obj for obj in bpy.data.objects if graph_of(obj) in users]

    def rename_in_nodes(self, steps: Iterable[tuple[str, str]], is_bone: bool) -> None:
        with self.editing():
            for old, new in steps:
                for node in self.graph_nodes():
                    node.follow_rig_rename(old, new, is_bone)

    def graph_nodes(self) -> list[GraphNode]:
        nodes: Iterable[object] = self.nodes
        return [node for node in nodes if isinstance(node, GraphNode)]

    def declared_parameters(self, only: Container[str] | None = None) -> dict[str, Parameter]:
        wanted = (each for each in self.parameters if each.name and (only is None or each.name in only))
        return {parameter.name: parameter.describe() for parameter in wanted}

    def visible_parameters(self, only: Container[str] | None = None) -> dict[str, Parameter]:
        """The tree's parameters. In a group, also those of the graphs that use it, which come first."""
        trees = (self, *groups.users_of(self))
        return {name: each for tree in trees for name, each in tree.declared_parameters(only).items()}

    def definition(self, preview: str = "") -> Definition:
        """The compiled graph, which is the same object for as long as the graph behaves the same."""
        return definitions.definition_of(self, preview)

    def problems_of(self, node: Any, context: Context) -> list[Problem]:
        """A node's problems, in the group instance that the editor shows. A group node has all within it."""
        path = [step.node_tree for step in getattr(context.space_data, "path", ())]
        opened = [tree.nodes.active for tree in path[:-1]]
        if not path or [getattr(use, "node_tree", None) for use in opened] != path[1:] or path[-1] != self:
            path, opened = [self], []
        name = SEPARATOR.join(each.name for each in (*opened, node))
        found = []
        for problem in path[0].problems(context):
            if problem.node == name:
                found.append(problem)
            elif hasattr(node, "node_tree") and problem.node.startswith(name + SEPARATOR):
                found.append(replace(problem, message=f"{problem.node[len(name) + 1 :]}: {problem.message}"))
        return found

    def problems(self, context: Context) -> tuple[Problem, ...]:
        """The problems of the active rig, or else of any rig with this graph, or else of the graph."""
        running = (source(self, getattr(context, "object", None)) for source in problem_sources)
        return next((found for found in running if found is not None), self.definition().problems)

    @contextmanager
    def unwatched(self) -> Iterator[None]:
        """Suppress the tree's updates for the block."""
        uid = self.session_uid
        was_busy = uid in _busy
        _busy.add(uid)
        try:
            yield
        finally:
            if not was_busy:
                _busy.discard(uid)
