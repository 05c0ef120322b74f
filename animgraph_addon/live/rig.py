"""A rig that a graph drives: keeping its binding, evaluator and writer up to date, and showing frames."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from bpy.types import ID

from ...runtime import (
    AnimGraphError,
    Clip,
    Definition,
    Layout,
    Parameter,
    Plan,
    Player,
    Pose,
    Problem,
    Rig,
    RootDelta,
    evaluate,
)
from ...runtime.errors import listing
from ...runtime.graph.parameters import Values
from ...runtime.nodes.control.skeletal_control import SkeletalControl
from ...runtime.nodes.input.rig_pose import RigPose
from ...runtime.playback.debug_info import DebugInfo
from ...runtime.playback.live_input import LiveInput
from ...runtime.rig.scene_query import Reading
from ..clips.actions import find_action, find_actions
from ..clips.library import ClipLibrary, RigClips
from ..data import animation
from ..data.animated_ids import property_names, split_curve_name
from ..data.constraints.action_curves import constraint_actions
from ..data.former_names import former_labels
from ..data.paths import Address
from ..jobs import show_progress
from ..storage import armature, overrides, parameters, rig_backup
from ..storage.renames.following import follow_renames
from ..storage.settings import root_motion_of, scene_rate
from . import hooks
from .changes import Changes
from .debug_state import DebugState
from .evaluator import TOO_LARGE, RigBinding, RigEvaluator, is_storable
from .inputs.own_keys import OwnKeys
from .inputs.rig_inputs import Inputs
from .output import channels
from .output.pose_writer import Channels, PoseWriter
from .output.root_motion_writer import RootMotionWriter, destination
from .shared_colliders import SharedColliders


class LiveRig:
    """`refresh` reads the scene, and must follow any edit. Everything else uses what it found."""

    # These exist while the rig `is_running`.
    binding: RigBinding
    inputs: Inputs
    evaluator: RigEvaluator
    writer: PoseWriter
    shared_colliders: SharedColliders

    def __init__(self, obj: Any, animated_ids: Sequence[ID]) -> None:
        self.obj, self.animated_ids = obj, animated_ids
        self.is_stale, self.is_running = True, False
        #: The session IDs of `animated_ids`, of the graph, and of the scene that the rig was last shown in.
        self.animated_uids: list[int] = []
        self.graph_uid = self.scene_uid = 0
        #: That scene's frame rate, and the frame that the rig was last asked to show.
        self.frame_rate = self.frame = 0.0
        #: By the index of an animated ID that rigs share, the name of the other rig that drives it.
        self.yielded: dict[int, str] = {}
        #: The session IDs of the shape keys of which the graph writes none.
        self.idle_uids: set[int] = set()
        self.clips: dict[str, Clip | str] = {}
        #: The library keeps these clips, even while an error has stopped the rig.
        self._rig_clips = RigClips()
        #: The source clip that Blender plays on the rig, if any. The graph is then paused.
        self.playing_clip = ""
        #: The keys on the rig's own bones, and those of them that a Rig Pose node reads.
        self.own_keys, self.read_keys = OwnKeys(), set[Address]()
        #: The last whole frame that was shown. Subscribers are sent the events after it.
        self.heard_until: int | None = None
        self.live_input: LiveInput | None = None
        self.debug = DebugState()
        #: The rigs whose poses its recorded inputs depend on, which may include itself.
        self.upstream: list[LiveRig] = []
        #: Whether those inputs can be recorded only in its own scene, and whether a simulation gives them.
        self.needs_scene = self.is_simulated = False
        #: The session IDs of the data-blocks whose edits affect the rig.
        self._watched: set[int] = set()
        self._declared: Mapping[str, Parameter] = {}
        self._former_labels: dict[str, str] = {}
        self._set_up_problems: list[Problem] = []
        self._error: Problem | None = None
        #: All that the pose on the bones depends on, edits aside. None if that pose no longer holds.
        self._shown: object = None
        self._has_foreign_keys, self._is_storable = False, True
        self._is_override = obj.override_library is not None

    @property
    def definition(self) -> Definition:
        return self.binding.definition

    @property
    def player(self) -> Player:
        return self.evaluator.player

    # Following edits

    def refresh(self, library: ClipLibrary, scene: Any) -> None:
        obj, graph = self.obj, self.obj.animgraph.graph
        self.frame_rate, self.scene_uid = scene_rate(scene), scene.session_uid
        for block in self.animated_ids:
            follow_renames(block)
        if self.is_running:
            # Undo replaces every data-block.
            self.evaluator.obj, self.inputs.scene_reader.rig, self.inputs.scene_reader.scene = obj, obj, scene
            self._rename_in_graph()
        seen, self._former_labels = self._former_labels, former_labels(self.animated_ids)
        is_same = self.is_running and self.binding.settings.property_names == property_names(
            self.animated_ids
        )
        for old, new in () if is_same and seen == self._former_labels else self._former_labels.items():
            graph.follow_rig_rename(old, new, is_bone=False)
        if self.graph_uid != graph.session_uid:
            self.graph_uid, self.debug.preview = graph.session_uid, ""

        definition = graph.definition(self.debug.preview)
        found = find_actions(definition.actions)
        actions = [action for action in found.values() if action]
        graph.relink_actions(actions)
        self.clips = self._rig_clips.refresh(library, found, self.animated_ids, self.frame_rate)
        curves = channels.curves_of(self.animated_ids, definition, self._rig_clips.curves)
        channels.take_over(self.animated_ids, definition, actions, curves, self.yielded)
        written = {0, *(split_curve_name(name)[0] for name in curves)}
        self.idle_uids = {key.session_uid for at, key in enumerate(self.animated_ids) if at not in written}
        self._declare(definition.parameters)
        self.playing_clip = obj.animation_data.action.name if rig_backup.plays_clip(obj, actions) else ""

        binding = self._read_binding(definition, channels.layout_of(obj, curves))
        is_same = self.is_running and binding == self.binding
        if not is_same or self.evaluator.has_other_objects() or self.evaluator.has_other_skeleton():
            self._restart(binding, scene)
        self.inputs.refresh(obj, binding.start, self.evaluator.queries, self.evaluator.collections)
        self.writer = self.writer_for(self.evaluator)

        active = obj.animation_data.action if obj.animation_data else None
        self._has_foreign_keys = bool(self.writer.keyed_bones and animation.playing_strips(obj))
        blocks = (*self.animated_ids, obj.data, active, *actions, *constraint_actions(obj))
        self._watched = {block.session_uid for block in blocks if block} | self.inputs.scene_reader.watched
        self.animated_uids = [animated_id.session_uid for animated_id in self.animated_ids]
        self.upstream, self.needs_scene, self.is_simulated = [], False, False
        self.is_stale, self._error = False, None

    def _rename_in_graph(self) -> None:
        """Have the graph follow bones and objects that were renamed."""
        graph, before = self.obj.animgraph.graph, self.binding.layout.bones
        now = [bone.name for bone in armature.pose_bones(self.obj)]
        for old, new in zip(before, now, strict=True) if len(now) == len(before) else ():
            if old != new and old not in now and new not in before:
                graph.follow_rig_rename(old, new, is_bone=True)
        if self.evaluator.has_other_objects():
            graph.read_again()

    def _declare(self, declared: Mapping[str, Parameter]) -> None:
        """Give the rig a custom property for each parameter."""
        overrides.make_savable(self.animated_ids)
        overrides.make_keyable(self.obj)
        overrides.restore_values(self.obj, declared, self._declared)
        self._set_up_problems = parameters.declare(self.obj, declared, self._declared)
        overrides.keep_values(self.obj, declared)
        self._declared = declared

    def _read_binding(self, definition: Definition, layout: Layout) -> RigBinding:
        obj, stored = self.obj, self.obj.animgraph
        try:
            self.own_keys.refresh(obj, is_paused=bool(self.playing_clip))
        except AnimGraphError as error:
            self._set_up_problems.append(Problem(str(error)))
        has_rig_pose = RigPose.type in definition.types_present
        self.read_keys = self.own_keys.addresses if has_rig_pose else set()
        settings = Rig(
            skeleton=lambda: armature.read_skeleton(self.obj),
            own_keys=self.own_keys,
            seed=stored.seed,
            default_set=stored.default_set,
            root_motion=destination(obj, root_motion_of(obj), self._set_up_problems),
            root_bone=stored.root_bone,
            up_axis=stored.up_axis.removeprefix("AUTO"),
            property_names=property_names(self.animated_ids),
            detail_level=stored.detail_level,
            own_keys_win=not has_rig_pose,
            path=stored.path.name_full if stored.path else "",
        )
        reads_keys = any(issubclass(node, RigPose | SkeletalControl) for node in definition.node_types)
        keys, start = self.own_keys.fingerprint if reads_keys else b"", stored.start_frame
        return RigBinding(
            definition, self.clips, layout, start, self.frame_rate, settings, keys, hooks.of(obj)
        )

    def _restart(self, binding: RigBinding, scene: Any) -> None:
        """Replace the evaluator, which loses every checkpoint."""
        inputs = Inputs(binding.definition.parameters, self.invalidate)
        inputs.scene_reader.rig, inputs.scene_reader.scene = self.obj, scene
        evaluator = RigEvaluator(self.obj, binding, inputs, lambda *asked: self.shared_colliders(*asked))
        evaluator.player.progress = show_progress
        if hasattr(self, "evaluator"):
            inputs.live_input, inputs.held, history = self.live_input, self.inputs.held, self.player.history
            evaluator.player.history.once_until = max(history.until, history.once_until)
        self.binding, self.inputs, self.evaluator, self.is_running = binding, inputs, evaluator, True
        self.shared_colliders = SharedColliders(self.player, partial(evaluator.new_player, simulates=False))
        self._shown = self.debug.cached = None
        evaluator.call_hooks("initialise")

    def writer_for(self, evaluator: RigEvaluator) -> PoseWriter:
        motion = RootMotionWriter(self.obj, evaluator.ground) if evaluator.root_motion == "object" else None
        return PoseWriter(self.binding.layout, self.animated_ids, motion, self.read_keys, self.yielded)

    def is_affected_by(self, changes: Changes) -> bool:
        if not (self.is_running and changes.is_complete and self._watched.isdisjoint(changes.uids)):
            return True
        if any(self.evaluator.query_errors.values()) or (
            changes.is_restructured and (self.inputs.scene_reader.is_open or self._is_override)
        ):
            return True
        # A driver may depend on anything, and any new action may be one that is missing.
        misses_action = any(isinstance(clip, str) for clip in self.clips.values())
        return self.inputs.is_driven or (changes.actions and (misses_action or changes.is_restructured))

    def invalidate(self, frame: float) -> None:
        """Drop what was evaluated from a frame on, as the inputs have changed there."""
        self.player.discard(frame)
        self.shared_colliders.discard(frame)
        self._shown = self.debug.cached = None

    def reinitialise(self) -> None:
        """Drop all that was evaluated, and start again."""
        self.is_running, self.is_stale = False, True

    def link_colliders(self, sources: Sequence[SharedColliders]) -> None:
        if self.shared_colliders.link(sources):
            self.player.discard()
            self._shown = self.debug.cached = None

    def set_preview(self, node: str) -> None:
        self.debug.preview, self.is_stale = node, self.is_stale or node != self.debug.preview

    def set_live_input(self, live_input: LiveInput | None) -> None:
        """Take the parameters from Perform mode, or from the timeline again."""
        earlier, self.live_input = self.live_input, live_input
        if self.is_running:
            self.inputs.set_live_input(live_input)
            if earlier:
                self.invalidate(earlier.first + 1)

    # Showing a frame

    def show(
        self,
        frame: float,
        values: Values | None = None,
        readings: Sequence[Reading] | None = None,
        only_if_changed: bool = False,
    ) -> bool:
        """Write the pose of a frame onto the rig, and tell whether it was written.

        `values` and `readings` are tried in place of the frame's own, as for a drag that is not keyed.
        """
        shown = self._go_to(frame, values, readings)
        if is_written := not self.playing_clip and not (only_if_changed and shown == self._shown):
            plan = self._try(frame, values, readings) if values or readings else self.evaluator.plan(frame)
            pose = evaluate(plan)
            self.write(plan, pose if is_storable(pose, plan.root_delta) else None)
        self._shown = shown
        return is_written

    def begin_showing(self, frame: float) -> Plan | None:
        """The first half of `show`, for a batch. The caller evaluates any plan and gives it to `write`."""
        self._shown = self._go_to(frame, None, None)
        return None if self.playing_clip else self.evaluator.plan(frame)

    def write(self, plan: Plan, pose: Pose | None, channels: Channels | None = None) -> None:
        """None stands for a pose that is too large to store."""
        self.debug.targets, self._is_storable = plan.targets, pose is not None
        if pose is None:
            self.writer.write(self.binding.layout.empty, RootDelta(), self.frame)
        else:
            self.writer.write(pose, plan.root_delta, self.frame, channels)
        if self.read_keys:
            self.own_keys.note_written()
        if self.binding.hooks and pose:
            self.evaluator.post_evaluate(self.frame, pose, plan.root_delta)

    def _go_to(self, frame: float, values: Values | None, readings: Sequence[Reading] | None) -> object:
        """Returns all that the pose to be written depends on, edits aside."""
        self.frame, self.debug.dragged, motion_writer = frame, values, self.writer.motion_writer
        if self.debug.is_watched:
            self.debug.is_watched = False
            self.debug_info()
        basis = motion_writer and motion_writer.basis([frame]).tolist()
        return frame, values, readings, self.writer.kept, self.playing_clip, basis

    def _try(self, frame: float, values: Values | None, readings: Sequence[Reading] | None) -> Plan:
        end = max(math.ceil(frame), self.binding.start)
        self.inputs.tried = {end: readings} if readings else {}
        try:
            return self.evaluator.plan(frame, self.evaluator.values(end, values))
        finally:
            self.inputs.tried = {}

    def debug_info(self) -> DebugInfo:
        """What the graph does on the frame last shown."""
        return self.debug.info(self.evaluator, self.frame)

    @property
    def needs_posing(self) -> bool:
        """Whether the pose that was last written no longer holds."""
        return self._shown is None

    def forget_shown(self) -> None:
        self._shown = None

    @property
    def writes_late(self) -> bool:
        """Whether the rig must be written after Blender has played its own keys, which the graph has read."""
        return bool(self.read_keys)

    def needs_recording(self, last: float) -> bool:
        recording = self.inputs.recording if self.is_running else None
        return recording is not None and recording.valid_until < max(math.ceil(last), self.binding.start)

    # Problems

    def fail(self, message: str) -> None:
        """Stop driving the rig until the next edit."""
        self._error, self.is_running, self.is_stale = Problem(message), False, False

    def problems(self) -> tuple[Problem, ...]:
        found = [self._error] if self._error else []
        if self.is_running:
            found += (*self.player.problems, *self._set_up_problems)
            # A node's error also stops the recording, and is told once, on the node.
            stopped = [Problem(self.recording_error)] if self.recording_error else []
            found += self.inputs.scene_reader.node_errors.values() or stopped
            found += () if self._is_storable else (TOO_LARGE,)
            found += (Problem(message, is_error=False) for message in self._warnings())
        return tuple(found)

    @property
    def recording_error(self) -> str:
        return self.inputs.recording.error if self.inputs.recording else ""

    def _warnings(self) -> Iterator[str]:
        if self.playing_clip:
            yield f"The graph is paused while '{self.playing_clip}' is the rig's active action"
        elif bones := self.writer.keyed_bones:
            advice = "; a Rig Pose node can mix them in" if self.binding.settings.own_keys_win else ""
            yield f"The rig's own keys override the graph on {listing(bones, 3)}{advice}"
        for rig in {self.yielded[id_index] for id_index, _ in self.writer.curves if id_index in self.yielded}:
            yield f"Its shape keys follow rig '{rig}', which has the same mesh; give each a mesh of its own"
        if self.needs_recording(self.frame) and not (self.live_input or self.recording_error):
            yield "The viewport is catching up with the rig's driven inputs"

    def has_rival_animation(self) -> bool:
        """Whether an action or an NLA strip fights the graph, so that `set_aside` would help."""
        return bool(self.playing_clip) or self._has_foreign_keys

    def set_aside(self) -> None:
        """Set aside the animation that was put on the rig since the graph was switched on."""
        rig_backup.take(self.obj, list(filter(None, map(find_action, self.definition.actions))))
        self.is_stale = True
        self.obj.update_tag()
