"""Making an action's clip fit one rig: following renames, and retargeting."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

from ...runtime import Channel, Clip
from ...runtime.names import find
from ...runtime.retarget.retarget_rig import RetargetRig
from ...runtime.retarget.retargeting import fits, retarget
from ..data.animated_ids import curve_name, split_curve_name
from ..data.former_names import Renames, bone_paths, former_names, former_paths, renamed_path, stored_names
from ..data.paths import spelled_for
from ..storage.armature import pose_bones
from . import retarget_rigs


class Fitter:
    """For a rig and the skeletons that clips were made for, as they are now. It must not outlast an edit."""

    def __init__(self, animated_ids: Sequence[Any]) -> None:
        self.animated_ids, self._rig = animated_ids, animated_ids[0]
        self._source, self.skeletons_key = cache(retarget_rigs.of_source), cache(self._skeletons_key)
        self._fits: dict[Hashable, bool] = {}

    @cached_property
    def names_key(self) -> Hashable:
        """With its properties, all that decides which slots the rig plays, and what it calls channels."""
        ids, meshes = self.animated_ids, [key.user.name for key in self.animated_ids[1:]]
        former = [stored_names(block) for block in (*ids, *[self._rig.data] * bool(self._rig.pose))]
        bones = (bone.name for bone in pose_bones(self._rig))
        return *(block.name for block in ids), *meshes, *former, *bones

    def source_of(self, action: Any) -> Any:
        """The armature that an action may have to be retargeted from."""
        return (data := retarget_rigs.source_of(action)) and self._rig.pose and data

    def _skeletons_key(self, data: Any) -> Hashable:
        """All that retargeting from an armature depends on, apart from the scales."""
        return retarget_rigs.fingerprint(self._source(data)), stored_names(data), self._target_key

    @cached_property
    def _target(self) -> RetargetRig:
        return retarget_rigs.of_rig(self._rig)

    @cached_property
    def _target_key(self) -> int:
        return retarget_rigs.fingerprint(self._target)

    def travel(self, action: Any) -> float:
        """The rig's units in one of the source's if the action keeps its distances, or else 0."""
        settings = action.animgraph
        return settings.keep_distances and self._source(settings.skeleton).unit / self._target.unit

    def in_present_names(self, action: Any, clip: Clip) -> Clip:
        """With the names that the bones of the action's own skeleton have now."""
        return _renamed(clip, former_names(action.animgraph.skeleton, action))

    def plays_as_it_is(self, action: Any, clip: Clip) -> bool:
        """Whether no retargeting is needed. Keys that needed constraints need them on the target too."""
        settings, target = action.animgraph, self._target
        if settings.solved and not target.constraint_graph.is_constrained:
            return False
        if (key := (settings.skeleton, clip.channels)) not in self._fits:
            former = target.skeleton.former_names
            source = self._source(settings.skeleton).spelled_as(target, former)
            self._fits[key] = fits(_renamed(clip, former), source, target)
        return self._fits[key]

    def retargeted(self, action: Any, clip: Clip, solved: Clip | None) -> Clip:
        settings = action.animgraph
        solved = solved and _renamed(solved, former_names(settings.skeleton, settings.solved))
        source = self._source(settings.skeleton).spelled_as(self._target)
        return retarget(clip, source, self._target, settings.keep_distances, solved)

    def spelled(self, action: Any, clip: Clip) -> Clip:
        """The clip with its curve names in the rig's Unicode form, and with all former names replaced."""
        # An action that has a skeleton of its own got its bones' names from that.
        unfitted, ids = None if retarget_rigs.source_of(action) else action, self.animated_ids
        bones = former_names(self._rig.data, unfitted) if self._rig.pose else {}
        names, clip = {}, _renamed(clip, bones, [former_paths(block, action) for block in ids])
        for name in (each for each in clip.curves if not each.isascii()):
            id_index, (path, index) = split_curve_name(name)
            if (own := curve_name(id_index, (spelled_for(ids[id_index], path), index))) != name:
                names[name] = own
        channels = (each._replace(target=names.get(each.target, each.target)) for each in clip.channels)
        return replace(clip, channels=tuple(channels)) if names else clip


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
