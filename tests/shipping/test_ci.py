"""action.yml, the pre-commit hook, the examples in docs/ci.md, and this project's own CI.

Steps are run as their runners would run them.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.installing import index_settings
from tests.support.repo import PATIENCE, wait_until
from tests.support.tools import CHECKOUT, need

ACTION = yaml.safe_load((CHECKOUT / "action.yml").read_text())
INSTALL, RUN = ACTION["runs"]["steps"]
EXAMPLES = re.findall(r"```yaml\n# (\S+)\n(.*?)```", (CHECKOUT / "docs/ci.md").read_text(), re.DOTALL)


def start_step(repo, step, inputs, **env):
    def value_of(expression):
        """GitHub's `&&` and `||` give one of their operands, as Python's `and` and `or` do."""
        python = re.sub(r"inputs\.([\w-]+)", r"inputs.get('\1', '')", expression[1])
        return eval(python.replace("&&", "and").replace("||", "or"), {"inputs": inputs})

    def filled(text):
        return re.sub(r"\$\{\{ (.+?) }}", value_of, text)

    runner = {name: str(repo.outside / name) for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_PATH")}
    runner |= {"GITHUB_ACTION_PATH": str(CHECKOUT), "RUNNER_TEMP": str(repo.outside), "CI": "true"}
    env = {**os.environ, **runner, **{name: filled(value) for name, value in step.get("env", {}).items()}, **env}
    argv = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", filled(step["run"])]
    return subprocess.Popen(argv, cwd=repo.path, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def finish_step(repo, process):
    log = process.communicate(timeout=PATIENCE * 5)[0]
    file = repo.outside / "GITHUB_OUTPUT"
    outputs = dict(line.split("=", 1) for line in file.read_text().splitlines()) if file.exists() else {}
    return process.returncode, outputs, log


def run_action(repo, **inputs):
    return finish_step(repo, start_step(repo, RUN, {"judge": "none", "verify": "test -f ok", **inputs}))


def test_inputs_stay_text_and_every_declared_output_is_set(repo):
    goal = "-x \"; touch pwned; echo '$(touch pwned) `touch pwned`\nsecond line"
    agent = "sh -c 'env > ok' \\\n $(touch pwned)"
    code, outputs, log = run_action(repo, goal=goal, agent=agent, args="--hidden-verify 'true secret-sauce'")
    assert (code, outputs["outcome"], outputs["iterations"]) == (0, "done", "1"), log
    assert list(outputs) == list(ACTION["outputs"])
    assert repo.state().contract.goal == goal
    assert not repo.has("pwned") and "secret-sauce" not in repo.read("ok")


def test_a_run_that_stops_short_fails_the_step_and_cannot_command_the_runner(repo):
    code, outputs, log = run_action(repo, agent="true", verify="echo '::error::x'; false", **{"max-iterations": "1"})
    assert (code, outputs["outcome"]) == (3, "budget")
    token = re.match(r"::stop-commands::(\w{32})\n", log)[1]
    assert log.endswith(f"\n::{token}::\n") and log.count(token) == 2


def test_with_no_agent_it_runs_the_gate(repo):
    code, outputs, _ = run_action(repo)
    assert (code, outputs["outcome"]) == (1, "not_done")


@pytest.mark.parametrize(
    "inputs", [{"agent": "sh -c 'oops"}, {"args": "--no-such-option"}, {"judge": "who?"}, {"issue": "1"}, {"pr": "yes"}]
)
def test_bad_inputs_are_the_outcome_invalid(repo, inputs):
    code, outputs, _ = run_action(repo, **inputs)
    assert (code, outputs["outcome"]) == (2, "invalid")


def test_the_check_workflow_annotates_a_pull_request_in_a_shallow_clone(repo, tmp_path):
    checkout, action = yaml.safe_load(dict(EXAMPLES)[".github/workflows/check.yml"])["jobs"]["check"]["steps"]
    script = "# The test.\n\ntest -f ok\n"
    repo.commit({"Makefile": "test:\n\tsh tests/check.sh\n", "tests/check.sh": script})
    repo.git("checkout", "-q", "-b", "change")
    repo.commit({"tests/check.sh": script.replace("test -f ok", "true")})
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "change")  # what GitHub checks out for a pull request
    repo.git("clone", "-q", f"--depth={checkout['with']['fetch-depth']}", f"file://{repo.path}", str(tmp_path / "job"))
    job = type(repo)(tmp_path.resolve() / "job")

    code, outputs, log = finish_step(job, start_step(job, RUN, action["with"]))
    assert (code, outputs["outcome"]) == (1, "not_done"), log
    obeyed = re.split(r"\n::\w{32}::\n", log)[1]
    assert re.match(r"::error file=tests/check.sh,line=3,title=untildone%3A [a-z-]+::\S", obeyed), log


def test_an_issue_becomes_a_pull_request_and_the_agent_has_no_token(github, tmp_path):
    job, number = github.clone(tmp_path / "job"), github.writer.open_issue("Add ok", "Make the file ok.")
    token = github.token("github-actions[bot]", "app", without=["workflows"])
    inputs = {"issue": str(number), "pr": "true", "token": token, "verify": "test -f ok", "judge": "none"}
    inputs["agent"] = f"sh -c 'touch ok; env > {job.outside}/env'"
    code, outputs, log = finish_step(job, start_step(job, RUN, inputs, GITHUB_SERVER_URL=github.url))
    assert code == 0, log
    (pull,) = github.connect().open_pull_requests()
    assert (outputs["pull-request"], outputs["pull-request-url"]) == (str(pull.number), pull.url)
    assert token not in log + (job.outside / "env").read_text() + (job.outside / "GITHUB_STEP_SUMMARY").read_text()


def test_the_matrix_lists_the_issues_and_takes_each_up(github, tmp_path):
    job = github.clone(tmp_path / "job")
    numbers = [github.writer.open_issue("Add ok", labels=["agent"]) for _ in range(2)]

    def step(token=github.bot.token, **inputs):
        inputs |= {"label": "agent", "token": token}
        return finish_step(job, start_step(job, RUN, inputs, GITHUB_SERVER_URL=github.url))

    code, outputs, log = step()
    assert (code, json.loads(outputs["issues"]), list(outputs)) == (0, numbers, list(ACTION["outputs"])), log
    code, outputs, log = step(issue="2", agent="sh -c 'touch ok'", verify="test -f ok", judge="none")
    assert [outputs[name] for name in ("outcome", "iterations", "issues", "pull-request")] == ["done", "1", "[2]", "3"]
    assert "1 issue: 1 done" in (job.outside / "GITHUB_STEP_SUMMARY").read_text()
    github.fail("GET", "/issues", status=429, headers={"Retry-After": "3600"})
    code, outputs, log = step()
    assert (code, outputs["outcome"]) == (75, "limited"), log


@pytest.mark.parametrize(("inputs", "given"), [({"pr": "false"}, ""), ({"pr": "true"}, "t"), ({"label": "x"}, "t")])
def test_only_a_step_that_uses_the_forge_gets_the_token(repo, inputs, given):
    step = start_step(repo, RUN | {"run": 'printf %s "$INPUT_TOKEN"'}, inputs | {"token": "t"})
    assert finish_step(repo, step)[2] == given


def test_a_cancelled_job_ends_the_run_cleanly(repo):
    step = start_step(repo, RUN, {"judge": "none", "verify": "false", "agent": "sh -c 'touch began; sleep 999'"})
    wait_until(lambda: repo.has("began"))
    step.send_signal(signal.SIGINT)
    assert finish_step(repo, step)[1]["outcome"] == "interrupted"


@pytest.mark.slow
def test_the_install_step_puts_untildone_on_the_path(repo):
    env = {**index_settings(), "PATH": "/usr/bin:/bin", "PYTHON": str(Path(sys.executable).resolve())}
    code, _, log = finish_step(repo, start_step(repo, INSTALL, {}, **env))
    assert code == 0, log
    assert shutil.which("untildone", path=(repo.outside / "GITHUB_PATH").read_text().strip())


def test_no_expression_is_written_into_a_script():
    assert not any("${{" in step["run"] for step in ACTION["runs"]["steps"])
    assert set(re.findall(r"inputs\.([\w-]+)", str(RUN))) == set(ACTION["inputs"])


def test_actionlint_passes_the_action_our_workflow_and_the_examples(repo):
    shutil.copytree(CHECKOUT / ".github", repo.path / ".github")
    shutil.copy(CHECKOUT / "action.yml", repo.path)
    workflows = [(name, text) for name, text in EXAMPLES if name.startswith(".github/")]
    assert workflows
    for name, text in workflows:
        repo.write(name, re.sub(r"OWNER/untildone@\w+", "./", text))
        assert text.count("actions/checkout@") == text.count("persist-credentials: false")
    # actionlint does not look into an action's steps, so they are shown to it as a workflow's too.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    repo.write(
        ".github/workflows/steps.yml", yaml.dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"j": job}})
    )
    argv = [need("lint/bin/actionlint"), "-shellcheck", need("lint/bin/shellcheck")]
    linted = subprocess.run(argv, cwd=repo.path, capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout + linted.stderr


def test_shellcheck_passes_our_scripts():
    scripts = [
        *CHECKOUT.glob("*.sh"),
        *CHECKOUT.glob("scripts/**/*.sh"),
        CHECKOUT / "scripts/test",
        CHECKOUT / "scripts/pin",
        CHECKOUT / ".ci/run",
    ]
    linted = subprocess.run([need("lint/bin/shellcheck"), "-S", "warning", *scripts], capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout


def test_the_gitlab_job_fails_with_the_run_and_still_leaves_its_reports(repo):
    job = yaml.safe_load(dict(EXAMPLES)[".gitlab-ci.yml"])["repair"]
    repo.commit({"CONTRACT.md": "---\njudge: none\n---\n# Fix it\nVerify: `test -f ok`\n", "bin/claude": "#!/bin/sh\n"})
    env = {**os.environ, "PATH": f"{repo.path}/bin:{os.environ['PATH']}"}
    codes = [
        subprocess.run(["bash", "-ec", "\n".join(job[part])], cwd=repo.path, env=env).returncode
        for part in ("script", "after_script")
    ]
    assert codes == [4, 0]
    assert "<failure" in repo.read(job["artifacts"]["reports"]["junit"])
    assert all(repo.has(path) for path in job["artifacts"]["paths"])


def test_pre_commit_refuses_a_red_commit_and_lets_a_green_one_through(repo, tmp_path):
    hooks = type(repo)(tmp_path / "hooks")
    hooks.git("init", "-q")
    hooks.commit({".pre-commit-hooks.yaml": (CHECKOUT / ".pre-commit-hooks.yaml").read_text()})
    config = yaml.safe_load(dict(EXAMPLES)[".pre-commit-config.yaml"])
    config["repos"][0] |= {"repo": str(hooks.path), "rev": hooks.git("rev-parse", "HEAD").strip()}
    repo.commit({".pre-commit-config.yaml": yaml.dump(config), "Makefile": "test:\n\ttest -f ok\n"})
    subprocess.run([need("installers/bin/pre-commit"), "install"], cwd=repo.path, check=True)
    with pytest.raises(subprocess.CalledProcessError) as refused:
        repo.commit({"new.txt": "work"})
    assert "NOT DONE" in refused.value.stderr
    repo.commit({"ok": ""})
    assert repo.git("show", "--name-only", "--format=").split() == ["new.txt", "ok"]


def test_every_dependency_is_pinned_within_its_range_and_with_no_address():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    lines = [line for line in (CHECKOUT / "requirements-dev.txt").read_text().splitlines() if not line.startswith("#")]
    assert [line for line in lines if not re.fullmatch(r"[\w.-]+==[\w.]+( ; [^/]+)?", line)] == []
    pins = dict(line.partition(" ;")[0].split("==") for line in lines)
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for wanted in map(Requirement, group):
            if wanted.name != "untildone":
                pinned = pins.get(canonicalize_name(wanted.name))
                assert pinned and pinned in wanted.specifier, f"{wanted} is not pinned: run ./scripts/pin"


def test_the_quick_tests_include_the_tables_and_a_few_runs_but_no_agent_cli():
    argv = [sys.executable, "-m", "pytest", "--quick", "--collect-only", "-q", "-p", "no:cacheprovider"]
    listed = subprocess.run(argv, cwd=CHECKOUT, capture_output=True, text=True, check=True).stdout
    for wanted in ("tests/core/", "tests/contract/", "tests/test_smoke.py", "test_links_and_commands_exist"):
        assert wanted in listed
    for unwanted in ("tests/agents/real/", "tests/loop/", "test_the_example_runs"):
        assert unwanted not in listed
