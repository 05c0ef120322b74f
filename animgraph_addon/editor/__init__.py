"""The node tree type, and its conversion to and from a graph description."""
