"""What a project's git repository once had, and has no more."""
