"""Getting a rig ready for a script's questions, which often come many at a time after one edit."""

from contextlib import suppress
from typing import Any

import bpy

from ..data.temporary_changes import TemporaryChanges
from ..live.changes import depsgraph_of, pending_changes
from ..live.evaluation import hooks
from ..live.events import subscriptions
from ..live.recorder import recorder
from ..live.renders import render
from ..live.rig import LiveRig
from ..live.session import scene_of, session
from ..scene.evaluation import allow_nested_update


class _Asking:
    #: Another script's handler may ask while the scene is evaluated for an earlier question.
    is_evaluating = False
    #: The calls that have found an edit pending since the scene was last evaluated for one.
    repeats = 0


def rig_to_ask(obj: Any, verify: bool = False) -> LiveRig:
    """As `Session.rig`, but only the first call after an edit checks the clips and the graph."""
    scene = scene_of(obj)
    changes = pending_changes(scene)
    # An edit stays pending until the scene is evaluated, and each call would have to take it for a new one.
    is_pending = bool(changes and (changes.trees or (changes.actions and not changes.is_complete)))
    _Asking.repeats = _Asking.repeats + 1 if is_pending else 0
    # Evaluating refreshes every rig, which a script that keys each rig of a crowd must not do for each.
    if is_pending and _Asking.repeats >= len(session.rigs) and _may_evaluate():
        _Asking.repeats = 0
        # Blender refuses if a driver is asking.
        with TemporaryChanges() as temporary, suppress(RuntimeError):
            temporary.change(_Asking, is_evaluating=True)
            allow_nested_update(depsgraph := depsgraph_of(scene))
            depsgraph.update()
    return session.rig(obj, verify, alone=True)


def _may_evaluate() -> bool:
    """Hooks and listeners ask from the middle of a frame."""
    is_busy = recorder.is_busy or render.is_running or bpy.app.is_job_running("RENDER")
    return not (is_busy or _Asking.is_evaluating or hooks.added or subscriptions.listeners)
