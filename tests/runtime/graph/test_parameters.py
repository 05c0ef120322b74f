from math import inf, nan

import numpy as np
import pytest

from animgraph.runtime import Parameter


@pytest.mark.parametrize(
    ("parameter", "numbers", "values"),
    [
        (Parameter("number", minimum=-1, maximum=2), [-3, 0.5, 3, inf, nan], [-1.0, 0.5, 2.0, inf, nan]),
        (Parameter("integer", minimum=-2, maximum=5), [-9, -1.9, 1.9, inf, nan], [-2, -1, 1, 5, 0]),
        (Parameter("boolean"), [0.49, 0.5, nan], [False, True, False]),
        (Parameter("trigger"), [0, 1], [False, True]),
        (Parameter("choice", choices=("a", "b", "c")), [-1, 1.5, 7, nan], [0, 1, 2, 0]),
        (Parameter("vector"), [[1, 2, 3], [4, nan, 6]], [(1.0, 2.0, 3.0), (4.0, nan, 6.0)]),
    ],
)
def test_curve_samples_become_values_of_the_parameters_type(parameter, numbers, values):
    table = np.array(numbers, dtype=np.float64).reshape(len(values), -1)
    assert repr(parameter.from_curves(table)) == repr(values)
