"""Mutants: versions of one changed function that return wrong values, or skip what they do.

    plan         which functions to mutate, and how; pure
    dialect      what a language must say of its syntax; `python`, `javascript`, `go` and `rust` do
    runtimes/    the code that goes into a mutated file
    switch       the folder without which a mutant behaves as the real code
    trial        running one function's mutants, and what a run proves
    survivors    which of the mutants that no test noticed are findings; pure

A mutant acts only while its switch exists, and leaves marks there. So one that a build has copied
somewhere is harmless, and a run shows whether the fault was really made.
"""
