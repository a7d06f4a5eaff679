"""Tidying, with no language model and without touching a file. All of it is journalled and can be undone."""
