"""Writing a graph's pose and root motion onto a rig."""
