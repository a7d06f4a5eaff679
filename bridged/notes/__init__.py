"""The markdown files that agents keep as memory: where they are, and following them as they change."""
