"""Finding the lessons that should last, in what the user has typed."""
