"""The policy of optimize and research."""
