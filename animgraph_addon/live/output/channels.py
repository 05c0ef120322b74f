"""Which of a rig's channels a graph writes, and keeping Blender from playing them too."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any
from weakref import WeakValueDictionary

from bpy.types import Action

from ....runtime import Definition, Layout
from ....runtime.nodes.control.mirror import Mirror
from ....runtime.nodes.locomotion.follow_path import FollowPath
from ....runtime.rig.sides import other_side
from ... import versions
from ...data.animated_ids import curve_label, curves_labelled, mask_name, split_curve_name
from ...data.curves import keys_of
from ...data.paths import PropertyRef, custom_property, split_bone
from ...storage import armature, bakes, inherited_keys, path_tracks, rig_backup
from ...storage.path_tracks import Claim
from ...storage.settings import root_motion_of

#: Rigs that are alike have one and the same, by which they are batched.
_layouts: "WeakValueDictionary[tuple[Any, ...], Layout]" = WeakValueDictionary()


def curves_of(animated_ids: Sequence[Any], definition: Definition, keyed: Collection[str]) -> dict[str, Any]:
    """The present value of each curve that the rig has and a clip keys, or that a node names."""
    names = set(keyed)
    asked = {name for label in definition.curves for name in curves_labelled(animated_ids, label)}
    if Mirror in definition.node_types:
        # A curve that is keyed on one side only needs its partner to go to.
        partners = {other_side(curve_label(name)) for name in names | asked}
        names |= {name for label in partners for name in curves_labelled(animated_ids, label)}
    reserved = set(map(custom_property, definition.parameters))
    curves = {}
    for name in sorted(names | asked):
        id_index, address = split_curve_name(name)
        value = PropertyRef(address).get(animated_ids[id_index])
        if address[0] not in reserved and (value is not None or name in asked):
            curves[name] = 0.0 if value is None else value
    return curves


def layout_of(obj: Any, curves: Mapping[str, Any]) -> Layout:
    bones, settings = armature.pose_bones(obj), obj.animgraph
    layout = Layout(
        tuple(bone.name for bone in bones),
        tuple(bone.rotation_mode for bone in bones),
        tuple(curves),
        frozenset(name for name, value in curves.items() if not isinstance(value, float)),
        armature.as_transforms(obj, json.loads(settings.takeover.pose)) if settings.unkeyed == "POSE" else (),
        tuple(map(mask_name, curves)),
        tuple(map(curve_label, curves)),
    )
    return _layouts.setdefault(tuple(vars(layout).values()), layout)


def take_over(
    animated_ids: Sequence[Any],
    definition: Definition,
    actions: list[Action],
    curves: Mapping[str, Any],
    yielded: Collection[int],
) -> None:
    """`yielded` are the indices of the animated IDs that another rig drives."""
    addresses = list(map(split_curve_name, curves))
    travelling = _root_motion_clips(animated_ids[0], definition, actions)
    for index, block in enumerate(animated_ids):
        if index in yielded:
            continue
        claim = Claim({address for id_index, address in addresses if id_index == index}, travelling)
        parameters = () if index else set(map(custom_property, definition.parameters))
        if rig_backup.is_taken(block):
            is_changed = rig_backup.follow_claim(block, actions, claim)
            if is_changed and block.animation_data.action in (None, rig_backup.record_of(block).own_action):
                inherited_keys.inherit(block, claim, parameters, keep_own=True)
            inherited_keys.give_way(block, claim.written)
        elif not index or claim.written or rig_backup.plays_clip(block, actions):
            bakes.keep_edits(block)
            rig_backup.take(block, actions, claim)
            inherited_keys.inherit(block, claim, parameters)


def _root_motion_clips(obj: Any, definition: Definition, actions: list[Action]) -> list[Action]:
    """The clips that moved the object before the graph, if that has root motion to put in their place."""
    if root_motion_of(obj) == "in_place":
        return []
    found = list(filter(path_tracks.has_path, rig_backup.played_actions(obj).intersection(actions)))
    return found if found and (FollowPath in definition.node_types or any(map(_travels, actions))) else []


def _travels(action: Action) -> bool:
    """Whether a bone ends up elsewhere than it began."""
    curves = (curve for curve in versions.all_fcurves(action) if not curve.is_empty)
    values = (keys_of(c)[1] for c in curves if (split_bone(c.data_path) or ("", ""))[1] == "location")
    return any(abs(each[-1] - each[0]) > 1e-3 for each in values)
