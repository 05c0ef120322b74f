"""A mesh's vertex weights, which Blender gives only one by one. They are kept until the mesh is edited."""

from collections.abc import Collection
from typing import Any

import numpy as np

#: By the session ID of the mesh, and then by the number of vertices of the form of it that was read.
_known: dict[int, dict[int, bytes]] = {}


def weights_of(mesh: Any, evaluated: Any = None) -> bytes:
    """Rows of a vertex, a group and a weight. The `evaluated` mesh is read if it has other vertices."""
    known, count = _known.setdefault(mesh.session_uid, {}), len((evaluated or mesh).vertices)
    if count not in known:
        read = mesh if count == len(mesh.vertices) else evaluated
        weights = [(v.index, each.group, each.weight) for v in read.vertices for each in v.groups]
        known[count] = np.array(weights, np.float32).tobytes()
    return known[count]


def forget(uids: Collection[int] | None = None) -> None:
    """Of the meshes with these session IDs, or of all."""
    for uid in [uid for uid in _known if uids is None or uid in uids]:
        del _known[uid]
