"""Work that a user does by hand, each piece of which can be told from all else in the file."""

import re

import bpy
import numpy as np

from animgraph.animgraph_addon import versions
from animgraph.animgraph_addon.data.animation import playing_strips
from animgraph.animgraph_addon.data.curves import key_array
from animgraph.animgraph_addon.storage.ownership import is_untouched

from .rigs import add_empty
from .scenes import add_action, bone, play

#: Only a hand puts a key this far between two frames, or a marker beyond this frame.
_BETWEEN, _LATE = 0.375, 1000
_NEVER_KEYED = ("rotation_quaternion", "scale")


def work_in(actions):
    found = set()
    for action in actions:
        curves = (c for c in versions.all_fcurves(action) if not c.data_path.endswith(_NEVER_KEYED))
        keys = np.concatenate([[], *(key_array(curve.keyframe_points, "co") for curve in curves)])
        found |= {("key", value) for value in keys[1::2][keys[::2] % 1 == _BETWEEN].tolist()}
        found |= {("marker", m.name, m.frame) for m in action.pose_markers if m.frame > _LATE}
        # AnimGraph names its own copies after their source, as 'Mine 5 Path'.
        found |= {("named", action.name)} if re.fullmatch(r"Mine [\d.]+", action.name) else set()
    return found


def inventory():
    """The work that saving the file would keep. A copy in an action that may be replaced does not count."""
    found = set()
    for action in (action for action in bpy.data.actions if action.users):
        if (work := work_in([action])) and not is_untouched(action):
            found |= work
    for obj in bpy.context.scene.objects:
        if obj.name.startswith("Mine"):
            found.add(("named", obj.name, obj.type, obj.parent is not None, obj.parent_bone))
    for text in bpy.data.texts:
        found |= {("note", line) for line in text.as_string().splitlines() if line.startswith("Mine")}
    return found


def play_strips_again():
    """Blender's editors have an object's strips evaluated after an edit to an action. A script must ask."""
    for obj in bpy.data.objects:
        if playing_strips(obj):
            obj.update_tag(refresh={"TIME"})


class UserWork:
    """A part of the `Editor`. `number` is that of the edit."""

    def hand_value(self):
        return self.random.randrange(12) + _BETWEEN, 0.25 + self.number / 2**16

    def any_action(self):
        """Mostly one that AnimGraph has made."""
        actions = [action for action in bpy.data.actions if action.users]
        made = [action for action in actions if action.animgraph_stamp]
        return self.pick(self.pick([actions, made or actions, made or actions]))

    def hand_key(self):
        rig, action = self.pick(self.rigs()), self.any_action()
        paths = ("location", ".value", '["x"]')
        curves = [curve for curve in versions.all_fcurves(action) if curve.data_path.endswith(paths)]
        if curve := self.pick(self.pick([curves, [c for c in curves if c.data_path[0] != "p"] or curves])):
            frame, value = self.hand_value()
            if all(key.co.x != frame for key in curve.keyframe_points):
                curve.keyframe_points.insert(frame, value)
        action.update_tag()
        rig.update_tag()
        play_strips_again()

    def hand_marker(self):
        name = self.pick(["contact.sword", "contact.L:begin", "Hit"])
        self.any_action().pose_markers.new(name).frame = _LATE + self.number

    def hand_name(self):
        """Of what is there, or of a copy of it."""
        if self.random.random() < 0.6:
            action = self.any_action()
            if self.random.random() < 0.3:
                action = action.copy()
                action.use_fake_user = True
            action.name = action.name if action.name.startswith("Mine") else f"Mine {self.number}"
        else:
            self.select(self.pick(self.characters()))
            bpy.ops.object.duplicate(linked=self.random.random() < 0.5)
            bpy.context.object.name = f"Mine {self.number}"

    def hand_prop(self):
        prop, rig = add_empty(f"Mine {self.number}"), self.pick(self.characters())
        prop.parent, prop.parent_type, prop.parent_bone = rig, "BONE", self.pick(rig.data.bones.keys())

    def new_shot(self, rig):
        """A path with a bone's keys."""
        frame, value = self.hand_value()
        moves = {"location": {-1: 0, 20: 1}, bone(rig.pose.bones[1].name): {frame: value}}
        return add_action("Shot", rig, moves)

    def play_by_hand(self, rig, action):
        if earlier := rig.animation_data_create().action:
            earlier.use_fake_user |= earlier.users == 1
        play(rig, action)

    def hand_action(self):
        """A shot, in a strip or as the active action, or else a strip of any action."""
        rig, chance = self.pick(self.characters()), self.random.random()
        data, action = rig.animation_data_create(), self.any_action() if chance < 0.3 else self.new_shot(rig)
        if chance > 0.6 and not rig.animgraph.enabled:
            self.play_by_hand(rig, action)
        elif versions.HAS_SLOTS or action.id_root == "OBJECT":
            if len(data.nla_tracks) < 3:
                data.nla_tracks.new().strips.new("Strip", 1, action)
            else:
                action.use_fake_user = True

    def hand_note(self):
        if text := self.pick(bpy.data.texts):
            text.from_string(f"Mine {self.number}\n{text.as_string()}")
