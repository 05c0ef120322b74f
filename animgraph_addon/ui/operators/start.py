"""Operators that get a character going: a first graph, locomotion, its clips, and the demo."""

from typing import Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, IntProperty, StringProperty
from bpy.types import Operator, PropertyGroup, UIList

from ....runtime import AnimGraphError
from ... import api
from ...clips.actions import action_name, clips_for, find_action
from ...data.animated_ids import can_be_rig
from ...demo.graph import SECONDS
from ...editor.editing.additions import add_clips
from ...editor.editing.build import build_tree
from ...editor.editing.locomotion import PARTS, guess_parts, locomotion_graph, walking_actions, walking_graph
from ...editor.nodes import TREE_TYPE
from ...live.view import is_our_editor
from ...scene.ground_and_path import GroundMeshes, PathCurve
from ...storage.settings import graph_of, rig_of, scene_rate
from ..workspace import frame_later, open_graph
from .command import Command, edited_graph
from .graphs import GraphCommand


class _StartCommand(Command):
    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("The active object is not an armature")  # type: ignore[attr-defined]
        return can_be_rig(rig_of(context.object))


class ANIMGRAPH_OT_new_graph(_StartCommand, Operator):
    """Make a new graph for the active rig, and open it"""

    bl_idname = "animgraph.new_graph"
    bl_label = "New Graph"

    def run(self, context: Any) -> None:
        rig = rig_of(context.object)
        tree: Any = bpy.data.node_groups.new(f"{rig.name} Graph", TREE_TYPE)  # type: ignore[arg-type]
        api.attach(rig, tree)
        open_graph(context, tree)


class ANIMGRAPH_OT_open_editor(Command, Operator):
    """Show the rig's graph in a node editor"""

    bl_idname = "animgraph.open_editor"
    bl_label = "Open Editor"
    bl_options: Any = {"REGISTER"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("The active object has no graph")
        return context.object is not None and graph_of(rig_of(context.object)) is not None

    def run(self, context: Any) -> None:
        open_graph(context, graph_of(rig_of(context.object)))


def _clip_names(_operator: Any, context: Any, _text: str = "") -> list[str]:
    return list(map(action_name, clips_for(rig_of(context.object))))


def _part(name: str, about: str) -> Any:
    description = f"The action that {about}. By default, one that is named so"
    return StringProperty(name=name, description=description, search=_clip_names, options={"SKIP_SAVE"})


class ANIMGRAPH_OT_build_locomotion(_StartCommand, Operator):
    """Make a graph that stands, walks, runs and jumps with the rig's actions, ready to be performed"""

    bl_idname = "animgraph.build_locomotion"
    bl_label = "Build Locomotion"

    idle: _part("Idle", "stands still")
    walk: _part("Walk", "walks ahead")
    run_action: _part("Run", "runs ahead")
    jump: _part("Jump", "jumps once")
    back: _part("Back", "walks backwards")
    left: _part("Left", "steps to the left")
    right: _part("Right", "steps to the right")

    def invoke(self, context: Any, event: Any) -> Any:
        self._chosen(context)
        return context.window_manager.invoke_props_dialog(self, confirm_text="Build")

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        for key in _PROPERTIES.values():
            layout.prop(self, key, icon="ACTION", placeholder="None")

    def run(self, context: Any) -> None:
        rig, actions = rig_of(context.object), self._chosen(context)
        if missing := [name for name in actions.values() if not find_action(name)]:
            raise AnimGraphError(f"There is no action '{missing[0]}'")
        tree = build_tree(locomotion_graph(actions), f"{rig.name} Locomotion")
        api.attach(rig, tree)
        open_graph(context, tree)

    def _chosen(self, context: Any) -> dict[str, str]:
        guesses = guess_parts(_clip_names(self, context))
        for part, key in _PROPERTIES.items():
            if not self.properties.is_property_set(key):
                setattr(self, key, guesses.get(part, ""))
        return {part: name for part, key in _PROPERTIES.items() if (name := getattr(self, key))}


#: The operator's property for each role. `run` is taken by the command's method.
_PROPERTIES = {part: part for part in PARTS} | {"run": "run_action"}


class AnimGraphActionItem(PropertyGroup):
    use: BoolProperty(name="Add", description="Use this action", default=True)


class ANIMGRAPH_UL_actions(UIList):
    def draw_item(  # type: ignore[override]
        self, context: Any, layout: Any, data: Any, item: Any, icon: Any, active: Any, name: Any
    ) -> None:
        layout.prop(item, "use", text=item.name, translate=False)


def _tick_all(operator: Any, _context: Any) -> None:
    for item in operator.actions:
        item.use = operator.use_all


class _ActionPicker:
    """An operator whose dialog has a list of the rig's actions to tick."""

    actions: CollectionProperty(
        type=AnimGraphActionItem,
        name="Actions",
        description="By default, those that suit",
        options={"SKIP_SAVE"},
    )
    index: IntProperty(name="Action", description="Tick it to use it", options={"HIDDEN"})
    use_all: BoolProperty(
        name="All", description="Tick all or none", default=True, update=_tick_all, options={"SKIP_SAVE"}
    )
    layout: Any
    report: Any
    confirmation = "Add"

    def suitable(self, context: Any, actions: list[Any]) -> list[Any]:
        raise NotImplementedError

    def invoke(self, context: Any, event: Any) -> Any:
        self._fill_list(context)
        if not self.actions:
            self.report({"ERROR"}, "No action fits the rig")
            return {"CANCELLED"}
        return context.window_manager.invoke_props_dialog(self, confirm_text=self.confirmation)

    def draw(self, context: Any) -> None:
        self.layout.prop(self, "use_all")
        rows = min(len(self.actions), 14)
        self.layout.template_list("ANIMGRAPH_UL_actions", "", self, "actions", self, "index", rows=rows)

    def ticked(self, context: Any) -> list[Any]:
        self._fill_list(context)
        found = {item.name: find_action(item.name) for item in self.actions if item.use}
        if missing := [name for name, action in found.items() if not action]:
            raise AnimGraphError(f"There is no action '{missing[0]}'")
        if not found:
            raise AnimGraphError("No action is ticked")
        return list(found.values())

    def _fill_list(self, context: Any) -> None:
        if self.actions:
            return
        actions = clips_for(rig_of(context.object))
        suitable = self.suitable(context, actions)
        self.use_all = len(suitable) == len(actions)
        for action in sorted(actions, key=lambda action: action not in suitable):
            item = self.actions.add()
            item.name, item.use = action_name(action), action in suitable


class ANIMGRAPH_OT_add_clips(_ActionPicker, GraphCommand, Operator):
    """Add a Clip node for each of several actions, by default those that are not yet in the graph"""

    bl_idname = "animgraph.add_clips"
    bl_label = "Clips from Actions"
    bl_options: Any = {"UNDO"}

    def suitable(self, context: Any, actions: list[Any]) -> list[Any]:
        tree = bpy.data.node_groups.get(self.tree) if self.tree else edited_graph(context)
        used = [use.action for use in getattr(tree, "action_uses", ())]
        return [action for action in actions if action not in used]

    def edit(self, tree: Any) -> None:
        context: Any = bpy.context
        add_clips(tree, self.ticked(context))
        if is_our_editor(context.space_data):
            frame_later(context)


class ANIMGRAPH_OT_walk_curve(_ActionPicker, _StartCommand, Operator):
    """Make a graph that walks the rig along a curve by motion matching, with planted feet"""

    bl_idname = "animgraph.walk_curve"
    bl_label = "Walk a Curve"
    bl_options: Any = {"UNDO"}
    confirmation = "Build"

    curve: StringProperty(
        name="Curve",
        description="By default, one that is selected, or the only one",
        search=lambda _, context, text: [obj.name for obj in context.scene.objects if obj.type == "CURVE"],
        options={"SKIP_SAVE"},
    )
    ground: StringProperty(
        name="Ground",
        description="A collection of meshes to walk on",
        search=lambda _, context, text: bpy.data.collections.keys(),
    )

    def suitable(self, context: Any, actions: list[Any]) -> list[Any]:
        names = walking_actions(action.name for action in actions)
        return [action for action in actions if action.name in names]

    def invoke(self, context: Any, event: Any) -> Any:
        self.curve = self._curve(context)
        return super().invoke(context, event)

    def draw(self, context: Any) -> None:
        self.layout.prop(self, "curve", icon="CURVE_DATA")
        self.layout.prop(self, "ground", icon="OUTLINER_COLLECTION", placeholder="Level")
        _ActionPicker.draw(self, context)

    def run(self, context: Any) -> None:
        rig, curve, actions = rig_of(context.object), self._curve(context), self.ticked(context)
        if not curve:
            raise AnimGraphError("Choose the curve to walk along")
        PathCurve(curve, rig)
        if self.ground:
            GroundMeshes(self.ground, rig)
        long_enough = (action for action in actions if action.frame_range.y > action.frame_range.x + 3)
        speeds = [api.measure_clip(rig, action).speed for action in long_enough]
        # The slower half of those that move are the walks.
        moving = sorted(speed for speed in speeds if speed > 0.15 * max(speeds))
        if not moving:
            raise AnimGraphError("None of the ticked actions travels")
        graph = walking_graph(map(action_name, actions), curve, moving[(len(moving) - 1) // 3], self.ground)
        api.attach(rig, tree := build_tree(graph, f"{rig.name} Walk"))
        open_graph(context, tree)

    def _curve(self, context: Any) -> str:
        curves = [obj for obj in context.scene.objects if obj.type == "CURVE"]
        chosen = [obj for obj in curves if obj.select_get() or len(curves) == 1]
        return self.curve or (chosen[0].name if chosen else "")


class ANIMGRAPH_OT_add_demo(Command, Operator):
    """Add a character whose graph makes it walk, run, wave, jump and reach for a ball"""

    bl_idname = "animgraph.add_demo"
    bl_label = "AnimGraph Demo"

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("Switch to Object mode first")
        return bool(context.mode == "OBJECT")

    def run(self, context: Any) -> None:
        rig: Any = api.add_demo()
        scene, rig.location = context.scene, context.scene.cursor.location
        if scene.frame_end == scene.bl_rna.properties["frame_end"].default:
            scene.frame_end = max(scene.frame_end, scene.frame_start + round(SECONDS * scene_rate(scene)))
        open_graph(context, rig.animgraph.graph)
