"""Reading the scene around a rig, on any frame."""
