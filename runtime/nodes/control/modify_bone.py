from functools import partial
from typing import Any

from ...fields import BoneName, Choice, Triple, Vector
from ...maths.rows import divisor, rarely
from ...maths.transforms import IDENTITY, Quat, Transform, Vec, ratio
from ...rig.posture import Posture
from .control_operation import Solver
from .skeletal_control import SkeletalControl

_MODES = {"ignore": "No change", "replace": "Replace with the value", "add": "Change by the value"}
_SPACES = {
    "world": "The world",
    "component": "The armature",
    "parent_bone": "The bone's parent",
    "bone": "The bone itself",
}


def _space(part: str) -> Choice:
    needs = (f"{part}_mode", "replace", "add")
    return Choice(f"The space that the {part} is given in", "component", options=_SPACES, needs=needs)


def _used(part: str) -> dict[str, Any]:
    return {"pin": True, "needs": (f"{part}_mode", "replace", "add")}


class ModifyBone(SkeletalControl):
    """Set or change one bone's scale, rotation and location, in that order."""

    type = "modify_bone"
    solves_batches = True

    bone_to_modify = BoneName("The bone to change")
    translation_mode = Choice("What happens to the location", "ignore", options=_MODES, label="Location")
    translation_space = _space("translation")
    translation = Vector("The location to set, or the offset to add", unit="length", **_used("translation"))
    rotation_mode = Choice("What happens to the rotation", "ignore", options=_MODES, label="Rotation")
    rotation_space = _space("rotation")
    rotation = Vector("The rotation to set or add, as XYZ angles", unit="angle", **_used("rotation"))
    scale_mode = Choice("What happens to the scale", "ignore", options=_MODES, label="Scale")
    scale_space = _space("scale")
    scale = Vector("The scale to set, or to multiply by", (1.0, 1.0, 1.0), **_used("scale"))

    def set_up(self) -> None:
        self._steps = [
            (change, getattr(self, f"{part}_space"), getattr(self, f"{part}_mode") == "add")
            for part, change in (("scale", _scaled), ("rotation", _turned), ("translation", _moved))
            if getattr(self, f"{part}_mode") != "ignore"
        ]
        self.uses_world = any(space == "world" for _, space, _ in self._steps)

    def bind_solver(self) -> Solver:
        return partial(self.solve, self.scale, self.rotation, self.translation)

    def solve(self, scale: Triple, rotation: Triple, translation: Triple, pose: Posture) -> None:
        values: dict[Any, Triple] = {_scaled: scale, _turned: rotation, _moved: translation}
        bone = pose.index(self.bone_to_modify)
        placed, parent = pose[bone], pose.skeleton.parents[bone]
        own = pose.local(bone)
        is_resized = self.scale_mode == "replace" and self.scale_space != "bone"
        if is_resized and rarely(own.scale.x * own.scale.y * own.scale.z == 0):
            # A bone of no size has no axes to scale along.
            placed = pose.as_armature(bone, own._replace(scale=Vec(*(size or 1.0 for size in own.scale))))
        for change, name, adds in self._steps:
            if name == "bone":
                placed = _in_own_space(placed, change(values[change], IDENTITY, adds), change is _turned)
                continue
            space = pose.world.inverted() if name == "world" else IDENTITY
            space = pose[parent] if name == "parent_bone" and parent >= 0 else space
            placed = space @ change(values[change], space.inverted() @ placed, adds)
        if self._steps:
            pose[bone] = placed


def _in_own_space(placed: Transform, change: Transform, is_rotation: bool) -> Transform:
    """An uneven scale goes round with a rotation, which it would otherwise shear."""
    if not is_rotation:
        return placed @ change
    sizes = Transform.of(scale=[divisor(axis.length) for axis in placed.axes])
    return placed @ sizes.inverted() @ change @ sizes


def _scaled(scale: Triple, placed: Transform, adds: bool) -> Transform:
    sizes = (1.0, 1.0, 1.0) if adds else [axis.length for axis in placed.axes]
    return placed @ Transform.of(scale=list(map(ratio, scale, sizes)))


def _turned(angles: Triple, placed: Transform, adds: bool) -> Transform:
    turn = Quat.from_euler(angles)
    return placed.turned(turn) if adds else placed.facing(turn)


def _moved(translation: Triple, placed: Transform, adds: bool) -> Transform:
    return placed.at((placed.location if adds else Vec()) + translation)
