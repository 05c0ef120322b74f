"""A rig that a graph drives: keeping its binding, evaluator and writer up to date, and showing frames."""

import math
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from itertools import count
from typing import Any

from bpy.types import ID

from ...runtime import (
    Definition,
    Plan,
    Player,
    Pose,
    Problem,
    RootDelta,
    evaluate,
)
from ...runtime.errors import listing
from ...runtime.graph.parameters import Values
from ...runtime.playback.carry_over import carry_over
from ...runtime.playback.debug_info import DebugInfo
from ...runtime.playback.live_input import LiveInput
from ...runtime.playback.player import first_affected
from ...runtime.playback.seeker import SHORT_SEEK
from ...runtime.rig.scene_query import Reading
from ..clips.actions import find_action
from ..clips.library import ClipLibrary
from ..data import animation, clock
from ..data.constraints.action_curves import constraint_actions
from ..data.paths import Address
from ..jobs import show_progress
from ..storage import rig_backup
from ..storage.settings import scene_rate
from .changes import Changes
from .evaluation import invalidation
from .evaluation.binding_reader import BindingReader
from .evaluation.debug_state import DebugState
from .evaluation.evaluator import TOO_LARGE, RigBinding, RigEvaluator, is_storable
from .evaluation.provisional import Provisional
from .evaluation.shared_colliders import SharedColliders
from .inputs.rig_inputs import Inputs
from .output.look_ahead import LookAhead
from .output.pose_writer import Channels, PoseWriter
from .output.root_motion_writer import RootMotionWriter
from .scheduler import scheduler

_revisions = count(1)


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
        self._reader = BindingReader()
        #: The source clip that Blender plays on the rig, if any. The graph is then paused.
        self.playing_clip = ""
        #: The keys on the rig's own bones, and those of them that a Rig Pose node reads.
        self.own_keys, self.read_keys = self._reader.own_keys, set[Address]()
        #: The last whole frame that was shown. Subscribers are sent the events after it.
        self.heard_until: int | None = None
        self.live_input: LiveInput | None = None
        self.debug, self.look_ahead = DebugState(), LookAhead()
        #: Stands in for the evaluator in the viewport while that is far from the frame.
        self.provisional: Provisional | None = None
        #: Whether the pose on the bones came from there.
        self.is_provisional = False
        #: Changes with each edit to its binding that may change a pose.
        self.revision = 0
        #: The rigs whose poses its recorded inputs depend on, which may include itself.
        self.upstream: list[LiveRig] = []
        #: Whether those inputs can be recorded only in its own scene, and whether a simulation gives them.
        self.needs_scene = self.is_simulated = False
        #: The session IDs of the data-blocks whose edits affect the rig.
        self._watched: set[int] = set()
        self._error: Problem | None = None
        #: All that the pose on the bones depends on, edits aside. None if that pose no longer holds.
        self._shown: object = None
        self._has_foreign_keys, self._is_storable = False, True
        self._is_override = obj.override_library is not None

    @property
    def definition(self) -> Definition:
        return self.binding.definition

    @property
    def idle_uids(self) -> set[int]:
        return self._reader.idle_uids

    @property
    def player(self) -> Player:
        return self.evaluator.player

    @property
    def shown(self) -> RigEvaluator:
        """The evaluator that the viewport and the editors show."""
        return self.provisional.evaluator if self.provisional else self.evaluator

    # Following edits

    def refresh(self, library: ClipLibrary, scene: Any) -> None:
        obj, graph, reader = self.obj, self.obj.animgraph.graph, self._reader
        self.look_ahead.clear()
        self.frame_rate, self.scene_uid = scene_rate(scene), scene.session_uid
        if self.is_running:
            # Undo replaces every data-block.
            self.shown.obj = self.evaluator.obj = self.inputs.scene_reader.rig = obj
            self.inputs.scene_reader.scene = scene
        reader.follow_renames(self.animated_ids, self.evaluator if self.is_running else None)
        if self.graph_uid != graph.session_uid:
            self.graph_uid, self.debug.preview = graph.session_uid, ""
        binding = reader.read(graph.definition(self.debug.preview), library, self.frame_rate, self.yielded)
        self.own_keys.reapply(self.read_keys - reader.read_keys, clock.now(scene))
        self.playing_clip, self.read_keys = reader.playing_clip, reader.read_keys
        if self.is_running and invalidation.still_serves(self.evaluator, binding):
            self.binding = self.evaluator.binding = binding
        else:
            self._restart(binding, scene)
        evaluator, keys = self.evaluator, self.own_keys
        self.inputs.refresh(
            obj, binding.start, evaluator.queries, evaluator.collections, evaluator.reads_origin
        )
        if keys.changed_from < math.inf and (stage := self.player.stages.of_own_keys) is not None:
            self.invalidate(keys.changed_from, stage)
        keys.changed_from, self.writer = math.inf, self.writer_for(evaluator)

        active = obj.animation_data.action if obj.animation_data else None
        self._has_foreign_keys = bool(self.writer.keyed_bones and animation.playing_strips(obj))
        blocks = (*self.animated_ids, obj.data, active, *reader.actions, *constraint_actions(obj))
        self._watched = {block.session_uid for block in blocks if block} | self.inputs.scene_reader.watched
        self.animated_uids = [animated_id.session_uid for animated_id in self.animated_ids]
        self.upstream, self.needs_scene, self.is_simulated = [], False, False
        self.is_stale, self._error = False, None

    def _restart(self, binding: RigBinding, scene: Any) -> None:
        """Replace the evaluator. The new one takes over all that the edit has left valid."""
        inputs = Inputs(binding.definition.parameters, self._invalidate_input)
        inputs.scene_reader.rig, inputs.scene_reader.scene = self.obj, scene
        evaluator = RigEvaluator(self.obj, binding, inputs, lambda *asked: self.shared_colliders(*asked))
        evaluator.player.progress = show_progress
        colliders = SharedColliders(evaluator.player, partial(evaluator.new_player, simulates=False))
        changed: float | None = -math.inf
        if hasattr(self, "evaluator"):
            # A hook may read anything, under any name.
            is_comparable = self.is_running and not binding.hooks
            comparison = invalidation.compared(self.evaluator, binding) if is_comparable else None
            changed = carry_over(self.player, evaluator.player, comparison)
            inputs.inherit(self.inputs, evaluator.queries, comparison)
            colliders.inherit(self.shared_colliders, comparison)
        self.binding, self.inputs, self.evaluator, self.is_running = binding, inputs, evaluator, True
        self.shared_colliders, self.provisional, self.debug.cached = colliders, None, None
        self.debug.is_current = False
        if changed is not None:
            self.revision = next(_revisions)
        if self.is_provisional or (changed is not None and inputs.assumed_until > -math.inf):
            self.forget_shown()
        self._outdate(math.inf if changed is None else changed)
        evaluator.call_hooks("initialise")

    def writer_for(self, evaluator: RigEvaluator) -> PoseWriter:
        motion = RootMotionWriter(self.obj, evaluator.ground) if evaluator.root_motion == "object" else None
        return PoseWriter(self.binding.layout, self.animated_ids, motion, self.read_keys, self.yielded)

    def notice(self, changes: Changes) -> None:
        if self.is_affected_by(changes):
            self.is_stale = True
            # The clips behind a saved pose have not been read, so they do not tell of edits to their keys.
            if changes.actions and self.is_running and self.inputs.assumed_until > -math.inf:
                self.forget_shown()

    def is_affected_by(self, changes: Changes) -> bool:
        if not (self.is_running and changes.is_complete and self._watched.isdisjoint(changes.uids)):
            return True
        if any(self.evaluator.query_errors.values()) or (
            changes.is_restructured and (self.inputs.scene_reader.is_open or self._is_override)
        ):
            return True
        # A driver may depend on anything, and any new action may be one that is missing.
        misses_action = any(isinstance(clip, str) for clip in self.binding.clips.values())
        return self.inputs.is_driven or (changes.actions and (misses_action or changes.is_restructured))

    def invalidate(self, frame: float, stage: int = 0) -> None:
        """Drop what a stage of the graph and the later ones have given from a frame on."""
        self.player.discard(frame, stage)
        self.shared_colliders.discard(frame)
        self._outdate(frame)

    def _invalidate_input(self, frame: float, key: Hashable) -> None:
        if (stage := self.evaluator.stage_of(key)) is not None:
            self.invalidate(frame, stage)

    def _outdate(self, frame: float) -> None:
        """Steps have changed from a frame on."""
        self.look_ahead.clear()
        if self.provisional and not self.provisional.discard(frame):
            self.provisional = None
        if first_affected(frame, self.binding.start) <= math.ceil(self.frame):
            self._shown, self.debug.cached, self.debug.is_current = None, None, False
        elif frame < math.inf:
            self.debug.is_current &= self.shown.player.steps_to(self.frame) == 0

    def reinitialise(self) -> None:
        """Drop all that was evaluated, and start again."""
        self.is_running, self.is_stale = False, True

    def link_colliders(self, sources: Sequence[SharedColliders]) -> None:
        if (frame := self.shared_colliders.link(sources)) < math.inf:
            self.player.discard(frame)
            self._outdate(frame)

    def set_preview(self, node: str) -> None:
        self.debug.preview, self.is_stale = node, self.is_stale or node != self.debug.preview

    def set_live_input(self, live_input: LiveInput | None) -> None:
        """Take the parameters from Perform mode, or from the timeline again."""
        earlier, self.live_input = self.live_input, live_input
        self.look_ahead.clear()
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
        may_guess: bool = False,
    ) -> bool:
        """Write the pose of a frame onto the rig, and tell whether it was written.

        `values` and `readings` are tried in place of the frame's own, as for a drag that is not keyed.
        """
        shown = self._go_to(frame, values, readings)
        holds = only_if_changed and shown == self._shown and (may_guess or not self.is_provisional)
        if is_written := not (self.playing_clip or holds):
            if may_guess or self.provisional:
                self._choose_evaluator(may_guess)
            plan = self._try(frame, values, readings) if values or readings else self.shown.plan(frame)
            pose = evaluate(plan)
            self.write(plan, pose if is_storable(pose, plan.root_delta) else None)
        self._shown = shown
        return is_written

    def begin_showing(self, frame: float, may_guess: bool) -> Plan | None:
        """The first half of `show`, for a batch. The caller evaluates any plan and gives it to `write`."""
        self._shown = self._go_to(frame, None, None)
        if self.playing_clip:
            return None
        if may_guess or self.provisional:
            self._choose_evaluator(may_guess)
        return self.shown.plan(frame)

    def plays_on_to(self, frame: float) -> bool:
        """Whether this is its next frame, and nothing keeps it from evaluating later ones along with it."""
        player = self.evaluator.player
        is_steered = (
            self.live_input or self.binding.hooks or self.inputs.recording or self.shared_colliders.sources
        )
        is_held = self.provisional or self.playing_clip or self.debug.is_watched
        is_next = frame == self.frame + 1 == player.instance.context.frame + 1
        return is_next and not (is_steered or is_held)

    def show_ready(self, frame: float) -> bool:
        """As `show`, if an earlier batch has evaluated the frame."""
        if (ready := self.look_ahead.take(frame)) is None:
            return False
        plan, self.evaluator.player.step_problems, pose, channels = ready
        self.frame, self.debug.dragged, self.provisional = frame, None, None
        self._shown = self._pose_key(frame, None, None)
        self.write(plan, pose, channels)
        return True

    def holds_pose_of(self, frame: float) -> bool:
        return self._shown == self._pose_key(frame, None, None)

    def assume_shown(self, frame: float, is_provisional: bool) -> None:
        """Take the pose on the bones, with which the file was saved, for that of a frame."""
        self._shown, self.inputs.assumed_until = self._go_to(frame, None, None), frame + 1
        self.is_provisional, self.debug.is_current = is_provisional, False

    @property
    def is_behind(self) -> bool:
        """Whether its evaluator has yet to get to the frame that is shown."""
        return bool(self.provisional) or self._is_stand_in

    @property
    def _is_stand_in(self) -> bool:
        """Whether the pose on the bones is a provisional one, or the one that the file was saved with."""
        return self.is_provisional or self.inputs.assumed_until > -math.inf

    def warm_up(self) -> bool:
        """A part of the way to a better provisional pose. Tells whether there was any."""
        shown = self.shown
        has_worked = self.provisional is not None and self.provisional.warm_up(self.frame)
        if self.shown is not shown:
            self._show_again()
        return has_worked

    def _show_again(self) -> None:
        self.forget_shown()
        self.obj.update_tag()
        self.debug.cached, self.debug.is_current = None, False

    def settle(self) -> None:
        """Once its evaluator has caught up, have the exact pose take the place of any other."""
        if self._is_stand_in:
            self._show_again()
        self.provisional, self.inputs.assumed_until = None, -math.inf
        self.debug.cached, self.debug.is_current = None, False

    def bring_up_to_date(self, may_guess: bool) -> None:
        """Have the `shown` evaluator, its messages and its targets on the frame whose pose was kept."""
        if not self.debug.is_current and self.is_running and not (self.is_stale or self.playing_clip):
            self.debug.is_current = True
            self._choose_evaluator(may_guess)
            plan = self.shown.plan(self.frame)
            evaluate(plan)
            self.debug.note(plan)

    def _choose_evaluator(self, may_guess: bool) -> None:
        frame, guess = self.frame, self.provisional
        if not may_guess or self.player.steps_to(frame) <= SHORT_SEEK:
            self.provisional = None
        else:
            if not (guess and guess.is_near(frame)):
                self.provisional = Provisional(self.evaluator, frame)
            scheduler.start()
        if self.provisional is not guess:
            self.debug.cached = None

    def write(self, plan: Plan, pose: Pose | None, channels: Channels | None = None) -> None:
        """None stands for a pose that is too large to store."""
        self.debug.note(plan)
        self._is_storable = pose is not None
        self.is_provisional, self.inputs.assumed_until = self.provisional is not None, -math.inf
        if pose is None:
            self.writer.write(self.binding.layout.empty, RootDelta(), self.frame)
        else:
            self.writer.write(pose, plan.root_delta, self.frame, channels)
        if self.read_keys:
            self.own_keys.note_written()
        if self.binding.hooks and pose:
            self.evaluator.post_evaluate(self.frame, pose, plan.root_delta)

    def _go_to(self, frame: float, values: Values | None, readings: Sequence[Reading] | None) -> object:
        self.frame, self.debug.dragged = frame, values
        if self.debug.is_watched and self.shown.player.steps_to(frame) == 1:
            self.debug.is_watched = False
            self.debug_info()
        return self._pose_key(frame, values, readings)

    def _pose_key(self, frame: float, values: Values | None, readings: Sequence[Reading] | None) -> object:
        """All that a pose depends on, edits aside."""
        motion_writer = self.writer.motion_writer
        basis = motion_writer and motion_writer.basis([frame]).tolist()
        return frame, values, readings, self.writer.left_alone, self.playing_clip, basis

    def _try(self, frame: float, values: Values | None, readings: Sequence[Reading] | None) -> Plan:
        end = max(math.ceil(frame), self.binding.start)
        self.inputs.tried = {end: readings} if readings else {}
        try:
            return self.shown.plan(frame, self.evaluator.values(end, values))
        finally:
            self.inputs.tried = {}

    def debug_info(self) -> DebugInfo:
        """What the graph does on the frame last shown."""
        return self.debug.info(self.shown, self.frame)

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
            found += (*self.shown.player.problems, *self._reader.problems)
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
        if self.lacks_inputs:
            yield "The viewport is catching up with the rig's driven inputs"

    @property
    def lacks_inputs(self) -> bool:
        """Whether the pose that is shown comes from guessed inputs, which are still to be recorded."""
        return self.needs_recording(self.frame) and not (self.live_input or self.recording_error)

    def has_rival_animation(self) -> bool:
        """Whether an action or an NLA strip fights the graph, so that `set_aside` would help."""
        return bool(self.playing_clip) or self._has_foreign_keys

    def set_aside(self) -> None:
        """Set aside the animation that was put on the rig since the graph was switched on."""
        rig_backup.take(self.obj, list(filter(None, map(find_action, self.definition.actions))))
        self.is_stale = True
        self.obj.update_tag()
