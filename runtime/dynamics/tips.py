"""Tips: the extra particles that the last bones of chains aim at."""

import re
from collections.abc import Sequence

from ..maths.arrays import Floats
from ..maths.transforms import AXES, Transform, Vec
from ..rig.skeleton import Bone

_END_BONE = re.compile(r"([._ -](end|tip|nub)|End|Nub)([._ -]|$)", re.ASCII)


def is_end_bone(name: str) -> bool:
    """Whether a chain's last bone only marks where the chain ends."""
    return bool(_END_BONE.search(name))


def find_tips(
    bones: Sequence[Bone], parents: Sequence[int], offsets: Floats, mode: str, distance: float, axis: str
) -> dict[int, Vec]:
    """For each bone that has a tip, the way to it along the bone's own axes."""
    tips = {}
    for leaf in sorted(set(range(len(parents))) - set(parents)) if mode != "none" else ():
        bone, parent = bones[leaf], parents[leaf]
        if mode == "forward_axis":
            way = AXES[f"negative_{axis[0]}" if "negative" in axis else axis[0]] * distance
        elif parent >= 0 and is_end_bone(bone.name):
            continue
        else:
            way, offset = Vec(y=bone.length), Transform(offsets[leaf, :3].ravel().tolist())
            step = offset.location
            # Tails tell the way only on a rig whose tails meet the next heads.
            if parent >= 0 and max(map(abs, step - (0, bones[parent].length, 0))) > 1e-3 * step.length:
                way = offset.inverted().direction(step)
            way = way.unit() * distance if distance else way
        if way.length > 0:
            tips[leaf] = way
    return tips
