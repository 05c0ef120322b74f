"""Going through a whole clip in batches, which bounds the memory and the time between two pauses."""

from collections.abc import Callable

import numpy as np

from ..jobs import Job
from ..maths.arrays import Floats
from ..rig.pose import Pose
from .blending import resolve
from .clip import Sampler

_BATCH = 256


def sampled(
    sampler: Sampler, frames: Floats, read: Callable[[Pose], Floats], batch: int = _BATCH
) -> Job[Floats]:
    """What `read` makes of the resolved poses on these frames, along the first axis."""
    found = []
    for first in range(0, len(frames), batch):
        yield first / len(frames)
        found.append(read(resolve(sampler(frames[first : first + batch, None]))))
    return np.concatenate(found)
