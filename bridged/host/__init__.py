"""The machine that bridged runs on: where things live, its settings, its files, and the life of its process."""
