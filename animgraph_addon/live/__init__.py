"""Driving rigs from their graphs as the frame changes and as things are edited."""
