"""Blender's numbers, which have 32 bits."""

import numpy as np


def tidy(number: float) -> float:
    """0.1 for the 0.10000000149 that Blender stores."""
    return float(str(np.float32(number)))
