"""What AnimGraph keeps in the .blend file, and what it may overwrite there."""
