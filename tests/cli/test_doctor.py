import shutil

import pytest

from tests.support.real_agents import AGENTS, program


@pytest.fixture
def doctor(repo):
    """Runs with a PATH that holds git, bash and whatever the test scripts, and so no agent of this machine's."""
    for name in ("git", "bash"):
        (repo.outside / name).symlink_to(shutil.which(name))

    def examine(env=None, **scripts):
        for name, script in scripts.items():
            (repo.outside / name).unlink(missing_ok=True)
            if script:
                (repo.outside / name).write_text(f"#!/bin/sh\n{script}\n")
                (repo.outside / name).chmod(0o755)
        ran = repo.run("doctor", "--json", env={"PATH": str(repo.outside), **(env or {})})
        found = {each["subject"]: each for each in ran.json["checks"]}
        assert all(each["remedy"] for each in found.values() if each["status"] in ("warn", "fail"))
        assert ran.code == int(any(each["status"] == "fail" for each in found.values()))
        return {subject: f"{each['status']}: {each['detail']} {each['remedy']}" for subject, each in found.items()}

    return examine


def test_a_machine_with_no_agent_is_still_ready(doctor, repo):
    found = doctor()
    assert {subject: text.partition(":")[0] for subject, text in found.items()} == {
        "git": "ok",
        "agents": "warn",
        "state": "ok",
        "contract": "absent",
        "judge": "ok",
        "isolate": "absent",
    }
    assert "untildone init" in repo.run("doctor", env={"PATH": str(repo.outside)}).out


def test_the_pinned_clis_are_the_tested_versions(doctor, repo):
    quiet = {"DISABLE_AUTOUPDATER": "1", "DISABLE_TELEMETRY": "1", "PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
    found = doctor({"PATH": f"{program('claude').parent}:{repo.outside}", **quiet})
    assert all("the tested version" in found[name] for name in AGENTS), found


def test_other_versions_and_broken_clis_are_warned_of(doctor):
    found = doctor(claude="echo '1.0.3 (Claude Code)'", codex="echo codex-cli 0.1000.0", pi="echo node 20.1; exit 1")
    assert found["claude"].startswith("warn: 1.0.3 is older")
    assert found["codex"].startswith("warn: 0.1000.0 is newer")
    assert found["pi"].startswith("warn: `pi --version` failed: node 20.1")


@pytest.mark.parametrize("git", [None, "echo git version 2.9.1"])
def test_a_missing_or_old_git_fails(doctor, git):
    assert doctor(git=git)["git"].startswith("fail")


def test_a_state_folder_that_cannot_be_made_fails(doctor, repo):
    assert doctor({"UNTILDONE_STATE_DIR": str(repo.write("file") / "state")})["state"].startswith("fail")


def test_the_contract_and_its_judge_are_checked(doctor, repo):
    repo.write("contract.yaml", "verifyCommand: make\njudge: anthropic/some-model\n")
    found = doctor()
    assert found["contract"].startswith("ok: contract.yaml")
    assert found["judge"].startswith("fail") and "ANTHROPIC_API_KEY" in found["judge"]
    repo.write("contract.yaml", "verifyComand: make\n")
    assert doctor()["contract"].startswith("fail: contract.yaml:1")
