import math

import numpy as np
import pytest

from animgraph.runtime import Spline


def test_a_held_key_jumps_exactly_on_the_next():
    spline = Spline.through(np.array([0.0, 2, 4]), np.array([1.0, 5, 7]), np.array([True, False, False]))
    times = np.array([-3, 1.99, 2 - 1e-9, 3, 4, 9])
    assert spline.sample(times) == pytest.approx([1, 1, 5, 6, 7, 7])


def test_a_cubic_needs_one_span():
    spline = Spline.fit(lambda t: 0.01 * t**3 - t, np.array([0.0, 10.0]))
    assert len(spline.knots) == 2
    assert spline.sample(7.3) == pytest.approx(0.01 * 7.3**3 - 7.3)


def test_any_curve_is_followed_closely_and_on_whole_frames_exactly():
    spline = Spline.fit(lambda t: math.sin(3 * t), np.array([0.5, 20.0]))
    times, frames = np.linspace(0.5, 20, 777), np.arange(1.0, 21)
    assert spline.sample(times) == pytest.approx(np.sin(3 * times), abs=2e-4)
    assert spline.sample(frames) == pytest.approx(np.sin(3 * frames), abs=1e-6)


def test_a_jump_inside_a_span_ends_the_splitting():
    spline = Spline.fit(lambda t: float(t > 0.3), np.array([0.0, 1.0]))
    assert len(spline.knots) < 12
    assert spline.sample(np.array([0.2, 0.4])) == pytest.approx([0, 1])


def test_corners_that_almost_coincide_give_finite_values():
    spline = Spline.fit(lambda t: t, np.array([1000.0, 1000.00001, 1001.0]))
    assert spline.sample(1000.5) == pytest.approx(1000.5)


def test_stacking_keeps_every_curve():
    parts = [
        Spline.fit(lambda t: t**3, np.array([0.0, 4.0])),
        Spline.through(np.array([1.0, 2.5]), np.array([10.0, 13.0])),
        Spline.constant(7),
    ]
    times = np.array([0, 0.7, 2, 3.3, 4])
    expected = np.column_stack((times**3, [10, 10, 12, 13, 13], [7] * 5))
    assert Spline.stack(parts, 0, 4).sample(times) == pytest.approx(expected, abs=1e-5)
