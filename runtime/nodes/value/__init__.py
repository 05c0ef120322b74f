"""The Value nodes: maths, smoothing and expressions."""
