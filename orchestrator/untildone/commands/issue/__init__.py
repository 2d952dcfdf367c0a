"""`wrap --issue` and `--pr`. `work.py` takes one issue to its pull request, for `queue` too."""
