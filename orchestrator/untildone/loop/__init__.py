"""The driver: it does what the core decides, and records what came of it."""
