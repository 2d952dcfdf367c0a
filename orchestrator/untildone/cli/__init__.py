"""The commands. Each imports what it needs only when it runs: `--help`, `status` and hooks run often."""
