"""The patterns, episodes and skills that are stored in memory.db."""
