"""Handing over proved work: to the user's tree, to a branch or as a commit."""
