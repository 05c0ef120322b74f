"""What a node is, and what it may use."""
