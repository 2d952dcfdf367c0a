"""Parallel workers, each on its own copy of the tree."""
