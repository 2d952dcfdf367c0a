"""Bad input, and the shape of what `wrap` prints."""

import json

import pytest

from untildone.cli.main import SECTIONS

AGENT = ("--", "sh", "-c", "echo >> $OUT/calls")
GOOD = ("--verify", "false", "--judge", "none")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (GOOD, "No agent command"),
        (("--judge", "none", *AGENT), "nothing to check"),
        (("--verify", "false", *AGENT), "--judge none"),
        (("--contract", "absent.md", *AGENT), "Cannot read absent.md"),
        (("--criterion", "nice", "--judge", "none", *AGENT), "Only a judge can decide C1"),
        ((*GOOD, "--max-iterations", "0", *AGENT), "--max-iterations must be a whole number from 1 to 20,000"),
        ((*GOOD, "--max-time", "soon", *AGENT), "Write 90s"),
        ((*GOOD, "--max-cost", "nan", *AGENT), "amount of dollars"),
        ((*GOOD, "--lane", "../up", *AGENT), "--lane"),
        ((*GOOD, "--frobnicate", *AGENT), "No such option"),
        (("--verify", "no-such-runner -q | tail", "--judge", "none", *AGENT), "no-such-runner is not installed"),
        (("--verify", "", "--judge", "none", *AGENT), "is empty"),
    ],
)
def test_bad_input_gets_one_message_before_anything_is_spent(repo, arguments, cause):
    ran = repo.run("wrap", "--json", "--quiet", *arguments)
    assert ran.ending == (2, "invalid", 0)
    assert (cause in ran.err, len(ran.err.splitlines())) == (True, 1), ran.err
    assert (repo.count("calls"), repo.folders()) == (0, [])


def test_an_agent_that_is_not_installed_is_an_agent_error(repo):
    ran = repo.run("wrap", "--json", *GOOD, "--", "no-such-agent")
    assert (ran.ending, "no-such-agent was not found" in ran.err) == ((6, "agent_error", 0), True)


def test_a_verify_script_that_the_tree_lacks_is_only_red(repo):
    assert repo.wrap("printf '#!/bin/sh\\n' > check.sh; chmod +x check.sh", verify="./check.sh").code == 0


def test_json_is_one_object_with_the_published_keys(repo):
    repo.write("contract.yaml", "doneCriteria:\n  - {text: it is there, exists: ok}\n")
    ran = repo.wrap("echo noise; touch ok", verify=None)
    result = json.loads(ran.out)
    assert list(result)[:8] == ["schema", "run", "outcome", "exitCode", "reason", "iterations", "costUsd", "criteria"]
    assert (result["schema"], result["costUsd"]) == (1, None)
    assert result["criteria"] == [{"id": "C1", "text": "it is there", "status": "pass", "evidence": "ok exists"}]


def test_quiet_prints_nothing_on_success_and_the_report_otherwise(repo):
    quiet = ("wrap", "--quiet", "--judge", "none", "--verify", "test -f ok", "--")
    failed = repo.run(*quiet, "true")
    assert ("untildone resume" in failed.out, failed.err) == (True, "")
    passed = repo.run(*quiet, "touch", "ok")
    assert (passed.code, passed.out, passed.err) == (0, "", "")


def test_our_own_bug_is_exit_70_with_a_log_and_no_traceback(repo, scratch_environment):
    repo.wrap("true")
    (repo.folders()[-1].path / "lock").unlink()
    (repo.folders()[-1].path / "lock").mkdir()
    ran = repo.wrap("true")
    assert (ran.ending, "Traceback" in ran.err) == ((70, "internal_error", 0), False)
    assert "IsADirectoryError" in (scratch_environment / "state/errors.log").read_text()


@pytest.mark.parametrize("command", [name for section in SECTIONS.values() for name in section])
def test_every_command_has_help(repo, command):
    ran = repo.run(command, "--help")
    assert (ran.code, ran.out.startswith(f"Usage: untildone {command}")) == (0, True)


def test_help_leads_with_what_a_newcomer_needs_and_lists_each_option_once(repo):
    flags = [line.split()[0] for line in repo.run("wrap", "--help").out.splitlines() if line.startswith("  --")]
    assert flags[:6] == ["--verify", "--goal", "--max-cost", "--branch", "--isolate", "--dry-run"]
    assert len(flags) == len(set(flags)) > 50
