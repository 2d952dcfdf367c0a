"""The gate as an agent's own stop hook."""
