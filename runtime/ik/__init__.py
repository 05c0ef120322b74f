"""The IK solvers, which know nothing of nodes."""
