"""What happens when the frame changes: rigs are posed before Blender evaluates the scene, and a few after."""

import math
from collections.abc import Callable, Collection, Sequence
from typing import Any

import bpy
from bpy.app import handlers

from ..data import clock
from ..scene.dependencies import has_simulation
from . import catching_up
from .batches import show_all
from .events import subscriptions
from .output.pose_writer import copy_back
from .recorder import recorder
from .renders import render
from .rig import LiveRig
from .scheduler import scheduler
from .session import session

Handler = Callable[..., None]
#: Called before the rigs show another frame. Empty unless an overlay is in view.
frame_observers: list[Callable[[], None]] = []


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
    plain, rigs, may_guess = [], session.catch_up(scene), scheduler.is_for_viewport(before_frame)
    if session.has_recordings:
        needs_late_stage = True
        recorder.note_frame(scene, frame)
        if render.is_running:
            render.prepare(scene, rigs, frame)
        else:
            catching_up.before_frame(scene, rigs, frame, may_guess)
    running = [rig for rig in rigs if rig.is_running]
    simulates = any(rig.writes_late for rig in running) and has_simulation(scene)
    for rig in running:
        try:
            rig.inputs.check_constants()
            if subscriptions.listeners and not scene.frame_subframe:
                subscriptions.gather(rig, math.floor(frame), may_guess)
            if rig.writes_late:
                if simulates:
                    rig.show(frame, readings=rig.inputs.before_first_step(frame), may_guess=may_guess)
                rig.forget_shown()
                needs_late_stage = True
            elif readings := rig.inputs.before_first_step(frame):
                rig.show(frame, readings=readings, may_guess=may_guess)
                rig.forget_shown()
                needs_late_stage = True
            else:
                plain.append(rig)
        except Exception as error:
            session.failed(rig, error)
    show_all(plain, frame, may_guess)
    for rig in running if simulates else ():
        if rig.is_running and rig.writes_late:
            rig.own_keys.mute()
    if needs_late_stage:
        install(handlers.frame_change_post, after_frame, True)
    # With no rig this handler is not needed. Unless it is the last, removing it now would skip the next one.
    if not session.rigs and handlers.frame_change_pre[-1:] == [before_frame]:
        update_handlers()


@persistent
def after_frame(scene: Any, depsgraph: Any) -> None:
    """The late stage, for what needs this frame's evaluation. A write here costs a second one."""
    if recorder.is_busy:
        return
    in_render = depsgraph.mode == "RENDER"
    if sum(rig.own_keys.unmute(in_render) for rig in session.rigs.values()) and not in_render:
        recorder.evaluate(depsgraph)
    frame, rigs = clock.now(scene), session.catch_up(scene)
    may_guess = not in_render and scheduler.is_for_viewport(after_frame)
    written = _show_unposed(rigs, frame, depsgraph, may_guess)
    if session.has_recordings and frame.is_integer():
        if are_upstream(written, rigs) and not in_render:
            recorder.evaluate(depsgraph)
        catching_up.after_frame(scene, rigs, depsgraph, int(frame), may_guess)
        _show_unposed(rigs, frame, depsgraph, may_guess)
    subscriptions.deliver()


def _show_unposed(rigs: Sequence[LiveRig], frame: float, depsgraph: Any, may_guess: bool) -> list[LiveRig]:
    unposed = [rig for rig in rigs if rig.is_running and rig.needs_posing]
    for rig in unposed:
        with session.guarded(rig):
            if depsgraph.mode == "RENDER":
                copy_back(rig.animated_ids, depsgraph)
            rig.show(frame, may_guess=may_guess)
    return unposed


def are_upstream(written: Collection[LiveRig], rigs: Sequence[LiveRig]) -> bool:
    """Whether the recorded inputs of any rig depend on one of these."""
    upstream = (each for rig in rigs for each in rig.upstream)
    return session.has_recordings and not set(written).isdisjoint(upstream)


def update_handlers() -> None:
    """A file with no running graph pays nothing for a change of frame."""
    running = [rig for rig in session.rigs.values() if rig.is_running]
    is_late = any(rig.inputs.recording or rig.writes_late or subscriptions.listeners for rig in running)
    install(handlers.frame_change_pre, before_frame, bool(session.rigs))
    install(handlers.frame_change_post, after_frame, is_late)


def install(installed: Any, handler: Any, wanted: bool) -> None:
    if wanted and handler not in installed:
        installed.append(handler)
    elif not wanted and handler in installed:
        installed.remove(handler)
