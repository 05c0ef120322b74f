"""Editing a file at random, as a restless user would."""

import random
from collections import Counter
from contextlib import suppress
from pathlib import Path

import bpy
import numpy as np

import animgraph
from animgraph.animgraph_addon import versions
from animgraph.animgraph_addon.editor.nodes import node_type
from animgraph.animgraph_addon.live.session import session
from animgraph.runtime import fields
from animgraph.runtime.nodes import NODE_TYPES

from ..graphs import blend, clip, link
from .courses import add_biped, add_line, add_slab
from .random_commands import Commands, write_files
from .rigs import add_empty, random_clip
from .scenes import add_action, add_face, attach, bone, go, world_matrices
from .user_work import UserWork, inventory, play_strips_again, work_in

#: How often each kind of edit is made.
EDITS = {"add": 8, "link": 10, "delete": 5, "mute": 4, "rename": 6, "set": 8, "key": 5, "switch": 5}
EDITS |= {"hand_key": 8, "hand_marker": 2, "hand_name": 2, "hand_prop": 1, "hand_action": 3, "hand_note": 1}
EDITS |= {"command": 24, "start_again": 1, "seek": 8, "drive": 3, "constrain": 1}
OTHERS = {"undo": 4, "redo": 2, "save": 1, "reload": 1, "reopen": 1}
#: By these, the user gives up work of their own.
_FORGETTING = ("undo", "redo", "reload")
_MOST_NODES, _MOST_ACTIONS, _MOST_OBJECTS, _MOST_GRAPHS = 10, 30, 18, 12


def characters():
    return sorted((obj for obj in bpy.context.scene.objects if obj.pose), key=lambda obj: obj.name)


def poses():
    """As the file stands, and then on some other frames."""
    frames = (None, 23, 7.5, 2)
    return np.array([np.concatenate([world_matrices(rig, at) for rig in characters()]) for at in frames])


def add_body(rig):
    """A tube round the right thigh, with shape keys."""
    body = bpy.data.objects[add_face(rig, "Body").user.name]
    body.shape_key_clear()
    ring = [(0.05 * np.cos(turn) - 0.1, 0.05 * np.sin(turn)) for turn in range(6)]
    body.data.clear_geometry()
    body.data.from_pydata([(x, y, z) for x, y in ring for z in (0.5, 0.7, 0.9)], [], [(0, 1, 4)])
    body.modifiers.new("Skin", "ARMATURE").object = rig
    body.vertex_groups.new(name="thigh.R").add(range(18), 1, "REPLACE")
    for shape in ("Basis", "Smile"):
        body.shape_key_add(name=shape).value = 0
    return body


class Editor(UserWork, Commands):
    """Four rigs, which make a batch, share a graph. A fault that a handler logs prints a traceback."""

    characters = staticmethod(characters)

    def __init__(self, seed, folder):
        self.random, self.folder = random.Random(seed), Path(folder)
        self.deck, self.tried, self.finished, self.refusals = [], Counter(), Counter(), {}
        bpy.ops.wm.read_homefile(use_empty=True)
        bpy.context.preferences.filepaths.save_version = 0
        bpy.context.scene.frame_end = 12
        write_files(self.folder)
        made = [add_biped() for _ in range(4)]
        for number in range(2):
            random_clip(made[0], seed=number).name = "AB"[number]
        steps = {(bone("hips"), 1): {0: 0, 24: -1}, (bone("foot.L"), 2): {0: 0, 6: 0.2, 12: 0, 24: 0}}
        walk, body = add_action("Walk", made[0], steps), add_body(made[0])
        shared = walk if versions.HAS_SLOTS else None
        add_action("Smile", body.data.shape_keys, {'key_blocks["Smile"].value': {0: 0, 24: 1}}, action=shared)
        for action in bpy.data.actions:
            action.use_fake_user = True
        others = {"body": body, "ball": add_empty(location=(1, 1, 2)), "floor": add_slab(0)}
        others["line"] = add_line((0, 0, 0), (0, -5, 0))
        # A copy has the role too, but another name.
        self.roles = [*range(4), *others]
        for role, obj in zip(self.roles, (*made, *others.values()), strict=True):
            obj["role"] = f"{role} {obj.name}"
        animgraph.attach(made, self.first_graph(made[0]))
        self.save()
        bpy.ops.ed.undo_push(message="Start")

    def first_graph(self, rig):
        names = [self.pick(a.name for a in bpy.data.actions if a.use_fake_user) for _ in range(2)]
        nodes = {
            "A": clip(names[0], speed=0.3),
            "B": clip("Walk" if "Walk" in bpy.data.actions else names[1]),
        }
        nodes["mix"] = blend(link("x"), {"A": 0, "B": 1})
        nodes["wave"] = {"type": "montage", "segments": [{"action": names[1]}]}
        nodes["slot"] = {"type": "slot", "source": link("mix"), "inputs": [{"pose": link("wave")}]}
        if self.random.random() < 0.25:
            root = rig.data.bones[-3].name
            nodes["swing"] = {"type": "bone_dynamics", "pose": link("slot"), "root_bone": root}
        return attach(
            rig, nodes, {"x": "number", "on": "boolean", "go": "trigger"}, sets={"One": {"step": names[1]}}
        )

    def by_role(self, role):
        return next(obj for obj in bpy.data.objects if obj.get("role") == f"{role} {obj.name}")

    def rigs(self):
        return [self.by_role(number) for number in range(4)]

    def select(self, obj):
        layer = bpy.context.view_layer
        layer.update()
        for other in layer.objects:
            other.select_set(other == obj)
        layer.objects.active = obj

    @property
    def tree(self):
        return self.by_role(0).animgraph.graph

    def run(self, count):
        """After every hundredth edit, it saves a copy of the file and the poses that it has."""
        kinds = self.random.choices([*EDITS, *OTHERS], [*EDITS.values(), *OTHERS.values()], k=count)
        self.work, self.abandoned, made = inventory(), set(), set()
        for self.number, kind in enumerate(kinds, 1):
            self.edit(kind)
            made |= self.work
            if not self.number % 100:
                path = self.folder / f"check{self.number:05}.blend"
                # A preview is the viewport's alone, and is not saved.
                for rig in (rig for rig in session.rigs.values() if rig.debug.preview):
                    rig.set_preview("")
                    rig.obj.update_tag()
                bpy.context.view_layer.update()
                bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
                np.save(path.with_suffix(".npy"), poses())
                bpy.ops.ed.undo_push(message="Look")
        kinds = Counter(each[0] for each in made)
        return {"tried": self.tried, "finished": +self.finished, "refusals": self.refusals, "work": kinds}

    def edit(self, kind):
        self.is_heavy, self.given_up = False, ()
        about = f"edit {self.number}: {kind} {self.deck[-1:] if kind == 'command' else ''}"
        print(about, flush=True)
        getattr(self, kind)()
        before, self.work = self.work, inventory()
        lost = {each for each in before - self.work - self.abandoned if each[0] not in self.given_up}
        assert kind in _FORGETTING or not lost, f"{about} has lost {lost}"
        if kind in EDITS:
            bpy.ops.ed.undo_push(message=kind)
        if self.is_heavy:
            self.undo()
        if self.tidy() or self.is_heavy:
            self.work = inventory()
        # What undo or tidying has left unused may get a Clip node, and is unused again once that is deleted.
        self.abandoned |= work_in(action for action in bpy.data.actions if not action.users) - self.work

    def tidy(self):
        """Delete what has piled up, so that a long run stays quick. Tells whether there was any."""
        data, gone = bpy.data, []
        if len(data.objects) > _MOST_OBJECTS:
            gone += set(data.objects) - set(map(self.by_role, self.roles))
            gone += self.crowds()
        if len(data.actions) > _MOST_ACTIONS:
            lasting = sorted((a for a in data.actions if a.use_fake_user), key=lambda a: a.name != "Walk")[:3]
            gone += [
                a for a in data.actions if a not in lasting and (a.users < 2 or self.random.random() < 0.3)
            ]
        if len(data.node_groups) > _MOST_GRAPHS:
            gone += [tree for tree in data.node_groups if tree.users <= tree.use_fake_user]
        if gone:
            data.batch_remove(gone)
            play_strips_again()
            for rig in self.rigs():
                tracks = rig.animation_data.nla_tracks
                for track in [track for track in tracks if not all(strip.action for strip in track.strips)]:
                    tracks.remove(track)
                for take in rig.animgraph.takes.keys()[2:]:
                    animgraph.remove_take(rig, take)
            bpy.ops.ed.undo_push(message="Tidy")
        return bool(gone)

    def start_again(self):
        """Most commands refuse a graph with errors, which random edits soon bring."""
        animgraph.attach(self.rigs(), self.first_graph(self.by_role(0)))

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
        self.given_up = ("named",)
        if (kind := self.pick(kinds)) == "bones":
            index = self.random.randrange(11)
            for rig in self.pick([self.rigs(), self.rigs(), self.rigs()[:1]]):
                rig.data.bones[index].name = name
        elif item := self.pick(kind):
            roles = [role for role in self.roles if self.by_role(role) == item]
            item.name = name
            for role in roles:
                item["role"] = f"{role} {item.name}"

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
                setting.write(self.pick(self.rigs()[0].data.bones.keys()))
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
        rig, frame, chance = self.pick(self.rigs()), self.random.randrange(30), self.random.random()
        if chance < 0.5 and self.pick(self.tree.parameters):
            parameter = self.pick(self.tree.parameters)
            value = self.random.random() if parameter.describe().type == "number" else chance < 0.3
            with suppress(animgraph.AnimGraphError):
                animgraph.set_parameter(rig, parameter.name, value, frame)
            go(frame)
        elif chance < 0.8:
            action = self.pick(action for action in bpy.data.actions if action.use_fake_user)
            if curve := self.pick(versions.all_fcurves(action)):
                for key in filter(None, [self.pick(k for k in curve.keyframe_points if not k.co.x % 1)]):
                    key.co.y += 0.1
                play_strips_again()
        else:
            obj = self.pick(bpy.data.objects)
            obj.location.x = self.random.random()
            obj.keyframe_insert("location", frame=frame)
            go(frame)

    def drive(self):
        """A parameter by the ball, or no longer."""
        rig = self.pick(self.rigs())
        names = [each.name for each in self.tree.parameters if each.type == "number" and each.name in rig]
        if not names:
            return
        path = f'["{bpy.utils.escape_identifier(self.pick(names))}"]'
        if rig.animation_data_create().drivers.find(path):
            rig.driver_remove(path)
        else:
            driver = rig.driver_add(path).driver
            variable = driver.variables.new()
            variable.type, variable.targets[0].id = "TRANSFORMS", self.by_role("ball")
            driver.expression = f"{variable.name} / 3 + frame / 40"
        rig.update_tag()

    def constrain(self):
        """The ball to a bone, or no longer. What depends on the ball must then be recorded."""
        ball, rig = self.by_role("ball"), self.pick(self.rigs())
        ball.constraints.clear()
        if self.random.random() < 0.75:
            follow = ball.constraints.new("COPY_LOCATION")
            follow.target, follow.subtarget, follow.influence = rig, self.pick(rig.data.bones.keys()), 0.5

    def switch(self):
        self.pick(self.rigs()).animgraph.enabled = self.random.random() < 0.75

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
        bpy.ops.wm.open_mainfile(filepath=str(self.folder / "edited.blend"))
        bpy.ops.ed.undo_push(message="Open")

    def reopen(self):
        self.save()
        self.reload()

    def seek(self):
        go(self.random.randrange(-3, 16) + self.pick([0, 0, 0, 0.25]))
