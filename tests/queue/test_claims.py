"""Claims and the supervisor's git, against a bare repository. `test_pass.py` has them on a real forge."""

import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.repo import Repo, wait_until
from untildone.core.parts.budget import Spend
from untildone.core.replies import Usage
from untildone.errors import Busy, Invalid
from untildone.store.claims import ClaimLost, Claims
from untildone.store.issue_record import Holder, IssueRecord, from_text
from untildone.system.git_remote import Move, Remote, RemoteError

BRANCH = "refs/heads/untildone/issue-7"
HOLD_AND_DIE = """
import os, pathlib, sys, time
from untildone.store.claims import Claims, Remote, Stored
with Claims(Remote(sys.argv[1], {}, pathlib.Path.cwd()), time.time).take(7, Stored()):
    os._exit(0)
"""


@pytest.fixture
def remote(repo):
    bare = repo.outside / "remote.git"
    repo.git("clone", "-q", "--bare", ".", str(bare))
    return Remote(f"file://{bare}", {"THE_LOGIN": "secret"}, repo.path)


@pytest.fixture
def claims(remote):
    return Claims(remote, time.time)


def later(remote):
    """The claims as another worker sees them when ours have expired."""
    return Claims(remote, lambda: time.time() + 1000)


def head(repo):
    return repo.git("rev-parse", "HEAD").strip()


def test_of_workers_that_read_the_same_record_one_gets_the_issue(claims):
    seen, all_tried = claims.read(7), threading.Barrier(6, timeout=60)

    def wins(_):
        try:
            with claims.take(7, seen):
                all_tried.wait()
                return True
        except Busy:
            all_tried.wait()
            return False

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(wins, range(6))) == 1
    assert claims.read(7).record.holder is None
    with pytest.raises(Busy), claims.take(7, seen):  # released, but no longer as it was seen
        pass


def test_a_holder_that_lost_its_claim_pushes_nothing(repo, remote, claims):
    told = []
    with claims.take(7, claims.read(7)) as first:
        first.on_lost = lambda: told.append("lost")
        with pytest.raises(Busy), claims.take(7, claims.read(7)):
            pass
        with later(remote).take(7, claims.read(7), rounds=2), pytest.raises(ClaimLost):
            first.push(Move(BRANCH, head(repo), ""))
    assert (told, remote.tips(BRANCH), claims.read(7).record) == (["lost"], {}, IssueRecord(rounds=2))


def test_the_branch_and_the_record_move_together_and_never_over_a_persons_commit(repo, remote, claims):
    persons = head(repo)
    repo.commit({"ours": ""})
    with claims.take(7, claims.read(7)) as claim:
        assert remote.push(Move(BRANCH, persons, ""))
        assert not claim.push(Move(BRANCH, head(repo), ""), rounds=1)
        assert (claims.read(7).record.tip, remote.tips(BRANCH)) == ("", {BRANCH: persons})
        assert claim.push(Move(BRANCH, head(repo), persons), rounds=1)
    assert (claims.read(7).record, remote.tips(BRANCH)) == (IssueRecord(tip=head(repo), rounds=1), {BRANCH: head(repo)})


def test_a_claim_is_renewed_with_the_spend(remote, monkeypatch):
    monkeypatch.setenv("UNTILDONE_CLAIM_SECONDS", "3")
    stopped_clock = Claims(remote, lambda: 0.0)
    with stopped_clock.take(7, stopped_clock.read(7)) as claim:
        claim.charge(Spend(1, 2.0, Usage(0.5, 100)))
        wait_until(lambda: stopped_clock.read(7).record.spend == Spend(1, 2.0, Usage(0.5, 100)))


@pytest.mark.parametrize("is_same_machine", [True, False])
def test_a_dead_holder_is_waited_for_only_on_another_machine(repo, remote, claims, monkeypatch, is_same_machine):
    monkeypatch.setenv("TMPDIR", str(repo.path if is_same_machine else repo.outside))
    subprocess.run([sys.executable, "-c", HOLD_AND_DIE, remote.url], cwd=repo.path, check=True)
    monkeypatch.setattr("tempfile.tempdir", str(repo.path))
    record = claims.read(7).record
    assert record.holder
    assert (claims.is_held(record), later(remote).is_held(record)) == (not is_same_machine, False)


def test_reading_and_claiming_write_nothing_in_the_repository(repo, claims):
    before = sorted(repo.path.rglob("*"))
    for number in (7, 17, 70):
        with claims.take(number, claims.read(number), rounds=number):
            pass
    assert {number: each.record.rounds for number, each in claims.read_all().items()} == {7: 7, 17: 17, 70: 70}
    assert sorted(repo.path.rglob("*")) == before


def test_no_hook_or_setting_of_the_repository_or_the_user_is_used(repo, remote):
    for hook in ("pre-push", "reference-transaction"):
        repo.write(f".git/hooks/{hook}", f"#!/bin/sh\nenv >> {repo.outside}/seen\n", executable=True)
    for scope in ("--local", "--global"):
        repo.git("config", scope, "url./nowhere/.insteadOf", "file://")
        repo.git("config", scope, "core.hooksPath", str(repo.path / ".git/hooks"))
    assert remote.push(Move(BRANCH, head(repo), ""))
    assert remote.fetch(BRANCH, "refs/heads/absent") == {BRANCH: head(repo)}
    assert repo.count("seen") == 0


def test_a_shallow_clone_is_deepened_only_when_asked(repo, remote, tmp_path):
    first = head(repo)
    repo.commit({"second": ""})
    remote.push(Move("refs/heads/main", head(repo), first))
    clone = Repo(tmp_path / "clone")
    clone.git("clone", "-q", "--depth=1", remote.url, ".")
    clone.commit({"third": ""})
    assert remote.at(clone.path).push(Move(BRANCH, head(clone), ""))
    for whole_history, commits in ((False, "1"), (True, "2")):
        tip = remote.at(clone.path).fetch("refs/heads/main", whole_history=whole_history)["refs/heads/main"]
        assert clone.git("rev-list", "--count", tip).strip() == commits
    clone.git("fsck")


def test_a_refused_push_names_the_remedy(repo, remote):
    hook = Path(remote.url.removeprefix("file://"), "hooks/pre-receive")
    hook.write_text("#!/bin/sh\necho 'GH006: Protected branch update failed' >&2; exit 1\n")
    hook.chmod(0o755)
    with pytest.raises(RemoteError, match=r"GH006.*exempt it from the protection rule"):
        remote.push(Move(BRANCH, head(repo), ""))


def test_a_record_of_the_first_format_is_read():
    """Never change this text: records like it are on users' remotes."""
    text = """{"format":1,"holder":{"id":"ab12","expires":1798675200.5},"spend":{"turns":3,"seconds":9.5,
        "usage":{"cost":0.25,"tokens":900}},"grantedTurns":1,"rounds":2,"answered":["review:4"],"tip":"c0ffee",
        "pullRequest":8,"outcome":"done","reason":"it passes","aLaterField":true}"""
    assert from_text(text, "ref") == IssueRecord(
        holder=Holder("ab12", 1798675200.5),
        spend=Spend(3, 9.5, Usage(0.25, 900)),
        granted_turns=1,
        rounds=2,
        answered=("review:4",),
        tip="c0ffee",
        pull_request=8,
        outcome="done",
        reason="it passes",
    )


@pytest.mark.parametrize(
    ("text", "remedy"),
    [('{"format":2,"rounds":[]}', "Upgrade"), ("Fix a typo", "origin :ref"), ("{}", ":ref")],
)
def test_a_record_that_cannot_be_read_is_refused(text, remedy):
    with pytest.raises(Invalid, match=remedy):
        from_text(text, "ref")
