"""What users and agents have said of a memory, and what came of recalling it."""
