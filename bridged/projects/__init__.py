"""The user's projects, the groups that they are in, and who is asking."""
