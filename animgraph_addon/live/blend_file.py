"""What happens to the rigs when the .blend file is saved or loaded, and on undo."""

from typing import Any

import bpy

from ...runtime.playback.seeker import SHORT_SEEK
from ..data import clock
from ..data.temporary_changes import TemporaryChanges
from ..storage import overrides
from . import catching_up
from .changes import Changes, layer_of, unseen_actions
from .frame_change import persistent, update_handlers
from .recorder import recorder
from .renders import render
from .rig import LiveRig
from .scene_edits import has_graphs, show_changes
from .scheduler import scheduler
from .session import session


@persistent
def before_save(*_: Any) -> None:
    render.end()
    if session.has_recordings or session.needs_rescan:
        _store_recordings()
    overrides.make_savable((*bpy.data.objects, *bpy.data.shape_keys) if bpy.data.libraries else ())
    # A script can set a parameter without any notice.
    for rig in session.rigs.values():
        if rig.is_running and not rig.live_input:
            with session.guarded(rig):
                overrides.keep_values(rig.obj, rig.definition.parameters)
    if session.rigs and bpy.context.scene and not recorder.is_busy:
        _note_posed_frame(bpy.context.scene)


@persistent
def after_save(*_: Any) -> None:
    for scene in bpy.data.scenes:
        scene.property_unset("animgraph_posed_frame")


def _note_posed_frame(scene: Any) -> None:
    """Tell the file whether its bones hold the exact poses, so that it can open without a replay."""
    session.notice_pending(scene)
    frame, rigs = clock.now(scene), session.catch_up(scene)
    if rigs and all(_shows_exactly(rig, frame) for rig in rigs):
        scene.animgraph_posed_frame = repr(frame)


def _shows_exactly(rig: LiveRig, frame: float) -> bool:
    """Whether the bones hold the pose that the file gives on a frame, and keep it when it is opened."""
    is_own = not (rig.is_provisional or rig.live_input or rig.debug.preview or rig.binding.hooks)
    is_whole = not (rig.writes_late or rig.needs_recording(frame) or rig.obj.mode == "EDIT")
    # Blender takes part of an override from its library again, such as the parameters.
    is_local = not (rig.obj.library or rig.obj.override_library)
    return is_own and is_whole and is_local and rig.holds_pose_of(frame)


def _keep_saved_poses(scene: Any) -> None:
    if scene.animgraph_posed_frame == repr(frame := clock.now(scene)):
        with TemporaryChanges() as temporary:
            # The first evaluation tells of every action as if it had been edited.
            temporary.change(recorder, is_busy=True)
            layer_of(scene).update()
        for rig in session.catch_up(scene):
            if rig.player.steps_to(frame) > SHORT_SEEK:
                # What is linked may have changed since.
                rig.assume_shown(frame, is_provisional=bool(bpy.data.libraries))
                scheduler.start()
    after_save()


def _store_recordings() -> None:
    """Save the recorded inputs, so that no worker of a render farm has to walk the timeline."""
    if (scene := bpy.context.scene) and not recorder.is_busy:
        session.notice_pending(scene)
        rigs = session.catch_up(scene)
        if not any(rig.live_input or rig.debug.preview for rig in rigs):
            catching_up.record_for_saving(scene, rigs)
            for rig in rigs:
                if rig.is_running and rig.inputs.recording and not rig.obj.library:
                    rig.inputs.recording.store(rig.obj)


@persistent
def before_load(*_: Any) -> None:
    render.end()
    session.clear()


@persistent
def before_undo(*_: Any) -> None:
    session.forget_references()


@persistent
def after_undo(*_: Any) -> None:
    """Blender names what an undo has changed only as it evaluates the scene, which `after_edit` hears."""
    session.forget_references()
    for rig in session.rigs.values():
        rig.forget_shown()
    if session.rigs and (layer := bpy.context.view_layer) and layer.depsgraph and has_graphs():
        if layer.depsgraph.id_type_updated("ACTION"):
            session.notice(Changes(unseen_actions(layer.depsgraph), True, True, False, True, True))
        layer.update()
    else:
        session.mark_all_dirty()
    _show_file()


@persistent
def after_load(*_: Any) -> None:
    session.mark_all_dirty()
    _show_file()


def _show_file() -> None:
    if not has_graphs():
        session.clear()
        session.needs_rescan = False
        update_handlers()
    elif bpy.context.scene:
        _keep_saved_poses(bpy.context.scene)
        show_changes(bpy.context.scene)
        if any(rig.writes_late for rig in session.rigs.values()) and bpy.context.view_layer:
            # The first evaluation plays the rig's own keys over what was written.
            bpy.context.view_layer.update()
            show_changes(bpy.context.scene)
        if session.has_recordings:
            catching_up.after_edit(bpy.context.scene, session.catch_up(bpy.context.scene))
