"""From a rig's binding and inputs to its plans. Nothing here writes a pose."""
