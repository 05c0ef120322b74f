"""A skeleton, its constraints and a pose on it."""
