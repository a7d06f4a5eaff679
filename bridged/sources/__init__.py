"""Where memories come from, and the one pass that keeps a collection in step with each source."""
