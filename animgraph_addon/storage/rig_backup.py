"""Setting a data-block's own animation aside for a graph, and restoring it.

All that is needed to restore it is kept in the file, on the data-block itself.
"""

import json
import zlib
from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Any

from bpy.types import ID, Action, AnimData, FCurve

from .. import versions
from ..data.animation import address_of, animation_of, playing_strips, strips
from ..data.keys import copy_curve
from ..data.paths import PropertyRef
from . import armature, ownership, path_tracks, rig_samples, user_properties
from .backup_record import OVERRIDABLE as OVERRIDABLE
from .backup_record import is_taken as is_taken
from .backup_record import own_values as own_values
from .backup_record import record_of as record_of
from .backup_record import store_own_values as store_own_values
from .digests import curve_digest
from .key_actions import curves_in, new_key_action, set_stowed
from .key_actions import is_made_for_keys as is_made_for_keys
from .path_tracks import NO_CLAIM, Claim
from .renames.following import follow_renames, note_clips

PLAIN_MIXING = {"action_influence": 1.0, "action_blend_type": "REPLACE", "action_extrapolation": "HOLD"}


def plays_clip(block: ID, clips: Collection[Action]) -> bool:
    """Whether the active action is known to be a source clip or a bake, which keying must not touch."""
    animation = animation_of(block)
    if not animation or not (action := animation.action):
        return False
    record = record_of(block) if block.is_property_set("animgraph") else None
    if action in clips or (record and action in (record.aside_action, record.baked_action)):
        return True
    if record and action == record.own_action:
        return False
    if record and record.is_active and not is_made_for_keys(action):
        curves = versions.fcurves(action, versions.slot_of(animation)) or ()
        if any(curve.data_path.startswith("pose.bones[") for curve in curves):
            return True
    return _is_in_strip(animation, action)


def take(block: Any, clips: Collection[Action], claim: Claim = NO_CLAIM) -> None:
    """Set aside the active action and the NLA tracks that would fight the graph.

    They do if they key bones, or shape keys that the graph writes. Called again, it clears away
    what has come since, and the first state remains the one to go back to.
    """
    record, animation = record_of(block), block.animation_data_create()
    follow_renames(block)
    record.origin = record.origin or block.name
    animation.use_tweak_mode = False
    action, slot = animation.action, versions.slot_of(animation)

    fights = partial(_fights, clips=clips, claim=claim)
    aside = json.loads(record.aside) if record.is_active else {"tracks": []}
    is_foreign = action and action != record.own_action and not is_made_for_keys(action)
    if action and (plays_clip(block, clips) or (is_foreign and _clashes(animation, claim))):
        if not record.is_active:
            aside |= {"slot": slot, "mixing": _mixing(animation)}
            record.aside_action = action
        _unassign(animation)
        set_mixing(animation, PLAIN_MIXING)
        if action == record.own_action:
            record.own_action = None
            keep_in_file(action)
    elif action:
        aside["kept"] = aside.get("kept", not record.is_active)
        _adopt(record, action, slot, block)
    solo = next((track for track in animation.nla_tracks if track.is_solo), None)
    for index, track in enumerate(animation.nla_tracks):
        if (track.is_solo or not track.mute) and any(map(fights, strips([track]))):
            is_heard = animation.use_nla and solo in (None, track)
            if is_heard and (names := path_tracks.stand_in(track, fights, claim)):
                aside["strips"] = aside.get("strips", []) + names
                continue
            aside["tracks"].append(
                {"index": index, "name": track.name, "mute": track.mute, "solo": track.is_solo}
            )
            track.is_solo, track.mute = False, True

    is_back_from_bake = action is not None and action == record.baked_action and record.pose
    if block.id_type == "OBJECT":
        if not record.is_active:
            rig_samples.update(block)
        if not record.pose:
            record.properties = "{}"
        if not record.is_active and not is_back_from_bake:
            record.pose = json.dumps(armature.read_pose(block))
        # One that the user has pushed down into the NLA must not play twice.
        if not record.own_action or (not animation.action and _is_in_strip(animation, record.own_action)):
            record.own_action, record.own_slot = new_key_action(f"{block.name} Parameters", block)
            record.inherited = "[]"
            ownership.stamp(record.own_action)
    if record.own_action and not animation.action:
        play_own_action(block)
    set_stowed(animation.action, False)
    record.aside, record.is_active = json.dumps(aside | {"claim": claim.digest()}), True


def follow_claim(block: Any, clips: Collection[Action], claim: Claim) -> bool:
    """Let the NLA play all that a live graph leaves alone, and no more. Tells whether that has changed."""
    record, animation = record_of(block), block.animation_data
    aside = json.loads(record.aside)
    if not animation or aside.get("claim") == claim.digest():
        return False
    path_tracks.follow_claim(animation.nla_tracks, claim)
    fights = partial(_fights, clips=clips, claim=claim)
    was_heard = animation.use_nla and not any(saved["solo"] for saved in aside["tracks"])
    for track, saved in _muted_tracks(animation, aside) if was_heard else ():
        if names := path_tracks.stand_in(track, fights, claim):
            aside["strips"], track.mute = aside.get("strips", []) + names, False
            aside["tracks"].remove(saved)
    record.aside = json.dumps(aside | {"claim": claim.digest()})
    return True


def played_actions(block: Any) -> set[Action]:
    """Those that Blender would play on a block without its graph."""
    record, animation = record_of(block), block.animation_data
    if not animation:
        return set()
    muted = _muted_tracks(animation, json.loads(record.aside)) if record.is_active else []
    actions: list[Any] = [
        strip.action for strip in (*playing_strips(block), *strips(track for track, _ in muted))
    ]
    actions += filter(None, (record.aside_action, animation.action))
    return {path_tracks.source_of(action) or action for action in actions}


def _fights(strip: Any, clips: Collection[Action], claim: Claim) -> bool:
    return not path_tracks.source_of(strip.action) and (strip.action in clips or _clashes(strip, claim))


def _clashes(user: Any, claim: Claim) -> bool:
    """Of the action that animation data or a strip plays."""
    curves = versions.fcurves(user.action, versions.slot_of(user)) or ()
    if user.id_data.id_type == "KEY":
        return any(address_of(curve) in claim.written for curve in curves)
    return any(curve.data_path.startswith("pose.bones[") for curve in curves)


def _muted_tracks(animation: AnimData, aside: dict[str, Any]) -> list[tuple[Any, dict[str, Any]]]:
    """Those that `take` has muted, each with what it was like. A renamed one is known by its index."""
    tracks, found = list(animation.nla_tracks), []
    for saved in aside["tracks"]:
        at_index = tracks[saved["index"] : saved["index"] + 1]
        named = [track for track in at_index + tracks if track.name == saved["name"]]
        found += [(track, saved) for track in (named or at_index)[:1]]
    return found


def play_own_action(block: Any) -> None:
    record = record_of(block)
    set_stowed(record.own_action, False)
    versions.assign(block.animation_data, record.own_action, record.own_slot)
    set_mixing(block.animation_data, json.loads(record.own_mixing or "{}"))


def use_own_action(block: Any, action: Action) -> None:
    """Play a copy of the rig's own action in its place."""
    record = record_of(block)
    record.own_action, record.own_slot = action, versions.slot_of(block.animation_data)
    set_stowed(action, False)
    versions.assign(block.animation_data, action, record.own_slot)


def seed_from_name(rig: Any) -> None:
    rig.animgraph.seed = zlib.crc32(rig.name.encode()) % 100_000


def part_copies(rigs: Iterable[Any]) -> None:
    """A copy of a rig starts out with the original's seed, and often its action. Give it its own."""
    actions, seeds, origins = set(), set(), set()
    for rig in sorted((rig for rig in rigs if not rig.library), key=lambda rig: rig.session_uid):
        record, settings = record_of(rig), rig.animgraph
        shared = record.own_action
        is_sharing = shared in actions and is_made_for_keys(shared) and not shared.library
        # The FBX exporter makes a copy that is in no scene, and would write a take of its action.
        if is_sharing and rig.users:
            part_keys(rig)
        # A crowd of copies must not all fidget alike.
        if (record.origin or is_sharing) and (record.origin, settings.seed) in origins:
            seed_from_name(rig)
            while settings.seed in seeds:
                settings.seed += 1
            record.origin = f"{rig.name} {settings.seed}"
        if shared:
            actions.add(shared)
        seeds.add(settings.seed)
        origins.add((record.origin, settings.seed))


def part_keys(rig: Any) -> None:
    """Give a rig a copy of the own action that it shares."""
    record = record_of(rig)
    shared, record.own_action = record.own_action, record.own_action.copy()
    record.own_action.name, record.own_action.use_fake_user = f"{rig.name} Parameters", False
    if ownership.is_untouched(shared):
        ownership.stamp(record.own_action)
    if rig.animation_data and rig.animation_data.action == shared:
        versions.assign(rig.animation_data, record.own_action, record.own_slot)


def has_aside_keys(block: Any) -> bool:
    record = record_of(block)
    return bool(record.aside_action and record.aside_action != record.baked_action)


def inherit_keys(block: Any, is_wanted: Callable[[str], bool]) -> None:
    """Copy the keys of some data paths out of the action that was set aside, which keeps its own."""
    record = record_of(block)
    if has_aside_keys(block):
        curves = versions.fcurves(record.aside_action, json.loads(record.aside)["slot"]) or ()
        _copy_missing([c for c in curves if is_wanted(c.data_path)], record.own_action, record.own_slot)


def release(block: Any, clips: Collection[Action] = ()) -> None:
    """Undo `take`, and put back the pose and the values that the graph has overwritten."""
    record, animation = record_of(block), block.animation_data_create()
    aside = json.loads(record.aside)
    leave(block, clips, keep_action=aside.get("kept", False))
    if record.aside_action:
        versions.assign(animation, record.aside_action, aside["slot"])
        set_mixing(animation, aside["mixing"])
    # Under a bake, those that stood in before it go on doing so.
    played = strips(animation.nla_tracks)
    path_tracks.restore(s for s in played if not record.unbaked or s.name in aside.get("strips", ()))
    for track, saved in _muted_tracks(animation, aside):
        track.mute = saved["mute"]
        if saved["solo"]:
            track.is_solo = True
    if record.pose:
        armature.restore_pose(block, json.loads(record.pose))
    for address, value in own_values(block).items():
        PropertyRef(address).set(block, value)
    # A bake, and whatever it drives, needs the parameters as they were baked.
    if not record.unbaked:
        user_properties.restore(block)
    record.aside_action, record.values = None, ""
    block.update_tag()


def leave(block: Any, clips: Collection[Action], keep_action: bool) -> None:
    """Mark the backup as unused, and remember the action that holds the block's own keys."""
    follow_renames(block)
    record, animation = record_of(block), block.animation_data_create()
    animation.use_tweak_mode = False
    if animation.action and not plays_clip(block, clips):
        if record.own_action and record.own_action != animation.action:
            earlier, record.own_action = record.own_action, None
            _let_go(earlier)
        record.own_action, record.own_slot = animation.action, versions.slot_of(animation)
        record.own_mixing = json.dumps(_mixing(animation))
    # Shape keys get no action from us, so one that they have now is the user's to keep.
    if not keep_action and (block.id_type == "OBJECT" or record.aside_action):
        _unassign(animation)
    if animation.action != record.own_action:
        set_stowed(record.own_action)
    note_clips(block)
    record.is_active = False


def _adopt(record: Any, action: Action, slot: str, block: ID) -> None:
    """Let an action that does not clash stay, and bring the earlier parameter keys into it."""
    if slot not in versions.slots(action, block.id_type):
        slot = versions.ensure_slot(action, block)
        versions.assign(block.animation_data, action, slot)  # type: ignore[attr-defined]
    earlier, curves = record.own_action, curves_in(record.own_action, record.own_slot)
    record.own_action, record.own_slot = action, slot
    if earlier and earlier != action:
        copies = {digest for *_, digest in json.loads(record.inherited or "[]")}
        curves = [c for c in curves if c.data_path.startswith("[") or curve_digest(c) not in copies]
        _copy_missing(curves, action, slot)
        record.inherited = "[]"
        _let_go(earlier)


def _let_go(action: Action) -> None:
    """Of a block's own action, which goes if it never got any keys."""
    set_stowed(action)
    if ownership.is_untouched(action):
        ownership.discard([action])
    else:
        keep_in_file(action)


def _copy_missing(curves: Iterable[FCurve], action: Action, slot: str) -> None:
    present = {address_of(curve) for curve in versions.fcurves(action, slot) or ()}
    for curve in curves:
        if address_of(curve) not in present:
            copy_curve(curve, action, slot)


def _is_in_strip(animation: AnimData, action: Action) -> bool:
    return any(strip.action == action for strip in strips(animation.nla_tracks))


def _unassign(animation: AnimData) -> None:
    if action := animation.action:
        animation.action = None
        keep_in_file(action)


def keep_in_file(block: ID) -> None:
    if not block.users:
        block.use_fake_user = True


def _mixing(animation: AnimData) -> dict[str, Any]:
    return {name: getattr(animation, name) for name in PLAIN_MIXING}


def set_mixing(animation: AnimData, mixing: dict[str, Any]) -> None:
    for name, value in mixing.items():
        setattr(animation, name, value)
