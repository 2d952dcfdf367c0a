"""Calling agent CLIs: which adapter a command needs, how it is started, and what went wrong."""
