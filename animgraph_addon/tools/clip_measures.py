"""The measures of the open file's clips on its rigs, cached so that a list can show them."""

from collections.abc import Hashable, Sequence
from typing import Any

from ...runtime import AnimGraphError
from ...runtime.analysis.clip_names import read_name
from .. import versions
from ..data.curves import key_array
from ..jobs import Job
from ..live.session import scene_of
from ..storage.armature import stored_map
from ..storage.settings import scene_rate
from .clip_analyser import ClipAnalyser, ClipMeasures

#: By the session IDs of a rig and an action: a glance at both when they were measured, and the result.
_KNOWN: dict[tuple[int, int], tuple[Hashable, ClipMeasures | None]] = {}
_MOST_KNOWN = 4096


def measures_of(rig: Any, action: Any) -> ClipMeasures | None:
    """None if the action cannot be measured on this rig. Draw code may call it."""
    key, glance = (rig.session_uid, action.session_uid), _glance(rig, action)
    if key not in _KNOWN or _KNOWN[key][0] != glance:
        if len(_KNOWN) >= _MOST_KNOWN:
            del _KNOWN[next(iter(_KNOWN))]
        try:
            _KNOWN[key] = glance, ClipAnalyser(rig).measure(action)
        except AnimGraphError:
            _KNOWN[key] = glance, None
    return _KNOWN[key][1]


def measure_gaits(rig: Any, actions: Sequence[Any]) -> Job[None]:
    """Fill the caches with what choosing an idle and a walk among these actions will ask for."""
    likely = [action for action in actions if not read_name(action.name).doubts]
    kinds = set()
    for group in (likely, actions):
        for count, action in enumerate(group):
            yield count / len(group)
            kinds.add(getattr(measures_of(rig, action), "kind", ""))
        if kinds >= {"idle", "walk"}:
            return


def is_measured(rig: Any, action: Any) -> bool:
    """Whether `measures_of` would answer at once."""
    known = _KNOWN.get((rig.session_uid, action.session_uid))
    return known is not None and known[0] == _glance(rig, action)


def _glance(rig: Any, action: Any) -> Hashable:
    """Reading every handle and modifier would take too long for a list, so one value stands for those."""
    first, last = action.frame_range
    values = tuple(
        (
            hash(key_array(curve.keyframe_points, "co").tobytes()),
            curve.mute,
            curve.evaluate(0.6 * first + 0.4 * last),
        )
        for curve in versions.all_fcurves(action)
    )
    own, scale = action.animgraph, round(rig.matrix_world.to_scale().y, 6)
    settings = rig.animgraph.up_axis, rig.animgraph.root_bone, rig.animgraph.unkeyed
    of_rig = len(rig.pose.bones) if rig.pose else 0, settings, scale, scene_rate(scene_of(rig))
    skeletons = filter(None, (rig.pose and rig.data, own.skeleton))
    maps = tuple((each.session_uid, *stored_map(each).items()) for each in skeletons)
    return action.name, first, last, hash(values), own.frame_rate, own.keep_distances, of_rig, hash(maps)
