"""Reading a pose bone's constraints, and the properties that drive them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import bpy
from bpy.types import FCurve

from ....runtime import AnimGraphError
from ....runtime.animation.clip import TRANSFORMS
from ....runtime.expressions import Expression
from ....runtime.maths.transforms import Transform
from ....runtime.rig.constraint_ik_joints import JointSettings
from ....runtime.rig.constraint_solvers import SOLVERS
from ....runtime.rig.constraints import CHAINED, Constraint, DrivenValue
from ....runtime.rig.scene_query import SceneQuery
from .. import animation
from ..animated_ids import curve_name
from ..paths import PropertyRef
from .action_curves import action_settings

_CHAIN_SETTINGS = ("use_tail", "chain_count", "pole_subtarget", "pole_angle")
#: Only Blender can evaluate a constraint that has one of these switched on.
_UNSUPPORTED = ("use_bone_envelopes", "use_deform_preserve_volume")
#: The whole numbers for which a driver is sampled, which is enough for any menu.
_DRIVEN_STEPS = range(16)
#: The values at which a driver must match the straight line between its first two samples.
_DRIVEN_CHECKS = (0.2, 0.5, 0.9)
_BONE_TRANSFORM = re.compile(r'pose\.bones\["(.*)"\]\.(location|rotation_|scale|matrix|head|tail)')


class ConstraintReader:
    def __init__(self, rig: Any) -> None:
        self._rig = rig
        self._drivers: Mapping[str, FCurve] = {curve.data_path: curve for curve in animation.drivers(rig)}
        self._keyed = {path for path, _ in animation.keyed(rig)}
        #: By the path of each bone or constraint, the properties that change over time.
        self._animated: dict[str, set[str]] = {}
        for owner, _, name in (path.rpartition(".") for path in (*self._drivers, *self._keyed)):
            self._animated.setdefault(owner, set()).add(name)
        self._is_supported = True
        #: The drivers that the constraint being read has and that must be recorded. None takes them as
        #: not supported, as every form but the detailed one does.
        self._recorded: list[FCurve] | None = None

    def read(self, bone: Any) -> tuple[Constraint, ...]:
        # An IK constraint without a target acts only while a bone is dragged.
        acting = (each for each in bone.constraints if (each.target if each.type == "IK" else each.is_valid))
        found = [self._both_forms(bone, each) for each in acting]
        prefix = bone.path_from_id()
        if any(f"{prefix}.{name}" in self._drivers for name in TRANSFORMS):
            found.append(Constraint("a driver", "DRIVER", detailed=self._driven_channels(bone)))
        found.sort(key=lambda each: each.kind in CHAINED)
        return tuple(each for each in found if each.mute != 1 and each.influence)

    def _both_forms(self, bone: Any, source: Any) -> Constraint:
        plain = self._constraint(bone, source)
        if plain.kind not in ("IK", "UNKNOWN"):
            return plain
        recorded: list[FCurve] = []
        self._recorded = recorded
        detailed: Constraint | None = self._constraint(bone, source)
        if detailed and plain.kind == "IK":
            detailed = self._solvable(detailed, bone, source)
        self._recorded = None
        if not (detailed and self._is_supported):
            return plain
        return replace(
            plain, detailed=replace(detailed, is_detailed=True, driver_bones=self._read_by(recorded))
        )

    def _solvable(self, constraint: Constraint, bone: Any, source: Any) -> Constraint | None:
        """An IK constraint with all that its solver needs, unless it asks for more than a position."""
        chain = [bone, *bone.parent_recursive][not source.use_tail :][: source.chain_count or None]
        is_standard = self._rig.pose.ik_solver == "LEGACY" and source.use_location and not source.use_rotation
        animated = self._animated.get(source.path_from_id(), set()) - {"influence", "mute", "enabled"}
        is_animated = any(
            "ik_" in name for each in chain for name in self._animated.get(each.path_from_id(), ())
        )
        if not (is_standard and source.target and source.weight) or animated or is_animated:
            return None
        target = None if constraint.targets else self._object(source.target, source.subtarget)
        has_pole_object = source.pole_target and not self._is_own(source.pole_target, source.pole_subtarget)
        pole = self._object(source.pole_target, source.pole_subtarget) if has_pole_object else None
        settings = {
            **constraint.settings,
            "pole_subtarget": source.pole_subtarget if source.pole_target and not pole else "",
            "iterations": source.iterations,
            "use_stretch": source.use_stretch,
            "joints": tuple(map(_joint_settings, chain)),
        }
        return replace(constraint, settings=settings, target_object=target, pole_object=pole)

    def _driven_channels(self, bone: Any) -> Constraint:
        paths = {bone.path_from_id(name): name for name in TRANSFORMS}
        curves = [each for each in animation.drivers(self._rig) if each.data_path in paths]
        settings: dict[str, Any] = {"rotation_mode": bone.rotation_mode}
        for curve in curves:
            address = curve.data_path, curve.array_index
            settings[f"{paths[curve.data_path]} {curve.array_index}"] = _own_value(address)
        return Constraint(
            "a driver", "DRIVER", settings=settings, is_detailed=True, driver_bones=self._read_by(curves)
        )

    def _read_by(self, curves: Sequence[Any]) -> tuple[str, ...]:
        """The rig's bones whose transforms these drivers read."""
        found = set()
        for variable in (variable for curve in curves for variable in curve.driver.variables):
            for target in (target for target in variable.targets if target.id == self._rig):
                if variable.type != "SINGLE_PROP":
                    found.add(target.bone_target)
                elif match := _BONE_TRANSFORM.match(target.data_path):
                    found.add(bpy.utils.unescape_identifier(match[1]))
        return tuple(sorted(name for name in found if name in self._rig.pose.bones))

    def _constraint(self, bone: Any, source: Any) -> Constraint:
        self._is_supported = not any(getattr(source, name, False) for name in _UNSUPPORTED)
        links = getattr(source, "targets", [source] if getattr(source, "target", None) else [])
        targets = tuple(
            (link.subtarget, 1.0 if link == source else self._number(link, "weight"))
            for link in links
            if self._is_own(link.target, getattr(link, "subtarget", ""))
        )
        influence, mute = self._number(source, "influence"), self._mute(source)
        if source.type not in SOLVERS:
            settings = {name: getattr(source, name) for name in _CHAIN_SETTINGS if hasattr(source, name)}
            return Constraint(source.name, source.type, targets, influence, mute, settings=settings)
        spaces, settings = _spaces(source), self._settings(bone, source)
        target_object, space_object, space_bone = None, None, ""
        if source.type == "ARMATURE":
            bones = [self._rig.data.bones[name] for name, _ in targets]
            self._is_supported &= len(targets) == len(links)
            if any(each.bbone_segments > 1 or each.use_envelope_multiply for each in bones):
                self._is_supported = False
        elif targets:
            is_bendy = self._rig.data.bones[source.subtarget].bbone_segments > 1
            self._is_supported &= not (is_bendy and getattr(source, "use_bbone_shape", False))
        elif links:
            target_object = self._object(source.target, source.subtarget)
            self._is_supported &= spaces[1] in ("WORLD", "CUSTOM")
            self._is_supported &= not (source.subtarget and settings.get("head_tail"))
            self._is_supported &= not (source.subtarget and getattr(source, "use_bbone_shape", False))
        if "CUSTOM" in spaces and self._is_own(source.space_object, source.space_subtarget):
            space_bone = source.space_subtarget
        elif "CUSTOM" in spaces and source.space_object:
            space_object = self._object(source.space_object, source.space_subtarget)
        if not self._is_supported:
            return Constraint(source.name, "UNKNOWN", targets, influence, mute, space_bone=space_bone)
        arguments = (source.name, source.type, targets, influence, mute, *spaces, space_bone, settings)
        return Constraint(*arguments, target_object, space_object)

    def _is_own(self, obj: Any, bone: str) -> bool:
        return obj == self._rig and bone in obj.pose.bones

    def _object(self, obj: Any, part: str) -> SceneQuery:
        """Only Blender knows where a vertex group is."""
        self._is_supported &= not part or bool(obj.pose and part in obj.pose.bones)
        return SceneQuery("object", obj.name_full, part)

    def _settings(self, bone: Any, source: Any) -> dict[str, Any]:
        settings = {name: getattr(source, name) for name in _setting_names(source.bl_rna.identifier)}
        for name in self._animated.get(source.path_from_id(), set()) - {"influence", "mute", "enabled"}:
            self._is_supported &= isinstance(settings.get(name), float)
            if driver := self._drivers.get(source.path_from_id(name)):
                self._record(driver)
            settings[name] = _own_value((source.path_from_id(name), 0))
        if source.type == "ACTION":
            settings |= action_settings(bone, source)
        settings["euler_order"] = _euler_order(bone, getattr(source, "euler_order", "AUTO"))
        if source.type == "CHILD_OF" and (target := source.target):
            settings["inverse"] = Transform.from_rows(source.inverse_matrix)
            settings["target_order"] = _euler_order(
                target.pose.bones.get(source.subtarget, target) if target.pose else target
            )
        return settings

    def _mute(self, source: Any) -> float | DrivenValue:
        """Blender has two names for this one switch."""
        if "enabled" not in self._animated.get(source.path_from_id(), ()):
            return self._number(source, "mute")
        if isinstance(enabled := self._number(source, "enabled"), DrivenValue):
            return enabled._replace(table=tuple(1 - each for each in enabled.table))
        return 1 - enabled

    def _number(self, owner: Any, name: str) -> float | DrivenValue:
        path = owner.path_from_id(name)
        if path in self._drivers:
            if driven_value := self._driven_value(self._drivers[path]):
                return driven_value
            # The driver's current value would differ from frame to frame.
            return _own_value((path, 0)) if self._record(self._drivers[path]) else float(name != "mute")
        return _own_value((path, 0)) if path in self._keyed else float(getattr(owner, name))

    def _record(self, driver: FCurve) -> bool:
        if self._recorded is None:
            self._is_supported = False
        else:
            self._recorded.append(driver)
        return self._recorded is not None

    def _driven_value(self, curve: Any) -> DrivenValue | None:
        """The driver as a lookup table, if it is a simple formula of one of the rig's properties."""
        driver = curve.driver
        if len(driver.variables) != 1 or driver.variables[0].type != "SINGLE_PROP":
            return None
        name, target = driver.variables[0].name, driver.variables[0].targets[0]
        if target.id != self._rig or (value := PropertyRef((target.data_path, 0)).get(self._rig)) is None:
            return None
        text = driver.expression if driver.type == "SCRIPTED" else name
        # Without keys or modifiers, a driver's curve passes its value on.
        remap = curve.evaluate if curve.keyframe_points or curve.modifiers else float
        try:
            formula = Expression(text, {name})
            table = [remap(float(formula({name: float(step)}))) for step in _DRIVEN_STEPS]
            driven_value = DrivenValue(curve_name(0, (target.data_path, 0)), tuple(table))
            gaps = [remap(float(formula({name: step}))) - driven_value.at(step) for step in _DRIVEN_CHECKS]
        except (AnimGraphError, TypeError, ValueError):
            return None
        is_linear = not isinstance(value, float) or max(map(abs, gaps)) < 1e-4
        # Python takes 0 for false, and our expressions do not.
        return driven_value if is_linear and not re.search(r"\b(not|and|or)\b", text) else None


def _own_value(address: tuple[str, int]) -> DrivenValue:
    return DrivenValue(curve_name(0, address), (0.0, 1.0))


def _joint_settings(bone: Any) -> JointSettings:
    def each_axis(name: str) -> tuple[Any, ...]:
        return tuple(getattr(bone, f"{name}_{axis}") for axis in "xyz")

    spans = zip(each_axis("ik_min"), each_axis("ik_max"), strict=True)
    limits = tuple(
        span if is_used else None for span, is_used in zip(spans, each_axis("use_ik_limit"), strict=True)
    )
    return JointSettings(each_axis("lock_ik"), each_axis("ik_stiffness"), limits, bone.ik_stretch)


@cache
def _setting_names(kind: str) -> list[str]:
    """The names of the scalar, boolean and enum settings that are specific to a type of constraint."""
    return [
        each.identifier
        for each in getattr(bpy.types, kind).bl_rna.properties
        if each.type in ("BOOLEAN", "FLOAT", "ENUM")
        and not getattr(each, "is_array", False)
        and each.identifier not in bpy.types.Constraint.bl_rna.properties
    ]


def _euler_order(owner: Any, chosen: str = "AUTO") -> str:
    order = chosen.replace("AUTO", owner.rotation_mode)
    return order if len(order) == 3 else "XYZ"


def _spaces(source: Any) -> tuple[str, str]:
    """The owner's space and the target's. An Armature constraint has none to choose."""
    if source.type == "ARMATURE":
        return "POSE", "POSE"
    return source.owner_space, source.target_space if hasattr(source, "target") else source.owner_space
