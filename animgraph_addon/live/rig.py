"""One rig and the graph that drives it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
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
    Posture,
    Problem,
    Rig,
    RootDelta,
    Transform,
    evaluate,
)
from ...runtime.animation.blending import resolve
from ...runtime.animation.plan import ConstantPose, SolvedTarget
from ...runtime.errors import listing
from ...runtime.graph.own_keys import Override
from ...runtime.graph.parameters import Values
from ...runtime.nodes.control.skeletal_control import SkeletalControl
from ...runtime.nodes.input.rig_pose import RigPose
from ...runtime.playback.debug_info import DebugInfo
from ...runtime.playback.live_input import LiveInput
from ...runtime.rig.scene_query import Reading
from ..clips.actions import find_action
from ..clips.library import ClipLibrary
from ..data import animation
from ..data.animated_ids import curve_label, property_names, split_curve_name
from ..jobs import show_progress
from ..scene import placement
from ..storage import armature, overrides, parameters, rig_backup
from ..storage.bone_renames import follow_renames
from ..storage.settings import root_motion_of, scene_rate
from . import hooks
from .changes import Changes
from .inputs.own_keys import OwnKeys
from .inputs.rig_inputs import Inputs
from .output import channels
from .output.pose_writer import Channels, PoseWriter
from .output.root_motion_writer import RootMotionWriter, obstacle
from .shared_colliders import SharedColliders

#: Blender stores a pose in 32 bits.
_LARGEST = 1e37


class LiveRig:
    """`refresh` reads the scene. Everything else uses what it found, and must follow it after any edit."""

    player: Player
    inputs: Inputs
    writer: PoseWriter
    layout: Layout
    shared_colliders: SharedColliders
    definition: Definition

    def __init__(self, obj: Any, animated_ids: Sequence[ID]) -> None:
        self.obj, self.animated_ids = obj, animated_ids
        self.is_stale = True
        self.animated_uids: list[int] = []
        self.frame_rate = 0.0
        #: The session ID of the scene that it was last shown in.
        self.scene_uid = 0
        #: By the place of a member that rigs share, the name of another rig that drives it.
        self.yielded: dict[int, str] = {}
        self.graph_uid = 0
        #: The clip that each action name stands for, or why there is none.
        self.clips: dict[str, Clip | str] = {}
        #: The session IDs of the data-blocks whose edits concern it.
        self._watched: set[int] = set()
        #: The source clip that Blender plays on the rig, if any. The graph then stands back.
        self.playing_clip = ""
        #: The frame that it was last asked to show.
        self.frame = 0.0
        #: None unless the graph has a Rig Pose node.
        self.own_keys: OwnKeys | None = None
        #: The last whole frame that was shown, from which subscribers hear of events.
        self.heard_until: int | None = None
        self.hooks: dict[str, list[hooks.Hook]] = {}
        #: The node that it plays in place of the Output's input, if any.
        self.preview = ""
        self.live_input: LiveInput | None = None
        #: Set by an overlay that will ask about the next frame, which is cheapest before that is shown.
        self.is_watched = False
        #: Where the controls of the pose last shown were aiming.
        self.aims: list[SolvedTarget] = []
        #: The rigs whose poses its recorded inputs depend on, which may include itself.
        self.upstream: list[LiveRig] = []
        #: Whether those inputs can be recorded only in its own scene, and whether they come of a simulation.
        self.needs_scene = self.is_simulated = False
        self._debug_info: tuple[object, DebugInfo] | None = None
        self._dragged: Values | None = None
        self._keys = OwnKeys()
        self._binding: object = None
        self._declared: Mapping[str, Parameter] = {}
        self._set_up_problems: list[Problem] = []
        self._error: Problem | None = None
        self._shown: object = None
        self._has_foreign_keys = False
        self._is_storable = True
        self._is_override = obj.override_library is not None

    def refresh(self, library: ClipLibrary, scene: Any) -> None:
        obj, settings, frame_rate = self.obj, self.obj.animgraph, scene_rate(scene)
        self.frame_rate, self.scene_uid = frame_rate, scene.session_uid
        if self.is_running:
            self.inputs.scene_reader.rig, self.inputs.scene_reader.scene = obj, scene
        self._follow_renames()
        if self.graph_uid != settings.graph.session_uid:
            self.preview = ""
        self.graph_uid = settings.graph.session_uid
        self.definition = definition = settings.graph.definition(self.preview)
        found = {name: find_action(name) for name in definition.actions}
        actions = [action for action in found.values() if action]
        settings.graph.relink_actions(actions)
        clips = iter(library.clips(actions, self.animated_ids, frame_rate))
        self.clips = {n: next(clips) if action else f"Action '{n}' is missing" for n, action in found.items()}
        curves = channels.curves_of(self.animated_ids, definition, self.clips)
        channels.take_over(self.animated_ids, definition, actions, curves)
        overrides.make_savable(self.animated_ids)
        overrides.make_keyable(obj)
        overrides.restore_values(obj, definition.parameters, self._declared)
        self._set_up_problems = parameters.declare(obj, definition.parameters, self._declared)
        overrides.keep_values(obj, definition.parameters)
        self._declared = definition.parameters
        self.playing_clip = obj.animation_data.action.name if rig_backup.plays_clip(obj, actions) else ""

        self.layout = channels.layout_of(obj, curves)
        self._bind(scene)
        context = self.player.instance.context
        self.inputs.refresh(obj, settings.start_frame, context.queries, context.collections)
        moves = context.rig.root_motion == "object" and context.accumulator.is_used
        read = self.own_keys.addresses if self.own_keys else ()
        motion_writer = RootMotionWriter(obj, context.ground) if moves else None
        self.writer = PoseWriter(self.layout, self.animated_ids, motion_writer, read, self.yielded)

        active = obj.animation_data.action if obj.animation_data else None
        self._has_foreign_keys = bool(self.writer.keyed_bones and animation.playing_strips(obj))
        blocks = (*self.animated_ids, obj.data, active, *actions)
        self._watched = {block.session_uid for block in blocks if block} | self.inputs.scene_reader.watched
        self.animated_uids = [animated_id.session_uid for animated_id in self.animated_ids]
        self.upstream, self.needs_scene, self.is_simulated = [], False, False
        self.is_stale, self._error = False, None

    def is_affected_by(self, changes: Changes) -> bool:
        if not (self.is_running and changes.is_complete and self._watched.isdisjoint(changes.uids)):
            return True
        # A driver may depend on anything, and a missing action may be any that comes.
        misses_action = any(isinstance(clip, str) for clip in self.clips.values())
        if any(self.player.instance.context.query_errors.values()) or (
            changes.is_restructured and (self.inputs.scene_reader.is_open or self._is_override)
        ):
            return True
        return self.inputs.is_driven or (changes.actions and (misses_action or changes.is_restructured))

    def show(
        self,
        frame: float,
        values: Values | None = None,
        readings: Sequence[Reading] | None = None,
        only_if_changed: bool = False,
    ) -> bool:
        """Write the pose of a frame onto the rig, and tell whether it did.

        `values` and `readings` are tried in place of the frame's own, as for a drag that is not keyed.
        """
        shown = self._turn_to(frame, values, readings)
        if is_written := not self.playing_clip and not (only_if_changed and shown == self._shown):
            plan = self._tried(frame, values, readings) if values or readings else self.plan(frame)
            pose = evaluate(plan)
            self.put(plan, pose if is_storable(pose, plan.root_delta) else None)
        self._shown = shown
        return is_written

    def begin_showing(self, frame: float) -> Plan | None:
        """The first half of `show`, for a batch. Any plan is to be evaluated and given to `put`."""
        self._shown = self._turn_to(frame, None, None)
        return None if self.playing_clip else self.plan(frame)

    def put(self, plan: Plan, pose: Pose | None, channels: Channels | None = None) -> None:
        """None stands for a pose that is too large to store."""
        self.aims, self._is_storable = plan.targets, pose is not None
        if pose is None:
            self.writer.write(self.layout.empty, RootDelta(), self.frame)
        else:
            self.writer.write(pose, plan.root_delta, self.frame, channels)
        if self.own_keys:
            self.own_keys.note_written()
        if self.hooks and pose:
            self.finished(self.frame, pose, plan.root_delta)

    def _turn_to(self, frame: float, values: Values | None, readings: Sequence[Reading] | None) -> object:
        """Returns all that the pose to be written depends on, edits aside."""
        self.frame, self._dragged, motion_writer = frame, values, self.writer.motion_writer
        if self.is_watched:
            self.is_watched = False
            self.debug_info()
        return (
            frame,
            values,
            readings,
            self.writer.kept,
            self.playing_clip,
            motion_writer and motion_writer.basis([frame]).tolist(),
        )

    def debug_info(self) -> DebugInfo:
        """What the graph does on the frame last shown."""
        frame, values = asked = math.ceil(self.frame), self._dragged
        if self._debug_info is None or self._debug_info[0] != asked:
            self._debug_info = asked, self.player.debug_info(frame, values and self._hooked(frame, values))
        return self._debug_info[1]

    def set_preview(self, node: str) -> None:
        self.preview, self.is_stale = node, self.is_stale or node != self.preview

    def perform(self, live_input: LiveInput | None) -> None:
        """Take the parameters from a performance, or from the timeline again."""
        earlier, self.live_input = self.live_input, live_input
        if self.is_running:
            self.inputs.perform(live_input)
            if earlier:
                self.invalidate(earlier.first + 1)

    def invalidate(self, frame: float) -> None:
        """The inputs have changed from a frame on."""
        self.player.discard(frame)
        self.shared_colliders.discard(frame)
        self._shown = self._debug_info = None

    def plan(self, frame: float, values: Values | None = None) -> Plan:
        """The player's, unless a hook poses the rig itself."""
        plan = self.player.plan(frame, values)
        for hook in self.hooks.get("evaluate", ()) if self.hooks else ():
            rest = resolve(self.layout.empty)
            posture = self.posture(frame, rest, plan.root_delta)
            if hooks.call(hook, self.obj, frame, posture):
                if (pose := posture.laid_on(rest)) is None:
                    raise AnimGraphError(f"The hook '{hook.__name__}' gave a pose that is not finite")
                plan.add(ConstantPose(pose))
                plan.steps[:] = plan.steps[-1:]
        return plan

    def finished(self, frame: float, pose: Pose, root_delta: RootDelta) -> None:
        for hook in self.hooks.get("post_evaluate", ()):
            hooks.call(hook, self.obj, frame, self.posture(frame, pose, root_delta))

    def posture(self, frame: float, pose: Pose, root_delta: RootDelta) -> Posture:
        """A finished pose of this frame, in armature space."""
        context, obj = self.player.instance.context, self.obj
        driven_values = context.constraint_graph.driven_values
        own = placement.numbers(obj, [split_curve_name(name)[1] for name in driven_values], [frame])[
            0
        ].tolist()
        is_plain = placement.is_plain(obj, without_root_motion=True)
        world = Transform.from_rows(placement.world(obj, [frame])[0] if is_plain else obj.matrix_world)
        if is_plain and self.writer.motion_writer:
            world @= context.ground.transform(root_delta)
        if not self.own_keys and (keys := self._keys(frame)):
            pose = Override(keys, self.layout)(
                np.empty(0), pose, keys.sampler(self.layout)(np.array([frame]))
            )
        values = dict(zip(driven_values, own, strict=True))
        posture, indirect = Posture(context.constraint_graph, pose, world, values), animation.indirect(obj)
        queried = {query.name: i for i, query in enumerate(context.queries) if query.kind == "value"}
        for name in (name for name in driven_values if split_curve_name(name)[1] in indirect):
            if name in queried:
                values[name] = self.inputs.read(round(frame))[queried[name]][0]
            else:
                posture.doubts[f"This may be off, as only Blender can work out '{curve_label(name)}'"] = None
        return posture

    def meet(self, everyone: Sequence[SharedColliders]) -> None:
        if self.shared_colliders.borrows and self.shared_colliders.meet(everyone):
            self.player.discard()
            self._shown = self._debug_info = None

    def reinitialise(self) -> None:
        """Drop all that was worked out, and start again."""
        self._binding, self.is_stale = None, True

    @property
    def writes_late(self) -> bool:
        """Whether it must be written after Blender has played its own keys, which the graph has read."""
        return self.own_keys is not None and bool(self.own_keys.addresses)

    def mute_own_keys(self) -> None:
        """For one evaluation of the scene, so that its simulations see the graph's pose."""
        if self.is_running and self.writes_late:
            self._keys.mute()

    def unmute_own_keys(self, in_render: bool = False) -> bool:
        return self._keys.unmute(in_render)

    @property
    def is_outdated(self) -> bool:
        """Whether what was last written no longer holds."""
        return self._shown is None

    def forget_shown(self) -> None:
        self._shown = None

    def fail(self, message: str) -> None:
        """Stop driving the rig until the next edit."""
        self._error, self._binding, self.is_stale = Problem(message), None, False

    @property
    def is_running(self) -> bool:
        return self._binding is not None

    def problems(self) -> tuple[Problem, ...]:
        found = [self._error] if self._error else []
        if self.is_running:
            found += (
                *self.player.problems,
                *self._set_up_problems,
                *self.inputs.scene_reader.node_errors.values(),
            )
            found += (Problem(self.recording_error),) if self.recording_error else ()
            found += () if self._is_storable else (TOO_LARGE,)
            found += (Problem(message, is_error=False) for message in self._warnings())
        return tuple(found)

    def is_obstructed(self) -> bool:
        """Whether `clear_the_way` would help."""
        return bool(self.playing_clip) or self._has_foreign_keys

    def clear_the_way(self) -> None:
        """Set aside what has been put on the rig since the graph was switched on, and would fight it."""
        rig_backup.take(self.obj, list(filter(None, map(find_action, self.definition.actions))))
        self.is_stale = True
        self.obj.update_tag()

    def needs_recording(self, last: float) -> bool:
        recording = self.inputs.recording if self.is_running else None
        return recording is not None and recording.valid_until < max(math.ceil(last), self.player.start)

    def _warnings(self) -> Iterator[str]:
        if self.playing_clip:
            yield f"The graph is paused while '{self.playing_clip}' is the rig's active action"
        elif bones := self.writer.keyed_bones:
            advice = "" if self.own_keys else "; a Rig Pose node can mix them in"
            yield f"The rig's own keys override the graph on {listing(bones, 3)}{advice}"
        for rig in {self.yielded[id_index] for id_index, _ in self.writer.curves if id_index in self.yielded}:
            yield f"Its shape keys follow rig '{rig}', which has the same mesh; give each a mesh of its own"
        if self.needs_recording(self.frame) and not (self.live_input or self.recording_error):
            yield CATCHING_UP

    @property
    def recording_error(self) -> str:
        return self.inputs.recording.error if self.inputs.recording else ""

    def _tried(self, frame: float, values: Values | None, readings: Sequence[Reading] | None) -> Plan:
        end = max(math.ceil(frame), self.player.start)
        self.inputs.tried = {end: readings} if readings else {}
        try:
            return self.plan(frame, self._hooked(end, values or self.inputs.values(end)))
        finally:
            self.inputs.tried = {}

    def _hooked(self, frame: int, values: Values) -> Values:
        return hooks.updated(
            self.hooks.get("update", []), self.obj, frame, self.definition.parameters, values
        )

    def _follow_renames(self) -> None:
        """Of the rig's bones, and of objects that the graph points at."""
        follow_renames(self.obj)
        if not self.is_running:
            return
        graph, before = self.obj.animgraph.graph, self.layout.bones
        now = [bone.name for bone in armature.pose_bones(self.obj)]
        for old, new in zip(before, now, strict=True) if len(now) == len(before) else ():
            if old != new and old not in now and new not in before:
                graph.follow_bone(old, new)
        if self._has_other_errors():
            graph.read_again()

    def _has_other_errors(self) -> bool:
        """Whether an object that the graph asked for has come, gone or changed its kind."""
        context = self.player.instance.context
        is_rearranged = any(self.inputs.props(name) != props for name, props in context.collections.items())
        is_rearranged |= any(
            self.inputs.path(name) != curve_points for name, curve_points in context.paths.items()
        )
        return is_rearranged or any(
            self.inputs.error(query) != error for query, error in context.query_errors.items()
        )

    def _bind(self, scene: Any) -> None:
        """Start a new player, unless all that the old one depends on is as it was."""
        obj, definition, self.hooks = self.obj, self.definition, hooks.of(self.obj)
        start, frame_rate, rig = obj.animgraph.start_frame, self.frame_rate, self._particulars()
        reads_keys = any(issubclass(node, RigPose | SkeletalControl) for node in definition.node_types)
        keys = reads_keys and self._keys.fingerprint
        binding = (definition, self.clips, self.layout, start, frame_rate, rig, keys, self.hooks)
        if binding == self._binding and not self._has_other_errors():
            context = self.player.instance.context
            if not context.uses_skeleton or context.skeleton.matches(armature.read_skeleton(obj)):
                return
        earlier = (self.inputs.held, self.player.history) if hasattr(self, "player") else None
        self.inputs = inputs = Inputs(definition.parameters, self.invalidate)
        inputs.scene_reader.rig, inputs.scene_reader.scene = obj, scene
        values = (
            (lambda frame: self._hooked(frame, inputs.values(frame)))
            if "update" in self.hooks
            else inputs.values
        )
        force = partial(hooks.call_all, self.hooks["force"], obj) if "force" in self.hooks else None
        rig = replace(rig, scene=inputs, force=force, neighbours=lambda *asked: self.shared_colliders(*asked))
        make_player = partial(Player, definition, self.layout, self._clip, values, start, frame_rate, rig)
        self.player = make_player()
        self.shared_colliders = SharedColliders(self.player, make_player)
        self.player.progress = show_progress
        if earlier:
            inputs.live_input, (inputs.held, history) = self.live_input, earlier
            self.player.history.once_until = max(history.until, history.once_until)
        self._binding, self._shown, self._debug_info = binding, None, None
        for hook in self.hooks.get("initialise", ()):
            hooks.call(hook, obj)

    def _particulars(self) -> Rig:
        obj, settings = self.obj, self.obj.animgraph
        self.own_keys = self._keys if RigPose.type in self.definition.types_present else None
        try:
            self._keys.refresh(obj, is_paused=bool(self.playing_clip))
        except AnimGraphError as error:
            self._set_up_problems.append(Problem(str(error)))
        motion = root_motion_of(obj)
        if motion == "object" and (reason := obstacle(obj)):
            motion = "root_bone"
            message = f"Root motion goes to the root bone instead of the object, as {reason}"
            self._set_up_problems.append(Problem(message, is_error=False))
        return Rig(
            lambda: armature.read_skeleton(self.obj),
            self._keys,
            settings.seed,
            settings.default_set,
            motion,
            settings.root_bone,
            settings.up_axis.removeprefix("AUTO"),
            property_names(self.animated_ids),
            settings.detail_level,
            own_keys_win=self.own_keys is None,
            path=settings.path.name_full if settings.path else "",
        )

    def _clip(self, name: str) -> Clip:
        clip = self.clips[name]
        if isinstance(clip, str):
            raise AnimGraphError(clip)
        return clip


CATCHING_UP = "The viewport is catching up with the rig's driven inputs"
TOO_LARGE = Problem("The pose has values too large to store, so the rig is left at rest")


def is_storable(pose: Pose, root_delta: RootDelta) -> bool:
    return bool(np.vdot(pose.data, pose.data) < _LARGEST**2 and math.hypot(*root_delta) < _LARGEST)
