"""What a memory's writer says it is for, and the commands and files that this is matched against."""
