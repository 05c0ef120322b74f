"""The Input nodes: clips, parameters, constants and the rig's own pose."""
