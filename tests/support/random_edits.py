"""Editing a file at random, as a restless user would."""

import random
from collections import Counter
from pathlib import Path

import bpy
import numpy as np

import animgraph
from animgraph.animgraph_addon import versions
from animgraph.animgraph_addon.editor.nodes import node_type
from animgraph.runtime import fields
from animgraph.runtime.nodes import NODE_TYPES

from .graphs import blend, clip, link
from .rigs import add_empty, random_clip
from .scenes import add_rig, attach, go, world_matrices

#: How often each kind of edit is made.
EDITS = {"add": 10, "link": 14, "delete": 6, "mute": 6, "rename": 8, "set": 10, "key": 5, "switch": 2}
OTHERS = {"undo": 8, "redo": 5, "save": 1, "reload": 1, "seek": 12}
_MOST_NODES = 10


def rigs():
    return sorted((obj for obj in bpy.data.objects if obj.type == "ARMATURE"), key=lambda obj: obj["number"])


def poses():
    """As the file stands, and then on some other frames."""
    return np.array([[world_matrices(rig, frame) for rig in rigs()] for frame in (None, 23, 7.5, 2)])


class Editor:
    """Four rigs, which make a batch, share a graph. A fault that a handler logs prints a traceback."""

    def __init__(self, seed, folder):
        self.random, self.folder = random.Random(seed), Path(folder)
        bpy.ops.wm.read_homefile(use_empty=True)
        bpy.context.preferences.filepaths.save_version = 0
        made = [add_rig(f"Rig {number}", ("hip", "knee", "foot", "toe")) for number in range(4)]
        for number, rig in enumerate(made):
            rig["number"] = number
        for number in range(3):
            action = random_clip(made[0], seed=number)
            action.name, action.use_fake_user = "ABC"[number], True
        add_empty(location=(1, 1, 2))
        nodes = {name: clip(name, speed=0.3) for name in "AB"} | {"mix": blend(link("x"), {"A": 0, "B": 1})}
        nodes["swing"] = {"type": "bone_dynamics", "pose": link("mix"), "root_bone": "foot"}
        animgraph.attach(made, attach(made[0], nodes, {"x": "number", "on": "boolean", "go": "trigger"}))
        self.save()
        bpy.ops.ed.undo_push(message="Start")

    @property
    def tree(self):
        return rigs()[0].animgraph.graph

    def run(self, count):
        """After every hundredth edit, it saves a copy of the file and the poses that it has."""
        kinds = self.random.choices([*EDITS, *OTHERS], [*EDITS.values(), *OTHERS.values()], k=count)
        for number, kind in enumerate(kinds, 1):
            getattr(self, kind)()
            if kind in EDITS or kind == "seek":
                bpy.ops.ed.undo_push(message=kind)
            if not number % 100:
                path = self.folder / f"check{number:04}.blend"
                bpy.context.view_layer.update()
                bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
                np.save(path.with_suffix(".npy"), poses())
                bpy.ops.ed.undo_push(message="Look")
        return dict(Counter(kinds))

    def pick(self, among):
        among = list(among)
        return self.random.choice(among) if among else None

    def nodes(self):
        return sorted(self.tree.nodes, key=lambda node: node.name)

    def add(self):
        """Any type of node. One that gives a pose is mostly put before the Output, so that it plays."""
        while len(self.tree.nodes) >= _MOST_NODES:
            self.delete()
        tree, kind = self.tree, self.pick([*sorted(NODE_TYPES), *["clip", "parameter"] * 5])
        node = tree.nodes.new(node_type(NODE_TYPES[kind]))
        for setting in node.all_settings() if hasattr(node, "all_settings") else ():
            if isinstance(setting.field, fields.DataName | fields.BoneName | fields.ParameterName):
                self.change(setting)
        outputs = [each for each in self.nodes() if each.bl_idname == "AnimGraphNodeOutput"]
        out = (outputs[0] if outputs else tree.nodes.new("AnimGraphNodeOutput")).inputs[0]
        if node.outputs and node.outputs[0].name == "Pose" and self.random.random() < 0.8:
            sources = [each.from_socket for each in out.links]
            for socket in (each for each in node.inputs if each.bl_idname == out.bl_idname):
                tree.links.new(sources.pop() if sources else self.new_clip().outputs[0], socket)
            tree.links.new(node.outputs[0], out)

    def new_clip(self):
        node = self.tree.nodes.new("AnimGraphNodeClip")
        node.settings.action = self.pick(action for action in bpy.data.actions if action.use_fake_user)
        return node

    def link(self):
        """Mostly between sockets of a kind. Cycles are allowed."""
        source = self.pick(socket for node in self.nodes() for socket in node.outputs)
        targets = [socket for node in self.nodes() for socket in node.inputs if socket.enabled]
        if source and self.random.random() < 0.9:
            targets = [socket for socket in targets if socket.bl_idname == source.bl_idname]
        if source and (target := self.pick(targets)):
            self.tree.links.new(source, target)

    def delete(self):
        collection = self.pick([self.tree.nodes] * 3 + [self.tree.links])
        if item := self.pick(collection):
            collection.remove(item)

    def mute(self):
        if self.random.random() < 0.7 and (node := self.pick(self.nodes())):
            node.mute = not node.mute
        elif joint := self.pick(self.tree.links):
            joint.is_muted = not joint.is_muted

    def rename(self):
        data, name = (
            bpy.data,
            self.pick(["A", "hip", "x", 'a "b"\\', "歩く", f"n{self.random.randrange(99)}"]),
        )
        kinds = self.nodes(), self.tree.parameters, data.actions, data.objects, [self.tree], "bones"
        if (kind := self.pick(kinds)) == "bones":
            index = self.random.randrange(4)
            for rig in self.pick([rigs(), rigs(), rigs()[:1]]):
                rig.data.bones[index].name = name
        elif item := self.pick(kind):
            item.name = name

    def set(self):
        nodes = (node for node in self.nodes() if hasattr(node, "all_settings"))
        if (node := self.pick(nodes)) and (setting := self.pick(node.all_settings())):
            self.change(setting)

    def change(self, setting):
        match field := setting.field:
            case fields.ActionName():
                setting.write(self.pick(a.name for a in bpy.data.actions if a.use_fake_user))
            case fields.ObjectName():
                setting.write(self.pick(obj.name for obj in bpy.data.objects if obj.type == "EMPTY"))
            case fields.BoneName():
                setting.write(self.pick(rigs()[0].data.bones.keys()))
            case fields.ParameterName():
                setting.write(self.pick(self.tree.parameters.keys()))
            case fields.Choice():
                setting.write(self.pick(field.options))
            case fields.Boolean():
                setting.write(not setting.value)
            case fields.Integer():
                setting.write(self.random.randrange(4))
            case fields.Number():
                setting.write(self.random.uniform(-0.5, 2))
            case fields.Vector():
                setting.write([self.random.uniform(-1, 1) for _ in range(3)])

    def key(self):
        """A parameter, a key of a clip, or the place of an object."""
        rig, frame, chance = self.pick(rigs()), self.random.randrange(30), self.random.random()
        if chance < 0.5 and self.pick(self.tree.parameters):
            parameter = self.pick(self.tree.parameters)
            value = self.random.random() if parameter.describe().type == "number" else chance < 0.3
            try:
                animgraph.set_parameter(rig, parameter.name, value, frame)
            except animgraph.AnimGraphError:
                assert not rig.animgraph.enabled
            go(frame)
        elif chance < 0.8:
            action = self.pick(action for action in bpy.data.actions if action.use_fake_user)
            if curve := self.pick(versions.all_fcurves(action)):
                self.pick(curve.keyframe_points).co.y += 0.1
        else:
            obj = self.pick(bpy.data.objects)
            obj.location.x = self.random.random()
            obj.keyframe_insert("location", frame=frame)
            go(frame)

    def switch(self):
        self.pick(rigs()).animgraph.enabled = self.random.random() < 0.75

    def undo(self):
        if bpy.ops.ed.undo.poll():
            bpy.ops.ed.undo()

    def redo(self):
        self.undo()
        if bpy.ops.ed.redo.poll():
            bpy.ops.ed.redo()

    def save(self):
        bpy.ops.wm.save_as_mainfile(filepath=str(self.folder / "edited.blend"))

    def reload(self):
        if self.random.random() < 0.7:
            self.save()
        bpy.ops.wm.open_mainfile(filepath=str(self.folder / "edited.blend"))
        bpy.ops.ed.undo_push(message="Open")

    def seek(self):
        go(self.random.randrange(-3, 16) + self.pick([0, 0, 0, 0.25]))
