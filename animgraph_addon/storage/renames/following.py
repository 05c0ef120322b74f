"""Following renamed bones, constraints, shape keys and custom properties in all that we hold for a block.

Blender does so only in the actions that it plays.
"""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import bpy

from ... import notices, versions
from ...data import former_names
from ...data.animation import strips
from ...data.former_names import Renames, last_name, renamed_path
from .. import ownership
from ..backup_record import is_taken, own_values, record_of, store_own_values
from ..digests import curve_digest
from ..key_actions import is_made_for_keys, slots_made_for
from ..path_tracks import source_of
from .detection import bones_of, paths_in, renamed_bones, renamed_in_stacks, stacks_of

#: Renames that apply one after the other: those of bones, and then those of constraints and the like.
Steps = Sequence[Renames]
#: An action and one of its slots.
Keys = tuple[Any, str]


def follow_renames(block: Any) -> None:
    """Of an object or of shape keys, if a graph has ever been given them."""
    if not block.is_property_set("animgraph"):
        return
    record, bones = record_of(block), bones_of(block)
    if (record.bones, record.stacks) == (json.dumps(bones), json.dumps(stacks_of(block))):
        return
    # Rigs that share the armature may share actions too, in which two names must be swapped only once.
    names = renamed_bones(block, bones)
    sharers: list[Any] = [obj for obj in bpy.data.objects if obj.data == block.data] if names else [block]
    _follow_swaps(sharers, names, bones)
    done = {keys: keys[0] for each in sharers for keys in _played(each)}
    ours = {keys for keys in done if _is_ours(keys[0])}
    for each in (each for each in sharers if each.is_property_set("animgraph")):
        _follow(each, bones, done, ours)
    if bones:
        present, renames = set(map(former_names.bone_path, bones)), former_names.bone_paths(names)
        former_names.remember(block.data, renames, present, _up_to_date(block, done))
    if names and not block.data.library:
        for row in (row for row in block.data.animgraph.bone_map if row.bone in names):
            row.bone = names[row.bone]


def _follow_swaps(rigs: Sequence[Any], names: Renames, bones: Collection[str]) -> None:
    """Have nodes follow names that have passed from one bone to another, which they cannot tell by name."""
    passed = {old: new for old, new in names.items() if old in bones or new in names}

    def has_swapped(rig: Any) -> bool:
        return passed.items() <= renamed_bones(rig, bones_of(rig)).items()

    done: set[Any] = set()
    for graph in {rig.animgraph.graph for rig in rigs if passed and is_taken(rig)} - {None}:
        graph.follow_bone_swap(passed, has_swapped, done)


def note_clips(block: Any) -> None:
    """Call it when a graph stops, after which renames go unseen."""
    record_of(block).clips = json.dumps(sorted(clip.name_full for clip in _clips()))


def _up_to_date(block: Any, done: dict[Keys, Any]) -> Callable[[Any], bool]:
    """Tells of an action whether it has the present names. One that came while no graph ran is taken to."""
    record, renamed = record_of(block), set(done.values())
    earlier = None if record.is_active else json.loads(record.clips or "null")
    return lambda action: action in renamed or (earlier is not None and action.name_full not in earlier)


def _clips() -> set[Any]:
    uses = (use for tree in bpy.data.node_groups for use in getattr(tree, "action_uses", ()))
    return {use.action for use in uses if use.action}


def _is_ours(action: Any) -> bool:
    return not action.library and (ownership.is_stamped(action) or is_made_for_keys(action))


def _follow(block: Any, bones: Any, done: dict[Keys, Any], ours: set[Keys]) -> None:
    """`done` has the actions that need no renaming, each with the one that now stands for it.

    Blender has renamed the curves of `ours`, so that they no longer match the digests that we have of them.
    """
    record, stacks, names = record_of(block), stacks_of(block), renamed_bones(block, bones)
    of_bones = former_names.bone_paths(names)
    steps = of_bones, renamed_in_stacks(block, stacks, of_bones)
    record.bones, record.stacks = json.dumps(bones), json.dumps(stacks)
    if any(steps):
        for keys in ours.intersection(_played(block)):
            ours.remove(keys)
            _rename_curves(*keys, [{new: old for old, new in step.items()} for step in reversed(steps)])
            del done[keys]
        _follow_in_record(block, names, steps, _follow_in_actions(block, steps, done))
        former_names.follow_bones(block, of_bones)
    former_names.remember(block, steps[1], paths_in(stacks), _up_to_date(block, done))


def _follow_in_actions(block: Any, steps: Steps, done: dict[Keys, Any]) -> dict[int, int]:
    """Returns the new digest of each curve that was renamed, by its old one."""
    clips = _clips()
    digests: dict[int, int] = {}
    played = set(_played(block))
    for owner, name, slot in _to_restore(block):
        action = getattr(owner, name)
        if (action, slot) not in done and action in clips and _renamed_curves(action, slot, steps):
            done[action, slot] = _copy_of_clip(action, block)
            digests |= _rename(done[action, slot], slot, steps)
            done[done[action, slot], slot] = done[action, slot]
        if done.get((action, slot), action) != action:
            setattr(owner, name, done[action, slot])
    for action, slot in (*played, *_held(block)):
        is_fixed = action.library or (action in clips and (action, slot) not in played)
        if (action, slot) not in done and not is_fixed:
            done[action, slot] = action
            digests |= _rename(action, slot, steps)
    return digests


def _copy_of_clip(clip: Any, block: Any) -> Any:
    """A clip must stay as it is, yet the block must get back an action that fits it."""
    copy = clip.copy()
    copy.name, copy.use_fake_user = f"{clip.name} Renamed", False
    notices.tell(f"Clip '{clip.name}' keeps the old names, so '{block.name}' gets '{copy.name}' back instead")
    return copy


def _follow_in_record(block: Any, bones: Renames, steps: Steps, digests: dict[int, int]) -> None:
    record = record_of(block)
    if record.pose:
        record.pose = json.dumps({bones.get(n, n): each for n, each in json.loads(record.pose).items()})
    store_own_values(block, {(_path(path, steps), i): v for (path, i), v in own_values(block).items()})
    if record.inherited:
        rows = json.loads(record.inherited)
        record.inherited = json.dumps([[_path(path, steps), i, digests.get(d, d)] for path, i, d in rows])
    if record.baked_path:
        record.baked_path = json.dumps([digests.get(each, each) for each in json.loads(record.baked_path)])
    if block.id_type == "OBJECT" and (silenced := block.animgraph.silenced):
        block.animgraph.silenced = json.dumps([_path(path, steps) for path in json.loads(silenced)])


def _played(block: Any) -> Iterator[Keys]:
    if data := block.animation_data:
        users = (data, *strips(data.nla_tracks))
        yield from ((user.action, versions.slot_of(user)) for user in users if user.action)


def _to_restore(block: Any) -> Iterator[tuple[Any, str, str]]:
    """The actions that are set aside: what points at each, under which name, and the slot."""
    record = record_of(block)
    for name, state in (("aside_action", record.aside), ("unbaked_action", record.unbaked)):
        if getattr(record, name):
            yield record, name, json.loads(state)["slot"]
    for action, slot in _played(block):
        if source_of(action):
            yield action.animgraph, "stands_for", slot


def _held(block: Any) -> Iterator[Keys]:
    record = record_of(block)
    yield from ((getattr(owner, name), slot) for owner, name, slot in _to_restore(block))
    if record.own_action:
        yield record.own_action, record.own_slot
    for take in block.animgraph.takes if block.id_type == "OBJECT" else ():
        for action in filter(None, (take.action, take.timeline)):
            yield from ((action, slot) for slot in versions.slots(action, "OBJECT"))
    # A bake that has been given to another rig needs that rig's names.
    blocks = (*bpy.data.objects, *bpy.data.shape_keys)
    elsewhere = {keys for each in blocks if each != block for keys in _played(each)}
    made = ((action, slot) for action in bpy.data.actions for slot in slots_made_for(action, block))
    yield from (keys for keys in made if keys not in elsewhere)


def _rename(action: Any, slot: str, steps: Steps) -> dict[int, int]:
    """As `_rename_curves`, but what was ours in the action stays so. Returns the curves' digests."""
    if not (curves := _renamed_curves(action, slot, steps)):
        return {}
    before = list(map(curve_digest, curves))
    with ownership.amending(action):
        _rename_curves(action, slot, steps)
    digests = dict(zip(before, map(curve_digest, curves), strict=True))
    if stamped := ownership.stamped_parts(action):
        ownership.stamp_parts(action, {digests.get(each, each) for each in stamped})
    action.update_tag()
    return digests


def _rename_curves(action: Any, slot: str, steps: Steps) -> None:
    for step in steps:
        curves = _renamed_curves(action, slot, [step])
        names = {last_name(old): last_name(new) for old, new in step.items()}
        groups = {curve.group: curve.group.name for curve in curves if curve.group}
        for curve in curves:
            curve.data_path = renamed_path(curve.data_path, step)
        # In two passes, as Blender would number a name that another group still has.
        for prefix in (".", ""):
            for group, name in groups.items():
                group.name = prefix + names.get(name, name)


def _renamed_curves(action: Any, slot: str, steps: Steps) -> Collection[Any]:
    return [c for c in versions.fcurves(action, slot) or () if _path(c.data_path, steps) != c.data_path]


def _path(path: str, steps: Steps) -> str:
    for step in steps:
        path = renamed_path(path, step)
    return path
