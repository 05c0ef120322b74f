"""The vocabulary in which a node declares its settings and pins.

The editor's properties and sockets, the checks on a graph file and the values that a running node
sees all come from these declarations.
"""

import builtins
import math
import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar, overload

from .errors import AnimGraphError, shown, suggestion
from .names import spelled

T = TypeVar("T")
Triple = tuple[float, float, float]
#: Blender stores numbers in 32 bits.
LARGEST_NUMBER, LARGEST_INTEGER = 3.4e38, 2**31 - 1
_NUMERIC = {"number", "integer", "boolean", "vector", "choice"}


@dataclass(frozen=True)
class Field(Generic[T]):
    """On a running node, the attribute of a field's name is its present value, linked or not."""

    #: One line for the tooltip, with no final full stop.
    help: str
    default: Any = None
    _: KW_ONLY
    #: Whether another node can be linked to it.
    pin: bool = False
    #: Shown in the sidebar only, not on the node. A pin is then hidden until it is asked for.
    advanced: bool = False
    #: A setting, and then the values for which this one matters. An entry may name its node's
    #: settings too. Of several names, the first that is set counts.
    needs: "tuple[str | tuple[str, ...], *tuple[object, ...]] | None" = None
    #: Whether it is None until it is set. `default` is then what the editor first offers.
    optional: bool = False
    #: Whether the node's `reshape` must follow each change that arrives by a link.
    reshapes: bool = False
    #: Its name in the editor, where that of the graph file is too long.
    label: str = ""
    #: The panel of the sidebar that it goes in, if any.
    section: str = ""

    #: The type of socket that carries this value.
    kind: ClassVar[str] = ""

    @property
    def absent(self) -> Any:
        """What it is when a description leaves it out."""
        return None if self.optional else self.default

    def accepts(self, kind: str) -> bool:
        """Whether an output of this kind can be linked to it."""
        return kind == self.kind or {kind, self.kind} <= _NUMERIC

    def parse(self, value: object) -> Any:
        """Check a constant. Raises AnimGraphError with the end of a sentence about the field."""
        raise NotImplementedError

    def convert(self, value: Any) -> Any:
        """Adapt a value that arrives by a link: a number, an integer, a Boolean or a vector."""
        raise NotImplementedError

    if TYPE_CHECKING:

        @overload
        def __get__(self, instance: "Declared", owner: object = None) -> T: ...
        @overload
        def __get__(self, instance: object, owner: object = None) -> Self: ...
        def __get__(self, instance: object, owner: object = None) -> Any: ...


def _scalar(value: Any) -> float:
    return math.hypot(*value) if type(value) is tuple else float(value)


def _parse_number(value: object, minimum: float, maximum: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise AnimGraphError(f"must be a number, not {shown(value)}")
    if isinstance(value, float) and not math.isfinite(value):
        raise AnimGraphError(f"must be a finite number, not {shown(value)}")
    if not minimum <= value <= maximum:
        bound = f"at least {minimum:g}" if value < minimum else f"at most {maximum:g}"
        raise AnimGraphError(f"must be {bound}, not {shown(value)}")
    return float(value)


@dataclass(frozen=True)
class Number(Field[float]):
    default: float = 0.0
    _: KW_ONLY
    minimum: float = -LARGEST_NUMBER
    maximum: float = LARGEST_NUMBER
    #: '', 'seconds', 'length' or 'angle'.
    unit: str = ""
    kind = "number"

    def parse(self, value: object) -> float:
        return _parse_number(value, self.minimum, self.maximum)

    def convert(self, value: Any) -> float:
        if type(value) is float and self.minimum <= value <= self.maximum:
            return value
        return min(max(_scalar(value), self.minimum), self.maximum)


@dataclass(frozen=True)
class Integer(Field[int]):
    default: int = 0
    _: KW_ONLY
    minimum: int = -LARGEST_INTEGER
    maximum: int = LARGEST_INTEGER
    kind = "integer"

    def parse(self, value: object) -> int:
        number = _parse_number(value, self.minimum, self.maximum)
        if not number.is_integer():
            raise AnimGraphError(f"must be a whole number, not {shown(value)}")
        return int(number)

    def convert(self, value: Any) -> int:
        return min(max(math.floor(_scalar(value) + 0.5), self.minimum), self.maximum)


@dataclass(frozen=True)
class ChoiceInput(Integer):
    """A group's pin that hands on a choice parameter with both its name and its number."""

    kind = "choice"


@dataclass(frozen=True)
class Boolean(Field[bool]):
    default: bool = False
    kind = "boolean"

    def parse(self, value: object) -> bool:
        if not isinstance(value, bool):
            raise AnimGraphError(f"must be true or false, not {shown(value)}")
        return value

    def convert(self, value: Any) -> bool:
        return _scalar(value) > 0


@dataclass(frozen=True)
class Vector(Field[Triple]):
    default: Triple = (0.0, 0.0, 0.0)
    _: KW_ONLY
    #: '', 'length', or 'angle' for XYZ Euler angles.
    unit: str = ""
    kind = "vector"

    def parse(self, value: object) -> tuple[float, ...]:
        if not isinstance(value, list | tuple) or len(value) != 3:
            raise AnimGraphError(f"must be a list of three numbers, not {shown(value)}")
        return tuple(_parse_number(part, -LARGEST_NUMBER, LARGEST_NUMBER) for part in value)

    def convert(self, value: Any) -> tuple[float, ...]:
        return value if type(value) is tuple else (float(value),) * 3


@dataclass(frozen=True)
class Text(Field[str]):
    default: str = ""
    _: KW_ONLY
    #: Shown in its field while that is empty, in place of its name.
    hint: str = ""
    kind = "text"

    def accepts(self, kind: str) -> bool:
        return kind == "text" or kind in _NUMERIC

    def convert(self, value: Any) -> Any:
        """A choice gives its name. A number or a Boolean stays what it is."""
        return _scalar(value) if type(value) is tuple else getattr(value, "name", value)

    def parse(self, value: object) -> str:
        if not isinstance(value, str):
            raise AnimGraphError(f"must be text in quotes, not {shown(value)}")
        if re.search("[\0\ud800-\udfff]", value):
            raise AnimGraphError(f"holds a character that Blender cannot store: {value!a}")
        return value


@dataclass(frozen=True)
class DataName(Text):
    """Names one of Blender's data-blocks. The editor shows a picker, which follows a change of name."""


@dataclass(frozen=True)
class ActionName(DataName):
    """Names a clip."""


@dataclass(frozen=True)
class ObjectName(DataName):
    """Names an object in the scene."""


@dataclass(frozen=True)
class CollectionName(DataName):
    """Names a collection of objects."""


@dataclass(frozen=True)
class CurveName(Text):
    """Names a shape key, a custom property of the rig, or a bone's as 'bone/property'.

    A name that the rig lacks makes a curve that only travels through the graph.
    """


@dataclass(frozen=True)
class PairedName(Text):
    """Names a bone, a curve or an event."""


@dataclass(frozen=True)
class ParameterName(Text):
    """Names one of the graph's parameters."""


@dataclass(frozen=True)
class SlotName(Text):
    """Names a row in the graph's table of sets."""


@dataclass(frozen=True)
class BoneName(Text):
    """Names one of the rig's bones. A skeletal control requires it, unless it is an `optional_name`."""

    _: KW_ONLY
    optional_name: bool = False


@dataclass(frozen=True)
class GroupName(Text):
    """Names a node group. The editor shows a picker of graphs."""


@dataclass(frozen=True)
class Formula(Text):
    """An expression over the graph's parameters."""


@dataclass(frozen=True)
class InputName(Text):
    """What an entry is called."""


@dataclass(frozen=True)
class InputReference(Text):
    """Names one of the node's inputs, and follows it when that is renamed."""

    def parse(self, value: object) -> str:
        return super().parse(str(value) if type(value) is int else value)


JOINTS = "(joints)"


def _parse_joints(value: object) -> dict[str, list[str]]:
    if not isinstance(value, dict):
        raise AnimGraphError(f'must list bones by joint, as {{"head": ["Head"]}} does, not {shown(value)}')
    joints = {joint: list(BoneList("").parse(bones)) for joint, bones in value.items()}
    return {joint: bones for joint, bones in joints.items() if bones}


@dataclass(frozen=True)
class BoneWeights(Field[Mapping[str, Any]]):
    """A mask: a weight for each name of a bone, a shape key or a custom property.

    One that was filled from a humanoid also has the key `JOINTS`, with that rig's bones by their joints.
    """

    default: Any = field(default_factory=dict)
    kind = "mask"

    def parse(self, value: object) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise AnimGraphError(f'must give bones their weights, as {{"spine": 1}} does, not {shown(value)}')
        weights: dict[str, Any] = {}
        for name, part in value.items():
            try:
                is_joints = name == JOINTS
                weight = _parse_joints(part) if is_joints else _parse_number(part, 0, 1)
                weights[Text("").parse(name)] = weight
            except AnimGraphError as error:
                raise AnimGraphError(f"for {name!a} {error}") from None
        return weights if weights.keys() - {JOINTS} else {}

    def convert(self, value: Any) -> Any:
        return value


@dataclass(frozen=True)
class BoneList(Field[tuple[str, ...]]):
    """Names of bones."""

    default: tuple[str, ...] = ()

    def parse(self, value: object) -> tuple[str, ...]:
        if not isinstance(value, list | tuple):
            raise AnimGraphError(f"must be a list of names, not {shown(value)}")
        return tuple(dict.fromkeys(filter(None, map(Text("").parse, value))))


@dataclass(frozen=True)
class Curve(Field[tuple[tuple[float, float], ...]]):
    """Points that are joined by straight lines. The editor shows a curve widget."""

    default: tuple[tuple[float, float], ...] = ()

    def parse(self, value: object) -> tuple[tuple[float, ...], ...]:
        sequence = list, tuple
        if not isinstance(value, sequence) or any(not isinstance(p, sequence) or len(p) != 2 for p in value):
            raise AnimGraphError(f"must be a list of points, such as [[0, 1], [1, 0.5]], not {shown(value)}")
        points = (tuple(_parse_number(part, -LARGEST_NUMBER, LARGEST_NUMBER) for part in p) for p in value)
        return tuple(sorted(points, key=lambda point: point[0]))


@dataclass(frozen=True)
class Bundle(Field[Any]):
    """A pin for what another node holds, such as a set of colliders. It is None while unlinked."""

    _: KW_ONLY
    pin: bool = True

    def parse(self, value: object) -> None:
        if value is not None:
            raise AnimGraphError(f'must be a link such as {{"link": "body"}}, not {shown(value)}')

    def convert(self, value: Any) -> Any:
        return value


@dataclass(frozen=True)
class ColliderBundle(Bundle):
    kind = "colliders"


@dataclass(frozen=True)
class LinkBundle(Bundle):
    kind = "links"


@dataclass(frozen=True)
class Ports(Field[Mapping[str, Any]]):
    """The pins that a group declares, by name."""

    default: Any = field(default_factory=dict)


@dataclass(frozen=True)
class Choice(Text):
    """One of a few names. Blender files store its position, so new options go last."""

    _: KW_ONLY
    #: The help line of each option.
    options: Mapping[str, str]

    def parse(self, value: object) -> str:
        name = spelled(super().parse(value), self.options)
        if name not in self.options:
            raise AnimGraphError(f"cannot be {name[:80]!r}{suggestion(name, self.options)}")
        return name


@dataclass(frozen=True)
class PoseInput(Field[Any]):
    """A pin for a pose. On a running node it is the linked node, or an empty pose.

    Leaving it unlinked is an error, or only a warning if it is optional.
    """

    _: KW_ONLY
    pin: bool = True
    kind = "pose"

    def parse(self, value: object) -> None:
        if value is not None:
            raise AnimGraphError(f'must be a link such as {{"link": "walk"}}, not {shown(value)}')


class FieldSet:
    """Several fields that are declared as one, such as a target."""

    def expanded(self, name: str) -> dict[str, Field[Any]]:
        raise NotImplementedError


class Declared:
    """Gathers the fields in a class body. A node is one, and so is each entry of its lists."""

    #: By their names in a graph file, where `from_` is 'from'. Inherited advanced ones come last.
    fields: ClassVar[dict[str, Field[Any]]] = {}
    field_sets: ClassVar[dict[str, FieldSet]] = {}
    #: The names of the pins that a value node drives.
    linked: frozenset[str] = frozenset()

    def __init_subclass__(cls) -> None:
        inherited: dict[str, Field[Any]] = {}
        for base in reversed(cls.__bases__):
            inherited |= getattr(base, "fields", {})
        own: dict[str, Field[Any]] = {}
        for name, value in list(vars(cls).items()):
            if isinstance(value, Field):
                own[name.removesuffix("_")] = value
            elif isinstance(value, FieldSet):
                own |= value.expanded(name)
                cls.field_sets = cls.field_sets | {name: value}
            else:
                continue
            delattr(cls, name)
        main = {name: field for name, field in inherited.items() if not field.advanced}
        cls.fields = main | own | {name: field for name, field in inherited.items() if name not in own}


Entry = TypeVar("Entry", bound=Declared)


@dataclass(frozen=True)
class Entries(Field[list[Entry]]):
    """A list that the user can add to, such as a blend's inputs."""

    default: tuple[()] = ()
    _: KW_ONLY
    entry: builtins.type[Entry]
    #: What the editor calls one entry.
    noun: str = "Input"
    #: The settings of an entry that the node shows beside its pose.
    beside: tuple[str, ...] = ()
    #: The entries of a node that was just added in the editor.
    initial: tuple[Mapping[str, object], ...] = ()
