"""The world around a rig, on any frame."""
