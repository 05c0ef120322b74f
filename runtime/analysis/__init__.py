"""Measuring and cleaning motion."""
