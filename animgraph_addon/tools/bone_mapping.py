"""Judging and correcting an armature's bone map."""

from collections.abc import Mapping
from typing import Any, Literal

from ...runtime import AnimGraphError
from ...runtime.errors import suggestion
from ...runtime.names import spelled, title
from ...runtime.rig.recognition.body import body_of
from ...runtime.rig.recognition.joints import ALL_JOINTS, SIDES, holes_in
from ..clips.retarget_rigs import of_source, store_map
from ..live import scene_edits

Status = Literal["found", "doubtful", "missing", "optional"]


class BoneMapReport:
    """An armature's bone map, as set or guessed, and what may be wrong with it."""

    def __init__(self, data: Any) -> None:
        retarget_rig = of_source(data)
        self.skeleton = skeleton = retarget_rig.skeleton
        if not skeleton.bones:
            raise AnimGraphError(f"Armature '{data.name}' has no bones")
        self.body, self.is_guess = body_of(skeleton), not skeleton.bone_map
        self.bones: dict[str, str] = dict(retarget_rig.bone_map)
        self._holes, mapped = holes_in(self.bones), retarget_rig.mapped
        #: Why retargeting cannot use the map, although no joint is missing.
        self.error = f"This {mapped}" if isinstance(mapped, str) and not self._holes else ""
        doubts = dict(self.body.doubts)
        for joint, bone in self.bones.items():
            if bone not in skeleton.index:
                doubts[joint] = f"The armature has no bone '{bone}'"
            elif others := [other for other in self.bones if other != joint and self.bones[other] == bone]:
                doubts[joint] = f"'{bone}' is also the bone of {title(others[0])}"
        #: Why each doubtful joint's bone may be wrong.
        self.doubts = {
            joint: doubts[joint] for joint in ALL_JOINTS if joint in doubts and joint in self.bones
        }

    def status(self, joint: str) -> Status:
        if joint in self.bones:
            return "doubtful" if joint in self.doubts else "found"
        return "missing" if joint in self._holes else "optional"

    def joints(self, status: Status) -> list[str]:
        return [joint for joint in ALL_JOINTS if self.status(joint) == status]


def set_map(data: Any, bones: Mapping[str, str]) -> None:
    """An empty map is guessed again."""
    if data.library:
        raise AnimGraphError(f"Armature '{data.name}' is linked from another file; set its bone map there")
    known = data.bones.keys()
    bones = {joint: spelled(bone, known) if isinstance(bone, str) else bone for joint, bone in bones.items()}
    for joint, bone in bones.items():
        _check_joint(joint)
        if not isinstance(bone, str) or bone not in data.bones:
            hint = suggestion(str(bone), known)
            raise AnimGraphError(f"Armature '{data.name}' has no bone '{bone}' for {joint}{hint}")
    store_map(data, bones)
    scene_edits.map_changed()


def set_joint(data: Any, joint: str, bone: str) -> None:
    """The bone leaves the joint that it had. With no bone, the joint is cleared."""
    _check_joint(joint)
    bone = spelled(bone, data.bones.keys())
    others = {each: own for each, own in _existing(data).items() if each != joint and own != bone}
    set_map(data, (others | {joint: bone}) if bone else others)


def swap_sides(data: Any) -> None:
    def opposite(joint: str) -> str:
        side, _, part = joint.partition("_")
        return f"{SIDES[side == SIDES[0]]}_{part}" if side in SIDES else joint

    set_map(data, {opposite(joint): bone for joint, bone in _existing(data).items()})


def _existing(data: Any) -> dict[str, str]:
    """The map without the bones that have been deleted."""
    return {joint: bone for joint, bone in BoneMapReport(data).bones.items() if bone in data.bones}


def _check_joint(joint: str) -> None:
    if joint not in ALL_JOINTS:
        raise AnimGraphError(f"There is no joint '{joint}'{suggestion(str(joint), ALL_JOINTS)}")
