"""What nodes read from the scene, besides the parameters."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .transforms import IDENTITY, Transform, Vec

Reading = tuple[float, ...]


@dataclass(frozen=True)
class Probe:
    #: 'rig': the rig's world transform without its root motion. 'object': that of the object `name`, or
    #: of its `bone`. 'body': where the rigid body `name` puts the rig's `bone`, and then 1 if it is
    #: simulated. 'value': the rig's own value of the curve `name`. 'node': what `function` gives.
    #: 'bone': the rig's own `bone` as Blender ends up with it. 'weather': the wind, and then gravity.
    #: 'fan': how the Wind field `name` blows and falls off.
    kind: str
    name: str = ""
    bone: str = ""
    #: What it reads without a scene.
    default: Reading = IDENTITY
    function: Callable[..., Any] | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Prop:
    """An object of a collection, as far as particles and feet can meet it."""

    name: str
    #: The rig's bone that it hangs on, if any, and whether it hangs under the rig at all.
    bone: str = ""
    is_own: bool = False
    #: Where it is, as its bone or else the object itself sees it.
    offset: Transform = IDENTITY
    #: Its rigid body's, if that is 'sphere', 'capsule' or 'box', with the size in the armature's units.
    shape: str = ""
    size: tuple[float, ...] = ()
    #: Changes whenever its mesh does.
    version: int = 0
    #: Given a point and a distance, the nearest point of its surface within that, and the normal there.
    nearest: Callable[[Vec, float], tuple[Vec, Vec] | None] | None = field(default=None, compare=False)
    #: The same for the first point that a ray from a point in a direction meets.
    cast: Callable[[Vec, Vec], tuple[Vec, Vec] | None] | None = field(default=None, compare=False)


class Route(NamedTuple):
    """A curve, as a line through points."""

    points: tuple[Vec, ...]
    is_closed: bool
