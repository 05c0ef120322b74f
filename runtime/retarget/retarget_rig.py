"""The source or the target of retargeting."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..errors import AnimGraphError
from ..names import spelled
from ..rig.constraint_graph import ConstraintGraph
from ..rig.recognition.body import body_of
from ..rig.recognition.joints import REQUIRED, TAIL, check
from ..rig.skeleton import Skeleton
from .animal_rig import AnimalRig
from .humanoid_rig import HumanoidRig
from .mapped_rig import MappedRig


@dataclass(frozen=True, eq=False)
class RetargetRig:
    """A skeleton, with all that retargeting needs to know of it."""

    #: For messages, such as "rig 'Knight'".
    name: str
    skeleton: Skeleton
    rotation_modes: tuple[str, ...] = ()
    #: The metres in one of its units.
    unit: float = 1.0
    #: Its own values of the properties that steer its constraints.
    driven_values: Mapping[str, float] = field(default_factory=dict)
    #: The height of the floor, where its file tells that to be below the origin. Otherwise 0.
    floor: float = 0.0

    @cached_property
    def bone_map(self) -> Mapping[str, str]:
        return self.skeleton.bone_map or (body_of(self.skeleton).bone_map if self.skeleton.bones else {})

    @cached_property
    def kind(self) -> str:
        """As `Body.kind`."""
        return body_of(self.skeleton).kind if self.skeleton.bones else "other"

    @cached_property
    def mapped(self) -> HumanoidRig | AnimalRig | str:
        """Or why it is neither."""
        try:
            check(self.bone_map, self.skeleton)
            if (
                self.kind == "quadruped"
                or not MappedRig(self.skeleton, self.bone_map, REQUIRED).is_trunk_upright
            ):
                return AnimalRig(self.skeleton, self.bone_map)
            return HumanoidRig(self.skeleton, self.bone_map)
        except AnimGraphError as error:
            return f"{self.name} {error}"

    @cached_property
    def as_animal(self) -> AnimalRig | None:
        """A humanoid that stoops and has a tail can pass for one."""
        if isinstance(self.mapped, HumanoidRig) and TAIL[0] in self.bone_map:
            return AnimalRig(self.skeleton, self.bone_map)
        return self.mapped if isinstance(self.mapped, AnimalRig) else None

    @cached_property
    def clip_floor(self) -> float | None:
        """The height at which its clips stand: 0, unless its origin is at its hips. None if nothing tells."""
        if self.floor or self.kind == "other":
            return self.floor
        body = body_of(self.skeleton)
        if body.floor > -0.5 * body.leg_length:
            return 0.0
        feet = body.sample_matrices[..., :3, 3][:, [leg.bones[-1] for leg in body.legs]] @ body.up
        if len(feet) and np.median(feet.min(axis=1)) > body.floor / 2:
            return 0.0
        return body.floor if len(body.skin) else None

    @cached_property
    def constraint_graph(self) -> ConstraintGraph:
        return ConstraintGraph(self.skeleton)

    def spelled_as(self, other: "RetargetRig", former: Mapping[str, str] | None = None) -> "RetargetRig":
        """With the names that both have in the other's Unicode form, and with `former` ones replaced."""
        names = {name: spelled(name, other.skeleton.index) for name in self.skeleton.index}
        names |= {old: new for old, new in (former or {}).items() if old in names and new not in names}
        if all(name == form for name, form in names.items()) or len(set(names.values())) < len(names):
            return self
        bones = (
            replace(b, name=names[b.name], parent=names.get(b.parent or "")) for b in self.skeleton.bones
        )
        given = {joint: names.get(bone, bone) for joint, bone in self.skeleton.bone_map.items()}
        return replace(self, skeleton=Skeleton(bones, given, samples=self.skeleton.samples.renamed(names)))
