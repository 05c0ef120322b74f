"""Rounding Blender's 32-bit floats to the decimals that the user typed."""

import numpy as np


def tidy(number: float) -> float:
    """0.1 for the 0.10000000149 that Blender stores."""
    return float(str(np.float32(number)))
