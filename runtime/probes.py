"""What nodes read from the scene, besides the parameters."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .transforms import IDENTITY

Reading = tuple[float, ...]


@dataclass(frozen=True)
class Probe:
    #: 'rig': the rig's world transform without its root motion. 'object': that of the object `name`, or
    #: of its `bone`. 'body': where the rigid body `name` puts the rig's `bone`, and then 1 if it is
    #: simulated. 'value': the rig's own value of the curve `name`. 'node': what `function` gives.
    kind: str
    name: str = ""
    bone: str = ""
    #: What it reads without a scene.
    default: Reading = IDENTITY
    function: Callable[..., Any] | None = field(default=None, compare=False)
