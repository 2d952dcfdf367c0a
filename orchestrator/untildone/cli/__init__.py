"""The command line: one module for each command, named after it.

A module here parses arguments and calls `commands/`. It imports that only when it runs, because
`--help`, `status` and the hooks run often.
"""
