"""A collection of memories that can be searched. It is changed through `Collection`, and read through `Snapshot`."""
