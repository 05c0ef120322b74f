"""Telling scripts of events as the timeline moves forwards."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ...runtime import Event
from ...runtime.names import normal
from ...runtime.playback.seeker import SHORT_SEEK
from .rig import LiveRig
from .scheduler import scheduler
from .session import session

Listener = Callable[[Any, Event], object]
_log = logging.getLogger(__name__)


class Subscriptions:
    def __init__(self) -> None:
        #: Each with the session ID of its rig and the name of its event. None stands for all.
        self.listeners: list[tuple[Listener, int | None, str | None]] = []
        #: The frames that rigs have gone through and whose events are not known yet, in order.
        self._unheard: deque[tuple[LiveRig, range]] = deque()
        self._waiting: list[tuple[Any, Event]] = []
        self._is_muted = False

    def gather(self, rig: LiveRig, frame: int, may_wait: bool) -> None:
        """Before a frame is shown, note what the steps up to it send. After a long jump, that `may_wait`."""
        if self._is_muted:
            return
        last, rig.heard_until, start = rig.heard_until, frame, rig.player.start
        if last is not None and frame > max(last, start) and not rig.playing_clip:
            # The start frame is only ever arrived at by going back, so its events come on leaving it.
            self._unheard.append((rig, range(last + 1 if last > start else start, frame + 1)))
        if may_wait and any(_is_long(*each) for each in self._unheard):
            scheduler.start()
        else:
            self._listen(math.inf)

    def catch_up(self, scene: Any, deadline: float) -> bool:
        """A slice of the events that have waited. Tells whether there were any."""
        if not self._unheard:
            return False
        session.notice_pending(scene)
        session.catch_up(scene)
        self._listen(deadline)
        self.deliver()
        return True

    def _listen(self, deadline: float) -> None:
        while self._unheard:
            rig, frames = self._unheard.popleft()
            if not (rig.is_running and session.rigs.get(rig.animated_uids[0]) is rig):
                continue
            with session.guarded(rig):
                if next(rig.player.catch_up(frames[0]), None) is None:
                    part, frames = frames[:SHORT_SEEK], frames[SHORT_SEEK:]
                    self._waiting += [(rig.obj, event) for event in rig.player.sent(part[0], part[-1])]
                if frames:
                    self._unheard.appendleft((rig, frames))
            if time.perf_counter() > deadline:
                break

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


def _is_long(rig: LiveRig, frames: range) -> bool:
    return rig.is_running and rig.player.steps_to(frames[0]) + len(frames) > SHORT_SEEK


subscriptions = Subscriptions()
