"""Reading one property of all the items of a Blender collection at once."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


def read_array(items: Any, name: str, width: int = 1, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """A flat array. `width` is the count of numbers in each item's property."""
    items.foreach_get(name, values := np.empty(len(items) * width, dtype))
    return values
