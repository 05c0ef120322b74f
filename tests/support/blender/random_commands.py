"""Running every operator, with a selection and arguments that mostly make sense."""

import csv
import json
import struct
from contextlib import suppress

import bpy

import animgraph
from animgraph.animgraph_addon.api.arguments import keyable
from animgraph.animgraph_addon.editor.nodes import node_type
from animgraph.animgraph_addon.live.performer import Performer
from animgraph.animgraph_addon.live.session import session
from animgraph.animgraph_addon.overlays.dragging import Drag
from animgraph.animgraph_addon.overlays.editors import WITH_HANDLES
from animgraph.runtime import fields
from animgraph.runtime.nodes import NODE_TYPES

from ..graphs import clip, document
from .screens import context_for

#: Blender runs them only in a window, so what they call is run in their place.
POINTING = {"drag", "hover", "delay_autosave", "run_simulation", "stop_catching_up"}
PERFORMING = {"perform", "stop_performing"}
#: Those that put the user's work at the most risk come up more often.
FAVOURITES = ["bake", "bake_takes", "clear_bake", "scatter", "load_take_keys", "store_take_keys", "perform"]
#: The type of node that an operator works on.
_NODES = {
    **dict.fromkeys(("mark_contacts", "make_loop", "choose_clip"), "clip"),
    **dict.fromkeys(("place_samples", "add_input", "remove_input", "move_input"), "blend_1d"),
    **dict.fromkeys(("dynamics_preset", "link_ring", "fit_capsules", "toggle_curve"), "bone_dynamics"),
    **dict.fromkeys(("show_mask", "add_mask_bone", "remove_mask_bone", "fill_mask"), "mask"),
}
#: What an operator needs to have been run before it.
_AFTER = {
    **dict.fromkeys(("remove_take", "store_take_keys"), "add_take"),
    **dict.fromkeys(("bake_takes", "export_takes"), "add_take"),
    **dict.fromkeys(("scatter", "add_variation"), "add_crowd"),
    **{f"remove_{each}": f"add_{each}" for each in ("set", "port", "mask_bone", "variation", "choice")},
    "move_port": "add_port",
    "load_take_keys": "store_take_keys",
    "unbind_key": "bind_key",
    "import_bone_map": "export_bone_map",
    "clear_bake": "bake",
    "group_ungroup": "group_make",
}


def write_files(folder):
    """Those that the importers read."""
    (folder / "graph.json").write_text(json.dumps(document({"clip": clip("A")})))
    joint = "ROOT hips { OFFSET 0 0 0 CHANNELS 3 Xposition Yposition Zposition End Site { OFFSET 0 1 0 } }"
    rows = joint.replace("{ ", "\n{\n").replace(" }", "\n}").replace(" CH", "\nCH").replace(" End", "\nEnd")
    (folder / "A.bvh").write_text(f"HIERARCHY\n{rows}\nMOTION\nFrames: 2\nFrame Time: 0.04\n0 0 0\n1 0 0\n")
    nodes = [{"name": "foot.L", "translation": [0.1, 0.08, 0], "children": [1]}]
    nodes.append({"name": "toe.L", "translation": [0, -0.06, 0.15]})
    springs = {"springs": [{"joints": [{"node": 0}, {"node": 1}]}]}
    text = json.dumps({"nodes": nodes, "extensions": {"VRMC_springBone": springs}}).encode()
    text += b" " * (-len(text) % 4)
    (folder / "springs.vrm").write_bytes(
        struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text), len(text), b"JSON") + text
    )


class Commands:
    """A part of the `Editor`. It notes the operators that it has `tried`, and those that `finished`."""

    def command(self):
        """They are dealt like cards, so that each comes up in every round."""
        if not self.deck:
            self.deck = dir(bpy.ops.animgraph) + FAVOURITES * 2
            self.random.shuffle(self.deck)
        name = self.deck.pop()
        rig = self.pick([self.rigs()[0], self.pick(self.rigs()), self.pick(self.characters())])
        if not self.operate_by_all_means(name, rig):
            self.start_again()
            self.operate_by_all_means(name, self.by_role(0))

    def operate_by_all_means(self, name, rig):
        if self.operate(name, rig):
            return True
        if name not in ("clear_bake", "bake"):
            rig.animgraph.enabled = True
        if name in _AFTER:
            self.operate_by_all_means(_AFTER[name], rig)
        return self.operate(name, rig)

    def operate(self, name, rig):
        self.select(rig)
        if name in POINTING:
            self.tried[name] += 1
            self.finished[name] += (is_done := self.drag(rig))
            return is_done
        if name in PERFORMING:
            self.tried[name] += 1
            with suppress(animgraph.AnimGraphError):
                self.perform(rig, keeps=name == "perform")
                self.finished[name] += 1
                return True
            return False
        operator, given = getattr(bpy.ops.animgraph, name), self.arguments(name, rig)
        with bpy.context.temp_override(**self.editor_of(rig) if name == "group_edit" else {}):
            if not operator.poll():
                return False
            self.tried[name] += 1
            try:
                is_done = operator(**given) == {"FINISHED"}
            except RuntimeError as refusal:
                assert "Traceback" not in str(refusal), f"{name}({given}): {refusal}"
                self.refusals[name] = str(refusal)
                return False
        self.finished[name] += is_done
        self.is_heavy = name == "add_demo"
        if name == "add_crowd":
            # Or every later edit would replay seconds of each copy.
            for crowd in self.crowds():
                crowd.animgraph.pre_roll = 0.2
            self.operate("scatter", rig)
        return is_done

    def crowds(self):
        return [each for each in bpy.data.collections if each.is_property_set("animgraph")]

    def drag(self, rig):
        """Or click, on any handle of a plot, a diagram or the viewport."""
        if not (tree := rig.animgraph.graph):
            return False
        tree.nodes.active = self.node_for(self.pick(["place_samples", "show_mask", "fit_capsules"]), tree)
        bpy.context.view_layer.update()
        draw_lists = (draw_list(context_for(tree, kind)) for kind, draw_list in WITH_HANDLES.items())
        if not (handle := self.pick(handle for draw_list in draw_lists for handle in draw_list.handles)):
            return False
        held, (x, y) = Drag(handle, handle.box.centre), handle.box.centre
        held.move((x + self.pick([0, -40, 25]), y + self.pick([0, 0, 30])))
        return held.release() if self.random.random() < 0.8 else bool(held.cancel())

    def perform(self, rig, keeps):
        keyable(session.rig(rig))
        performer = Performer(rig)
        for name, parameter in performer.live_input.parameters.items():
            if parameter.type == "number":
                performer.live_input.set(name, self.random.random())
        try:
            performer.advance(self.random.randrange(1, 9))
        except animgraph.AnimGraphError:
            keeps = False
        performer.keep() if keeps else performer.stop()

    def editor_of(self, rig):
        window = bpy.context.window_manager.windows[0]
        (area := window.screen.areas[0]).ui_type = "AnimGraphTree"
        area.spaces.active.node_tree = rig.animgraph.graph
        return {"window": window, "area": area}

    def node_for(self, name, tree):
        """One that suits an operator, which is made if there is none."""
        nodes = [
            node for node in sorted(tree.nodes, key=lambda node: node.name) if hasattr(node, "all_settings")
        ]
        if name not in _NODES:
            return self.pick(nodes)
        kind = node_type(NODE_TYPES[_NODES[name]])
        return self.pick(node for node in nodes if node.bl_idname == kind) or tree.nodes.new(kind)

    def arguments(self, name, rig):
        """Also makes the selection."""
        tree, pick, folder = rig.animgraph.graph, self.pick, self.folder
        declared = getattr(bpy.ops.animgraph, name).get_rna_type().properties
        given = {
            key: pick(each.enum_items.keys())
            for key, each in declared.items()
            if each.type == "ENUM" and each.enum_items and not each.is_enum_flag and key != "side"
        }
        given |= {key: self.random.random() < 0.3 for key, each in declared.items() if each.type == "BOOLEAN"}
        given |= {"index": pick([0, 0, 1])} if "index" in declared else {}
        node = self.node_for(name, tree) if tree else None
        settings = node.all_settings() if node else []
        given |= {"node": node.name} if node and "node" in declared else {}
        bones = rig.data.bones.keys()
        if name in ("group_make", "group_ungroup") and tree:
            for each in tree.nodes:
                each.select = each == node or (name == "group_ungroup" and hasattr(each, "group"))
        if name in ("add_choice", "remove_choice") and tree:
            if not (choices := [i for i, each in enumerate(tree.parameters) if each.type == "choice"]):
                tree.parameters.add().name, tree.parameters[-1].type = "mood", "choice"
            tree.active_parameter = pick(choices or [len(tree.parameters) - 1])
        elif "parameter" in name and tree and tree.parameters:
            tree.active_parameter = self.random.randrange(len(tree.parameters))
        if name in ("add_dynamics", "fit_capsules"):
            body = self.by_role("body").vertex_groups.keys()
            chosen = pick(bones[2:5] if name == "add_dynamics" else body)
            for posed in rig.pose.bones:
                (posed if hasattr(posed, "select") else posed.bone).select = posed.name == chosen
        if name == "load_take_keys":
            keyed = (index for index, take in enumerate(rig.animgraph.takes) if take.timeline)
            rig.animgraph.active_take = pick(keyed) or 0
        if name == "import_parameters" and tree:
            numbers = [each.name for each in tree.parameters if each.type == "number"]
            with (folder / "keys.csv").open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows([("frame", pick(numbers)), (1, 0), (9, self.random.random())])
        if name == "adopt_keys":
            rig.animgraph.enabled = False
            self.play_by_hand(rig, self.new_shot(rig))
            rig.animgraph.enabled = True
        if name == "add_crowd":
            self.by_role("floor").select_set(True)
        if name in ("scatter", "add_variation", "remove_variation"):
            self.select(pick(obj for each in self.crowds() for obj in each.objects if obj.pose) or rig)
        if name in ("mark_contacts", "make_loop") and node and not node.settings.action:
            node.settings.action = self.any_action()
        if name in ("link_ring", "fit_capsules") and node:
            node.settings.root_bone = bones[1 if name == "link_ring" else 2]
        curves = [each.identifier for each in settings if isinstance(each.field, fields.Curve)]
        files = {
            "import_graph": "graph.json",
            "import_parameters": "keys.csv",
            "import_vrm_springs": "springs.vrm",
            "export_graph": "out.json",
            "export_parameters": "out.csv",
            "export_takes": pick(["out.glb", "out.fbx"]),
        } | dict.fromkeys(("import_bone_map", "export_bone_map"), "map.json")
        given |= {"filepath": str(folder / files[name])} if name in files else {}
        return given | {
            "bake": {"frame_start": pick([1, 1, 4]), "bones": pick(["ALL", "ALL", "DEFORM"])},
            "add_crowd": {"count": 2, "seed": self.random.randrange(3)},
            "import_clips": {"directory": str(folder), "files": [{"name": "A.bvh"}]},
            "set_source": {"action": self.any_action().name, "rig": pick([rig.name, ""])},
            "use_asset": {"name": self.tree.name},
            "build_locomotion": {"walk": self.any_action().name},
            "fire_trigger": {"name": "go"},
            "play_montage": {"name": "wave"},
            "jump_to_fault": {"frame": pick([3, 7])},
            "bind_key": {"key": "W"},
            "change_type": {"type": pick(["clip", "mirror", "blend_1d", "speed", "math"])},
            "toggle_curve": {"setting": pick(curves) or ""},
            "make_parameter": {"setting": pick(node.pins() if node else ()) or ""},
            "choose_clip": {"action": self.any_action().name},
            "fill_mask": {"bone": pick(bones)},
            "set_joint": {"joint": "head", "bone": pick(bones)},
        }.get(name, {})
