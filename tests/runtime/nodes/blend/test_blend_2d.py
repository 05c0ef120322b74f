import itertools
from math import cos, pi, sin

import numpy as np
import pytest

from animgraph.runtime import Layout
from support.graphs import blend, clip, keyed_clip, link, player, ramp
from support.matrices import assert_close

CORNER = [(0, 0), (1, 0), (0, 1)]
SQUARE = [(0, 0), (1, 0), (1, 1), (0, 1)]
COMPASS = [(0, 0), (0, 1), (pi / 2, 1), (pi, 1), (-pi / 2, 1)]
GAITS = [ramp("0", 1, [("0", 5)]), ramp("1", 0.5, [("1", 2.5)], axis=1), ramp("2", 2, [("2", 10)], axis=2)]


def plane(samples, x, y, **settings):
    inputs = [{"pose": link(str(i)), "x": at[0], "y": at[1]} for i, at in enumerate(samples)]
    nodes = {str(i): clip(str(i)) for i in range(len(samples))}
    return nodes | {"mix": {"type": "blend_2d", "x": x, "y": y, "inputs": inputs, **settings}}


def scales(samples, queries, **settings):
    """A player that is at one query on each frame, and whose curves are the weights of its inputs."""
    names = tuple(map(str, range(len(samples))))
    clips = [keyed_clip(name, {(curve,): [curve == name] for curve in names}, [0]) for name in names]
    nodes, layout = plane(samples, link("x"), link("y"), **settings), Layout(("bone",), curves=names)
    return player(
        nodes, clips, {"x": "number", "y": "number"}, lambda frame: tuple(map(float, queries[frame])), layout
    )


def weights(samples, queries, **settings):
    played = scales(samples, queries, **settings)
    return np.array([played.pose(frame).curves for frame in range(len(queries))])


def bands(samples, query, is_polar):
    """Gradient bands, for samples of which none is at the centre or opposite another."""

    def step(start, end, mean):
        if is_polar:
            return np.array([(end[1] - start[1]) / mean, 2 * np.angle(np.exp(1j * (end[0] - start[0])))])
        return end - start

    heights = np.ones(len(samples)) * np.inf
    for (i, own), (_, other) in itertools.permutations(enumerate(samples), 2):
        edge, offset = (step(own, end, (own[1] + other[1]) / 2) for end in (other, query))
        heights[i] = max(0, min(heights[i], 1 - offset @ edge / (edge @ edge)))
    return heights / heights.sum()


@pytest.mark.parametrize(
    ("mode", "samples", "query", "expected"),
    [
        (None, CORNER, (0.25, 0.25), [0.6, 0.2, 0.2]),
        ("cartesian", CORNER, (5, 0), [0, 1, 0]),
        ("cartesian", [(0, 0), (2, 0)], (0.5, 9), [0.75, 0.25]),
        ("polar", COMPASS, (pi / 4, 1), [0, 0.5, 0.5, 0, 0]),
        ("polar", COMPASS, (0, 0.5), [0.5, 0.5, 0, 0, 0]),
        ("polar", COMPASS, (2, 0), [1, 0, 0, 0, 0]),
        ("polar", COMPASS, (0, 3), [0, 1, 0, 0, 0]),
        ("polar", COMPASS, (-3 * pi / 4, 1), [0, 0, 0, 0.5, 0.5]),
        ("polar", COMPASS, (pi / 4 + 6 * pi, 1), [0, 0.5, 0.5, 0, 0]),
        ("polar", COMPASS, (pi / 4, -1), [0, 0, 0, 0.5, 0.5]),
        ("polar", [(0, 1), (0, -1)], (pi, 1), [0, 1]),
        ("polar", [(0, 1), (pi, 1)], (pi / 4, 1), [0.75, 0.25]),
        ("polar", [(0, 1), (pi, 1)], (-pi / 4, 1), [0.75, 0.25]),
        # Half a turn, as Blender stores it.
        ("polar", [(0, 1), (float(np.float32(pi)), 1)], (pi / 4, 1), [0.75, 0.25]),
        ("triangulated", CORNER, (0.25, 0.25), [0.5, 0.25, 0.25]),
        ("triangulated", CORNER, (0.25, -3), [0.75, 0.25, 0]),
        ("triangulated", CORNER, (2, 1.5), [0, 0.75, 0.25]),
        ("triangulated", CORNER, (-1, 7), [0, 0, 1]),
        ("triangulated", [(0, 0), (2, 0), (1, 0), (1, 1)], (0.5, -1), [0.5, 0, 0.5, 0]),
        ("triangulated", [(0, 0), (2, 2), (1, 1)], (2, 1), [0, 0.5, 0.5]),
        ("triangulated", [(0, 0), (4, 0)], (1, 5), [0.75, 0.25]),
        # The short diagonal of a rhombus is the Delaunay one.
        ("triangulated", [(-3, 0), (3, 0), (0, -1), (0, 1)], (0, 0), [0, 0, 0.5, 0.5]),
        *[(mode, [(1, 1)], (5, 2), [1]) for mode in ("cartesian", "polar", "triangulated")],
    ],
)
def test_weights(mode, samples, query, expected):
    settings = {"input_mode": mode} if mode else {}
    assert weights(samples, [query], **settings)[0] == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("mode", ["cartesian", "polar", "triangulated"])
@pytest.mark.parametrize("samples", [SQUARE[1:], COMPASS, [*COMPASS, (0, 2), (0.3, 3)]])
def test_each_input_plays_alone_at_its_position(mode, samples):
    assert_close(weights(samples, samples, input_mode=mode), np.identity(len(samples)))


@pytest.mark.parametrize("mode", ["cartesian", "polar"])
@pytest.mark.parametrize("seed", range(4))
def test_gradient_bands_follow_the_formula(mode, seed):
    samples, queries = np.split(np.random.default_rng(seed).uniform((-pi, 0.5), (pi, 2), (36, 2)), [6])
    expected = [bands(samples, query, mode == "polar") for query in queries]
    assert_close(weights(samples.tolist(), queries, input_mode=mode), expected)


GRID = list(itertools.product(range(4), range(3)))
RING = [(cos(i * pi / 4), sin(i * pi / 4)) for i in range(8)]
SCATTERED = np.random.default_rng(1).uniform(-1, 1, (12, 2)).tolist()


@pytest.mark.parametrize("samples", [SQUARE, GRID, RING, [*RING, (0, 0)], SCATTERED])
@pytest.mark.parametrize("size", [1, 1e-2, 1e4])
def test_triangles_give_the_nearest_point_of_the_hull_from_at_most_three_inputs(samples, size):
    samples = np.array(samples, dtype=float)
    queries = np.random.default_rng(0).uniform(samples.min() - 0.5, samples.max() + 0.5, (60, 2))
    found = weights((samples * size).tolist(), queries * size, input_mode="triangulated")
    assert found.min() >= 0
    assert (found > 1e-12).sum(axis=1).max() <= 3
    assert_close(found.sum(axis=1), 1)
    for query, point in zip(queries, found @ samples, strict=True):
        # No sample lies beyond the nearest point, as seen from the query.
        assert ((samples - point) @ (query - point)).max() < 1e-9


def test_no_input_lies_within_the_circle_of_a_triangle():
    samples = np.array(SCATTERED)
    found = weights(SCATTERED, np.random.default_rng(0).uniform(-1, 1, (100, 2)), input_mode="triangulated")
    triangles = {tuple(np.flatnonzero(row > 1e-12)) for row in found if (row > 1e-12).sum() == 3}
    assert len(triangles) > 8
    for corners in (samples[list(triangle)] for triangle in triangles):
        squares = (corners**2).sum(axis=1)
        centre = np.linalg.solve(2 * (corners[1:] - corners[0]), squares[1:] - squares[0])
        assert np.linalg.norm(samples - centre, axis=1).min() > np.linalg.norm(corners[0] - centre) - 1e-9


@pytest.mark.parametrize(
    ("mode", "samples", "radius"),
    [
        ("polar", COMPASS, 0.7),
        ("cartesian", RING, 0.7),
        ("triangulated", RING, 0.5),
        ("triangulated", RING, 2),
    ],
)
def test_weights_have_no_jump_around_a_circle(mode, samples, radius):
    angles = np.linspace(-4, 4, 400)
    queries = [(a, radius) if mode == "polar" else (radius * cos(a), radius * sin(a)) for a in angles]
    assert np.abs(np.diff(weights(samples, queries, input_mode=mode), axis=0)).max() < 0.1


@pytest.mark.parametrize(
    ("mode", "samples", "messages"),
    [
        ("cartesian", [*CORNER, (1, 0)], ["Input 4 is ignored, as an earlier one is also at 1, 0"]),
        ("triangulated", [*CORNER, (1, 0)], ["Input 4 is ignored, as an earlier one is also at 1, 0"]),
        ("polar", [*COMPASS, (2, 0)], ["Input 6 is ignored, as an earlier one is also at 2, 0"]),
        ("polar", [*COMPASS, (-pi, 1)], ["Input 6 is ignored, as an earlier one is also at -3.14159, 1"]),
        ("polar", [*COMPASS, (0, -1)], ["Input 6 is ignored, as an earlier one is also at 0, -1"]),
        ("polar", COMPASS, []),
        ("polar", COMPASS[:4], ["The directions leave a gap of 180°, in which the weights can jump"]),
        ("polar", COMPASS[:3], ["The directions leave a gap of 270°, in which the weights can jump"]),
        ("triangulated", [(0, 0), (1, 1), (2, 2)], ["Triangles need three inputs that are not on one line"]),
        ("cartesian", [], ["There are no inputs to blend"]),
    ],
)
def test_doubtful_positions_give_a_message_on_the_node(mode, samples, messages):
    played = scales(samples, [samples[-1] if samples else (0, 0)], input_mode=mode)
    curves = played.pose(0).curves
    assert [problem.message for problem in played.problems if problem.node == "mix"] == messages
    if "ignored" in "".join(messages):
        assert (curves[-1], curves.max()) == pytest.approx((0, 1))


def test_an_input_without_weight_is_not_evaluated():
    assert len(player(plane(CORNER, 1 - 1e-7, 0), GAITS).plan(0).steps) == 2


def test_inputs_share_the_mean_duration_unless_unsynced():
    weights, lengths = np.array([0.6, 0.2, 0.2]), np.array([1, 0.5, 2])
    synced = player(plane(CORNER, 0.25, 0.25), GAITS)
    assert_close(synced.pose(7).location[0], weights * lengths * 0.7 / (weights @ lengths))
    unsynced = player(plane(CORNER, 0.25, 0.25, phase_sync="unsynced"), GAITS)
    assert_close(unsynced.pose(7).location[0], weights * [0.7, 0.2, 0.7])


@pytest.mark.parametrize(
    ("x", "y", "name", "weight"),
    [(0.25, 0.25, "0", 0.5), (0.1, 0.7, "2", 0.7), (0.5, 0.5, "1", 0.5), (4, 0, "1", 1)],
)
def test_only_the_heaviest_input_is_heard_and_the_earlier_on_a_tie(x, y, name, weight):
    events = player(plane(CORNER, x, y, input_mode="triangulated"), GAITS).events(0, 30)
    assert {(event.name, round(event.weight, 9)) for event in events} == {(name, weight)}


def test_a_linked_point_moves_on_between_frames():
    played = scales(CORNER, [(0, 0), (1, 0), (0, 1)], input_mode="triangulated")
    assert_close([played.pose(frame).curves for frame in (0.25, 1.5)], [[0.75, 0.25, 0], [0, 0.5, 0.5]])


@pytest.mark.parametrize("kind", ["1d", "2d"])
def test_a_30_frame_walk_and_a_24_frame_jog_alternate_feet_through_a_sweep(kind):
    clips = [
        ramp(name, n / 10, [("left", n / 4), ("right", 3 * n / 4)]) for name, n in (("0", 30), ("1", 24))
    ]
    nodes = plane([(0, 0), (1, 0)], link("speed"), 0)
    if kind == "1d":
        nodes["mix"] = blend(link("speed"), {"0": 0, "1": 1})
    events = player(nodes, clips, {"speed": "number"}, lambda f: (0.5 + 0.7 * sin(f / 9),)).events(0, 600)
    assert len(events) > 40
    assert [event.name for event in events] == (["left", "right"] * 30)[: len(events)]
    gaps = np.diff([event.frame for event in events])
    assert 12 - 1e-6 <= gaps.min() <= gaps.max() <= 15 + 1e-6


def test_a_clip_of_two_strides_keeps_step_when_trimmed_to_one():
    steps = [("left", 5), ("right", 15), ("left", 25), ("right", 35)]
    nodes = plane([(0, 0), (1, 0)], link("speed"), 0) | {"1": clip("1", trim=True, trim_end=2)}
    clips = [ramp("0", 3, [("left", 7.5), ("right", 22.5)]), ramp("1", 4, steps)]
    events = player(nodes, clips, {"speed": "number"}, lambda f: (0.5 + 0.7 * sin(f / 9),)).events(0, 300)
    assert [event.name for event in events[:20]] == ["left", "right"] * 10


@pytest.mark.parametrize("mode", ["cartesian", "triangulated"])
def test_an_inputs_position_can_be_linked_in_any_order_of_frames(mode):
    nodes = plane([(0, 0), (link("far"), 0)], 1, 0, input_mode=mode)
    clips = [keyed_clip(str(x), {("bone", "location", 0): [x]}, [0]) for x in (0, 1)]
    played = player(nodes, clips, {"far": "number"}, lambda frame: (frame / 10,))
    for frame in (20, 80, 40, 32, 16.5):
        assert played.pose(frame).location[0, 0] == pytest.approx(10 / frame)
    assert played.pose(0).location[0, 0] == 0
