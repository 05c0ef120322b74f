"""Plain access to Blender's data, with no knowledge of what AnimGraph stores."""
