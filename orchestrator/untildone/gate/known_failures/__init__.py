"""Tests that failed at the start, and that the contract lets keep failing.

No exit code is ever overruled. A probe makes the runner itself treat such a test as expected to
fail, so the rest of the command runs and has to pass as it always did.

    globs      which ids a glob matches
    start      the record of what failed at the start
    excusing   one run of one command, with some failures excused
    baseline   running a command on the baseline, where the record does not tell
    offer      the globs that would make a red check pass
    caveats    what cannot be excused, said before the first turn
"""
