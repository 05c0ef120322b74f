"""The functions, constants, members and methods that an expression can name."""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from . import arithmetic, geometry
from .arithmetic import total
from .values import KINDS, LONGEST_TEXT, CFrame, Color3, EvaluationError, Vector2, kind_of


@dataclass(frozen=True)
class Function:
    run: Callable[..., Any]
    #: The numbers of arguments that it takes.
    counts: Sequence[int] = (1,)
    #: False when it checks the kinds of its arguments itself.
    takes_numbers: bool = True


def _random(key: str, *bounds: float) -> float:
    digest = hashlib.sha256(key.encode(errors="surrogatepass")).digest()
    bits = int.from_bytes(digest[:8], "big") >> 11
    if not bounds:
        return bits / 2**53
    if not all(map(math.isfinite, bounds)):
        return math.nan
    low, high = int(bounds[0]) if len(bounds) == 2 else 1, int(bounds[-1])
    if low > high:
        raise EvaluationError("The range of 'random' is empty")
    return float(low + (bits * (high - low + 1) >> 53))


#: Before its arguments it is given a key, made of the seed and of which call in the text it is.
RANDOM = Function(_random, (0, 1, 2))
ONE_OR_MORE = range(1, LONGEST_TEXT)

#: What needs no `math.` in front.
BARE: dict[str, Any] = {
    "abs": Function(abs),
    "acos": Function(total(math.acos)),
    "asin": Function(total(math.asin)),
    "atan": Function(math.atan),
    "atan2": Function(math.atan2, (2,)),
    "ceil": Function(arithmetic.ceil),
    "clamp": Function(arithmetic.clamp, (3,)),
    "cos": Function(arithmetic.cos),
    "cosh": Function(total(math.cosh)),
    "deg": Function(math.degrees),
    "exp": Function(total(math.exp)),
    "floor": Function(arithmetic.floor),
    "fmod": Function(total(math.fmod), (2,)),
    "isfinite": Function(math.isfinite),
    "isinf": Function(math.isinf),
    "isnan": Function(math.isnan),
    "ldexp": Function(arithmetic.ldexp, (2,)),
    "lerp": Function(arithmetic.lerp, (3,)),
    "log": Function(arithmetic.log, (1, 2)),
    "log10": Function(arithmetic.log10),
    "map": Function(arithmetic.remap, (5,)),
    "max": Function(lambda *numbers: max(numbers), ONE_OR_MORE),
    "min": Function(lambda *numbers: min(numbers), ONE_OR_MORE),
    "modf": Function(arithmetic.whole_part),
    "pow": Function(arithmetic.power, (2,)),
    "rad": Function(math.radians),
    "random": RANDOM,
    "round": Function(arithmetic.nearest),
    "sign": Function(arithmetic.sign),
    "sin": Function(arithmetic.sin),
    "sinh": Function(arithmetic.sinh),
    "sqrt": Function(total(math.sqrt)),
    "tan": Function(total(math.tan)),
    "tanh": Function(math.tanh),
    "huge": math.inf,
    "pi": math.pi,
}

#: Each entry is a `Function` or a constant.
LIBRARIES: dict[str, dict[str, Any]] = {
    "math": {
        **BARE,
        "e": math.e,
        "nan": math.nan,
        "phi": (1 + math.sqrt(5)) / 2,
        "sqrt2": math.sqrt(2),
        "tau": math.tau,
    },
    "Vector3": {
        "new": Function(geometry.vector3, (0, 1, 2, 3)),
        "zero": geometry.ORIGIN,
        "one": (1.0, 1.0, 1.0),
        "xAxis": (1.0, 0.0, 0.0),
        "yAxis": (0.0, 1.0, 0.0),
        "zAxis": (0.0, 0.0, 1.0),
    },
    "Vector2": {
        "new": Function(geometry.vector2, (0, 1, 2)),
        "zero": Vector2((0.0, 0.0)),
        "one": Vector2((1.0, 1.0)),
        "xAxis": Vector2((1.0, 0.0)),
        "yAxis": Vector2((0.0, 1.0)),
    },
    "Color3": {
        "new": Function(geometry.color, (0, 1, 2, 3)),
        "fromRGB": Function(geometry.color_from_rgb, (0, 1, 2, 3)),
        "fromHSV": Function(geometry.color_from_hsv, (3,)),
    },
    "CFrame": {
        "new": Function(geometry.cframe, (0, 1, 3, 7), takes_numbers=False),
        "Angles": Function(geometry.cframe_from_angles, (3,)),
        "identity": geometry.IDENTITY,
    },
}

_VECTORS = (tuple, Vector2)

#: For each member, the types that have it and how it is read.
MEMBERS: dict[str, tuple[tuple[type, ...], Callable[[Any], Any]]] = {
    **dict.fromkeys("xX", ((*_VECTORS, CFrame), itemgetter(0))),
    **dict.fromkeys("yY", ((*_VECTORS, CFrame), itemgetter(1))),
    **dict.fromkeys("zZ", ((tuple, CFrame), itemgetter(2))),
    "Magnitude": (_VECTORS, geometry.magnitude),
    "Unit": (_VECTORS, geometry.unit),
    "R": ((Color3,), itemgetter(0)),
    "G": ((Color3,), itemgetter(1)),
    "B": ((Color3,), itemgetter(2)),
    "Position": ((CFrame,), lambda frame: frame[:3]),
    "RightVector": ((CFrame,), lambda frame: frame[3:6]),
    "UpVector": ((CFrame,), lambda frame: frame[6:9]),
    "LookVector": ((CFrame,), lambda frame: geometry.negated(frame[9:])),
}


@dataclass(frozen=True)
class Method:
    run: Callable[..., Any]
    owners: tuple[type, ...]
    #: The type of each argument. None stands for the owner's.
    arguments: tuple[type | None, ...]

    def call(self, name: str, owner: Any, arguments: Sequence[Any]) -> Any:
        if type(owner) not in self.owners:
            raise EvaluationError(f"Cannot call '{name}' on {kind_of(owner)}")
        check_arguments(name, arguments, [wanted or type(owner) for wanted in self.arguments])
        return self.run(owner, *arguments)


METHODS = {
    "Dot": Method(geometry.dot, _VECTORS, (None,)),
    "Cross": Method(geometry.cross, _VECTORS, (None,)),
    "Lerp": Method(geometry.between, (*_VECTORS, Color3), (None, float)),
    "Inverse": Method(geometry.inverse, (CFrame,), ()),
}


def check_arguments(name: str, arguments: Sequence[Any], types: Sequence[type]) -> None:
    for number, (argument, wanted) in enumerate(zip(arguments, types, strict=True), 1):
        if type(argument) is not wanted:
            found = kind_of(argument)
            raise EvaluationError(f"'{name}' needs {KINDS[wanted]} as argument {number} but got {found}")
