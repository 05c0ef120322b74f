"""Setting Bone Dynamics nodes up from a rig, its meshes or a VRM file, and showing them."""
