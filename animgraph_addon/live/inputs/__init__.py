"""What a graph reads on each frame: parameters, the scene and recorded inputs."""
