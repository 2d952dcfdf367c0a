"""The printed jobs, run as their schedulers would run them."""

import os
import plistlib
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.model_server import ModelServer
from tests.support.real_agents import KEY, aim, write_in_home
from tests.support.repo import Repo
from untildone.commands.job_environment import missing_login

AWKWARD = r"""100% of "it's" $HOME `id` \% a\\b ;#é"""
WRAP = ("--verify", "test -f ok", "--judge", "none", "--", "my-agent", AWKWARD, "")


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An awkwardly named folder, and an agent that only the user's own PATH finds."""
    made = Repo(tmp_path.resolve() / "it's 100% mine")
    agent = made.outside / "my-agent"
    agent.write_text('#!/bin/sh\nprintf "%s|" "$@" > ok\n')
    agent.chmod(0o755)
    monkeypatch.setenv("PATH", f"{made.outside}:{os.environ['PATH']}")
    return made


def bare():
    return {"cwd": "/", "env": {"HOME": os.environ["HOME"], "PATH": "/usr/bin:/bin"}, "capture_output": True}


@pytest.mark.parametrize("unescaped", [r"\\(%)", r"\\([%\\])"], ids=["cronie", "vixie"])
def test_the_cron_line_runs_in_a_bare_environment(project, unescaped):
    (line,) = project.run("schedule", *WRAP).out.splitlines()
    command = line.split(" ", 5)[5]
    assert "%" not in re.sub(r"\\.", "", command)  # cron would end the command there
    ran = subprocess.run(["/bin/sh", "-c", re.sub(unescaped, r"\1", command)], **bare())
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, b"", b"")
    assert project.read("ok") == f"{AWKWARD}||"
    assert project.state().lifecycle.ending.outcome == "done"  # in the state folder that the user's shell has


def test_the_launchd_job_runs(project):
    job = plistlib.loads(project.run("schedule", "--format", "launchd", "--at", "3:30", *WRAP).out.encode())
    assert job["StartCalendarInterval"] == [{"Hour": 3, "Minute": 30}]
    subprocess.run(job["ProgramArguments"], cwd=job["WorkingDirectory"], env=job["EnvironmentVariables"], check=True)
    assert project.read("ok") == f"{AWKWARD}||"


def test_the_systemd_units_are_quoted_for_systemd(project):
    out = project.run("schedule", "--format", "systemd", "--goal", "two\nlines", *WRAP).out
    assert r'''my-agent "100%% of \"it's\" $$HOME `id` \\%% a\\\\b ;#é" ""''' in out
    assert r'--goal "two\x0alines"' in out
    units = re.findall(r"^# \S+/(\S+)\n((?:[^#\n].*\n|\n)+)", out, re.MULTILINE)
    assert [name.rpartition(".")[2] for name, _ in units] == ["service", "timer"]
    if sys.platform == "linux" and shutil.which("systemd-analyze"):
        files = [project.write(name, text) for name, text in units]
        verified = subprocess.run(["systemd-analyze", "verify", *files], capture_output=True, text=True)
        assert (verified.returncode, verified.stderr) == (0, "")


@pytest.mark.parametrize(
    ("when", "cron", "systemd", "launches"),
    [
        ((), "0 * * * *", "00/1:00:00", 1),
        (("--every", "15m"), "*/15 * * * *", "*:00/15:00", 4),
        (("--every", "6h"), "0 */6 * * *", "00/6:00:00", 4),
        (("--at", "23:05"), "5 23 * * *", "23:05:00", 1),
    ],
)
def test_times(project, when, cron, systemd, launches):
    def printed(kind):
        return project.run("schedule", "--format", kind, *when, *WRAP).out

    assert printed("cron").startswith(f"{cron} cd ")
    assert f"OnCalendar=*-*-* {systemd}\n" in printed("systemd")
    assert len(plistlib.loads(printed("launchd").encode())["StartCalendarInterval"]) == launches


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--every", "7m"), "must divide"),
        (("--every", "90m"), "must divide"),
        (("--every", "often"), "--every"),
        (("--at", "25:00"), "24-hour"),
        (("--at", "3:00", "--every", "1h"), "Keep one"),
        (("--goal", "two\nlines"), "line break"),
        (("--max-time", "soon"), "--max-time"),
    ],
)
def test_a_job_that_would_fail_is_not_printed(project, options, cause):
    ran = project.run("schedule", *options, *WRAP)
    assert (ran.code, ran.out) == (2, "")
    assert cause in ran.err


def test_keys_are_named_and_never_printed(project):
    ran = project.run("schedule", *WRAP, env={"ANTHROPIC_API_KEY": "hunter2hunter2"})
    assert "ANTHROPIC_API_KEY" in ran.err
    assert "hunter2" not in ran.out + ran.err
    assert not project.folders()


SETTINGS = {
    "USER": "someone",
    "https_proxy": "http://127.0.0.1:3128",
    "NO_PROXY": "localhost,.example",
    "NODE_EXTRA_CA_CERTS": "/etc/my certs.pem",
    "SSL_CERT_FILE": "/etc/ca.pem",
    "CLAUDE_CODE_CLIENT_KEY": "/etc/client.key",
    "CLAUDE_CODE_USE_BEDROCK": "1",
    "ANTHROPIC_BEDROCK_BASE_URL": "http://127.0.0.1:4000/bedrock",
    "ANTHROPIC_DEFAULT_SONNET_MODEL": "arn:aws:bedrock:eu-west-1:1:inference-profile/a",
    "AWS_REGION": "eu-west-1",
    "AWS_PROFILE": "work",
    "CLAUDE_CODE_USE_VERTEX": "1",
    "ANTHROPIC_VERTEX_PROJECT_ID": "mine",
    "CLOUD_ML_REGION": "global",
    "GOOGLE_APPLICATION_CREDENTIALS": "/etc/account.json",
}
SECRETS = {
    "HTTPS_PROXY": "http://me:hunter@127.0.0.1:3128",
    "HTTP_PROXY": "me:hunter@127.0.0.1:3128",
    "ALL_PROXY": "socks5://hunter@127.0.0.1",
    "OLLAMA_BASE_URL": "http://127.0.0.1/v1?key=hunter",
    "OPENROUTER_BASE_URL": "http://127.0.0.1/hunter2/v1",
    "CLAUDE_CODE_OAUTH_TOKEN": "hunter",
    "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE": "hunter's $HOME",
    "ANTHROPIC_CUSTOM_HEADERS": "X-Key: hunter",
    "AWS_SECRET_ACCESS_KEY": "hunter",
    "AWS_BEARER_TOKEN_BEDROCK": "hunter",
    "UNTILDONE_HOOK_TOKEN": "hunter",
    "UNTILDONE_NOTIFY": "true http://me:hunter2@127.0.0.1",
}


def follow_the_advice(ran, variables):
    file = Path(re.search(r"write NAME='value' in (.+), and run", ran.err)[1])
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(f"{name}={shlex.quote(value)}\n" for name, value in variables.items()))


def run_as_cron(ran):
    return subprocess.run(["/bin/sh", "-c", ran.out.split(" ", 5)[5].replace(r"\%", "%")], text=True, **bare())


def run_as_launchd(ran):
    job = plistlib.loads(ran.out.encode())
    return subprocess.run(job["ProgramArguments"], cwd=job["WorkingDirectory"], env=job["EnvironmentVariables"])


@pytest.mark.parametrize(("kind", "run"), [("cron", run_as_cron), ("launchd", run_as_launchd)])
def test_settings_are_carried_and_secrets_are_named_and_read_from_a_file(project, kind, run):
    wrap = ("--verify", "test -f ok", "--judge", "none", "--", "sh", "-c", "env > ok")
    ran = project.run("schedule", "--format", kind, *wrap, env=SETTINGS | SECRETS | {"UNRELATED": "1"})
    assert "hunter" not in ran.out + ran.err
    assert set(re.search(r"may hold secrets: (.*)\.", ran.err)[1].split(", ")) == set(SECRETS)
    follow_the_advice(ran, SECRETS)
    assert run(ran).returncode == 0
    seen = dict(line.partition("=")[::2] for line in project.read("ok").splitlines())
    expected = {name: value for name, value in (SETTINGS | SECRETS).items() if not name.startswith("UNTILDONE_")}
    assert {name: seen.get(name) for name in expected} == expected and "UNRELATED" not in seen


def test_a_job_runs_without_the_file_of_secrets(project):
    ran = project.run("schedule", *WRAP, env={"OTHER_API_KEY": "hunter"})
    assert run_as_cron(ran).returncode == 0 and project.read("ok") == f"{AWKWARD}||"


def test_the_real_claude_works_from_cron_once_it_has_what_was_named(repo):
    with ModelServer([{"write": "ok", "content": ""}, {"text": "Done."}]) as model:
        env = aim("claude", model)
        ran = repo.run("schedule", "--verify", "test -f ok", "--judge", "none", "--", "claude", env=env)
        named = re.search(r"may hold secrets: (.*)\.", ran.err)[1].split(", ")
        assert named == ["ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"] and KEY not in ran.out
        assert "DISABLE_TELEMETRY=1" in ran.out
        follow_the_advice(ran, {name: env[name] for name in named})
        job = run_as_cron(ran)
    assert (job.returncode, job.stderr) == (0, "") and repo.has("ok")


def test_a_secret_in_an_argument_gets_a_warning(project):
    ran = project.run("schedule", "--notify", "curl -x http://me:hunter2@127.0.0.1 localhost", *WRAP)
    assert ran.code == 0 and "shows the secret" in ran.err and "schedule.env" in ran.err and "hunter" not in ran.err


def test_a_missing_token_is_named(project, monkeypatch):
    (project.outside / "claude").symlink_to("my-agent")
    monkeypatch.setattr(sys, "platform", "linux")
    assert "no saved login" in missing_login("claude", "systemd")
    assert "CODEX_API_KEY" in missing_login("codex", "cron")
    monkeypatch.setattr(sys, "platform", "darwin")
    assert "keychain" in missing_login("claude", "cron") and not missing_login("claude", "launchd")

    def warnings(**env):
        return project.run("schedule", "--verify", "test -f ok", "--judge", "none", "--", "claude", env=env).err

    assert "CLAUDE_CODE_OAUTH_TOKEN, from `claude setup-token`" in warnings()
    assert "warning" not in warnings(CLAUDE_CODE_USE_BEDROCK="1")
    write_in_home(".claude/.credentials.json", {})
    assert "warning" not in warnings()


def test_a_job_for_the_queue_takes_its_token_from_the_file(github, tmp_path):
    clone = github.clone(tmp_path / "clone")
    github.writer.open_issue("Add ok", labels=["it's ready"])
    queue = ("--label", "it's ready", "--verify", "test -f ok", "--judge", "none", "--jobs", "2")
    ran = clone.run("schedule", *queue, "--", "sh", "-c", "touch ok", env=github.environment)
    assert "GH_ENTERPRISE_TOKEN" in ran.err and github.bot.token not in ran.out + ran.err
    secrets = Path(re.search(r"in (\S+/schedule.env)", ran.err)[1])
    secrets.parent.mkdir(parents=True, exist_ok=True)
    secrets.write_text(f"GH_ENTERPRISE_TOKEN='{github.bot.token}'\n")
    job = subprocess.run(["/bin/sh", "-c", ran.out.split(" ", 5)[5]], **bare())
    assert (job.returncode, job.stdout) == (0, b""), job.stderr
    assert len(github.connect().open_pull_requests()) == 1

    assert f"needs a token for {github.url}" in clone.run("schedule", *queue, "--", "true").err
    assert "does not go with `queue`" in clone.run("schedule", *queue, "--branch", "b", "--", "true").err
