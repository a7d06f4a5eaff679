"""The files that a note names and its git repository no longer has."""
