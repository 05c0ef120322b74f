"""Turning Blender's actions into the runtime's clips."""
