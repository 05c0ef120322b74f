"""Takes: named parameter timelines of a rig, baked to actions or exported for a game."""
