"""Builders and measures that the tests share."""
