"""Recognising a rig's body from its bones, its skin and its motion. Names are only evidence."""
