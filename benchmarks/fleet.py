"""Whether workers that share only a forge double or lose a pull request when some are killed.

.venv/bin/python benchmarks/fleet.py [SEED]

It starts the Gitea that ./scripts/test installs, on loopback. The agent is a script.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support.fleet import run_fleet
from tests.support.forges import GiteaSite
from tests.support.gitea_server import running_gitea

WORKERS, ISSUES, KILLS = 4, 40, 12


def main():
    seed = int(sys.argv[1]) if sys.argv[1:] else 0
    with tempfile.TemporaryDirectory() as scratch, running_gitea() as server:
        folder = Path(scratch).resolve()
        (folder / ".gitconfig").write_text("[user]\nname = Worker\nemail = worker@example.com\n")
        os.environ.clear()
        os.environ.update(HOME=str(folder), PATH="/usr/bin:/bin", LANG="C.UTF-8")
        began = time.monotonic()
        size = {"workers": WORKERS, "issues": ISSUES, "kills": KILLS}
        tally = run_fleet(GiteaSite(server), folder, **size, lease=60, longest_delay=8, seed=seed)
    print(f"{WORKERS} workers, {ISSUES} issues, {time.monotonic() - began:.0f} s")
    print(f"Workers killed while they held a claim: {tally.kills}")
    print(f"Pull requests: {tally.pull_requests}; lost: {tally.lost}; doubled: {tally.doubled}")
    print(f"Turns: {tally.turns}; passes that fell short: {len(tally.passes_that_fell_short)}")
    print(*tally.passes_that_fell_short, sep="", end="")
    return int(tally.pull_requests != ISSUES or bool(tally.lost or tally.doubled))


if __name__ == "__main__":
    sys.exit(main())
