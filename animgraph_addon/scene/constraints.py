"""Reading a pose bone's constraints, and the properties that drive them."""

import re
from collections.abc import Mapping
from typing import Any

from bpy.types import FCurve

from ...runtime import AnimGraphError
from ...runtime.clip import TRANSFORMS
from ...runtime.constraints import SOLVERS, Constraint, Dial
from ...runtime.expressions import Expression
from ...runtime.transforms import Transform
from . import animation
from .members import curve_name
from .paths import Slider

_PER_AXIS = [f"{what}_{axis}" for what in ("use", "invert", "use_limit", "min", "max") for axis in "xyz"]
_SETTINGS = (
    *_PER_AXIS,
    *("head_tail", "use_offset", "use_make_uniform", "use_add", "power", "use_legacy_behavior"),
    *("track_axis", "distance", "limit_mode", "rest_length", "bulge", "volume", "keep_axis"),
    *("use_tail", "chain_count", "pole_subtarget", "pole_angle"),
)
#: Settings that the runtime can follow only at these values.
_ASSUMED = {
    "mix_mode": "REPLACE",
    **dict.fromkeys(("use_bulge_min", "use_bulge_max", "use_bbone_shape", "remove_target_shear"), False),
    **dict.fromkeys(("use_bone_envelopes", "use_deform_preserve_volume"), False),
    **{f"use_{part}_{axis}": True for part in ("location", "rotation", "scale") for axis in "xyz"},
}
#: The whole numbers for which a driver is worked out, which is enough for any menu.
_DIAL_STEPS = range(16)


class ConstraintReader:
    def __init__(self, rig: Any) -> None:
        self._rig = rig
        self._drivers: Mapping[str, FCurve] = {curve.data_path: curve for curve in animation.drivers(rig)}
        self._keyed = {path for path, _ in animation.keyed(rig)}
        #: By the path of each bone or constraint, those of its properties that change over time.
        self._animated: dict[str, set[str]] = {}
        for owner, _, name in (path.rpartition(".") for path in (*self._drivers, *self._keyed)):
            self._animated.setdefault(owner, set()).add(name)
        self._is_sure = True

    def read(self, bone: Any) -> tuple[Constraint, ...]:
        found = [
            self._constraint(bone, each) for each in bone.constraints if each.is_valid or each.type == "IK"
        ]
        prefix = bone.path_from_id()
        if any(f"{prefix}.{name}" in self._drivers for name in TRANSFORMS):
            found.append(Constraint("a driver", "DRIVER"))
        return tuple(each for each in found if each.mute != 1 and each.influence)

    def _constraint(self, bone: Any, source: Any) -> Constraint:
        self._is_sure = all(getattr(source, name, value) == value for name, value in _ASSUMED.items())
        links = getattr(source, "targets", [source] if getattr(source, "target", None) else [])
        own = [link for link in links if link.target == self._rig and link.subtarget in self._rig.pose.bones]
        targets = tuple(
            (link.subtarget, 1.0 if link == source else self._number(link, "weight")) for link in own
        )
        influence, mute = self._number(source, "influence"), self._number(source, "mute")
        settings = {name: getattr(source, name) for name in _SETTINGS if hasattr(source, name)}
        order = getattr(source, "euler_order", "XYZ").replace("AUTO", bone.rotation_mode)
        settings["euler_order"] = order if len(order) == 3 else "XYZ"
        if source.type == "CHILD_OF":
            settings["inverse"] = Transform.from_rows(source.inverse_matrix)
        animated = self._animated.get(source.path_from_id(), set()) - {"influence", "mute"}
        spaces, space_bone = _spaces(source), ""
        if "CUSTOM" in spaces and source.space_object == self._rig:
            space_bone = source.space_subtarget if source.space_subtarget in self._rig.pose.bones else ""
        known = {"WORLD", "POSE", "LOCAL", *["CUSTOM"] * bool(space_bone)}
        is_bendy = source.type == "ARMATURE" and any(
            self._rig.data.bones[name].bbone_segments > 1 for name, _ in targets
        )
        is_sure = self._is_sure and len(own) == len(links) and known.issuperset(spaces)
        is_sure = is_sure and not (animated or is_bendy)
        kind = source.type if is_sure or source.type not in SOLVERS else "UNKNOWN"
        mute = 0.0 if "enabled" in animated else mute
        return Constraint(source.name, kind, targets, influence, mute, *spaces, space_bone, settings)

    def _number(self, owner: Any, name: str) -> float | Dial:
        path = owner.path_from_id(name)
        if path in self._drivers:
            if dial := self._dial(self._drivers[path]):
                return dial
            # Its present value would differ from frame to frame.
            self._is_sure = False
            return float(name != "mute")
        return (
            Dial(curve_name(0, (path, 0)), (0.0, 1.0)) if path in self._keyed else float(getattr(owner, name))
        )

    def _dial(self, curve: Any) -> Dial | None:
        """For a driver that makes a simple formula of one of the rig's properties."""
        driver = curve.driver
        if len(driver.variables) != 1 or driver.variables[0].type != "SINGLE_PROP":
            return None
        name, target = driver.variables[0].name, driver.variables[0].targets[0]
        if target.id != self._rig or (value := Slider((target.data_path, 0)).get(self._rig)) is None:
            return None
        text = driver.expression if driver.type == "SCRIPTED" else name
        # Without keys or modifiers, a driver's curve passes its value on.
        shaped = curve.evaluate if curve.keyframe_points or curve.modifiers else float
        try:
            formula = Expression(text, {name})
            table = [shaped(float(formula({name: float(step)}))) for step in (*_DIAL_STEPS, 0.5)]
        except (AnimGraphError, TypeError, ValueError):
            return None
        is_linear = not isinstance(value, float) or abs(table[-1] - (table[0] + table[1]) / 2) < 1e-4
        # Python takes 0 for false, and our expressions do not.
        if is_linear and not re.search(r"\b(not|and|or)\b", text):
            return Dial(curve_name(0, (target.data_path, 0)), tuple(table[:-1]))
        return None


def _spaces(source: Any) -> tuple[str, str]:
    """The owner's and the target's. The world is left out of it if it makes no difference."""
    owner = source.owner_space
    target = source.target_space if hasattr(source, "target") else owner
    if source.type in ("CHILD_OF", "ARMATURE"):
        return "POSE", "POSE"
    is_whole = not getattr(source, "use_offset", False) and getattr(source, "power", 1) == 1
    is_whole &= all(
        getattr(source, f"use_{axis}", True) and not getattr(source, f"invert_{axis}", False)
        for axis in "xyz"
    )
    is_relative = is_whole and not source.type.startswith("LIMIT")
    return ("POSE", "POSE") if owner == target == "WORLD" and is_relative else (owner, target)
