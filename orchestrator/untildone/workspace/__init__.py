"""The tree that a run works in: its checkpoints, its copies, its commands and every write to it."""
