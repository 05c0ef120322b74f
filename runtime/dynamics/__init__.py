"""Bone dynamics: chains of particles that trail behind the pose. docs/dynamics.md is the manual."""
