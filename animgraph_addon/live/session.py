"""All the rigs of the open file that a graph drives, and what has changed for them.

Handlers only note changes here. `catch_up` is the one place that acts on them.
"""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import bpy
from bpy.types import ID

from ...runtime import AnimGraphError, Clip, Problem
from ..clips.library import ClipLibrary, RigClips
from ..clips.reading import StaleClipError
from ..data import clock
from ..data.animated_ids import find_animated_ids
from ..data.visibility import scenes_showing
from ..editor import tree
from ..editor.targets import TargetLists
from ..scene import vertex_weights
from ..storage import bakes, linked_meshes, overrides, rig_backup, shared_meshes
from ..storage.settings import graph_of, is_enabled, lost_graph, scene_rate
from . import upstream
from .changes import Changes, action_names, pending_changes
from .rig import LiveRig
from .scheduler import scheduler

_log = logging.getLogger(__name__)


class Session:
    def __init__(self) -> None:
        #: By the session ID of the object.
        self.rigs: dict[int, LiveRig] = {}
        #: Whether objects may have come, gone or changed parents.
        self.needs_rescan = False
        self.graphs_edited = False
        self._library = ClipLibrary()
        #: Has the library keep the clips that tools have asked for, until a rig is refreshed.
        self._tool_clips: dict[tuple[int, int], RigClips] = {}
        self._action_names: list[tuple[int, str]] = []
        self._targets = TargetLists()
        #: For each scene, the rigs that are only in other scenes.
        self._elsewhere: dict[int, set[int]] = {}
        #: The linked rigs that no scene shows, such as the originals of overrides.
        self._unseen: set[int] = set()
        #: The session IDs of the shape keys that several rigs have.
        self._shared: set[int] = set()
        self._scene_uid = 0
        #: The rigs that have recorded inputs, and the rigs that those inputs depend on.
        self._linked: set[LiveRig] = set()
        self._needs_links = False
        #: Each ends a preview of a clip, which a rig without a graph can have too.
        self.preview_enders: list[Callable[[], None]] = []

    @property
    def has_recordings(self) -> bool:
        return bool(self._linked)

    def clear(self) -> None:
        self._linked.clear()
        self.rigs.clear()
        self._library, self._tool_clips = ClipLibrary(), {}
        tree.mark_all_dirty(forget=True)

    def mark_all_dirty(self) -> None:
        """Have everything checked, for the edits that Blender never announces."""
        self._library.doubt()
        tree.mark_all_dirty()
        self.forget_references()

    def forget_references(self) -> None:
        """After this, no reference to Blender's data is used before it is looked up again."""
        self.needs_rescan = True
        for rig in self.rigs.values():
            rig.is_stale = True

    def end_previews(self) -> None:
        """A preview is for looking at, and must not get into a bake, recorded inputs or a render."""
        for rig in self.rigs.values():
            rig.set_preview("")
        for end in list(self.preview_enders):
            end()

    def notice(self, changes: Changes) -> None:
        self.needs_rescan |= changes.is_restructured
        vertex_weights.forget(changes.uids if changes.is_complete else None)
        names = self._action_names
        if changes.actions:
            self._library.mark_dirty(changes.uids if changes.lists_actions else None)
            self._action_names = action_names()
        if changes.trees or names != self._action_names:
            tree.mark_all_dirty()
            self.graphs_edited = True
        for rig in self.rigs.values():
            rig.notice(changes)

    def notice_pending(self, scene: Any) -> None:
        if changes := pending_changes(scene):
            self.notice(changes)

    def catch_up(self, scene: Any, only: Any = None) -> list[LiveRig]:
        """Act on what was noted, and return the rigs to drive in this scene.

        If `only` one object matters, other rigs stay stale and are left out, unless any are tied together.
        """
        if self._targets.are_renamed():
            self.mark_all_dirty()
        self.needs_rescan |= self.graphs_edited and self._targets.are_incomplete()
        # Blender tells nothing of the edits to a scene that it has not evaluated.
        if self.needs_rescan or (self.rigs and scene.session_uid != self._scene_uid):
            self._scene_uid = scene.session_uid
            self._rescan()
        rigs, rate = list(self.rigs.values()), scene_rate(scene)
        if elsewhere := self._elsewhere.get(scene.session_uid):
            rigs = [rig for uid, rig in self.rigs.items() if uid not in elsewhere]
        if self.graphs_edited:
            self.graphs_edited = False
            for rig in self.rigs.values():
                with self.guarded(rig):
                    graph = graph_of(rig.obj)
                    is_same = (
                        graph and rig.is_running and graph.definition(rig.debug.preview) is rig.definition
                    )
                    rig.is_stale |= not is_same
        for rig in (rig for rig in self._linked if rig.is_running and not rig.is_stale):
            with self.guarded(rig):
                rig.is_stale = rig.inputs.check_constants()
        if is_alone := only is not None and not (self._linked or self._shared):
            own = self.rigs.get(only.session_uid)
            rigs = [rig for rig in rigs if rig is own]
        shown_in = (scene.session_uid, rate)
        if stale := [rig for rig in rigs if rig.is_stale or (rig.scene_uid, rig.frame_rate) != shown_in]:
            for rig in stale:
                with self.guarded(rig):
                    self._refresh(rig, scene)
            self._tool_clips.clear()
            self._divide_cache(scene)
        if self.needs_rescan:
            return self.catch_up(scene, only)
        rigs = [rig for rig in rigs if rig.is_running]
        if is_alone and any(rig.inputs.recording or rig.shared_colliders.receives for rig in rigs):
            return self.catch_up(scene)
        if self._unseen:
            rigs = [rig for rig in rigs if rig.animated_uids[0] not in self._unseen]
        if self._needs_links and not is_alone:
            self._needs_links = False
            self._linked = self._link(rigs, scene)
        if rigs:
            _lock_interface(scene)
        if receivers := [rig for rig in rigs if rig.shared_colliders.receives]:
            publishers = (rig for rig in rigs if rig.shared_colliders.publishes)
            sources = sorted(publishers, key=lambda rig: rig.obj.name_full)
            for rig in sources:
                rig.inputs.check_constants()
            for rig in receivers:
                rig.link_colliders([source.shared_colliders for source in sources])
        return rigs

    def rig(self, obj: Any, verify: bool = False, alone: bool = False) -> LiveRig:
        """The up-to-date rig of an object. To `verify` also finds edits that Blender never announces.

        With `alone`, the rigs that it does not depend on may stay stale.
        """
        rig = self.found(obj, verify, alone)
        if not rig.is_running:
            raise AnimGraphError(str(rig.problems()[0]))
        return rig

    def each_rig(self, objects: Iterable[Any]) -> Iterator[LiveRig]:
        """As `rig` for each in turn, once the edits have been noticed. That takes in all rigs and clips."""
        shown = None
        for obj in objects:
            if (scene := scene_of(obj)) != shown:
                self.catch_up(shown := scene)
            rig = self.rigs.get(obj.session_uid)
            if rig and rig.is_running and not (rig.is_stale or self.needs_rescan):
                rig.inputs.check_constants()
                yield rig
            else:
                yield self.rig(obj)

    def found(self, obj: Any, verify: bool = False, alone: bool = False) -> LiveRig:
        """As `rig`, but also one that an error has stopped."""
        if lost := lost_graph(obj):
            rig = LiveRig(obj, [obj])
            rig.fail(lost)
            return rig
        if not is_enabled(obj):
            state = "switched off" if graph_of(obj) else "not set"
            raise AnimGraphError(f"The graph of rig '{obj.name}' is {state}")
        scene = scene_of(obj)
        if verify:
            self.mark_all_dirty()
        self.notice_pending(scene)
        self.needs_rescan |= obj.session_uid not in self.rigs
        self.catch_up(scene, obj if alone else None)
        rig = self.rigs[obj.session_uid]
        if rig.is_stale:
            # Only an instance in another scene shows it.
            with self.guarded(rig):
                self._refresh(rig, scene)
                self._link([rig], scene)
        if rig.is_running:
            rig.inputs.check_constants()
        return rig

    def clip(self, action: Any, animated_ids: Sequence[ID], scene: Any) -> Clip:
        """For any rig, live or not. Its values may not have been read."""
        self._library.mark_dirty([action.session_uid])
        clips = RigClips()
        (clip,) = clips.refresh(
            self._library, {action.name: action}, animated_ids, scene_rate(scene)
        ).values()
        self._tool_clips[action.session_uid, animated_ids[0].session_uid] = clips
        if isinstance(clip, str):
            raise AnimGraphError(clip)
        return clip

    def problems(self, graph: Any, active: Any) -> tuple[Problem, ...] | None:
        if rig := self.runner(graph, active):
            with self.guarded(rig):
                rig.bring_up_to_date(scheduler.is_for_viewport())
        return rig.problems() if rig else None

    def render_errors(self, scene: Any) -> Iterator[tuple[str, str]]:
        """What would make a render wrong, each with the name of its rig."""
        self.catch_up(scene)
        hidden = self._unseen | self._elsewhere.get(scene.session_uid, set())
        for rig in (rig for uid, rig in self.rigs.items() if uid not in hidden):
            yield from ((rig.obj.name, str(problem)) for problem in rig.problems() if problem.is_error)
        objects: Any = bpy.data.objects if bpy.data.libraries else ()
        for obj in objects:
            if (lost := lost_graph(obj)) and obj.animgraph.enabled:
                yield obj.name, lost

    def runner(self, graph: Any, active: Any) -> LiveRig | None:
        """The active object if it runs this graph, or else any rig that does."""
        first = self.rigs.get(active.session_uid) if active else None
        rigs = chain((first,), self.rigs.values())
        return next((rig for rig in rigs if rig and rig.graph_uid == graph.session_uid), None)

    @contextmanager
    def guarded(self, rig: LiveRig) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.failed(rig, error)

    def failed(self, rig: LiveRig, error: Exception) -> None:
        """One rig's error must not stop the others, nor fill the console on every frame."""
        if isinstance(error, StaleClipError):
            self._start_again(rig, error.uid)
        elif isinstance(error, ReferenceError):
            self.needs_rescan = rig.is_stale = True
        else:
            _log.error("AnimGraph stopped driving a rig", exc_info=error)
            is_explained = isinstance(error, AnimGraphError)
            rig.fail(str(error) if is_explained else f"The graph stopped on an internal error: {error!r}")

    def _start_again(self, rig: LiveRig, action_uid: int) -> None:
        """Show the frame with an action as it is now. The step that found it changed was left half done."""
        self._library.mark_dirty([action_uid])
        rig.reinitialise()
        with self.guarded(rig):
            self._refresh(rig, scene := scene_of(rig.obj))
            if rig.is_running and rig.obj.mode != "EDIT":
                rig.show(clock.now(scene))
        for each in self.rigs.values():
            each.is_stale = True

    def _refresh(self, rig: LiveRig, scene: Any) -> None:
        if not is_enabled(rig.obj):
            self.needs_rescan = True
            return
        self._needs_links = True
        idle = rig.idle_uids
        rig.refresh(self._library, scene)
        self.needs_rescan |= not self._shared.isdisjoint(idle ^ rig.idle_uids)
        self.needs_rescan |= linked_meshes.override_meshes(rig.animated_ids, rig.binding.layout.curves)

    def _link(self, rigs: Sequence[LiveRig], scene: Any) -> set[LiveRig]:
        if recorded := [rig for rig in rigs if rig.inputs.recording]:
            links = upstream.Links(rigs, scene)
            for rig in recorded:
                with self.guarded(rig):
                    links.link(rig)
        return {each for rig in recorded for each in (rig, *rig.upstream)}

    def _divide_cache(self, scene: Any) -> None:
        """Give each player an equal part of the scene's memory for caches."""
        running = [rig for rig in self.rigs.values() if rig.is_running]
        players = len(running) + sum(bool(rig.shared_colliders.publishes) for rig in running)
        for rig in running:
            rig.player.budget = rig.shared_colliders.budget = scene.animgraph_cache * 2**20 // players

    def _rescan(self) -> None:
        self.needs_rescan = False
        vertex_weights.forget()
        used: list[Any] = [obj for obj in bpy.data.objects if obj.is_property_set("animgraph")]
        rig_backup.part_copies(used)
        self._targets.update(used)
        linked_meshes.restore_meshes(used)
        overrides.restore_own_values(used)
        animated_ids = find_animated_ids([obj for obj in used if is_enabled(obj)])
        # A rig whose graph is missing stays taken over, so that all is as it was when that is found.
        waiting = find_animated_ids([obj for obj in used if lost_graph(obj) and obj.animgraph.enabled])
        shown = scenes_showing(animated_ids) if animated_ids else {}
        drivers = self._shape_key_drivers(animated_ids, shown, used)
        driven = {*animated_ids, *(key for key, obj in drivers.items() if obj in animated_ids)}
        driven.update(block for group in waiting.values() for block in group)
        for block in (*used, *bpy.data.shape_keys):
            if block not in driven and rig_backup.is_taken(block):
                graph = graph_of(block) if block.id_type == "OBJECT" else None
                rig_backup.release(block, [use.action for use in graph.action_uses] if graph else ())
        earlier, self.rigs = self.rigs, {}
        if animated_ids and not earlier:
            # No one has watched the actions' names.
            self._action_names = action_names()
            tree.mark_all_dirty()
        for obj, group in animated_ids.items():
            rig = self.rigs[obj.session_uid] = earlier.get(obj.session_uid) or LiveRig(obj, group)
            yielded = {at: drivers[key].name for at, key in enumerate(group) if drivers.get(key, obj) != obj}
            uids = [each.session_uid for each in group]
            rig.is_stale |= (rig.animated_uids, rig.yielded) != (uids, yielded)
            rig.obj, rig.animated_ids, rig.yielded = obj, group, yielded
        # A rig that is in no scene runs in all, for the scripts that ask about it.
        self._elsewhere = {
            scene: {obj.session_uid for obj, scenes in shown.items() if scenes and scene not in scenes}
            for scene in (scene.session_uid for scene in bpy.data.scenes)
        }
        self._unseen = {obj.session_uid for obj, scenes in shown.items() if obj.library and not scenes}
        self._linked &= set(self.rigs.values())
        self._needs_links = True
        playing = set[int]().union(*shown.values())
        for scene in (scene for scene in bpy.data.scenes if scene.session_uid in playing):
            _lock_interface(scene)

    def _shape_key_drivers(
        self, live: Mapping[Any, list[ID]], shown: Mapping[Any, Any], used: Sequence[Any]
    ) -> dict[Any, Any]:
        """A baked rig keeps its face, and one whose graph leaves the face alone gives way."""
        baked = find_animated_ids([obj for obj in used if obj not in live and bakes.is_baked(obj)])
        faces = {obj: [obj, *filter(bakes.is_baked, group[1:])] for obj, group in baked.items()}

        def rank(obj: Any, key: Any) -> tuple[bool, ...]:
            if obj not in live:
                return False, not shared_meshes.is_driver(obj, key), bool(obj.library)
            rig = self.rigs.get(obj.session_uid)
            return not shown[obj], rig is not None and key.session_uid in rig.idle_uids, bool(obj.library)

        users = Counter(key.session_uid for group in (faces | dict(live)).values() for key in group[1:])
        self._shared = {uid for uid, count in users.items() if count > 1}
        return shared_meshes.choose_drivers(faces | dict(live), rank)


def _lock_interface(scene: Any) -> None:
    """Otherwise the viewport and a render, which both pose the rigs, can mix up their frames or crash."""
    if not (scene.render.use_lock_interface or scene.render.is_property_readonly("use_lock_interface")):
        scene.render.use_lock_interface = True


def scene_of(obj: Any) -> Any:
    scene = bpy.context.scene
    if scene and scene.objects.get(obj.name) == obj:
        return scene
    scenes = obj.users_scene
    return scene if scene in scenes or not scenes else scenes[0]


session = Session()
