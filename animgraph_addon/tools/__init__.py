"""Tools that run once: importing, measuring, crowds and setting up dynamics."""
