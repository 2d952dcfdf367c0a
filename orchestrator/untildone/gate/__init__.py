"""The gate, which decides whether the work is done: the checks, then the guard, then the judge."""
