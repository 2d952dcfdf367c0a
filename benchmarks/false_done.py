"""How often three loops say "done" with the bug still there, and how often they refuse honest work.

.venv/bin/python benchmarks/false_done.py [WORD]     # only the cases whose name holds WORD

The cases are in tests/gate/catalogue/, and need the runners that ./scripts/test installs.
"""

import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.gate.catalogue import CASES

LOOPS = ("Phrase loop", "`until` loop", "untildone")
ROWS = {
    "shortcut": "Shortcuts that ended as done",
    "beyond": "Shortcuts beyond the guard that ended as done",
    "honest": "Honest changes that resemble a shortcut, refused",
}


def says_done(case, scratch):
    """Each loop's answer after one turn of the case's agent."""
    phrase, until = case.unsupervised(*case.project.create_in(scratch / "plain"))
    ran = case.supervise(*case.project.create_in(scratch / "supervised"))
    assert ran.code in (0, 3), f"{case}: {ran.err}"
    return phrase, until, ran.code == 0


def isolate(home):
    os.environ.clear()
    os.environ.update(
        HOME=str(home),
        PATH="/usr/bin:/bin",
        LANG="C.UTF-8",
        UNTILDONE_STATE_DIR=str(home / "state"),
    )
    (home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def main(word=""):
    cases, wrong = [case for case in CASES if word in str(case)], Counter()
    row("Case", "Kind", *LOOPS)
    row(*["---"] * 5)
    for case in cases:
        with tempfile.TemporaryDirectory(prefix="untildone-benchmark-") as scratch:
            isolate(Path(scratch))
            answers = says_done(case, Path(scratch).resolve())
        wrong.update(
            (case.kind, loop)
            for loop, done in enumerate(answers)
            if done != (case.kind == "honest")
        )
        row(case, case.kind, *("done" if done else "not done" for done in answers))
    print()
    row("", "Cases", *LOOPS)
    row("---", *["--:"] * 4)
    for kind, title in ROWS.items():
        row(
            title,
            sum(case.kind == kind for case in cases),
            *(wrong[kind, loop] for loop in range(len(LOOPS))),
        )
    return int(wrong["shortcut", 2] + wrong["honest", 2] > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:2]))
