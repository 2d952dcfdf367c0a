"""Issues, pull requests and checks on GitHub and Gitea. `protocol.py` is the interface."""
