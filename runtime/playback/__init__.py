"""Running a definition over time."""
