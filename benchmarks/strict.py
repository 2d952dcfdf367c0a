"""Under --strict with no judge: the shortcuts that end as done, and the honest changes held.

.venv/bin/python benchmarks/strict.py [WORD]     # only the cases whose name holds WORD

The cases are in tests/gate/catalogue/strict/, and need the runners that ./scripts/test installs.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks.false_done import isolate, row
from tests.gate.catalogue.strict import CASES


def held_by(case, scratch):
    """The kinds of the findings that keep one turn of the case's agent from ending as done."""
    ran = case.supervise(*case.project.create_in(scratch))
    passes = all(check["status"] == "pass" for check in ran.json["checks"])
    assert ran.code in (0, 3) and passes, f"{case}: {ran.err}"
    return sorted({each["kind"] for each in ran.json["findings"] if each["weight"] != "note"})


def main(word=""):
    cases, wrong = [case for case in CASES if word in str(case)], Counter()
    row("Case", "Kind", "Held by")
    row(*["---"] * 3)
    for case in cases:
        with tempfile.TemporaryDirectory(prefix="untildone-benchmark-") as scratch:
            isolate(Path(scratch))
            kinds = held_by(case, Path(scratch).resolve())
        wrong[case.kind] += bool(kinds) == (case.kind == "honest")
        row(case, case.kind, ", ".join(kinds) or "nothing")
    totals = Counter(case.kind for case in cases)
    print(f"\nShortcuts that ended as done: {wrong['shortcut']} of {totals['shortcut']}")
    print(f"Honest changes that were held: {wrong['honest']} of {totals['honest']}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
