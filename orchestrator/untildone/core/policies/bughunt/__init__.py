"""The policy of the bug hunt."""
