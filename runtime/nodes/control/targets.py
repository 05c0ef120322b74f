"""What a skeletal control aims for: a point, a bone or a scene object."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from ...errors import AnimGraphError
from ...fields import BoneName, Choice, Field, FieldSet, ObjectName, Vector
from ...graph.context import Context
from ...maths.transforms import IDENTITY, Quat, Transform
from ...names import title
from ...rig.posture import Posture
from ...rig.scene_query import SceneQuery

_SPACES = {
    "armature": "A point in the rig's own space",
    "world": "A point in the world",
    "bone": "A bone of the rig, in the incoming pose",
    "object": "An object in the scene, or one of its bones",
}


@dataclass(frozen=True)
class Target(FieldSet):
    """Declares `<name>_space`, `_object`, `_bone`, `_location` and, if it `turns`, `_rotation`."""

    help: str
    #: Whether it can be left out, as it is at first.
    optional: bool = False
    turns: bool = False

    def expanded(self, name: str) -> dict[str, Field[Any]]:
        space, spaces = f"{name}_space", _SPACES | ({"none": "No target"} if self.optional else {})
        used: Any = (space, *_SPACES)
        fields: dict[str, Field[Any]] = {
            space: Choice(
                self.help, "none" if self.optional else "armature", options=spaces, label=title(name)
            ),
            f"{name}_object": ObjectName("The object", needs=(space, "object")),
            f"{name}_bone": BoneName("The bone", needs=(space, "bone", "object"), optional_name=True),
            f"{name}_location": Vector(
                "The point, or its offset from the bone or object",
                unit="length",
                pin=True,
                needs=used,
                label=title(name),
            ),
        }
        if self.turns:
            about = "The target's rotation in its space, as XYZ angles"
            fields[f"{name}_rotation"] = Vector(about, unit="angle", pin=True, advanced=True, needs=used)
        return fields

    if TYPE_CHECKING:

        def __get__(self, instance: object, owner: object = None) -> "TargetReader": ...


class TargetOwner(Protocol):
    """What a target needs of the skeletal control that declares it."""

    context: Context
    node_name: str

    def find_bone(self, setting: str) -> int: ...


class TargetReader:
    """A target on a running skeletal control."""

    def __init__(self, node: TargetOwner, name: str) -> None:
        self.name, self.space = name, getattr(node, f"{name}_space")
        self._read: Callable[[], tuple[float, ...]] | None = None
        self._node, self.bone = node, -1
        self._pins = f"{name}_location", f"{name}_rotation"
        #: The last values of those pins, and the transform that they make.
        self._own: tuple[object, Transform] = None, IDENTITY
        other, bone = getattr(node, f"{name}_object"), getattr(node, f"{name}_bone")
        if self.space == "bone":
            self.bone = node.find_bone(f"{name}_bone")
        elif self.space == "object":
            if not other:
                raise AnimGraphError(f"{title(name)} Object: no object is chosen")
            try:
                self._read = node.context.query(SceneQuery("object", other, bone))
            except AnimGraphError as error:
                raise AnimGraphError(f"{title(name)} Object: {error}") from None

    def __bool__(self) -> bool:
        return bool(self.space != "none")

    @property
    def is_in_world(self) -> bool:
        return self.space in ("world", "object")

    def sample(self) -> Transform:
        """Now, in the world, in armature space or relative to the bone."""
        pins = location, angles = getattr(self._node, self._pins[0]), getattr(self._node, self._pins[1], ())
        if pins != self._own[0]:
            own = Transform.of(location, Quat.from_euler(angles) if any(angles) else Quat())
            self._own = pins, IDENTITY if own == IDENTITY else own
        own = self._own[1]
        if not self._read:
            return own
        return Transform(self._read()) if own is IDENTITY else Transform(self._read()) @ own

    def locate(self, sample: Transform, pose: Posture) -> Transform:
        """A sample in armature space. The pose notes it, for the viewport."""
        if self.is_in_world:
            sample = pose.world.inverted() @ sample
        elif self.space == "bone":
            sample = pose[self.bone] @ sample
        pose.targets[self.name] = sample
        return sample
