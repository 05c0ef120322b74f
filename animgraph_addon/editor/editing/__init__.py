"""Making and changing node trees for the user."""
