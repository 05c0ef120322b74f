"""Motion matching, paths and foot planting, apart from their nodes."""
