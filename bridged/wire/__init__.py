"""What crosses the socket: frames, errors, and what an operation is."""
