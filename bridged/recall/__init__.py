"""Finding and ranking memories."""
