"""Parsing, chunking and keywords. Pure functions: nothing here does I/O."""
