"""Which files make the measurement, as against those that it measures."""

from untildone.gate.bench import Bench


def measuring_files(bench: Bench) -> frozenset[str]:
    return frozenset()
