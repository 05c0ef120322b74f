"""Baking: the poses of a range of frames, as an action that plays without the add-on."""

from .plain import Bake, bake, clear_bake

__all__ = ["Bake", "bake", "clear_bake"]
