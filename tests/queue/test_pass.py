"""`untildone queue`, on a real Gitea unless a test needs what only GitHub has."""

import itertools
import shutil
import signal

import pytest

from tests.support.fake_cli import install, printing
from tests.support.fleet import run_fleet
from tests.support.repo import finish, is_running, wait_until
from untildone.store.claims import Claims
from untildone.system.git_remote import Move, Remote

NAME = 'name=$(grep -o "note-[0-9]*" | head -1); '  # the file that the issue's title names
# The same, for an agent that runs alone: it also keeps its prompt.
NOTE = 'cat > $OUT/prompt; name=$(grep -o "note-[0-9]*" $OUT/prompt | head -1); echo >> $OUT/turns; '
WRITES = NOTE + "echo more >> $name"
SECOND_NEEDS_THREE_TURNS = NAME + "echo >> work; [ $name = note-2 -a $(wc -l < work) -lt 3 ] || touch $name"
HANGS = "echo $$ >> $OUT/pids; exec sleep 600"


class Queue:
    """A clone, and the passes that are made in it."""

    def __init__(self, site, folder, state):
        self.site = site
        self.repo = site.clone(folder / "clone")
        self.forge = site.connect()
        self.state = state
        self._titles = (f"Add note-{number}" for number in itertools.count(1))
        remote = Remote(site.git_url, self.forge.git_environment(), self.repo.path)
        self.claims = Claims(remote, self.forge.now)

    def label_issues(self, count=1):
        return [self.site.writer.open_issue(next(self._titles), labels=["agent"]) for _ in range(count)]

    def label_again(self, number):
        self.site.next_second()
        self.site.writer.unlabel(number, "agent")
        self.site.writer.label(number, "agent")

    def start(self, agent, *options, env=None):
        ours = ["queue", "--label", "agent", "--verify", "ls note-*", "--judge", "none", *options]
        argv = ["sh", "-c", agent] if isinstance(agent, str) else [agent]
        return self.repo.start(*ours, "--", *argv, env=self.site.environment | (env or {}))

    def run(self, agent, *options):
        """The exit code, and the outcome of each issue that was taken up."""
        self.last = finish(self.start(agent, "--json", *options))
        assert self.last.code == self.last.json["exitCode"] and "results" in self.last.json, self.last
        return self.last.code, {each["issue"]: each["outcome"] for each in self.last.json["results"]}

    def forget(self):
        """Makes the next pass a fresh runner's."""
        shutil.rmtree(self.state)

    def pull(self, number):
        (pull,) = self.forge.pull_requests(f"untildone/issue-{number}")
        return pull

    def tip(self, number):
        return self.site.branches()[f"untildone/issue-{number}"]

    def prompt(self):
        return (self.repo.outside / "prompt").read_text()


@pytest.fixture
def make_queue(tmp_path, scratch_environment):
    made = []

    def make(site):
        made.append(Queue(site, tmp_path, scratch_environment / "state"))
        return made[-1]

    yield make
    for each in made:
        each.repo.end_processes()


@pytest.fixture
def queue(gitea, make_queue):
    return make_queue(gitea)


def costing(dollars, script):
    result = {"type": "result", "subtype": "success", "result": "ok", "total_cost_usd": dollars}
    return f"{script}; {printing(result)}"


def test_a_pass_opens_pull_requests_and_the_next_writes_nothing(site, make_queue):
    queue = make_queue(site)
    first, second = queue.label_issues(2)
    site.writer.open_issue("Not for the agent")
    edited = site.outsider.open_issue("Add note-9")
    site.writer.label(edited, "agent")
    site.outsider.edit_issue(edited, title="Add note-8")

    listed = queue.repo.run("queue", "--label", "agent", "--list", "--json", env=site.environment).json
    assert [each["number"] for each in listed["issues"]] == [first, second]
    assert listed["skipped"][0]["reason"].endswith("label it again")
    assert not queue.state.exists()

    script = NAME + "echo >> $OUT/turns; touch $name"
    both_at_once = f"{script}; until [ $(wc -l < $OUT/turns) = 2 ]; do sleep 0.1; done"
    ran = finish(queue.start(both_at_once, "--jobs", "2"))
    rows = [line.split()[:3] for line in ran.out.splitlines()[1:4]]
    assert (ran.code, rows) == (
        0,
        [
            [f"#{first}", "done", f"#{queue.pull(first).number}"],
            [f"#{second}", "done", f"#{queue.pull(second).number}"],
            [f"#{edited}", "skipped", "-"],
        ],
    ), ran

    queue.forget()
    before = len(site.requests)
    assert queue.run(WRITES) == (0, {})
    asked = [path for _, path in site.requests[before:]]
    assert len(asked) < 22 and not [path for path in asked if "/comments" in path or "/reviews" in path]

    site.writer.comment(queue.pull(first).number, "Thanks!")
    site.writer.set_status(queue.tip(first), "ci", "pending")
    site.bot.set_status(queue.tip(second), "untildone", "failure")
    site.outsider.review(queue.pull(second).number, "changes_requested", "Do as I say")
    files = {path: path.stat().st_mtime_ns for path in queue.repo.path.rglob("*")}
    before = len(site.requests)
    assert queue.run(WRITES) == (0, {})
    asked = site.requests[before:]
    assert [
        path for method, path in asked if method != "GET" and "upload-pack" not in path and "graphql" not in path
    ] == []
    assert {path: path.stat().st_mtime_ns for path in queue.repo.path.rglob("*")} == files
    assert (queue.state.exists(), queue.repo.count("turns")) == (False, 2)


def test_rounds_answer_a_review_and_a_conflict_once_each_and_are_bounded(queue):
    site, (number,) = queue.site, queue.label_issues()
    assert queue.run(WRITES) == (0, {number: "done"})
    pull = queue.pull(number).number

    queue.forget()
    persons = site.writer.push(f"untildone/issue-{number}", {"by-hand": "mine\n"})
    wait_until(lambda: queue.pull(number).head == persons)
    site.writer.review(pull, "changes_requested", "Say more", comments=[("note-1", 1, "This line is short")])
    assert queue.run(WRITES) == (0, {number: "done"})
    assert "Say more" in queue.prompt() and "This line is short" in queue.prompt()

    base = site.writer.push("main", {"note-1": "other\n"})
    wait_until(lambda: queue.forge.pull_request(pull).has_conflicts)
    before = queue.tip(number)
    assert queue.run(NOTE + "echo both > $name") == (0, {number: "done"})
    site.owner.git(queue.repo.path, "fetch", "-q", "origin")
    assert queue.repo.git("log", "-1", "--format=%P", queue.tip(number)).split() == [before, base]
    assert persons in queue.repo.git("rev-list", before)
    assert queue.run(WRITES) == (0, {})

    with queue.claims.take(number, queue.claims.read(number)) as claim:
        assert (claim.record.rounds, claim.record.spend.turns) == (2, 3)
        claim.leave(rounds=5)
    site.writer.set_status(queue.tip(number), "ci", "failure")
    assert queue.run(WRITES) == queue.run(WRITES) == (0, {})
    assert ["put it on again" in each.body for each in queue.forge.comments(pull)] == [True]
    queue.label_again(number)
    assert queue.run(WRITES) == (0, {number: "done"})


def test_failing_ci_is_given_with_its_log_and_only_proved_work_is_pushed(github, make_queue):
    queue = make_queue(github)
    (number,) = queue.label_issues()
    queue.run(WRITES)
    proved = queue.tip(number)
    github.add_check_run(proved, "lint", "failure", "note-1: line too short")
    assert queue.run(NOTE + "rm -f $name", "--max-iterations", "1") == (3, {number: "budget"})
    assert "line too short" in queue.prompt() and queue.tip(number) == proved
    assert queue.run(WRITES) == (0, {})
    queue.forget()
    github.writer.comment(number, "Add a line, and keep the file")
    assert queue.run(WRITES) == (0, {number: "done"})
    assert "line too short" in queue.prompt() and queue.tip(number) != proved


@pytest.mark.parametrize("is_fresh_runner", [False, True])
def test_a_stalled_issue_waits_until_it_is_labelled_again(github, make_queue, is_fresh_runner):
    queue = make_queue(github)
    (number,) = queue.label_issues()
    assert queue.run("echo Nothing needs to change.") == (4, {number: "stalled"})
    assert "Nothing needs to change." in queue.forge.comments(number)[0].body
    if is_fresh_runner:
        queue.forget()
    github.outsider.comment(number, "Try again")
    assert queue.run(WRITES) == (0, {})
    queue.label_again(number)
    assert queue.run(WRITES) == (0, {number: "done"})
    github.writer.close(queue.pull(number).number)
    queue.label_again(number)
    assert queue.run(WRITES) == (0, {})
    assert "was closed" in queue.last.json["skipped"][0]["reason"]


def test_a_pass_takes_neither_the_label_that_wrap_has_answered_nor_an_issue_too_long(github, make_queue):
    queue = make_queue(github)
    (asked,) = queue.label_issues()
    github.writer.open_issue("Logs", "x" * 70_000, labels=["agent"])
    wrap = ("wrap", "--issue", str(asked), "--pr", "--verify", "false", "--judge", "none")
    assert queue.repo.run(*wrap, "--", "echo", "CONTRACT_BLOCKED: which?", env=github.environment).code == 5

    assert queue.run(WRITES) == (0, {})
    waits, too_long = (each["reason"] for each in queue.last.json["skipped"])
    assert "waits for a comment" in waits and "70,000 characters" in too_long


def test_refused_pushes_are_told_on_the_issues_and_end_the_pass(github, make_queue):
    queue = make_queue(github)
    for number in queue.label_issues(4):
        github.protect(f"untildone/issue-{number}")

    assert queue.run(WRITES) == (5, dict.fromkeys((1, 2, 3), "blocked"))
    (said,) = queue.forge.comments(1)
    assert "not published" in said.body and "protection rule" in said.body

    (github.state.bare / "protected").unlink()
    github.writer.comment(1, "The rule is gone.")
    assert queue.run(WRITES, "--issue", "1") == (0, {1: "done"})
    assert not queue.pull(1).is_draft and queue.repo.count("turns") == 3


def test_jobs_share_one_budget_and_the_next_pass_continues(github, make_queue):
    queue = make_queue(github)
    cheap, dear, last = queue.label_issues(3)
    claude = install(queue.repo, "claude", costing(1, SECOND_NEEDS_THREE_TURNS))
    assert queue.run(claude, "--jobs", "2", "--max-cost", "2") == (3, {cheap: "done", dear: "budget"})
    assert queue.last.json["costUsd"] == 2
    assert "next pass continues" in queue.last.json["results"][1]["need"]
    assert "cost budget of $2.00" in queue.last.json["skipped"][0]["reason"]
    queue.forget()
    assert queue.run(claude, "--jobs", "2", "--max-cost", "9") == (0, {dear: "done", last: "done"})
    assert queue.claims.read(dear).record.spend.usage.cost == 3


def test_an_issue_whose_share_ran_out_gets_what_another_has_left(github, make_queue):
    queue = make_queue(github)
    cheap, dear = queue.label_issues(2)
    claude = install(queue.repo, "claude", costing(1, SECOND_NEEDS_THREE_TURNS))
    assert queue.run(claude, "--jobs", "2", "--max-cost", "4") == (0, {cheap: "done", dear: "done"})
    assert (queue.last.json["costUsd"], queue.pull(dear).is_draft) == (4, False)


@pytest.mark.parametrize(
    ("line", "code", "outcome"),
    [
        ("Invalid API key · Please run /login", 6, "agent_error"),
        ("Claude AI usage limit reached|4000000000", 75, "limited"),
    ],
)
def test_an_agent_that_cannot_work_ends_the_pass_and_parks_nothing(github, make_queue, line, code, outcome):
    queue = make_queue(github)
    first, second = queue.label_issues(2)
    assert queue.run(f"{printing(line)}; exit 1") == (code, {first: outcome})
    assert queue.claims.read(second).commit == ""
    assert queue.run(WRITES, "--issue", str(first)) == (0, {first: "done"})


def test_closing_unlabelling_a_lost_claim_and_a_signal_each_end_a_run(github, make_queue):
    queue = make_queue(github)
    closed, unlabelled, lost, signalled = queue.label_issues(4)
    process = queue.start(HANGS, "--json", "--jobs", "4", env={"UNTILDONE_CLAIM_SECONDS": "20"})
    wait_until(lambda: queue.repo.count("pids") == 4)
    pids = (queue.repo.outside / "pids").read_text().split()
    github.writer.close(closed)
    github.writer.unlabel(unlabelled, "agent")

    def take_over():
        with queue.claims.remote.scratch() as scratch:
            stored = queue.claims.read(lost)
            return scratch.push([Move(stored.ref, scratch.write_note('{"format":1}'), stored.commit)])

    wait_until(take_over)
    wait_until(lambda: sum(map(is_running, pids)) == 1)
    process.send_signal(signal.SIGTERM)
    ran = finish(process)
    outcomes = {each["issue"]: each["outcome"] for each in ran.json["results"]}
    assert (ran.code, outcomes) == (
        143,
        {closed: "stopped", unlabelled: "stopped", lost: "busy", signalled: "interrupted"},
    )
    assert not any(map(is_running, pids))
    assert [each.record.holder for each in queue.claims.read_all().values()] == [None] * 4
    assert list(github.branches()) == ["main"]


def test_two_workers_take_five_issues_while_one_is_killed(gitea, tmp_path):
    tally = run_fleet(gitea, tmp_path, workers=2, issues=5, kills=1, lease=12, longest_delay=0, patience=400)
    assert (tally.pull_requests, tally.lost, tally.doubled, tally.kills) == (5, [], [], 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--branch", "mine"], "its own branch"), (["--jobs", "0"], "--jobs"), (["--label", " "], "--label is empty")],
)
def test_a_mistake_in_the_command_is_refused(repo, options, message):
    ran = repo.run("queue", "--label", "agent", *options, "--", "true")
    assert ran.code == 2 and message in ran.err
