"""One function for each operation. `dispatch` lists them, and gives each what its parameters name."""
