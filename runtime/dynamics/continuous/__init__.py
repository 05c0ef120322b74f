"""Continuous collision: whole bones and the cloth between them, against shapes that move."""
