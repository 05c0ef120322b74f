"""Everything that touches Blender. `docs/architecture.md` has the map."""
