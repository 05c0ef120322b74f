"""The helpers that need Blender."""
