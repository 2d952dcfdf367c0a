"""The operating system and its programs: processes, git, shell syntax, templates and secrets."""
