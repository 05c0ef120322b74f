"""What happens when the user or a script edits something: the rigs that it affects are posed again."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import bpy

from ..clips.unkeyed_pose import needs_its_pose
from ..data import clock
from ..editor import tree
from ..editor.nodes import TREE_TYPE
from ..storage import rig_backup, rig_samples, settings
from . import catching_up
from .changes import read_changes
from .frame_change import are_upstream, before_frame, install, persistent, update_handlers
from .recorder import recorder
from .renders import render
from .rig import LiveRig
from .scheduler import redraw, scheduler
from .session import scene_of, session

#: While something is dragged, rigs that depend on each other are posed in turn at most this often.
_ROUNDS = 4
#: For each `postponed` that is open, the scenes of the rigs that have changed.
_postponed: list[set[Any]] = []


@persistent
def after_edit(scene: Any, depsgraph: Any) -> None:
    if recorder.is_busy:
        return
    if not (session.rigs or session.needs_rescan or _may_have_new_rig(depsgraph)):
        if depsgraph.id_type_updated("NODETREE"):
            tree.mark_all_dirty()
        update_handlers()
    elif depsgraph.mode != "RENDER" and not bpy.app.is_job_running("RENDER"):
        render.end_if_over(scene, is_edit=True)
        if changes := read_changes(depsgraph):
            session.notice(changes)
        for rig in session.rigs.values() if depsgraph.id_type_updated("SCENE") else ():
            rig.is_stale = rig.is_stale or (rig.is_running and rig.inputs.scene_reader.has_other_scene())
        show_changes(scene, depsgraph)


def attach(rigs: Sequence[Any], graph: Any) -> None:
    """Switch these rigs to a graph. One that nothing uses any more stays in the file."""
    with postponed():
        for rig in rigs:
            own = rig.animgraph
            earlier, own.graph = own.graph, graph
            if earlier:
                rig_backup.keep_in_file(earlier)
            if not own.enabled:
                own.enabled = True


def show_changes(scene: Any, depsgraph: Any = None, only: Any = None) -> None:
    """While paused, write the rigs whose pose is no longer right. Bones posed by hand stay until then."""
    frame, rigs = clock.now(scene), session.catch_up(scene, only)
    if depsgraph and session.has_recordings and catching_up.after_edit(scene, rigs):
        recorder.evaluate(depsgraph)
    for _ in range(_ROUNDS):
        written = [rig for rig in rigs if rig.is_running and _show_change(rig, frame, depsgraph)]
        if not (depsgraph and are_upstream(written, rigs)):
            break
        recorder.evaluate(depsgraph)
    update_handlers()
    if any(rig.provisional for rig in rigs):
        scheduler.restart()
    # Messages and overlays change with things that these editors do not watch.
    redraw(("NODE_EDITOR", "DOPESHEET_EDITOR"))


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
        if rig.read_keys and rig.own_keys.are_reapplied(frame):
            rig.forget_shown()
        if rig.heard_until is None:
            rig.heard_until = math.floor(frame)
        return rig.obj.mode != "EDIT" and rig.show(
            frame, dragged, readings, True, scheduler.is_for_viewport()
        )
    return False


def rig_changed(obj: Any) -> None:
    scene = scene_of(obj)
    if settings.is_enabled(obj) and not rig_backup.is_taken(obj):
        # Stored first, so that they are taken only once.
        rig_samples.update(obj)
        if needs_its_pose(obj):
            obj.animgraph.unkeyed = "POSE"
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
        # The other rigs follow when Blender evaluates the scene.
        show_changes(scene, only=obj)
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
    install(bpy.app.handlers.frame_change_pre, before_frame, True)


def has_graphs() -> bool:
    return any(group.bl_idname == TREE_TYPE for group in bpy.data.node_groups)


def _may_have_new_rig(depsgraph: Any) -> bool:
    return bool(depsgraph.id_type_updated("COLLECTION")) and has_graphs()
