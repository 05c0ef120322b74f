"""The operators, a file for each subject."""
