"""memory.db: what can't be rebuilt from the user's files."""
