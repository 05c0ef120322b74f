"""The cache of the open file's clips, retargeted for each rig."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from ...runtime import AnimGraphError, Clip
from ...runtime.animation.clip import Channel
from ...runtime.names import find
from ...runtime.retarget.retarget_rig import RetargetRig
from ...runtime.retarget.retargeting import fits, retarget
from ..data.animated_ids import curve_name, split_curve_name
from ..data.former_names import Renames, bone_paths, former_names, former_paths, renamed_path
from ..data.paths import spelled_for
from . import actions, retarget_rigs, visual_keying
from .visual_keying_update import rekey_visually


@dataclass
class _Entry:
    fingerprint: bytes
    #: The clip, or why it cannot be read.
    clip: Clip | str
    is_dirty: bool = False
    #: The clip as retargeted to other skeletons, keyed by all that the result depends on.
    retargeted: dict[tuple[Any, ...], Clip | str] = field(default_factory=dict)


class ClipLibrary:
    """Each action is read once, for all rigs, and again only when it has really changed."""

    def __init__(self) -> None:
        self._entries: dict[tuple[int, actions.Slots, float, tuple[str, ...]], _Entry] = {}

    def mark_dirty(self, uids: Iterable[int] | None = None) -> None:
        """Note that these actions, given by session ID, may have been edited. By default, all."""
        for key, entry in self._entries.items():
            entry.is_dirty |= uids is None or key[0] in uids

    def keep(self, clips: set[Clip | str]) -> None:
        """Forget all but these clips and their sources."""
        for entry in self._entries.values():
            kept = clips | {key[-1] for key, clip in entry.retargeted.items() if clip in clips}
            entry.retargeted = {key: clip for key, clip in entry.retargeted.items() if clip in kept}
        used = clips | {key[-1] for entry in self._entries.values() for key in entry.retargeted}
        self._entries = {key: e for key, e in self._entries.items() if e.clip in used or e.retargeted}

    def clips(
        self, wanted: Iterable[Any], animated_ids: Sequence[Any], scene_rate: float
    ) -> list[Clip | str]:
        """The clip that each action is for this rig, or the reason that there is none."""

        @cache
        def retarget_rig_of(block: Any) -> tuple[RetargetRig, int]:
            is_target = block == animated_ids[0]
            retarget_rig = retarget_rigs.of_rig(block) if is_target else retarget_rigs.of_source(block)
            return retarget_rig, retarget_rigs.fingerprint(retarget_rig)

        found = []
        for action in wanted:
            entry, data = self._entry(action, animated_ids, scene_rate), retarget_rigs.source_of(action)
            if isinstance(entry.clip, str) or not (data and animated_ids[0].pose):
                found.append(_spelled(entry, entry.clip, animated_ids, action))
                continue
            source, theirs = retarget_rig_of(data)
            target, ours = retarget_rig_of(animated_ids[0])
            settings = action.animgraph
            is_new = not any(key[:2] == (theirs, ours) for key in entry.retargeted)
            if settings.solved and is_new and not _plays_as_it_is(entry.clip, source, target, True):
                rekey_visually(action)
            solved = settings.solved and self._entry(settings.solved, animated_ids[:1], scene_rate).clip
            key = (theirs, ours, settings.keep_distances and source.unit / target.unit, solved)
            if key not in entry.retargeted:
                entry.retargeted[key] = _retargeted(action, entry.clip, source, target, solved)
            found.append(_spelled(entry, entry.retargeted[key], animated_ids, action))
        return found

    def _entry(self, action: Any, animated_ids: Sequence[Any], scene_rate: float) -> _Entry:
        slots, warnings = actions.choose_slots(action, animated_ids)
        own_rate = action.animgraph.frame_rate if action.is_property_set("animgraph") else 0.0
        key = (action.session_uid, slots, own_rate or scene_rate, warnings)
        entry = self._entries.get(key)
        if entry is None or entry.is_dirty:
            fingerprint = actions.fingerprint(action, slots)
            if entry is None or entry.fingerprint != fingerprint:
                try:
                    entry = _Entry(fingerprint, actions.read_clip(action, *key[1:]))
                except AnimGraphError as error:
                    entry = _Entry(fingerprint, str(error))
                self._entries[key] = entry
            entry.is_dirty = False
        return entry


def _spelled(entry: _Entry, clip: Clip | str, animated_ids: Sequence[Any], action: Any) -> Clip | str:
    """The clip with its curve names in the rig's Unicode form, and with all former names replaced."""
    if isinstance(clip, str):
        return clip
    # An action that has a skeleton of its own got its bones' names from that.
    rig, unfitted = animated_ids[0], None if retarget_rigs.source_of(action) else action
    bones = former_names(rig.data, unfitted) if rig.pose else {}
    names, renamed = {}, _renamed(clip, bones, [former_paths(block, action) for block in animated_ids])
    for name in (each.target for each in renamed.channels if not (each.target.isascii() or each.property)):
        id_index, (path, index) = split_curve_name(name)
        if (own := curve_name(id_index, (spelled_for(animated_ids[id_index], path), index))) != name:
            names[name] = own
    if not names and renamed is clip:
        return clip
    channels = tuple(each._replace(target=names.get(each.target, each.target)) for each in renamed.channels)
    return entry.retargeted.setdefault((channels, clip), replace(renamed, channels=channels))


def _plays_as_it_is(clip: Clip, source: RetargetRig, target: RetargetRig, is_solved: bool) -> bool:
    """Whether no retargeting is needed. Keys that needed constraints need them on the target too."""
    former = target.skeleton.former_names
    is_alike = fits(_renamed(clip, former), source.spelled_as(target, former), target)
    return is_alike and (not is_solved or target.constraint_graph.is_constrained)


def _retargeted(action: Any, clip: Clip, source: RetargetRig, target: RetargetRig, solved: Any) -> Clip | str:
    settings = action.animgraph
    clip = _renamed(clip, former_names(settings.skeleton, action))
    if _plays_as_it_is(clip, source, target, bool(solved)):
        return clip
    if solved and visual_keying.is_stale(action):
        stale = (
            f"Action '{clip.name}' plays as it did on its own rig, without the edits since; "
            "choose that rig again under Made For"
        )
        clip = replace(clip, warnings=(*clip.warnings, stale))
    try:
        if isinstance(solved, str):
            return solved
        solved = solved and _renamed(solved, former_names(settings.skeleton, settings.solved))
        return retarget(clip, source.spelled_as(target), target, settings.keep_distances, solved)
    except AnimGraphError as error:
        return str(error)


def _renamed(clip: Clip, bones: Mapping[str, str], paths: Sequence[Renames] = ()) -> Clip:
    """The clip with former names replaced. Keys under a current name win.

    `paths` has the former paths of each animated ID.
    """
    if not (bones or any(paths)):
        return clip
    of_bones = bone_paths(bones)

    def present(channel: Channel) -> Channel:
        if channel.property:
            return channel._replace(target=find(channel.target, bones, channel.target))
        id_index, (path, index) = split_curve_name(channel.target)
        path = renamed_path(renamed_path(path, of_bones), paths[id_index] if paths else {})
        return channel._replace(target=curve_name(id_index, (path, index)))

    taken = {channel for channel in (*clip.channels, *clip.muted) if present(channel) == channel}

    def renamed(channel: Channel) -> Channel:
        if (new := present(channel)) in taken:
            return channel
        taken.add(new)
        return new

    channels, muted = tuple(map(renamed, clip.channels)), tuple(map(renamed, clip.muted))
    is_same = (channels, muted) == (clip.channels, clip.muted)
    return clip if is_same else replace(clip, channels=channels, muted=muted)
