"""The body parts of a skeleton, told from its bones' names and from how they hang together."""

import re
from collections.abc import Mapping
from itertools import combinations

from ..errors import AnimGraphError, listing, suggestion
from .bone_names import Role, is_control, is_facial, role, side, words

BODY_PARTS: dict[str, str] = {
    "upper_body": "The spine, head and arms, without the hips",
    "lower_body": "The root, hips and legs, and all else that is not in the upper body",
    "spine": "The trunk between the hips and the neck",
    "head": "The neck and head, with face and hair",
    "left_arm": "The left arm, from shoulder to fingertips",
    "right_arm": "The right arm, from shoulder to fingertips",
    "left_hand": "The left hand and its fingers",
    "right_hand": "The right hand and its fingers",
    "left_leg": "The left leg, from thigh to toes",
    "right_leg": "The right leg, from thigh to toes",
}

# Every bone lies in one region: hips, spine, head, arm, hand, leg, or "" for none.
_REGIONS = {
    **dict.fromkeys(("shoulder", "upper_arm", "forearm"), "arm"),
    **dict.fromkeys(("hand", "finger"), "hand"),
    **dict.fromkeys(("thigh", "shin", "foot", "toe"), "leg"),
    **dict.fromkeys(("neck", "head"), "head"),
    "spine": "spine",
    "hips": "hips",
}
_LIMBS = ("arm", "hand", "leg")
_UPPER = ("spine", "head", "arm", "hand")
#: A region and a side.
_Region = tuple[str, str]
_NOWHERE = ("", "")

_RIGIFY_SPINE = re.compile(r"(?:ORG-|DEF-|MCH-|tweak_)?spine(?:_fk)?(?:\.(\d{3}))?")
_RIGIFY_PARTS = {0: "hips", 4: "neck", 5: "neck", 6: "head"}


def body_part(hierarchy: "Anatomy | Mapping[str, str | None]", part: str) -> list[str]:
    """The bones in one of `BODY_PARTS`, in their order. A mapping gives each bone's parent."""
    anatomy = hierarchy if isinstance(hierarchy, Anatomy) else Anatomy(hierarchy)
    if part not in BODY_PARTS:
        raise AnimGraphError(f"There is no body part '{part}'{suggestion(part, BODY_PARTS)}")
    regions = anatomy.regions()
    present = {name for region in regions.values() if region != _NOWHERE for name in _parts_at(region)}
    if not present:
        raise AnimGraphError(
            "The rig does not look humanoid: it has no bones with names such as 'hips', 'spine' or "
            "'upper_arm.L'. Choose the bones by hand, or give the rig a bone map"
        )
    if part not in present:
        needs = ", which takes names with a side, such as 'hand.L' or 'RightFoot'" if side(part) else ""
        found = listing((name for name in BODY_PARTS if name in present), len(BODY_PARTS))
        raise AnimGraphError(
            f"No bones of the rig were recognised as its {part.replace('_', ' ')}{needs}. "
            f"Choose the bones by hand, or use one of {found}"
        )
    return [bone for bone in anatomy.parents if part in _parts_at(regions.get(bone, _NOWHERE))]


def region_of(role: Role) -> _Region:
    return _REGIONS[role.part], role.side


def _parts_at(region: _Region) -> set[str]:
    part, where = region
    parts = {"upper_body" if part in _UPPER else "lower_body", part, f"{where}_{part}"}
    if part == "hand":
        parts.add(f"{where}_arm")
    return parts & BODY_PARTS.keys()


class Anatomy:
    """A hierarchy of bones, and the roles of those that have telling names."""

    def __init__(self, parents: Mapping[str, str | None], known: Mapping[str, Role] | None = None) -> None:
        """The roles that are `known` hold whatever the names say."""
        self.parents, self._known = parents, known or {}
        self.children: dict[str, list[str]] = {bone: [] for bone in parents}
        #: Those nearer to a root come first.
        self.bones: list[str] = []
        for bone, parent in parents.items():
            self.children.get(parent or "", self.bones).append(bone)
        for bone in self.bones:
            self.bones.extend(self.children[bone])
        #: The number of bones in each bone's branch, with itself.
        self.sizes: dict[str, int] = {}
        for bone in reversed(self.bones):
            self.sizes[bone] = 1 + sum(self.sizes[child] for child in self.children[bone])
        self.roles = {bone: found for bone in self.bones if (found := role(bone))}
        self.roles |= self._rigify_spine()
        self.roles |= self._known

    def named(self, *parts: str, on: str = "") -> list[str]:
        wanted = [(part, on) for part in parts]
        return [bone for bone in self.bones if self.roles.get(bone) in wanted]

    def carriers(self, bones: list[str]) -> set[str]:
        """The bones and their ancestors."""
        found: set[str] = set()
        for start in bones:
            bone: str | None = start
            while bone is not None and bone in self.parents and bone not in found:
                found.add(bone)
                bone = self.parents[bone]
        return found

    def hips(self) -> str | None:
        """The bone that carries both legs and trunk, even where one that carries less is named 'hips'."""
        named = self.named("hips")
        extremities = self.named("neck", "head") + self._links("left", "upper_arm")
        trunk = self.carriers(extremities or self.named("spine"))
        carrying = trunk & self._leg_carriers("left") & self._leg_carriers("right")
        if line := [bone for bone in reversed(self.bones) if bone in carrying]:
            return next((bone for bone in line if bone in named), line[0])
        if named:
            return named[0]
        fork = self.first_fork(self.bones)
        return fork[0] if fork else None

    def regions(self) -> dict[str, _Region]:
        hips = self.hips()
        own = self._regions_by_name()
        if hips is not None and not any(region in _UPPER for region, _ in own.values()):
            own |= self._regions_by_shape(hips)
        # Whatever moves both legs is in the lower body, whatever it is called.
        below = self._leg_carriers("left") & self._leg_carriers("right")
        own |= dict.fromkeys(below, ("hips", ""))
        regions: dict[str, _Region] = {}
        for bone in self.bones:
            above = regions.get(self.parents[bone] or "", _NOWHERE)
            regions[bone] = own[bone] if bone in own and self._leaves(bone, above, own[bone]) else above
        return regions

    def _leaves(self, bone: str, above: _Region, own: _Region) -> bool:
        """Whether a bone's own region counts for more than its parent's."""
        if bone in self._known:
            return True
        if above[0] in _LIMBS:
            is_target = own[0] in _LIMBS and own[1] != above[1] and is_control(bone)
            return is_target or (above[0] == "arm" and own == ("hand", above[1]))
        if above[0] == "head" and bone in self.roles:
            return self.roles[bone].part not in ("spine", "finger", "toe")
        return True

    def _regions_by_name(self) -> dict[str, _Region]:
        regions = {bone: ("head", "") for bone in self.bones if is_facial(bone)}
        legs = self._leg_carriers("left") | self._leg_carriers("right")
        for bone, (part, where) in self.roles.items():
            if part == "hips":
                regions[bone] = ("leg", where) if where and bone in legs else ("hips", "")
            elif where or _REGIONS[part] not in _LIMBS:
                regions[bone] = (_REGIONS[part], where)
        # A pole that names no limb goes with the IK target beside it, if there is only one.
        for bone in self.bones:
            if bone not in regions and "pole" in words(bone) and (where := side(bone)):
                siblings = self.children.get(self.parents[bone] or "", [])
                limbs = {regions[other] for other in siblings if regions.get(other, _NOWHERE)[1] == where}
                if len(limbs) == 1:
                    regions[bone] = ("leg" if ("leg", where) in limbs else "arm", where)
        return regions

    def _regions_by_shape(self, hips: str) -> dict[str, _Region]:
        """A trunk that forks into legs and then into arms. A hierarchy cannot tell left from right."""
        if not (lower := self.first_fork([hips])):
            return {}
        _, _, spine = lower
        trunk = [spine]
        for bone in trunk:
            trunk.extend(self.children[bone])
        if not (upper := self.first_fork(trunk)):
            return {}
        _, arms, neck = upper
        regions = {hips: ("hips", ""), spine: ("spine", ""), neck: ("head", "")}
        return regions | dict.fromkeys(arms, ("arm", ""))

    def first_fork(self, bones: list[str]) -> tuple[str, tuple[str, str], str] | None:
        """The first bone with a pair of like limbs and a further branch; the pair; and that branch."""
        # Pairs of two bones come second, as they are more often IK targets than limbs.
        for least in (3, 2):
            for bone in bones:
                branches = sorted(self.children[bone], key=self.sizes.__getitem__, reverse=True)
                for a, b in combinations(branches, 2):
                    if len(branches) > 2 and self.sizes[a] == self.sizes[b] >= least:
                        return bone, (a, b), next(other for other in branches if other not in (a, b))
        return None

    def _links(self, where: str, *parts: str) -> list[str]:
        return [bone for bone in self.named(*parts, on=where) if bone in self._known or not is_control(bone)]

    def _leg_carriers(self, where: str) -> set[str]:
        return self.carriers(self._links(where, "thigh", "shin"))

    def _rigify_spine(self) -> dict[str, Role]:
        """Rigify numbers one chain from the hips, 'spine', to the head, 'spine.006'."""
        matches = {bone: _RIGIFY_SPINE.fullmatch(bone) for bone in self.bones}
        numbers = {bone: int(match[1] or 0) for bone, match in matches.items() if match}
        if set(numbers.values()) != set(range(7)) or self.carriers(list(numbers)) & set(self.named("hips")):
            return {}
        return {bone: Role(_RIGIFY_PARTS.get(number, "spine"), "") for bone, number in numbers.items()}
