"""Reading a rig's binding from the scene, and setting the rig up for its graph."""

from collections.abc import Mapping, Sequence
from typing import Any

from bpy.types import ID

from ....runtime import (
    AnimGraphError,
    Definition,
    Parameter,
    Problem,
    Rig,
    Skeleton,
)
from ....runtime.nodes.input.rig_pose import RigPose
from ...clips.actions import find_actions
from ...clips.library import ClipLibrary, RigClips
from ...data.animated_ids import property_names, split_curve_name
from ...data.former_names import former_labels
from ...data.paths import Address
from ...storage import armature, overrides, parameters, rig_backup
from ...storage.renames.following import follow_renames
from ...storage.settings import root_motion_of
from ..inputs.own_keys import OwnKeys
from ..output import channels
from ..output.root_motion_writer import destination
from . import hooks
from .evaluator import RigBinding, RigEvaluator


class BindingReader:
    """Belongs to one rig. Each refresh calls `follow_renames` and then `read`."""

    def __init__(self) -> None:
        #: The keys on the rig's own bones, and those of them that a Rig Pose node reads.
        self.own_keys, self.read_keys = OwnKeys(), set[Address]()
        #: The actions that the graph plays, and the name of the one that Blender plays on the rig, if any.
        self.actions: list[Any] = []
        self.playing_clip = ""
        #: The session IDs of the shape keys of which the graph writes none.
        self.idle_uids: set[int] = set()
        self.problems: list[Problem] = []
        self._animated_ids: Sequence[Any] = ()
        #: The library keeps these clips, even while an error has stopped the rig.
        self._clips = RigClips()
        self._declared: Mapping[str, Parameter] = {}
        self._former_labels: dict[str, str] = {}
        self._last_skeleton: Skeleton | None = None
        self._is_skeleton_read = False

    @property
    def obj(self) -> Any:
        return self._animated_ids[0]

    def follow_renames(self, animated_ids: Sequence[ID], running: RigEvaluator | None) -> None:
        """Have the graph follow the bones, objects and properties that were renamed."""
        self._animated_ids, self._is_skeleton_read = animated_ids, False
        graph = self.obj.animgraph.graph
        for block in animated_ids:
            follow_renames(block)
        if running:
            before, now = running.binding.layout.bones, [bone.name for bone in armature.pose_bones(self.obj)]
            for old, new in zip(before, now, strict=True) if len(now) == len(before) else ():
                if old != new and old not in now and new not in before:
                    graph.follow_rig_rename(old, new, is_bone=True)
            if running.has_other_objects():
                graph.read_again()
        seen, self._former_labels = self._former_labels, former_labels(animated_ids)
        is_same = running and running.binding.settings.property_names == property_names(animated_ids)
        for old, new in () if is_same and seen == self._former_labels else self._former_labels.items():
            graph.follow_rig_rename(old, new, is_bone=False)

    def read(
        self, definition: Definition, library: ClipLibrary, frame_rate: float, yielded: Mapping[int, str]
    ) -> RigBinding:
        obj, animated_ids, found = self.obj, self._animated_ids, find_actions(definition.actions)
        self.actions = actions = [action for action in found.values() if action]
        obj.animgraph.graph.relink_actions(actions)
        clips = self._clips.refresh(library, found, animated_ids, frame_rate)
        curves = channels.curves_of(animated_ids, definition, self._clips.curves)
        channels.take_over(animated_ids, definition, actions, curves, yielded)
        written = {0, *(split_curve_name(name)[0] for name in curves)}
        self.idle_uids = {key.session_uid for at, key in enumerate(animated_ids) if at not in written}
        self._declare(definition.parameters)
        self.playing_clip = obj.animation_data.action.name if rig_backup.plays_clip(obj, actions) else ""
        layout, start = channels.layout_of(obj, curves), obj.animgraph.start_frame
        return RigBinding(
            definition, clips, layout, start, frame_rate, self._settings(definition), hooks.of(obj)
        )

    def _declare(self, declared: Mapping[str, Parameter]) -> None:
        """Give the rig a custom property for each parameter."""
        overrides.make_savable(self._animated_ids)
        overrides.make_keyable(self.obj)
        overrides.restore_values(self.obj, declared, self._declared)
        self.problems = parameters.declare(self.obj, declared, self._declared)
        overrides.keep_values(self.obj, declared)
        self._declared = declared

    def _settings(self, definition: Definition) -> Rig:
        obj, stored = self.obj, self.obj.animgraph
        try:
            self.own_keys.refresh(obj, is_paused=bool(self.playing_clip))
        except AnimGraphError as error:
            self.problems.append(Problem(str(error)))
        has_rig_pose = RigPose.type in definition.types_present
        self.read_keys = self.own_keys.addresses if has_rig_pose else set()
        return Rig(
            skeleton=self._skeleton,
            own_keys=self.own_keys,
            seed=stored.seed,
            default_set=stored.default_set,
            root_motion=destination(obj, root_motion_of(obj), self.problems),
            root_bone=stored.root_bone,
            up_axis=stored.up_axis.removeprefix("AUTO"),
            property_names=property_names(self._animated_ids),
            detail_level=stored.detail_level,
            own_keys_win=not has_rig_pose,
            path=stored.path.name_full if stored.path else "",
        )

    def _skeleton(self) -> Skeleton:
        """Read at most once for each refresh. It is the same object for as long as the bones are the same."""
        if not (self._last_skeleton and self._is_skeleton_read):
            read, self._is_skeleton_read = armature.read_skeleton(self.obj), True
            if not (self._last_skeleton and self._last_skeleton.matches(read)):
                self._last_skeleton = read
        return self._last_skeleton
