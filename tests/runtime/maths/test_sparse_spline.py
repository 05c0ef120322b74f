"""The oracle is the stack of the same splines."""

import numpy as np
import pytest

from animgraph.runtime import Spline
from animgraph.runtime.maths.sparse_spline import Column, SparseSpline, column_of, joined


def columns(count, keys):
    rng = np.random.default_rng(1)
    return [
        Column(
            Spline.through(np.sort(rng.uniform(-5, 105, keys)), rng.normal(size=keys), rng.random(keys) < 0.3)
        )
        for _ in range(count)
    ]


def test_it_gives_what_a_stack_gives_for_one_time_and_for_many():
    given = [*columns(5, 6), Column(Spline.fit(np.sin, np.array([0.0, 100.0]))), Column(Spline.constant(2))]
    sparse, stack = SparseSpline(given, 0, 100), Spline.stack([each.spline for each in given], 0, 100)
    times = np.concatenate((stack.knots, np.linspace(0, 100, 77)))
    assert sparse.sample(times) == pytest.approx(stack.sample(times))
    assert np.array_equal([sparse.sample(time) for time in times.tolist()], sparse.sample(times))
    assert column_of(sparse, 3).spline.sample(times) == pytest.approx(stack.sample(times)[:, 3])
    where = [4, 0], np.ones((2, 3)), np.array([0, 1]), np.array([2, 1])
    assert sparse.scattered(*where)(times) == pytest.approx(stack.scattered(*where)(times))


def test_curves_whose_keys_never_coincide_take_room_for_their_own_keys_alone():
    assert joined(columns(100, 50), 0, 100).coefficients.size < 100 * 55 * 2
    assert isinstance(joined(columns(1, 50) * 100, 0, 100), Spline)
