"""Showing a frame on many rigs. Those whose bones are alike are evaluated together."""

from collections.abc import Sequence

from ...runtime import Plan, Pose, RootDelta, evaluate_batch
from .evaluator import is_storable
from .rig import LiveRig
from .session import session

#: Enough rigs to pay for numpy's calls, and few enough for their poses to stay in the processor's cache.
_FEWEST, _MOST = 4, 64


def show_all(rigs: Sequence[LiveRig], frame: float, may_guess: bool) -> None:
    alike: dict[int, list[LiveRig]] = {}
    for rig in rigs:
        alike.setdefault(id(rig.binding.layout), []).append(rig)
    for group in alike.values():
        if len(group) < _FEWEST:
            _show_each(group, frame, may_guess)
        else:
            count = -(-len(group) // _MOST)
            for part in range(count):
                _show_together(group[part::count], frame, may_guess)


def _show_each(rigs: Sequence[LiveRig], frame: float, may_guess: bool) -> None:
    for rig in rigs:
        try:
            rig.show(frame, may_guess=may_guess)
        except Exception as error:
            session.failed(rig, error)


def _show_together(wanted: Sequence[LiveRig], frame: float, may_guess: bool) -> None:
    rigs, plans = list[LiveRig](), list[Plan]()
    for rig in wanted:
        try:
            if plan := rig.begin_showing(frame, may_guess):
                rigs.append(rig)
                plans.append(plan)
        except Exception as error:
            session.failed(rig, error)
    if not plans:
        return
    try:
        poses = evaluate_batch(plans)
        furthest = max(abs(part) for root_delta in {plan.root_delta for plan in plans} for part in root_delta)
        is_sound = is_storable(poses, RootDelta(furthest))
    except Exception:
        is_sound = False
    if not is_sound:
        # Alone, each rig reports its own error.
        _show_each(rigs, frame, may_guess)
        return
    channels = rigs[0].writer.channels(poses)
    for rig, plan, data, *rows in zip(rigs, plans, poses.data, *channels.values(), strict=True):
        try:
            rig.write(plan, Pose(data, poses.layout), zip(channels, rows, strict=True))
        except Exception as error:
            session.failed(rig, error)
