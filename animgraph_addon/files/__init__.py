"""Opening and saving characters and clips."""
