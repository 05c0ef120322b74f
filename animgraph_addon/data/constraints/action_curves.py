"""Reading the curves that an Action constraint plays on its bone."""

from typing import Any

from bpy.types import Action, FCurve

from ....runtime.animation.clip import TRANSFORMS
from ....runtime.rig.constraint_channels import ChannelCurve
from ... import versions
from ..curves import keys_of, signature, to_spline

#: A rig is read again after every edit, and fitting a curve is slow. So fits are kept, by keys and range.
_fitted: dict[tuple[bytes, int, int], ChannelCurve] = {}
_MOST_KEPT = 10_000


def constraint_actions(rig: Any) -> list[Action]:
    constraints = (each for bone in (rig.pose.bones if rig.pose else ()) for each in bone.constraints)
    return [each.action for each in constraints if each.type == "ACTION" and each.action]


def action_settings(bone: Any, source: Any) -> dict[str, Any]:
    paths = {bone.path_from_id(name): name for name in TRANSFORMS}
    frames, curves = (source.frame_start, source.frame_end), {}
    for curve in versions.fcurves(source.action, versions.slot_of(source)) or ():
        is_muted = curve.mute or (curve.group and curve.group.mute)
        if curve.data_path in paths and not (is_muted or curve.is_empty):
            curves[f"{paths[curve.data_path]} {curve.array_index}"] = _fit(
                curve, min(frames), max(frames) + 1
            )
    return {"frames": frames, "curves": curves, "rotation_mode": bone.rotation_mode}


def _fit(curve: FCurve, start: int, end: int) -> ChannelCurve:
    key = b"".join(signature(curve)), start, end
    if key not in _fitted:
        if len(_fitted) >= _MOST_KEPT:
            _fitted.clear()
        spline = to_spline(curve, *keys_of(curve), start, end)
        _fitted[key] = ChannelCurve(
            tuple(spline.knots.tolist()), tuple(map(tuple, spline.coefficients.tolist()))
        )
    return _fitted[key]
