"""`untildone init`, and each ready contract taken from there to a proved ending."""

import json
import shlex

import pytest

from tests.support.repo import judge_saying
from untildone.contract.load import load_in_full
from untildone.contract.starters import STARTERS, Fitting, fitted
from untildone.contract.survey import detect_lint, detect_tests
from untildone.system.paths import bundled

FILES = {
    "Makefile": "test:\n\tfor each in tests/*.sh; do sh $$each || exit; done\nlint:\n\t! grep -q messy app.txt\n",
    "tests/test_app.sh": "grep -q works app.txt\n",
    "app.txt": "works, messy\n",
}
ADD_TEST = "echo 'grep -q new app.txt' > tests/test_new.sh"
# kind: (options of init, the agent, the criteria that the judge rules on, turns)
JOBS = {
    "fix-tests": ((), "echo works > app.txt", "", 1),
    "feature": (("--goal", "Say new"), f"{ADD_TEST}; echo new >> app.txt", "C1 C2 C3", 1),
    "bugfix": (("--goal", "No new"), f"[ $UNTILDONE_TASK = red ] && {ADD_TEST} || echo new >> app.txt", "C1 C2", 2),
    "migration": (("--goal", "From messy to tidy"), "echo works, tidy > app.txt", "C1 C2 C3", 1),
    "lint": ((), "echo works > app.txt", "", 1),
    "research": (("--goal", "Why?"), "echo Because. > RESEARCH.md; echo stray > app.txt", "C2 C3 C4 C5", 1),
    "optimize": (("--measure", "wc -c < app.txt", "--direction", "lower"), "echo works > app.txt", "C1", 1),
    "punchlist": ((), "echo 'Run make test.' >> README.md", "", 1),
    "bughunt": ((), "printf 'NO BUGS FOUND\\nEND OF REPORT\\n'", "", 1),
}


def test_every_ready_contract_is_offered_and_has_a_job_here(repo):
    shipped = {file.stem for file in bundled("contracts").glob("*.md")}
    assert shipped == set(JOBS) == set(repo.run("init", "--list", "--json").json)


@pytest.mark.parametrize("kind", STARTERS)
def test_a_ready_contract_is_valid_as_shipped_and_none_of_it_is_lost(kind):
    loaded = load_in_full(bundled("contracts"), f"{kind}.md", {})
    assert loaded.left_out == []
    assert loaded.contract.constraints
    assert "<!--" not in loaded.contract.instructions


@pytest.mark.parametrize("kind", JOBS)
def test_from_init_to_done(repo, kind):
    options, agent, judged, turns = JOBS[kind]
    repo.commit(FILES | ({"app.txt": "broken\n"} if kind == "fix-tests" else {}))
    assert repo.run("init", kind, *options).code == 0
    judge = [] if kind == "bughunt" else ["--judge-cmd", judge_saying(**dict.fromkeys(judged.split(), "pass"))]
    ran = repo.run("wrap", "--json", "--max-iterations", turns, *judge, "--", "sh", "-c", agent)
    assert ran.ending == (0, "done", turns)
    assert repo.state().contract.constraints[0].split("\n")[0] in repo.prompts()[0]
    if kind == "research":
        assert "Because." in (repo.outside / "judge-prompt").read_text()
        assert repo.read("app.txt") == FILES["app.txt"]


@pytest.mark.parametrize(
    ("files", "tests", "lint"),
    [
        ({"Makefile": "test: build\nlint:\n", "go.mod": ""}, "make test", "make lint"),
        ({"Makefile": "test := 1\n", "go.mod": ""}, "go test ./...", "go vet ./..."),
        ({"package.json": '{"scripts": {"test": "jest"}}', "pnpm-lock.yaml": ""}, "pnpm run test", None),
        ({"package.json": '\ufeff{"scripts": {"test": "jest", "lint": "eslint"}}'}, "npm test", "npm run lint"),
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}'}, None, None),
        ({"package.json": "[not json"}, None, None),
        ({"pyproject.toml": "[tool.pytest]\n[tool.ruff]", "uv.lock": ""}, "uv run pytest -q", "uv run ruff check ."),
        ({"tests/test_a.py": "class A(TestCase): ..."}, "python3 -m unittest discover -s tests", None),
        ({"test_a.py": "def test_a(): ..."}, "pytest -q", None),
        ({"scripts/test": "", "pytest.ini": ""}, "bash scripts/test", None),
    ],
)
def test_the_proposal_follows_the_repository(repo, files, tests, lint):
    for name, content in files.items():
        repo.write(name, content)
    assert [each and each.command for each in (detect_tests(repo.path), detect_lint(repo.path))] == [tests, lint]


@pytest.mark.parametrize("kind", STARTERS)
@pytest.mark.parametrize("goal", ["Done when", "Verify: `rm x`", "C# *and* <b>", "two\nlines", "é: #1 \\1"])
def test_any_goal_and_command_read_back_as_given(tmp_path, kind, goal):
    verify = "! grep -q \"`cat a`\" 'b #c'" if STARTERS[kind].verify else ""
    text = fitted(kind, Fitting(goal=goal, verify=verify, checklist="TODO.md"))
    contract = load_in_full(tmp_path, "CONTRACT.md", {}, source=text).contract
    assert (contract.goal, contract.verify_command or "") == (goal, verify)


def test_it_runs_nothing_and_overwrites_nothing(repo):
    repo.commit({"Makefile": "test:\n\ttouch ran\n", "TODO.md": "- [ ] mine\n"})
    wrote = repo.run("init", "punchlist", "--json").json
    assert wrote == {"kind": "punchlist", "files": ["CONTRACT.md"], "verifyCommand": "make test"}
    assert "is here already" in repo.run("init").err
    assert "wrap --contract jobs/a.md --" in repo.run("init", "-o", "jobs/a.md").out
    assert repo.git("status", "--porcelain") == "?? CONTRACT.md\n?? jobs/\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give --verify CMD"),
        (["poem"], "Choose one of fix-tests"),
        (["research", "--verify", "true"], "no use for --verify"),
        (["optimize", "--verify", "true", "--measure", "x"], "which way is better"),
        (["--verify", "a\nb"], "one line"),
        (["--verify", "true", "-o", "c.yaml"], "End it in .md"),
    ],
)
def test_a_refusal_writes_nothing(repo, arguments, message):
    ran = repo.run("init", "--json", *arguments)
    assert (ran.code, message in json.dumps(ran.json)) == (2, True)
    assert repo.git("status", "--porcelain") == ""


def test_it_says_what_is_guarded_and_offers_options_that_work_as_printed(repo):
    package = {"scripts": {"test": "jest", "start": "node app.js"}, "dependencies": {"express": "5"}}
    repo.commit({"package.json": json.dumps(package)})
    shown = repo.run("init", "feature").out
    assert "a pass must also hold with the originals" in shown
    offered = [word for line in shown.splitlines() if line.startswith("  --") for word in shlex.split(line)]
    contract = repo.run("wrap", "--dry-run", "--json", "--judge-cmd", "true", *offered, "--", "true").json["contract"]
    assert (contract["knownFailures"], contract["services"][0]["run"]) == (["*"], "PORT=$UNTILDONE_PORT npm start")
    assert "--allow-edit package.json" in repo.run("init", "migration", "--output", "other.md").out


def test_a_feature_is_offered_judge_runs(repo):
    assert "--judge-runs" in repo.run("init", "feature", "--goal", "Add a flag").out
    assert "judgeRuns" not in repo.read("CONTRACT.md")
