"""Crowds: many copies of a character, each a little different, that can be scattered again."""
