"""bridgectl."""
