"""A mesh's vertex weights, which Blender gives only one by one. They are kept until the mesh is edited."""

from collections.abc import Collection
from typing import Any

import numpy as np

#: By the session ID of the mesh.
_known: dict[int, bytes] = {}


def weights_of(mesh: Any) -> bytes:
    if mesh.session_uid not in _known:
        weights = [(v.index, each.group, each.weight) for v in mesh.vertices for each in v.groups]
        _known[mesh.session_uid] = np.array(weights, np.float32).tobytes()
    return _known[mesh.session_uid]


def forget(uids: Collection[int] | None = None) -> None:
    """Of the meshes with these session IDs, or of all."""
    for uid in [uid for uid in _known if uids is None or uid in uids]:
        del _known[uid]
