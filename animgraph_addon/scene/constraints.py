"""Reading a pose bone's constraints, and the properties that drive them."""

import re
from collections.abc import Mapping
from typing import Any

from bpy.types import FCurve

from ...runtime import AnimGraphError
from ...runtime.constraints import SOLVERS, Constraint, Dial
from ...runtime.expressions import Expression
from ...runtime.transforms import Transform
from . import animation
from .members import curve_name
from .paths import Slider

_PER_AXIS = [f"{what}_{axis}" for what in ("use", "invert", "use_limit", "min", "max") for axis in "xyz"]
_SETTINGS = (
    *_PER_AXIS,
    *(
        "head_tail",
        "use_offset",
        "use_make_uniform",
        "use_add",
        "power",
        "track_axis",
        "distance",
        "limit_mode",
    ),
    *("rest_length", "bulge", "volume", "keep_axis", "use_tail", "chain_count", "pole_subtarget"),
)
#: Settings that the runtime can follow only at these values.
_ASSUMED = {
    "mix_mode": "REPLACE",
    **dict.fromkeys(
        ("use_bulge_min", "use_bulge_max", "use_bone_envelopes", "use_deform_preserve_volume"), False
    ),
    **{f"use_{part}_{axis}": True for part in ("location", "rotation", "scale") for axis in "xyz"},
}
#: The whole numbers for which a driver is worked out, which is enough for any menu.
_DIAL_STEPS = range(16)


class ConstraintReader:
    def __init__(self, rig: Any) -> None:
        self._rig = rig
        self._drivers: Mapping[str, FCurve] = {curve.data_path: curve for curve in animation.drivers(rig)}
        self._keyed = {path for path, _ in animation.keyed(rig)}
        self._is_sure = True

    def read(self, bone: Any) -> tuple[Constraint, ...]:
        found = [
            self._constraint(bone, each) for each in bone.constraints if each.is_valid or each.type == "IK"
        ]
        prefix = bone.path_from_id()
        if any(
            f"{prefix}.{name}" in self._drivers
            for name in ("location", "rotation_euler", "rotation_quaternion")
        ):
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
            settings["inverse"] = Transform.from_rows(source.inverse_matrix @ self._rig.matrix_world)
        spaces = source.owner_space, source.target_space
        is_sure = self._is_sure and len(own) == len(links) and {"WORLD", "POSE", "LOCAL"}.issuperset(spaces)
        kind = source.type if is_sure or source.type not in SOLVERS else "UNKNOWN"
        is_local, reads_local = (space == "LOCAL" for space in spaces)
        return Constraint(source.name, kind, targets, influence, mute, is_local, reads_local, settings)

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
        try:
            formula = Expression(text, {name})
            table = [curve.evaluate(float(formula({name: float(step)}))) for step in (*_DIAL_STEPS, 0.5)]
        except (AnimGraphError, TypeError, ValueError):
            return None
        is_linear = not isinstance(value, float) or abs(table[-1] - (table[0] + table[1]) / 2) < 1e-4
        # Python takes 0 for false, and our expressions do not.
        if is_linear and not re.search(r"\b(not|and|or)\b", text):
            return Dial(curve_name(0, (target.data_path, 0)), tuple(table[:-1]))
        return None
