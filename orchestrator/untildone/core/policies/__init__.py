"""The pure part of each mode: its state, its events and its stop rules."""
