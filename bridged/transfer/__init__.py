"""Moving stored memories in and out: export, restore and migrate."""
