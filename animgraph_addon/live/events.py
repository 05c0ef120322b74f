"""Telling scripts of events as the timeline moves forwards."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ...runtime import Event
from ...runtime.names import normal
from .rig import LiveRig

Listener = Callable[[Any, Event], object]
_log = logging.getLogger(__name__)


class Subscriptions:
    def __init__(self) -> None:
        #: Each with the session ID of its rig and the name of its event. None stands for all.
        self.listeners: list[tuple[Listener, int | None, str | None]] = []
        self._waiting: list[tuple[Any, Event]] = []
        self._is_muted = False

    def gather(self, rig: LiveRig, frame: int) -> None:
        """Before a frame is shown, note what the steps up to it send."""
        if self._is_muted:
            return
        last, rig.heard_until, start = rig.heard_until, frame, rig.player.start
        if last is not None and frame > max(last, start) and not rig.playing_clip:
            # The start frame is only ever arrived at by going back, so its events come on leaving it.
            events = rig.player.sent(last + 1 if last > start else start, frame)
            self._waiting += [(rig.obj, event) for event in events]

    def deliver(self) -> None:
        """After the frame's evaluation, so that listeners find the scene posed."""
        waiting, self._waiting = self._waiting, []
        for obj, event in waiting:
            for listener, uid, name in list(self.listeners):
                try:
                    if uid in (None, obj.session_uid) and normal(name or event.name) == normal(event.name):
                        listener(obj, event)
                except Exception:
                    _log.exception("A script that listens to AnimGraph's events failed")

    @contextmanager
    def muted(self) -> Iterator[None]:
        """For walks along the timeline that are not playback."""
        was_muted, self._is_muted = self._is_muted, True
        try:
            yield
        finally:
            self._is_muted = was_muted


subscriptions = Subscriptions()
