"""The nodes of groups. Compiling puts a group's own nodes in their place, so these never run."""

from collections.abc import Mapping
from typing import Any

from ..fields import GroupName, Ports
from ..graph.node import Node
from ..graph.parameters import Parameter


class _GroupPart(Node):
    category = "Group"

    @classmethod
    def output_kind(cls, settings: Mapping[str, Any], parameters: Mapping[str, Parameter]) -> None:
        """Their outputs are those that the group declares."""


class GroupNode(_GroupPart):
    """Use another graph as one node.

    Each use has its own clocks and state. A group may read parameters; the graph that uses the
    group gains any that it lacks.
    """

    type = "group"

    group = GroupName("The group to use")
    inputs = Ports("A link or a constant for each of the group's inputs, by name")


class GroupInput(_GroupPart):
    """Give what arrives at the group's inputs."""

    type = "group_input"


class GroupOutput(_GroupPart):
    """Take what the group gives out."""

    type = "group_output"

    outputs = Ports("A link for each of the group's outputs, by name")
