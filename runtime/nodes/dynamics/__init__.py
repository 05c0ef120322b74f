"""The Dynamics nodes, which tie the particle solver to a rig and its scene."""
