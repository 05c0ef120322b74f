"""Colliders and links that several Bone Dynamics nodes can use."""

import re
from typing import Any

from ...dynamics.entries import BoneConstraint, HasColliders, HasLinks
from ...errors import AnimGraphError
from ...fields import Text
from ...graph.node import ValueNode


class _Set(ValueNode):
    category = "Dynamics"
    is_constant = True

    def value(self, dt: float) -> Any:
        return self


class ColliderSet(HasColliders, _Set):
    """Hold colliders for several Bone Dynamics nodes.

    To share the colliders between graphs, put this node in a group.
    """

    type = "collider_set"
    kind = "colliders"


class LinkSet(HasLinks, _Set):
    """Hold links for several Bone Dynamics nodes."""

    type = "link_set"
    kind = "links"

    bone1_pattern = Text(
        "A regular expression for the bones to link from. They pair up with To Pattern's in order",
        label="From Pattern",
        advanced=True,
        section="Links",
    )
    bone2_pattern = Text(
        "A regular expression for the bones to link to", label="To Pattern", advanced=True, section="Links"
    )

    def prepare(self) -> None:
        usual = {name: field.default for name, field in BoneConstraint.fields.items()}
        for first, second in self._pairs() if self.bone1_pattern or self.bone2_pattern else ():
            self.bone_constraints.append(link := BoneConstraint())
            vars(link).update(usual, bone1=first, bone2=second)

    def _pairs(self) -> list[tuple[str, str]]:
        """The bones that the patterns find, in the rig's order."""
        patterns, names = (self.bone1_pattern, self.bone2_pattern), self.context.skeleton.index
        try:
            first, second = ([name for name in names if each and re.search(each, name)] for each in patterns)
        except re.error as error:
            raise AnimGraphError(f"{error.pattern!r} is no regular expression: {error.msg}") from None
        if not 0 < len(first) == len(second):
            raise AnimGraphError(
                f"The patterns find {len(first)} and {len(second)} bones, which make no pairs"
            )
        return list(zip(first, second, strict=True))
