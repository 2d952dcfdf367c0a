"""Markdown. `blocks` is the one parse; the other modules say what blocks mean in a contract."""
