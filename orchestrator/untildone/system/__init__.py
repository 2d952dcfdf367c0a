"""Everything that touches the operating system: processes, git, files, locks."""
