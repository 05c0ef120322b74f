"""From the description of a graph to a definition that always runs."""
