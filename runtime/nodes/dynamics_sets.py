"""Colliders and links that several Bone Dynamics nodes can use."""

from typing import Any

from ..dynamics.entries import HasColliders, HasLinks
from ..node import ValueNode


class _Set(ValueNode):
    category = "Dynamics"
    is_constant = True

    def value(self, dt: float) -> Any:
        return self


class ColliderSet(HasColliders, _Set):
    """Hold colliders for several Bone Dynamics nodes.

    To share them between graphs, put it in a group.
    """

    type = "collider_set"
    kind = "colliders"


class LinkSet(HasLinks, _Set):
    """Hold links for several Bone Dynamics nodes."""

    type = "link_set"
    kind = "links"
