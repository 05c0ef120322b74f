"""Inputs that only Blender's own evaluation can give, kept frame by frame."""

import base64
import hashlib
import json
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...runtime import Clip
from ...runtime.arrays import Floats
from ...runtime.nodes.bone_dynamics import BoneDynamics
from ..editor.describe import describe
from ..scene.paths import Address


def store(rig: Any, addresses: Sequence[Address], fingerprint: str, start: int, rows: Floats) -> None:
    packed = base64.b64encode(zlib.compress(rows.astype("<f8").tobytes())).decode()
    record = {"addresses": list(addresses), "fingerprint": fingerprint, "start": start, "values": packed}
    rig.animgraph.recording = json.dumps(record)


def pose_fingerprint(graph: Any, clips: Mapping[str, Clip | str]) -> str:
    """Of all that decides a rig's pose before its dynamics, besides its parameters."""
    described = describe(graph, with_layout=False)
    for canvas in (described, *described.groups.values()):
        for node in canvas.nodes.values():
            node.settings = (
                {"pose": node.settings.get("pose")} if node.type == BoneDynamics.type else node.settings
            )
    digest = hashlib.blake2b(repr(described).encode(), digest_size=8)
    for clip in clips.values():
        digest.update(
            clip.encode() if isinstance(clip, str) else np.float32(clip.spline.coefficients).tobytes()
        )
    return digest.hexdigest()


class Recording:
    """The saved record, corrected by what is seen while frames are played."""

    def __init__(
        self, saved: str, addresses: Sequence[Address], fingerprint: str, start: int, blank: Sequence[float]
    ) -> None:
        """`blank` is the row to give before anything is known."""
        self._blank = blank
        self.key = (saved, tuple(addresses), fingerprint, start)
        self._start = start
        self._rows = np.empty((0, len(addresses)))
        #: The last frame up to which the saved record is right.
        self.valid_until = start - 1
        record = json.loads(saved or "{}")
        if [tuple(a) for a in record.get("addresses", ())] == list(addresses) and record["start"] == start:
            values = np.frombuffer(zlib.decompress(base64.b64decode(record["values"])), "<f8")
            self._rows = values.reshape(-1, len(addresses)).copy()
            if record["fingerprint"] == fingerprint:
                self.valid_until += len(self._rows)
        self._known = len(self._rows)

    def rows(self, frames: Any) -> Floats:
        """A frame that was never seen repeats the last one that was."""
        if not self._known:
            return np.tile(self._blank, (len(frames), 1))
        return self._rows[np.clip(frames - self._start, 0, self._known - 1)]

    def observe(self, frame: int, row: Sequence[float]) -> int | None:
        """Take in what Blender has evaluated. Returns the first frame that this changes, if any."""
        at = frame - self._start
        if at < 0 and self._known:
            return None
        at = max(at, 0)
        if at < self._known and np.allclose(self._rows[at], row, rtol=1e-6, atol=1e-9, equal_nan=True):
            return None
        first = at if self._known else 0
        if at >= len(self._rows):
            self._rows = np.resize(self._rows, (2 * at + 1, len(row)))
        self._rows[self._known : at] = self._rows[self._known - 1] if self._known else row
        self._rows[at] = row
        self._known = max(self._known, at + 1)
        if frame <= self.valid_until:
            self.valid_until = self._start - 1
        return self._start + first
