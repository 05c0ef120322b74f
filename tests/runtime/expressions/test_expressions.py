import hashlib
import inspect
import itertools
import math
import random
import re
import sys

import pytest

from animgraph.runtime.errors import AnimGraphError
from animgraph.runtime.expressions import Expression, renamed
from animgraph.runtime.expressions.library import BARE, LIBRARIES, MEMBERS, METHODS, Function
from animgraph.runtime.expressions.operators import OPERATORS
from animgraph.runtime.expressions.parser import DEEPEST
from animgraph.runtime.expressions.tokens import KEYWORDS

INF, NAN, PI = math.inf, math.nan, math.pi
VALUES = {"speed": 2.5, "n": 3, "jump": False, "mood": "calm", "aim": (3, 4.0, 12), "move speed": 4.0}


def run(text, values=VALUES, seed=""):
    return Expression(text, values)(values, seed)


def check(text, expected):
    result = run(text)
    if type(expected) in (int, float):
        assert type(result) is float
    elif type(expected) is tuple:
        assert type(result) is tuple and [type(part) for part in result] == [float] * 3
    else:
        assert type(result) is type(expected) and result == expected
        return
    assert result == pytest.approx(expected, rel=1e-12, abs=1e-12, nan_ok=True)


def error(text, values=VALUES):
    with pytest.raises(AnimGraphError) as caught:
        run(text, values)
    return str(caught.value)


# fmt: off
ARITHMETIC = {
    "1 + 2 * 3": 7, "(1 + 2) * 3": 9, "10 - 3 - 2": 5, "12 / 4 / 2": 1.5, "2 * 7 % 4": 2, "1 + 7 // 2": 4,
    "2^3^2": 512, "-2^2": -4, "2^-1": 0.5, "2^-1 * 4": 2, "2 * 3^2": 18, "- -3": 3, "-7 // 2": -4,
    "-7 % 2": 1, "7 % -2": -1, "5.5 % 2": 1.5, "1 // 0.1": 10, "n / 2": 1.5, "`move speed` * speed": 10,
    ".5 + 5. + 1e-1 + 1E+1": 15.6, "0xFE+0b101 + 1_000": 1259, "1 --[[ + 2\n]] + 3 -- + 4": 4,
    "1/0": INF, "-1/0": -INF, "1/-0": -INF, "0/0": NAN, "1//0": INF, "1%0": NAN, "huge%2": NAN, "0^0": 1,
    "(-8)^0.5": NAN, "10^400": INF, "(-10)^401": -INF, "(-10)^400": INF, "0^-1": INF, "(-0)^-1": -INF,
    "1e308 * 10": INF, "1e999": INF, "huge - huge": NAN,
}
LOGIC = {
    "1 < 2": True, "2 < 2": False, "2 <= 2": True, "2 > 2": False, "2 >= 2": True, "'a' < 'b'": True,
    "n == 3": True, "n ~= 3": False, "n != 4": True, "true == 1": False, "false ~= 0": True,
    "'1' == 1": False, "nil == false": False, "nil == nil": True, "mood == 'calm'": True,
    "0/0 == 0/0": False, "1 < 2 == true": True, "not 0": False, "not ''": False, "not nil": True,
    "not 1 == 2": False, "0 and 5": 5, "nil and 5": None, "false or 'a'": "a", "0 or 5": 0,
    "nil or false": False, "1 or 2 and nil": 1, "nil and 1 or 2": 2, "jump and 1 + nil": False,
    "1 or 1 + nil": 1, "speed > 0.1 and not jump": True, "if 0 then 1 else 1 + nil": 1,
    "if jump then 1 elseif nil then 2 elseif n then 3 else 4": 3, "1 + if jump then 1 else 2 * 3": 7,
    "if n then if jump then 1 else 2 else 3": 2,
}
TEXT = {
    "mood .. '_' .. n": "calm_3", "1 + 2 .. 3 * 4": "312", "'a' .. 1 == 'a1'": True, "'--' .. \"'\"": "--'",
    r"'\n\r\t\\\'\"'": "\n\r\t\\'\"", "'' .. 0.1 + 0.2": "0.30000000000000004", "'' .. -0": "-0",
    "'' .. 1e20": "100000000000000000000", "'' .. 1e21": "1e+21", "'' .. 1e-6": "0.000001",
    "'' .. 1.5e-7": "1.5e-07", "1/0 .. -1/0 .. 0/0": "inf-infnan",
}
MATHS = {
    "abs(-2)": 2, "acos(0.5)": PI / 3, "asin(0.5)": PI / 6, "atan(1)": PI / 4, "atan2(1, -1)": 3 * PI / 4,
    "ceil(-1.5)": -1, "ceil(1.2)": 2, "floor(-1.5)": -2, "clamp(5, 0, 2)": 2, "clamp(-5, 0, 2)": 0,
    "clamp(1, 0, 2)": 1, "cos(pi / 3)": 0.5, "sin(pi / 6)": 0.5, "tan(pi / 4)": 1, "cosh(log(2))": 1.25,
    "sinh(log(2))": 0.75, "tanh(log(2))": 0.6, "deg(pi)": 180, "rad(90)": PI / 2, "exp(1)": math.e,
    "fmod(-7, 2)": -1, "isfinite(1)": True, "isinf(huge)": True, "isnan(1)": False, "ldexp(3, 4)": 48,
    "lerp(2, 6, 1.5)": 8, "log(8, 2)": 3, "log(1000, 10)": 3, "log(81, 3)": 4, "log10(0.01)": -2,
    "map(3, 2, 6, 10, 30)": 15, "max(1, 3, 2)": 3, "min(4)": 4, "min(2, -1)": -1, "modf(-2.7)": -2,
    "pow(2, 10)": 1024, "random(4, 4)": 4, "round(2.5)": 3, "round(-2.5)": -3,
    "round(0.49999999999999994)": 0, "sign(-3)": -1, "sign(0)": 0, "sqrt(2.25)": 1.5, "pi": PI, "huge": INF,
    "sqrt(-1)": NAN, "acos(2)": NAN, "sin(huge)": NAN, "log(0)": -INF, "log(-1)": NAN, "log(2, 1)": INF,
    "exp(1000)": INF, "cosh(-1000)": INF, "sinh(-1000)": -INF, "floor(huge)": INF, "round(0/0)": NAN,
    "fmod(1, 0)": NAN, "ldexp(-1, huge)": -INF, "map(1, 0, 0, 0, 1)": INF, "sign(0/0)": 0,
}
CONSTANTS = {
    "math.tau": 2 * PI, "log(math.e)": 1, "math.phi^2 - math.phi": 1, "math.sqrt2^2": 2, "math.nan": NAN,
}
GEOMETRY = {
    "aim": (3, 4, 12), "aim.X + aim.y * aim.Z": 51, "aim.x + aim.Y * aim.z": 51, "aim.Magnitude": 13,
    "aim.Unit * 13": (3, 4, 12), "Vector3.zero.Unit": (NAN, NAN, NAN), "Vector3.new(1)": (1, 0, 0),
    "-aim + Vector3.one": (-2, -3, -11), "aim - Vector3.yAxis": (3, 3, 12), "aim * aim": (9, 16, 144),
    "aim / 2": (1.5, 2, 6), "12 / aim": (4, 3, 1), "aim // 2": (1, 2, 6), "aim / 0": (INF, INF, INF),
    "aim:Dot(Vector3.new(1, 2, 3))": 47, "aim:Cross(Vector3.new(1, 2, 3))": (-12, 3, 2),
    "Vector3.xAxis:Lerp(Vector3.zAxis, 0.25)": (0.75, 0, 0.25), "aim == Vector3.new(3, 4, 12)": True,
    "local v = Vector3.zero.Unit return v == v": False, "Color3.new() == Vector3.zero": False,
    "Vector2.new(3, 4).Unit": (0.6, 0.8, 0), "2 * -Vector2.one + Vector2.zero": (-2, -2, 0),
    "Vector2.xAxis:Cross(Vector2.yAxis)": 1, "Vector2.new(3, 4):Dot(Vector2.one)": 7,
    "Vector2.zero:Lerp(Vector2.new(6, 8), 0.5).Magnitude": 5, "Color3.fromRGB(255, 51, 0)": (1, 0.2, 0),
    "Color3.fromHSV(0.5, 0.5, 0.8)": (0.4, 0.8, 0.8), "Color3.fromHSV(-0.25, 1, 1)": (0.5, 0, 1),
    "local c = Color3.new(1, 2, 3) return c.R .. c.G .. c.B": "123",
    "Color3.new():Lerp(Color3.new(1, 0.5, 0), 0.5)": (0.5, 0.25, 0),
    "CFrame.new(1, 2, 3)": (1, 2, 3), "CFrame.new(aim).Z": 12, "CFrame.new() == CFrame.identity": True,
    "CFrame.identity.LookVector": (0, 0, -1), "CFrame.Angles(pi/2, 0, 0).UpVector": (0, 0, 1),
    "CFrame.Angles(0, pi/2, 0).LookVector": (-1, 0, 0), "CFrame.Angles(0, 0, pi/2).RightVector": (0, 1, 0),
    "CFrame.Angles(pi/2, pi/2, pi/2) * aim": (12, -4, 3), "CFrame.new(1, 0, 0, 1, 1, 1, 1) * aim": (13, 3, 4),
    "(CFrame.Angles(0, 0, pi/2) * CFrame.new(1, 0, 0)).Position": (0, 1, 0),
    "(CFrame.Angles(0, 0, pi/2) + aim) * Vector3.xAxis": (3, 5, 12), "CFrame.identity - aim": (-3, -4, -12),
    "(CFrame.Angles(0, 0, pi/2) + aim):Inverse()": (-4, 3, -12),
    "local c = CFrame.Angles(1, 2, 3) + aim return c:Inverse() * (c * Vector3.one)": (1, 1, 1),
}
BLOCKS = {
    "return 1;": 1, "return": None, "local a; return a": None, "local a = 2 a = a * a return a": 4,
    "local speed = speed * 2 return speed + `speed`": 7.5, "local pi = 3 return pi": 3,
    "local a = 1 if n then local a = 2 a = 3 end return a": 1, "local a = 1 if n then a = 2 end return a": 2,
    "if jump then return 1 elseif n then return false else return 3 end": False,
    "if n then if n then return nil end end return 1": None, "if jump then return 1 end": None,
    "local a = 1 a += 4 a -= 1 a *= 1 + 2 a /= 2 a ^= 2 a //= 5 a %= 4 a ..= '!' return a": "3!",
}
# fmt: on


@pytest.mark.parametrize(
    ("text", "expected"), (ARITHMETIC | LOGIC | TEXT | CONSTANTS | GEOMETRY | BLOCKS).items()
)
def test_result(text, expected):
    check(text, expected)


@pytest.mark.parametrize(("text", "expected"), MATHS.items())
def test_maths_with_and_without_its_prefix(text, expected):
    check(text, expected)
    check(f"math.{text}", expected)


def test_every_maths_function_has_a_case():
    assert {text.split("(")[0] for text in MATHS} == set(BARE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "Expected a value at column 1"),
        ("1 + sped", "Unknown name 'sped' at column 5; did you mean 'speed'?"),
        ("True", "Unknown name 'True' at column 1; did you mean 'true'?"),
        ("move speed", "Unknown name 'move' at column 1; write `move speed` in backticks"),
        ("(1 + 2 3", "Expected ')' at column 8"),
        ("(1 + 2\n", "Expected ')' at column 7"),
        ("1 2", "Unexpected '2' at column 3"),
        ("1 # 2", "Unexpected '#' at column 3"),
        ("1 + 1.2.3", "Malformed number '1.2.3' at column 5"),
        ("n .. 'a", "Unfinished string at column 6"),
        ("`a", "Unfinished name in backticks at column 1"),
        ("1 --[[ a", "Unfinished comment at column 3"),
        (r"'\q'", r"Unknown escape '\q' in the string at column 1"),
        ("n = 1", "Unexpected '=' at column 3; write '==' to compare"),
        ("if n = 1 then 1 else 2", "Unexpected '=' at column 6; write '==' to compare"),
        ("(n && n)", "Unexpected '&&' at column 4; write 'and'"),
        ("n || n", "Unexpected '||' at column 3; write 'or'"),
        ("!jump", "Unexpected '!' at column 1; write 'not'"),
        ("if n then 1", "Expected 'else' at column 12"),
        ("if n then 1 else 2 end", "Unexpected 'end' at column 20; an 'if' that gives a value has no 'end'"),
        ("sqr(2)", "Unknown function 'sqr' at column 1; did you mean 'sqrt'?"),
        ("math.flor(2)", "Unknown function 'math.flor' at column 6; did you mean 'floor'?"),
        ("sin + 1", "Expected '(' after 'sin' at column 5"),
        ("1 + sin(1, 2)", "'sin' takes 1 argument but got 2 at column 5"),
        ("math.log()", "'math.log' takes 1 or 2 arguments but got 0 at column 1"),
        ("max()", "'max' takes 1 or more arguments but got 0 at column 1"),
        ("aim:Lerp(aim)", "'Lerp' takes 2 arguments but got 1 at column 5"),
        ("aim.unit", "Unknown member 'unit' at column 5; did you mean 'Unit'?"),
        ("aim.Dot(aim)", "Unknown member 'Dot' at column 5; write ':Dot'"),
        ("aim:Unit()", "Unknown method 'Unit' at column 5; write '.Unit'"),
        ("local a = 1", "Expected 'return' at column 12"),
        ("local a = 1 a", "Expected 'local', 'if', 'return' or an assignment at column 13"),
        ("if n then return 1", "Expected 'end' at column 19"),
        ("return 1 return 2", "Unexpected 'return' at column 10"),
        ("n = 1 return n", "Cannot assign to the parameter 'n' at column 1; copy it with 'local' first"),
        ("a = 1 return a", "Cannot assign to 'a' at column 1; declare it with 'local' first"),
        ("local a = 1\nreturn a +", "Expected a value at line 2, column 11"),
    ],
)
def test_error_in_parsing(text, message):
    with pytest.raises(AnimGraphError) as caught:
        Expression(text, VALUES)
    assert str(caught.value) == message


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 + '2'", "Cannot add a number and text at column 3"),
        ("1 + 2 - jump", "Cannot subtract a number and a Boolean at column 7"),
        ("aim * Vector2.one", "Cannot multiply a Vector3 and a Vector2 at column 5"),
        ("CFrame.identity / aim", "Cannot divide a CFrame and a Vector3 at column 17"),
        ("aim % 2", "Cannot take the remainder of a Vector3 and a number at column 5"),
        ("2 ^ nil", "Cannot take the power of a number and nil at column 3"),
        ("1 < n < 5", "Cannot compare a Boolean and a number at column 7"),
        ("mood .. jump", "Cannot join text and a Boolean at column 6"),
        ("1 + -mood", "Cannot negate text at column 5"),
        ("speed.X", "Cannot read 'X' of a number at column 7"),
        ("Vector2.one.Z", "Cannot read 'Z' of a Vector2 at column 13"),
        ("aim:Inverse()", "Cannot call 'Inverse' on a Vector3 at column 5"),
        ("aim:Dot(1)", "'Dot' needs a Vector3 as argument 1 but got a number at column 5"),
        ("max(1, jump)", "'max' needs a number as argument 2 but got a Boolean at column 1"),
        ("CFrame.new(1)", "'CFrame.new' needs a Vector3, or 3 or 7 numbers at column 1"),
        ("clamp(0, 2, 1)", "The minimum of 'clamp' is above its maximum at column 1"),
        ("random(0)", "The range of 'random' is empty at column 1"),
        ("1 + nil +\n2", "Cannot add a number and nil at line 1, column 3"),
    ],
)
def test_error_in_running(text, message):
    expression = Expression(text, VALUES)
    with pytest.raises(AnimGraphError) as caught:
        expression(VALUES)
    assert str(caught.value) == message


@pytest.mark.parametrize("name", ["noise", "frexp", "randomseed"])
def test_functions_that_are_left_out(name):
    assert error(f"math.{name}(1)").startswith(f"Unknown function 'math.{name}' at column 6")


def test_missing_and_odd_values():
    with pytest.raises(AnimGraphError, match=r"^No value for 'a' at column 5$"):
        Expression("1 + a", ["a"])({})
    assert error("a", {"a": (1, 2)}) == "'a' is not a number, a Boolean, text or a vector at column 1"
    assert run("a", {"a": -(10**400)}) == -INF
    assert run("a or 1", {"a": None}) == 1


def test_names_are_the_known_variables_that_are_read():
    text = "local n = aim.x return jump and `move speed` + n or 'mood' -- speed"
    assert Expression(text, [*VALUES, "x"]).names == frozenset({"aim", "jump", "move speed"})


def test_a_variable_shadows_the_library():
    assert run("math.max(max, pi)", {"max": 1, "pi": 2}) == 2
    assert error("max(1)", {"max": 1}) == "Cannot call the variable 'max' at column 1; write 'math.max'"
    assert run("`end` + `a``b` + höhe", {"end": 1, "a`b": 2, "höhe": 4}) == 7


def test_random_depends_on_the_seed_and_the_call_alone():
    first = int(hashlib.sha256(b"1:a").hexdigest()[:16], 16) / 2**64
    assert run("random()", seed="a") == run(" abs(0) + math.random()", seed="a") == pytest.approx(first)
    assert run("random() ~= random()")
    draws = [run("Vector3.new(random(), random(3), random(-1, 1))", seed=str(seed)) for seed in range(400)]
    fractions, dice, signs = zip(*draws, strict=True)
    assert min(fractions) >= 0 and max(fractions) < 1 and sum(fractions) == pytest.approx(200, abs=20)
    assert set(dice) == {1, 2, 3} and set(signs) == {-1, 0, 1}


def test_long_flat_chains_work():
    assert run("+".join(["n"] * 5000)) == 15000
    assert run("..".join(["n"] * 3000)) == "3" * 3000
    assert run(" and ".join(["n"] * 1500)) == run("nil or " * 1400 + "n") == 3
    assert run("Vector3.xAxis" + ".Unit" * 1900) == (1, 0, 0)
    assert run("if nil then 0 " + "elseif nil then 0 " * 500 + "else 1") == 1


def test_length_limits():
    assert run("1" + " " * 9999) == 1
    assert error("1" + " " * 10000) == "The expression passes the limit of 10,000 characters at column 10001"
    assert len(run("a .. a", {"a": "x" * 5000})) == 10000
    doubling = "local a = 'x' " + "a ..= a " * 100 + "return a"
    assert error(doubling) == "The joined text passes the limit of 10,000 characters at column 121"


@pytest.mark.parametrize(
    ("before", "core", "after"),
    [
        ("(", "1", ")"),
        ("not ", "1", ""),
        ("1^", "1", ""),
        ("if nil then 1 else ", "1", ""),
        ("Vector3.new(", "1", ").X * 1 + 1 and 1 or 1"),
        ("aim:Cross(", "aim", ") * 0 + aim and aim or 1"),
        ("if n then ", "return", " end"),
    ],
)
def test_nesting_stays_within_300_frames(before, core, after):
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(len(inspect.stack(0)) + 300)
    try:
        run(before * (DEEPEST - 1) + core + after * (DEEPEST - 1))
        message = error(before * 200 + core + after * 200)
    finally:
        sys.setrecursionlimit(limit)
    assert message.startswith("The expression is nested more than 40 levels deep at column")


@pytest.mark.parametrize(
    ("text", "new", "expected"),
    [
        ("x+xx * aim.x  .. 'x' -- x", "y", "y+xx * aim.x  .. 'x' -- x"),
        ("`x` + x.x", "y", "y + y.x"),
        ("x", "a b", "`a b`"),
        ("x", "end", "`end`"),
        ("x", "a`b", "`a``b`"),
        ("local x = x + sign x = x * 2 return x + `x`", "y", "local x = y + sign x = x * 2 return x + y"),
        ("if x then local x = 1 return x end return x", "y", "if y then local x = 1 return x end return y"),
        ("local y = 1 return x + y", "y", "local y = 1 return `y` + y"),
        ("max(x, math.max(1))", "max", "math.max(max, math.max(1))"),
        ("2 * pi", "pi", "2 * math.pi"),
        ("x && (x +", "y", "y && (y +"),
        ("local x = x return ) x", "y", "local x = y return ) x"),
        ("x .. 'open", "y", "x .. 'open"),
    ],
)
def test_renamed(text, new, expected):
    assert renamed(text, "x", new) == expected


def outcome(text, values=VALUES):
    """The result as text, or None for an error, which must be one line that gives a position."""
    try:
        return repr(run(text, values))
    except AnimGraphError as error:
        assert re.fullmatch(r".* at (line \d+, )?column \d+(; .*)?", str(error)), text
        return None


def test_no_operator_or_function_raises_on_extreme_numbers():
    numbers = [0.0, -0.0, 0.5, -3.0, 1.7e308, -1.7e308, 5e-324, INF, -INF, NAN]
    texts = [f"a {symbol} b" for symbol in OPERATORS]
    for library, entries in LIBRARIES.items():
        for name, entry in entries.items():
            if isinstance(entry, Function) and name not in ("clamp", "random"):
                count = entry.counts[:4][-1]
                texts.append(f"{library}.{name}({', '.join(('ab' * 4)[:count])})")
    for text, (a, b) in itertools.product(texts, itertools.product(numbers, repeat=2)):
        assert outcome(text, {"a": a, "b": b}) is not None, (text, a, b)


def test_every_pair_of_kinds_works_or_is_refused():
    kinds = [
        "n",
        "0/0",
        "-1e308",
        "jump",
        "mood",
        "nil",
        "aim",
        "Vector2.one",
        "Color3.new()",
        "CFrame.new()",
    ]
    forms = [f"(@) {symbol} ($)" for symbol in OPERATORS] + [f"(@).{name}" for name in MEMBERS]
    forms += [
        "(@):Dot($)",
        "(@):Cross($)",
        "(@):Lerp($, $)",
        "(@):Lerp($, 1)",
        "CFrame.new(@)",
        "random(@, $)",
    ]
    for form, a, b in itertools.product(forms, kinds, kinds):
        outcome(form.replace("@", a).replace("$", b))


@pytest.mark.slow
def test_token_soup_only_raises_our_error_and_survives_renaming():
    rng = random.Random(1)
    operands = [*VALUES, "n", "1", "0", "1e308", "'a'", "`n`", "a", "Vector2.one", "CFrame.new()", "random()"]
    others = [*sorted(KEYWORDS), *BARE, *LIBRARIES, *MEMBERS, *METHODS, *"().,:;=!'\"`\\\n\0é²", "--", "--[["]
    moved = {"new name" if name == "n" else name: value for name, value in VALUES.items()}
    worked = 0
    for _ in range(6000):
        words = [rng.choice(["", "", "local a = n return", "local n = n if n then n ="])]
        for index in range(rng.randrange(9)):
            words.append(rng.choice(others if rng.random() < 0.2 else [operands, [*OPERATORS]][index % 2]))
        text = rng.choice([" ", " ", ""]).join(words) + rng.choice(["", "", "", " end return n"])
        after = renamed(text, "n", "new name")
        if (result := outcome(text)) is not None:
            worked += 1
            assert outcome(after, moved) == result, text
    assert worked > 200
