"""From actions to clips."""
