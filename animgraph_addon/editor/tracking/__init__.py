"""Following the edits to a tree, at the cost of what they change."""
