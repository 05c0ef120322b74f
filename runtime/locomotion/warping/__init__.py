"""Fitting a whole body to how it travels: its direction, its lean and the bend of its spine."""
