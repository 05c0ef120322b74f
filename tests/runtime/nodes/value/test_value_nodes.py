"""A value is read as the weight with which a pose at x = 1 is added."""

import math

import pytest

from support.flow import FLATS, RAMPS, heaviest, loop, messages, near, node, on, play, select, track
from support.graphs import link


def showing(value, **keys):
    return play(
        node("add", base=loop("b", speed=0), additive=loop("a"), weight=value), [FLATS[0], RAMPS[1]], **keys
    )


def values(value, frames, **keys):
    return track(showing(value, **keys), frames)[:, 0]


def number(value, **keys):
    return pytest.approx(values(value, [0], **keys)[0], abs=1e-6)


def vector(value, **keys):
    return [number(node("vector_math", operation=f"separate_{axis}", a=value), **keys) for axis in "xyz"]


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("constant", 0), ("math", 0), ("compare", 1), ("boolean_math", 0), ("map_range", 0), ("smooth", 0)],
)
def test_defaults(kind, expected):
    assert number(node(kind)) == expected


@pytest.mark.parametrize(("kind", "value"), [("number", 2.5), ("integer", -3), ("boolean", True)])
def test_constants(kind, value):
    assert number(node("constant", data_type=kind, **{kind: value})) == float(value)


def test_a_constant_vector():
    assert vector(node("constant", data_type="vector", vector=[1, 2, 3])) == [1, 2, 3]


@pytest.mark.parametrize(
    ("operation", "operands", "expected"),
    [
        ("add", (2, 3), 5),
        ("subtract", (2, 3), -1),
        ("multiply", (2, 3), 6),
        ("divide", (3, 2), 1.5),
        ("divide", (3, 0), 0),
        ("minimum", (2, -3), -3),
        ("maximum", (2, -3), 2),
        ("clamp", (5, 1, 3), 3),
        ("clamp", (-5, 1, 3), 1),
        ("clamp", (2, 3, 1), 2),
        ("clamp", (2,), 1),
        ("mix", (2, 6, 0.25), 3),
        ("modulo", (-1, 3), 2),
        ("modulo", (1, -3), -2),
        ("modulo", (1, 0), 0),
        ("power", (-2, 3), -8),
        ("power", (-2, 0.5), 0),
        ("power", (0, -1), 0),
        ("power", (10, 400), 0),
        ("square_root", (9,), 3),
        ("square_root", (-9,), 0),
        ("absolute", (-2,), 2),
        ("sign", (-2,), -1),
        ("sign", (0,), 0),
        ("round", (2.5,), 3),
        ("round", (-2.5,), -2),
        ("floor", (-1.5,), -2),
        ("ceiling", (1.2,), 2),
        ("sine", (math.pi / 6,), 0.5),
        ("cosine", (math.pi / 3,), 0.5),
        ("arctan2", (1, -1), 0.75 * math.pi),
    ],
)
def test_math(operation, operands, expected):
    assert number(node("math", operation=operation, **dict(zip("abc", operands, strict=False)))) == expected


def test_a_result_that_overflows_is_zero_with_a_message():
    played = showing(node("math", operation="power", a=10, b=400))
    assert track(played, [0]) == near([[0, 0, 0]])
    assert messages(played).startswith("Node 'math'")


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_a_parameter_that_is_not_finite_is_zero_with_a_message(bad):
    played = showing(node("math", a=link("v"), b=2), v={0: bad})
    assert track(played, [0]) == near([[2, 0, 0]])
    assert "'v'" in messages(played)


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        ("equal", [0, 1, 0]),
        ("not_equal", [1, 0, 1]),
        ("less_than", [1, 0, 0]),
        ("less_than_or_equal", [1, 1, 0]),
        ("greater_than", [0, 0, 1]),
        ("greater_than_or_equal", [0, 1, 1]),
    ],
)
def test_comparisons_have_no_tolerance(operation, expected):
    compare = node("compare", operation=operation, a=link("v"), b=1)
    assert values(compare, range(3), v={0: 1 - 1e-12, 1: 1, 2: 1 + 1e-12}) == near(expected)


@pytest.mark.parametrize(
    ("operation", "expected"),
    [("and", [0, 0, 0, 1]), ("or", [0, 1, 1, 1]), ("not", [1, 0, 1, 0]), ("xor", [0, 1, 1, 0])],
)
def test_boolean_math(operation, expected):
    logic = node("boolean_math", operation=operation, a=link("p"), b=link("q"))
    assert values(logic, range(4), p=on(1, 3), q=on(2, 3)) == near(expected)


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        ("add", [3, 7, 14]),
        ("subtract", [1, -1, -2]),
        ("multiply", [2, 12, 48]),
        ("cross", [0, -10, 5]),
        ("normalize", [2 / 7, 3 / 7, 6 / 7]),
        ("combine", [7, 8, 9]),
        ("dot", 62),
        ("distance", math.sqrt(6)),
        ("length", 7),
        ("heading", math.atan(1.5)),
    ],
)
def test_vector_math(operation, expected):
    top = node("vector_math", operation=operation, a=link("v"), b=[1, 4, 8], x=7, y=8, z=9)
    assert (vector if isinstance(expected, list) else number)(top, v={0: (2, 3, 6)}) == expected


def test_a_number_scales_a_vector_and_a_zero_vector_has_no_direction():
    assert vector(node("vector_math", operation="multiply", a=[1, 2, 3], b=link("k")), k={0: 2}) == [2, 4, 6]
    assert vector(node("vector_math", operation="normalize")) == [0, 0, 0]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [10, 12.5, 20]),
        ({"clamp": False}, [5, 12.5, 25]),
        ({"ease": True}, [10, 10 + 10 * 5 / 32, 20]),
        ({"from_min": 6, "from_max": 2}, [20, 17.5, 10]),
        ({"to_min": 20, "to_max": 10}, [20, 17.5, 10]),
    ],
)
def test_map_range(settings, expected):
    ranges = {"from_min": 2, "from_max": 6, "to_min": 10, "to_max": 20}
    mapped = node("map_range", input=link("v"), **ranges | settings)
    assert values(mapped, range(3), v={0: 0, 1: 3, 2: 8}) == near(expected)


def test_an_empty_range_maps_to_its_ends():
    mapped = node("map_range", input=link("v"), from_min=1, from_max=1, to_min=10, to_max=20)
    assert values(mapped, range(2), v={0: 0, 1: 2}) == near([10, 20])


def spring(seconds, half_life):
    y = 2 * math.log(2) / half_life
    return (1 + y * seconds) * math.exp(-y * seconds)


@pytest.mark.parametrize("rate", [10, 60])
@pytest.mark.parametrize(
    ("settings", "gap"),
    [
        ({}, lambda t: spring(t, 0.1)),
        ({"half_life": 0.3}, lambda t: spring(t, 0.3)),
        ({"mode": "exponential", "half_life": 0.2}, lambda t: 0.5 ** (t / 0.2)),
        ({"mode": "linear", "rate": 5}, lambda t: max(1 - 2.5 * t, 0)),
        ({"half_life": 0}, lambda t: 0),
        ({"mode": "exponential", "half_life": 0}, lambda t: 0),
    ],
)
def test_smooth_starts_on_its_input_and_follows_a_jump(settings, gap, rate):
    seconds = [0.1, 0.2, 0.3, 0.6]
    smooth = node("smooth", input=link("v"), **settings)
    found = values(smooth, [0, *(t * rate for t in seconds)], rate=rate, v={0: 3, 1: 5})
    assert found == near([3, *(5 - 2 * gap(t) for t in seconds)])


def test_smooth_moves_on_between_frames():
    smooth = node("smooth", input=link("v"), mode="linear")
    assert values(smooth, [1.5, 2, 2.25], v={0: 0, 1: 5}) == near([0.15, 0.2, 0.225])


def test_a_smoothed_angle_goes_the_short_way_round():
    smooth = node("smooth", input=link("v"), data_type="angle", mode="exponential")
    (found,) = values(smooth, [2], v={0: 3, 1: -3})
    assert math.remainder(found - (-3 - (math.tau - 6) / 4), math.tau) == pytest.approx(0, abs=1e-6)


def test_a_smoothed_vector_moves_straight_at_its_rate():
    smooth = node("smooth", vector=link("v"), data_type="vector", mode="linear", rate=5)
    part = node("vector_math", operation="separate_y", a=smooth)
    assert values(part, [2, 20], v={0: (0, 0, 0), 1: (3, 4, 0)}) == near([0.8, 4])


def test_a_smooth_that_is_linked_twice_advances_once():
    smooth = node("smooth", input=link("v"), mode="linear")
    assert values(node("math", a=smooth, b=smooth), [3], v={0: 0, 1: 5}) == near([0.6])


def test_an_expression_reads_parameters_and_its_own_inputs():
    inputs = [{"name": "k", "value": node("constant", number=10)}]
    formula = node("expression", expression="if go then v.Magnitude * k else 7 // 2", inputs=inputs)
    assert values(formula, range(2), go=on(1), v={0: (3, 4, 0)}) == near([3, 50])


def test_an_expression_gives_the_kind_of_value_that_is_asked_for():
    assert number(node("expression", expression="0", data_type="boolean")) == 1
    assert number(node("expression", expression="2.6", data_type="integer")) == 3
    assert vector(node("expression", expression="v * 2", data_type="vector"), v={0: (1, 2, 3)}) == [2, 4, 6]
    name = node("expression", expression='go and "b" or "a"', data_type="text")
    assert heaviest(play(select("a", "b", selection=name), FLATS, go=on(1)), 3) == "aba"


def test_an_expression_sees_a_choice_by_its_name():
    formula = node("expression", expression='gait == "run"', data_type="boolean")
    declared = {"gait": {"type": "choice", "choices": ["walk", "run"]}}
    assert values(formula, range(2), declared=declared, gait={0: 0, 1: 1}) == near([0, 1])


@pytest.mark.parametrize(
    ("text", "part"),
    [("1 + * 2", "column 5"), ("2 * speeed", "column 5"), ("1 + true", "column"), ('"x"', ""), ("1 / 0", "")],
)
def test_a_bad_expression_gives_zero_and_a_message(text, part):
    played = showing(node("math", a=node("expression", expression=text)))
    assert track(played, [0, 1.5]) == near([[0, 0, 0]] * 2)
    assert messages(played).startswith("Node 'expression'")
    assert part in messages(played).lower()


def test_values_follow_a_number_between_frames():
    assert values(node("math", operation="power", a=link("v"), b=2), [0.5], v={0: 0, 1: 4}) == near([4])
