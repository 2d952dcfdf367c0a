"""Edits that weaken a check from inside the source, where no guarded file shows them.

suppressions     the comments, attributes and casts that silence a tool; pure
signatures       annotations that were removed, to the same effect; pure
silencing        which of them are new, and on what code; pure
test_detection   source that asks whether it is under test; pure
findings         those as the gate's findings, with the rerun that proves a suppression needed
"""
