"""Sampling clips and blending poses."""
