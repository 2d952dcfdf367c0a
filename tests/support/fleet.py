"""Workers that share a queue and nothing else, some of which are killed. For a test and for a benchmark."""

import itertools
import random
import time
from collections import Counter
from dataclasses import dataclass

from tests.support.repo import finish

# Makes the file that the issue's title names, and counts its turns in $TURNS.
AGENT = 'name=$(grep -o "note-[0-9]*" | head -1); echo $name >> "$TURNS"; echo done > $name'
COMMAND = ["queue", "--label", "agent", "--verify", "ls note-*", "--judge", "none", "--json", "--", "sh", "-c", AGENT]


@dataclass
class Tally:
    pull_requests: int
    lost: list[int]  # issues with no ready pull request that has its file, its status and its closing line
    doubled: list[int]  # issues with a second pull request, or a second commit
    kills: int  # of a worker that held a claim
    turns: int
    passes_that_fell_short: list[str]


class Worker:
    """A fresh runner: its own clone, state folder and temp folder. It makes one pass after another."""

    def __init__(self, site, folder, environment):
        self.temp = folder / "tmp"
        self.temp.mkdir(parents=True)
        self.repo = site.clone(folder / "clone")
        self.environment = {**environment, "TMPDIR": str(self.temp), "UNTILDONE_STATE_DIR": str(folder / "state")}
        self.start()

    def start(self):
        with open(self.repo.outside / "progress", "ab") as log, open(self.repo.outside / "result", "wb") as result:
            self.process = self.repo.start(*COMMAND, env=self.environment, stdout=result, stderr=log)

    def holds_a_claim(self):
        return self.process.poll() is None and any(self.temp.glob("untildone-claim-*"))


def run_fleet(site, folder, *, workers, issues, kills, lease, longest_delay, seed=0, patience=3600):
    """Each kill comes up to `longest_delay` seconds after a claim is seen. A fresh runner replaces the victim."""
    chance, names, turns = random.Random(seed), itertools.count(), folder / "turns"
    numbers = [site.writer.open_issue(f"Add note-{each + 1}", labels=["agent"]) for each in range(issues)]
    environment = {**site.environment, "TURNS": str(turns), "UNTILDONE_CLAIM_SECONDS": str(lease)}
    fleet = [Worker(site, folder / f"worker-{next(names)}", environment) for _ in range(workers)]
    killed, fell_short, is_done, deadline = 0, [], False, time.monotonic() + patience
    try:
        while not is_done:
            assert time.monotonic() < deadline, fell_short
            time.sleep(0.1)
            holders = [each for each in fleet if each.holds_a_claim()]
            begun = len(set(turns.read_text().split())) if turns.exists() else 0
            if holders and killed < kills and begun > killed * issues // (kills + 1):
                victim = chance.choice(holders)
                time.sleep(chance.uniform(0, longest_delay))
                if victim.holds_a_claim():
                    victim.process.kill()
                    victim.process.wait()
                    killed += 1
                    fleet[fleet.index(victim)] = Worker(site, folder / f"worker-{next(names)}", environment)
            for worker in (each for each in fleet if each.process.poll() is not None):
                result = (worker.repo.outside / "result").read_text()
                if worker.process.returncode:
                    fell_short.append(result)
                is_done = is_done or result.count("waits for review") == issues
                if not is_done:
                    worker.start()
    finally:
        for worker in fleet:
            worker.process.terminate()
            finish(worker.process)
    return Tally(*_audit(site, fleet[0].repo, numbers), killed, len(turns.read_text().split()), fell_short)


def _audit(site, repo, numbers):
    forge, lost, doubled, total = site.connect(), [], [], 0
    site.owner.git(repo.path, "fetch", "-q", "origin")
    for position, number in enumerate(numbers, 1):
        pulls = forge.pull_requests(f"untildone/issue-{number}")
        total += len(pulls)
        if not pulls:
            lost.append(number)
            continue
        span = f"origin/main..origin/{pulls[0].branch}"
        found = (
            (pulls[0].state, pulls[0].is_draft, f"#{number}" in pulls[0].body),
            repo.git("diff", "--name-only", span).split(),
            [check.state for check in forge.checks(pulls[0].head)],
        )
        if found != (("open", False, True), [f"note-{position}"], ["success"]):
            lost.append(number)
        comments = Counter(each.body for each in forge.comments(number))
        if len(pulls) > 1 or repo.git("rev-list", "--count", span) != "1\n" or max(comments.values(), default=0) > 1:
            doubled.append(number)
    return total, lost, doubled
