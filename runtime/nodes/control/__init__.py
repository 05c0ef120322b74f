"""The Control nodes: IK and the other skeletal controls."""
