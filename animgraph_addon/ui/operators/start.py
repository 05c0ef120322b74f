"""Operators that get a character going: a first graph, locomotion, and the demo."""

from typing import Any

import bpy
from bpy.props import EnumProperty, StringProperty
from bpy.types import Operator

from ....runtime.analysis.locomotion_set import PARTS, Motions
from ....runtime.nodes.output import ROOT_MOTIONS
from ... import api
from ...clips.actions import clips_for
from ...data.animated_ids import can_be_rig
from ...demo.graph import SECONDS
from ...editor.editing.build import build_tree
from ...editor.editing.locomotion import locomotion_graph
from ...editor.nodes import TREE_TYPE
from ...jobs import Job
from ...storage.settings import graph_of, rig_of, scene_rate
from ...tools.locomotion import candidates, check, choose, shortcomings
from ..clip_list import browser, draw_shortcomings
from ..workspace import open_graph
from .action_picker import ActionChooser
from .command import Command, LongCommand


class StartCommand(Command):
    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("The active object is not an armature")  # type: ignore[attr-defined]
        return can_be_rig(rig_of(context.object))


class ANIMGRAPH_OT_new_graph(StartCommand, Operator):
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


def _part(name: str, about: str) -> Any:
    description = f"The action that {about}. By default, the one whose motion fits best"
    return StringProperty(name=name, description=description, options={"SKIP_SAVE"})


class ANIMGRAPH_OT_build_locomotion(ActionChooser, StartCommand, LongCommand, Operator):
    """Make a graph that stands, walks, runs and jumps with the rig's actions, ready to be performed"""

    bl_idname = "animgraph.build_locomotion"
    bl_label = "Build Locomotion"
    bl_options: Any = {"UNDO"}
    confirmation = "Build"

    idle: _part("Idle", "stands still")
    walk: _part("Walk", "walks ahead")
    run_action: _part("Run", "runs ahead")
    jump: _part("Jump", "jumps once")
    back: _part("Back", "walks backwards")
    left: _part("Left", "steps to the left")
    right: _part("Right", "steps to the right")
    root_motion: EnumProperty(
        name="Root Motion",
        description="Where the clips' travel goes",
        items=[(key, key.replace("_", " ").title(), about) for key, about in ROOT_MOTIONS.items()],
        options={"SKIP_SAVE"},
    )

    def invoke(self, context: Any, event: Any) -> Any:
        rig = rig_of(context.object)
        return self.choose(context, rig, _PROPERTIES.values(), self._guess(rig))

    def draw(self, context: Any) -> None:
        ActionChooser.draw(self, context)
        self.layout.prop(self, "root_motion")
        if not browser.guessing:
            actions = self._actions()
            draw_shortcomings(self.layout, shortcomings(actions, browser.measures(actions.values()) or {}))

    def work(self, context: Any) -> Job[None]:
        rig = rig_of(context.object)
        motions = yield from candidates(rig, clips_for(rig), self._given())
        self._fill_in(motions)
        check(rig, actions := self._actions(), motions)
        tree = build_tree(locomotion_graph(actions, motions, self.root_motion), f"{rig.name} Locomotion")
        api.attach(rig, tree)
        open_graph(bpy.context, tree)

    def _guess(self, rig: Any) -> Job[None]:
        self._fill_in((yield from candidates(rig, clips_for(rig), self._given())))

    def _fill_in(self, motions: Motions) -> None:
        actions = choose(motions, self._given())
        for part, key in _PROPERTIES.items():
            setattr(self, key, actions.get(part, ""))

    def _given(self) -> dict[str, str]:
        is_set = self.properties.is_property_set
        return {part: getattr(self, key) for part, key in _PROPERTIES.items() if is_set(key)}

    def _actions(self) -> dict[str, str]:
        return {part: name for part, key in _PROPERTIES.items() if (name := getattr(self, key))}


#: The operator's property for each role. `run` is taken by the command's method.
_PROPERTIES = {part: part for part in PARTS} | {"run": "run_action"}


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
