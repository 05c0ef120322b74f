"""Maths that knows no rig: vectors, rotations, transforms, splines and weights."""
