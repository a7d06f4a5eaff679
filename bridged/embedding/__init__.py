"""The model: its files, what its cosines mean, and the queue of texts that wait for it."""
