"""Text and the live view, for a person at a terminal."""
