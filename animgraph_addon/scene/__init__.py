"""Reading and writing Blender data: rigs, actions, parameters and files."""
