"""Inputs that only Blender's own evaluation can give, kept frame by frame."""

import base64
import json
import math
import zlib
from collections.abc import Sequence
from copy import copy
from itertools import count
from typing import Any

import numpy as np

from ....runtime.maths.arrays import Floats
from ...data.paths import Address
from .sources import Sources

#: The numbers of one frame.
Row = Sequence[float]
#: The format version of a saved recording.
VERSION = 2
_serials = count()


def pack(rows: Floats) -> str:
    return base64.b64encode(zlib.compress(rows.astype("<f8").tobytes())).decode()


def unpack(record: dict[str, Any]) -> Floats:
    values = np.frombuffer(zlib.decompress(base64.b64decode(record["values"])), "<f8")
    return values.reshape(-1, len(record["addresses"]))


class Recording:
    """The rows up to `valid_until` are right. Later ones are the best guess, for the viewport alone."""

    def __init__(self, addresses: Sequence[Address], start: int, blank: Row) -> None:
        """`blank` is the row to give before anything is known."""
        self.addresses, self.start, self._blank = list(addresses), start, blank
        self.valid_until = start - 1
        #: Tells it from all other recordings.
        self.serial = next(_serials)
        #: A hash of all that the rows depend on.
        self.fingerprint = ""
        #: Whether Blender, once it has evaluated a frame, is believed rather than the recording.
        self.is_checked = True
        #: Whether that has shown it to depend on something that the fingerprint lacks.
        self.was_wrong = False
        #: Why it could not be taken further, if so.
        self.error = ""
        self._rows, self._known = np.empty((0, len(addresses))), 0
        self._saved = ""
        self._sources: Sequence[Sources] = ()

    def depend_on(self, sources: Sequence[Sources], saved: str) -> bool:
        """Go back to where the sources have changed. Take the `saved` rows if they know more, and tell so."""
        fingerprint, earlier, self._sources = sources[0].fingerprint, self._sources, sources
        if (fingerprint, saved) == (self.fingerprint, self._saved):
            return False
        if fingerprint != self.fingerprint:
            changes = (
                map(Sources.first_change, sources, earlier) if len(sources) == len(earlier) else [-math.inf]
            )
            last = min(max(min(changes) - 1, self.start - 1), self.valid_until)
            self.fingerprint, self.valid_until = fingerprint, math.floor(last)
            self.is_checked, self.was_wrong, self.error = True, False, ""
        self._saved, record = saved, json.loads(saved or "{}")
        if list(map(tuple, record.get("addresses", ()))) != self.addresses or record["start"] != self.start:
            return False
        is_valid = record["fingerprint"] == fingerprint
        if is_valid or not self._known:
            rows = unpack(record)
            if self.start + len(rows) - 1 > self.valid_until:
                self._rows, self._known = rows.copy(), len(rows)
                self.valid_until = self.start - 1 + len(rows) * is_valid
                return True
        return False

    def copy(self) -> "Recording":
        other = copy(self)
        other._rows = self._rows.copy()
        return other

    def store(self, rig: Any) -> None:
        """Put the rows that are right into the file."""
        record = {"version": VERSION, "addresses": self.addresses, "fingerprint": self.fingerprint}
        rows = self._rows[: self.valid_until + 1 - self.start]
        self._saved = json.dumps(record | {"start": self.start, "values": pack(rows)})
        if rig.animgraph.recording != self._saved:
            rig.animgraph.recording = self._saved

    def rows(self, frames: Any) -> Floats:
        """A frame that was never seen repeats the last one that was."""
        if not self._known:
            return np.tile(self._blank, (len(frames), 1))
        return self._rows[np.clip(frames - self.start, 0, self._known - 1)]

    def next_guess(self) -> Row:
        """For the first frame that is missing. It must not depend on which frames were shown before."""
        if self.valid_until < self.start:
            return self._blank
        return self._rows[self.valid_until - self.start].tolist()

    def agrees(self, frame: int, row: Row) -> bool:
        return bool(np.allclose(self.rows(np.array([frame]))[0], row, rtol=1e-5, atol=1e-5, equal_nan=True))

    def put(self, frame: int, row: Row) -> int | None:
        """Only the frames before this row stay valid. Returns the first that it changes, if any."""
        at, first = frame - self.start, frame if self._known else self.start
        self.valid_until = min(self.valid_until, frame - 1)
        if at < self._known and np.array_equal(self._rows[at], row, equal_nan=True):
            return None
        if at >= len(self._rows):
            self._rows = np.resize(self._rows, (2 * at + 1, len(row)))
        self._rows[self._known : at] = self._rows[self._known - 1] if self._known else row
        self._rows[at] = row
        self._known = max(self._known, at + 1)
        return first
