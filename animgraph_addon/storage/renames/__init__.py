"""Following the renames that Blender makes without telling."""
