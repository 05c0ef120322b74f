"""Standing feet and a body on uneven ground."""
