"""The Time nodes: speed, sync groups and cached poses."""
