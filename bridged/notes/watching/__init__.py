"""File events, on Linux and on macOS."""
