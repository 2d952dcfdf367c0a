"""`untildone queue`: one pass over the labelled issues. Start with `run.py`."""
