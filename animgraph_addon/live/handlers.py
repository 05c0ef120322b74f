"""Blender's handlers, and what each does with the session."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.app import handlers

from ..data import clock
from ..editor import tree
from ..editor.nodes import TREE_TYPE
from ..scene.dependencies import has_simulation
from ..storage import overrides, rig_backup, settings
from . import catching_up, hooks
from .batches import show_all
from .changes import read_changes
from .events import subscriptions
from .output.pose_writer import copy_back
from .recorder import recorder
from .renders import render
from .rig import LiveRig
from .session import scene_of, session

Handler = Callable[..., None]
#: While something is dragged, rigs that depend on each other are posed in turn at most this often.
_ROUNDS = 4
#: Called before the rigs show another frame. Empty unless an overlay is in view.
frame_observers: list[Callable[[], None]] = []
#: For each `postponed` that is open, the scenes of the rigs that have changed.
_postponed: list[set[Any]] = []


def persistent(handler: Handler) -> Handler:
    """Keep a handler when another file is opened."""
    return handlers.persistent(handler)


@persistent
def before_frame(scene: Any, _depsgraph: Any = None) -> None:
    if recorder.is_busy:
        return
    render.end_if_over(scene, is_edit=False)
    # A script can edit and change frame with no evaluation in between. Its edits are still tagged
    # here. After the evaluation they would be lost among the tags that time itself sets.
    if not bpy.app.is_job_running("RENDER"):
        session.notice_pending(scene)
    frame, needs_late_stage = clock.now(scene), bool(subscriptions.listeners)
    if frame_observers and not bpy.app.is_job_running("RENDER"):
        for observer in list(frame_observers):
            observer()
    plain, rigs = [], session.catch_up(scene)
    if session.has_records:
        needs_late_stage = True
        recorder.note_frame(scene, frame)
        (render.prepare if render.is_running else catching_up.before_frame)(scene, rigs, frame)
    running = [rig for rig in rigs if rig.is_running]
    simulates = any(rig.writes_late for rig in running) and has_simulation(scene)
    for rig in running:
        try:
            rig.inputs.check_constants()
            if subscriptions.listeners and not scene.frame_subframe:
                subscriptions.gather(rig, math.floor(frame))
            if rig.writes_late:
                if simulates:
                    rig.show(frame, readings=rig.inputs.before_first_step(frame))
                rig.forget_shown()
                needs_late_stage = True
            elif readings := rig.inputs.before_first_step(frame):
                rig.show(frame, readings=readings)
                rig.forget_shown()
                needs_late_stage = True
            else:
                plain.append(rig)
        except Exception as error:
            session.failed(rig, error)
    show_all(plain, frame)
    for rig in running if simulates else ():
        rig.mute_own_keys()
    if needs_late_stage:
        _install(handlers.frame_change_post, after_frame, True)
    # It came only to look. Were it to leave from before another handler, Blender would skip that one.
    if not session.rigs and handlers.frame_change_pre[-1:] == [before_frame]:
        _update_frame_handlers()


@persistent
def after_frame(scene: Any, depsgraph: Any) -> None:
    """The late stage, for what needs this frame's evaluation. A write here costs a second one."""
    if recorder.is_busy:
        return
    in_render = depsgraph.mode == "RENDER"
    if sum(rig.unmute_own_keys(in_render) for rig in session.rigs.values()) and not in_render:
        recorder.evaluate(depsgraph)
    frame, rigs = clock.now(scene), session.catch_up(scene)
    written = _show_outdated(rigs, frame, depsgraph)
    if session.has_records and frame.is_integer():
        if _are_upstream(written, rigs) and not in_render:
            recorder.evaluate(depsgraph)
        catching_up.after_frame(scene, rigs, depsgraph, int(frame))
        _show_outdated(rigs, frame, depsgraph)
    subscriptions.deliver()


def _show_outdated(rigs: Sequence[LiveRig], frame: float, depsgraph: Any) -> list[LiveRig]:
    outdated = [rig for rig in rigs if rig.is_running and rig.is_outdated]
    for rig in outdated:
        with session.guarded(rig):
            if depsgraph.mode == "RENDER":
                copy_back(rig.animated_ids, depsgraph)
            rig.show(frame)
    return outdated


def _are_upstream(written: Collection[LiveRig], rigs: Sequence[LiveRig]) -> bool:
    """Whether the recorded inputs of any rig depend on one of these."""
    return session.has_records and not set(written).isdisjoint(each for rig in rigs for each in rig.upstream)


@persistent
def after_edit(scene: Any, depsgraph: Any) -> None:
    if recorder.is_busy:
        return
    if not (session.rigs or session.needs_rescan or _may_have_new_rig(depsgraph)):
        if depsgraph.id_type_updated("NODETREE"):
            tree.mark_all_dirty()
        _update_frame_handlers()
    elif depsgraph.mode != "RENDER" and not bpy.app.is_job_running("RENDER"):
        render.end_if_over(scene, is_edit=True)
        if changes := read_changes(depsgraph):
            session.notice(changes)
        for rig in session.rigs.values() if depsgraph.id_type_updated("SCENE") else ():
            rig.is_stale = rig.is_stale or (rig.is_running and rig.inputs.scene_reader.has_other_gravity())
        show_changes(scene, depsgraph)


def attach(rigs: Sequence[Any], graph: Any) -> None:
    """Switch these rigs to a graph. One that nothing uses any more stays in the file."""
    with postponed():
        for own in (each.animgraph for each in rigs):
            earlier, own.graph = own.graph, graph
            if earlier and not earlier.users:
                earlier.use_fake_user = True
            if not own.enabled:
                own.enabled = True


def show_changes(scene: Any, depsgraph: Any = None) -> None:
    """While paused, write the rigs whose pose is no longer right. Bones posed by hand stay until then."""
    frame, rigs = clock.now(scene), session.catch_up(scene)
    if depsgraph and session.has_records and catching_up.after_edit(scene, rigs):
        recorder.evaluate(depsgraph)
    for _ in range(_ROUNDS):
        written = [rig for rig in rigs if rig.is_running and _show_change(rig, frame, depsgraph)]
        if not (depsgraph and _are_upstream(written, rigs)):
            break
        recorder.evaluate(depsgraph)
    _update_frame_handlers()
    _redraw()


def _show_change(rig: LiveRig, frame: float, depsgraph: Any) -> bool:
    """Tells whether it wrote a pose."""
    with session.guarded(rig):
        rig.inputs.check_constants()
        dragged = readings = None
        # Only after an evaluation do the rig's properties hold this frame's values.
        if depsgraph and rig.obj.evaluated_get(depsgraph).is_evaluated:
            seen = catching_up.differing_row(rig, depsgraph, int(frame)) if frame.is_integer() else None
            dragged = rig.inputs.dragged(frame, seen)
            readings = rig.inputs.dragged_readings(frame, seen, depsgraph.view_layer)
        if rig.own_keys and rig.own_keys.are_reapplied(frame):
            rig.forget_shown()
        if rig.heard_until is None:
            rig.heard_until = math.floor(frame)
        return rig.obj.mode != "EDIT" and rig.show(frame, dragged, readings, only_if_changed=True)
    return False


@persistent
def before_render(scene: Any, _depsgraph: Any = None) -> None:
    render.begin(scene)


@persistent
def after_render(*_: Any) -> None:
    render.end()


@persistent
def before_save(*_: Any) -> None:
    render.end()
    if session.has_records or session.needs_rescan:
        _store_records()
    overrides.make_savable((*bpy.data.objects, *bpy.data.shape_keys) if bpy.data.libraries else ())
    # A script can set a parameter without any notice.
    for rig in session.rigs.values():
        if rig.is_running and not rig.live_input:
            with session.guarded(rig):
                overrides.keep_values(rig.obj, rig.definition.parameters)


def _store_records() -> None:
    """So that no worker of a render farm has to walk the timeline."""
    if (scene := bpy.context.scene) and not recorder.is_busy:
        session.notice_pending(scene)
        rigs = session.catch_up(scene)
        if not any(rig.live_input or rig.preview for rig in rigs):
            recorder.fill(scene, rigs, catching_up.last_frame(scene))
            for rig in rigs:
                if rig.is_running and rig.inputs.recording and not rig.obj.library:
                    rig.inputs.recording.store(rig.obj)


@persistent
def before_load(*_: Any) -> None:
    render.end()
    session.clear()


@persistent
def before_undo(*_: Any) -> None:
    session.mark_all_dirty()


@persistent
def after_load_or_undo(*_: Any) -> None:
    session.mark_all_dirty()
    for rig in session.rigs.values():
        rig.forget_shown()
    if not _has_graphs():
        session.clear()
        session.needs_rescan = False
        _update_frame_handlers()
    elif bpy.context.scene:
        show_changes(bpy.context.scene)
        if any(rig.writes_late for rig in session.rigs.values()) and bpy.context.view_layer:
            # The first evaluation plays the rig's own keys over what was written.
            bpy.context.view_layer.update()
            show_changes(bpy.context.scene)
        if session.has_records:
            catching_up.after_edit(bpy.context.scene, session.catch_up(bpy.context.scene))


def rig_changed(obj: Any) -> None:
    scene = scene_of(obj)
    if settings.is_enabled(obj) and not rig_backup.is_taken(obj):
        # Stored, because a render farm changes the scene's first frame for each of its jobs.
        if not obj.animgraph.is_property_set("start_frame"):
            obj.animgraph.start_frame = clock.frame_range(scene)[0]
        if not obj.animgraph.is_property_set("seed"):
            rig_backup.seed_from_name(obj)
    session.needs_rescan = True
    if rig := session.rigs.get(obj.session_uid):
        rig.is_stale = True
    if _postponed:
        _postponed[0].add(scene)
    else:
        session.notice_pending(scene)
        show_changes(scene)
    obj.update_tag()


@contextmanager
def postponed() -> Iterator[None]:
    """Meanwhile, changes to rigs' settings are only noted. Acting on each would look at every rig again."""
    _postponed.append(set())
    try:
        yield
    finally:
        for scene in _postponed.pop():
            session.notice_pending(scene)
            show_changes(scene)


def map_changed() -> None:
    for rig in session.rigs.values():
        rig.is_stale = True
        with session.guarded(rig):
            rig.obj.update_tag()


def graph_edited() -> None:
    session.graphs_edited = True
    # The graph may have come from another file, together with a rig that runs it.
    session.needs_rescan |= not session.rigs
    _install(handlers.frame_change_pre, before_frame, True)


def _has_graphs() -> bool:
    return any(group.bl_idname == TREE_TYPE for group in bpy.data.node_groups)


def _may_have_new_rig(depsgraph: Any) -> bool:
    return bool(depsgraph.id_type_updated("COLLECTION")) and _has_graphs()


def _update_frame_handlers() -> None:
    """A file with no running graph pays nothing for a change of frame."""
    running = [rig for rig in session.rigs.values() if rig.is_running]
    is_late = any(rig.inputs.recording or rig.writes_late or subscriptions.listeners for rig in running)
    _install(handlers.frame_change_pre, before_frame, bool(session.rigs))
    _install(handlers.frame_change_post, after_frame, is_late)


def _install(installed: Any, handler: Any, wanted: bool) -> None:
    if wanted and handler not in installed:
        installed.append(handler)
    elif not wanted and handler in installed:
        installed.remove(handler)


def _redraw() -> None:
    """Messages and overlays change with things that these editors do not watch."""
    for window in catching_up.windows():
        for area in window.screen.areas:
            if area.type in ("NODE_EDITOR", "DOPESHEET_EDITOR"):
                area.tag_redraw()


def _hooks() -> list[tuple[Any, Any]]:
    return [
        (handlers.depsgraph_update_post, after_edit),
        (handlers.render_init, before_render),
        (handlers.render_complete, after_render),
        (handlers.render_cancel, after_render),
        (handlers.save_pre, before_save),
        (handlers.load_pre, before_load),
        (handlers.undo_pre, before_undo),
        (handlers.redo_pre, before_undo),
        *(
            (event, after_load_or_undo)
            for event in (handlers.load_post, handlers.undo_post, handlers.redo_post)
        ),
        (settings.observers, rig_changed),
        (settings.map_observers, map_changed),
        (tree.observers, graph_edited),
        (tree.problem_sources, session.problems),
    ]


def register() -> None:
    for installed, handler in _hooks():
        _install(installed, handler, True)
    # Blender hides the open file while it enables an add-on. Then the first handler to run looks.
    if not hasattr(bpy.data, "node_groups") or _has_graphs():
        graph_edited()


def unregister() -> None:
    catching_up.cancel()
    subscriptions.listeners.clear()
    frame_observers.clear()
    hooks.clear()
    session.clear()
    session.needs_rescan = False
    _update_frame_handlers()
    for installed, handler in _hooks():
        _install(installed, handler, False)
