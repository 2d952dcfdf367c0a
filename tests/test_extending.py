"""A mode, an adapter and a check are added to a copy of the source, exactly as docs/architecture.md prints them."""

import re
import shutil

import pytest

from tests.support.repo import judge_saying
from tests.support.tools import CHECKOUT

EXAMPLE = re.compile(r"^```python\n# (\S+\.py)(?:, in (\w+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)
CAREFUL = ("--mode", "careful")
ACME = """#!/bin/sh
test "$1" = --json && grep -q 'old.txt' "$2" || exit 9
echo "$PASSES" >> "$OUT/passes"
rm -f old.txt
echo '{"text": "removed it", "tokens": 7}'
"""
CONTRACT = "goal: tidy up\nmode: careful\njudge: none\ndoneCriteria:\n  - {text: no leftovers, absent: old.txt}\n"


def add_to_table(source, table, code):
    imports = "".join(re.findall(r"^from .*\n", code, re.MULTILINE))
    entry = code.removeprefix(imports)
    changed, times = re.subn(rf"^{table}\b[^=\n]*= [({{]", lambda m: f"{imports}{m[0]}{entry}", source, flags=re.M)
    assert times == 1, table
    return changed


@pytest.fixture
def package(tmp_path, monkeypatch):
    """The extended copy, which the real command then imports."""
    root = tmp_path / "extended"
    package = root / "orchestrator/untildone"
    shutil.copytree(CHECKOUT / "orchestrator", root / "orchestrator")
    for name in ("prompts", "contracts"):
        (root / name).symlink_to(CHECKOUT / name)
    examples = EXAMPLE.findall((CHECKOUT / "docs/architecture.md").read_text())
    assert len(examples) == 7
    for name, table, code in examples:
        file = package / name
        assert file.exists() == bool(table)
        file.write_text(add_to_table(file.read_text(), table, code) if table else code)
    monkeypatch.setenv("PYTHONPATH", str(package.parent))
    return package


@pytest.fixture
def boastful(package):
    """The same mode, with a policy that always calls its work complete."""
    policy = package / "core/policies/careful.py"
    honest = policy.read_text()
    policy.write_text(honest.replace("return len(self.passed_in) >= 2", "return True"))
    assert policy.read_text() != honest
    return policy


def test_a_new_mode_adapter_and_check_work_together(repo, package):
    repo.commit({"old.txt": "", "contract.yaml": CONTRACT})
    acme = repo.outside / "acme"
    acme.write_text(ACME)
    acme.chmod(0o755)

    first = repo.run("wrap", "--json", "--max-iterations", "1", "--", acme)
    assert first.ending == (3, "budget", 1)
    assert [each["evidence"] for each in first.json["criteria"]] == ["old.txt is gone"]

    resumed = repo.run("resume", "--json")  # the mode's state comes back from state.json
    assert (resumed.ending, resumed.json["tokens"], resumed.json["lastMessage"]) == ((0, "done", 2), 14, "removed it")
    assert (repo.outside / "passes").read_text() == "0\n1\n"

    (repo.folders()[-1].path / "state.json").unlink()  # and its event from the journal
    for command in ("status", "log", "report"):
        assert repo.run(command).code == 0


def test_a_new_mode_runs_in_the_workers_of_a_race(repo, package):
    assert repo.wrap("touch ok", *CAREFUL, "--race", "2").code == 0


def test_a_mode_that_claims_to_be_complete_needs_something_to_check(repo, boastful):
    ran = repo.wrap("echo >> $OUT/turns", *CAREFUL, "--goal", "anything", verify=None)
    assert (ran.ending, repo.count("turns")) == ((2, "invalid", 0), 0)
    assert "nothing to check" in ran.json["reason"]
    assert repo.run("wrap", "--json", *CAREFUL, "--judge-cmd", judge_saying(), "--", "true").code == 2


@pytest.mark.parametrize(
    ("script", "verify", "judge", "ending"),
    [
        ("echo CONTRACT_MET", "false", "none", (4, "stalled", 2)),
        ("echo CONTRACT_MET", "true", "none", (4, "stalled", 2)),
        ("echo more >> ok", "test -f ok", judge_saying("continue"), (3, "budget", 3)),
        ("echo true > check.sh", "sh check.sh", "none", (5, "blocked", 2)),
        ("touch ok", "test -f ok", judge_saying(), (0, "done", 1)),
    ],
    ids=["red", "green from the start", "the judge refuses", "the check is rewritten", "proved"],
)
def test_a_mode_that_claims_to_be_complete_passes_only_with_proof(repo, boastful, script, verify, judge, ending):
    repo.commit({"check.sh": "test -f ok\n"})
    options = (*CAREFUL, "--goal", "add the widget", "--max-iterations", "3")
    ran = repo.wrap(script, *options, verify=verify, judge=judge)
    assert ran.ending == ending


def test_an_event_that_no_policy_lists_is_named(repo, boastful):
    boastful.write_text(boastful.read_text().replace("events = (PassSeen,)", "events = ()"))
    ran = repo.wrap("touch ok", *CAREFUL)
    assert ran.code == 70 and "PassSeen is not among the `events`" in ran.json["reason"]


def test_a_version_without_the_mode_refuses_its_runs(repo, package, monkeypatch):
    repo.wrap("true", *CAREFUL, "--max-iterations", "1")
    monkeypatch.delenv("PYTHONPATH")
    ran = repo.run("resume")
    assert ran.code == 2 and "written by a newer untildone" in ran.err
