"""The Locomotion nodes: paths, motion matching and feet."""
