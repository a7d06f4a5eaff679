"""The viewer: a local page, served by `bridgectl ui`, which is a client of the socket like any other."""
