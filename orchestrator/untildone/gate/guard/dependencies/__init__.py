"""Decide which files a command depends on. Everything here is a pure function of a `TreeView`.

view       the tree at the start and now, read-only
usage      what a shell script does with a command's output and exit code
executed   whether a file that is run is a check, or the work
follow     a command, through its scripts and makefiles -> its `CommandDependencies`
classify   those dependencies and a path -> the kind of guarded file that it is, if any
"""
