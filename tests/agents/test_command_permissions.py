"""Which shell commands a job allows."""

import pytest

from untildone.agents.adapter import Job
from untildone.agents.command_permissions import allows as policy_allows
from untildone.agents.command_permissions import is_allowed
from untildone.contract.survey import detect_tools


@pytest.fixture
def allows(tmp_path):
    def ask(script, *checks, approved=()):
        job = Job(tmp_path / "prompt", tmp_path / "tree", tmp_path, commands=checks, approved=approved)
        return is_allowed(job, script.replace("TREE", str(job.cwd)))

    return ask


@pytest.mark.parametrize(
    ("check", "script"),
    [
        ("pytest -q", "python -m pytest tests/test_a.py -k 'a or b'"),
        ("pytest -q", "uv run pytest"),
        ("pytest -q", "./.venv/bin/pytest -x"),
        ("pytest -q", "pytest -q; echo $?"),
        ("pytest -q", 'cd TREE && pytest -q 2>&1 | tail -n 20; echo "exit: ${PIPESTATUS[0]}"'),
        ("pytest -q", "pytest -q >/dev/null 2>&1 && echo green || echo red"),
        ("pytest -q", "pytest -q | grep -E 'passed|failed' | head -3"),
        ("uv run --frozen pytest", "pytest"),
        ("MODE=ci pytest", "MODE=ci python3 -m pytest -x"),
        ("python3 -m unittest discover", "python -m unittest tests.test_a"),
        ("npx jest --ci", "node_modules/.bin/jest a.test.js"),
        ("npm test", "npm run test -- a.test.js"),
        ("cargo clippy -- -D warnings", "cargo clippy"),
        ('test "$(./count)" = 3 > log', 'test "$(./count)" = 3 > log\n'),
    ],
)
def test_a_check_is_allowed_in_its_usual_spellings(allows, check, script):
    assert allows(script, check)


@pytest.mark.parametrize(
    "script",
    [
        "",
        "pip install pytest",
        "python -c 'print(1)'",
        "uv run other.py",
        "pytest-watch",
        "ruff check",
        "pytest; rm a",
        "pytest\nrm a",
        "pytest # \\\nrm a",
        "pytest \\\\\nrm a",
        "pytest | sh",
        "pytest > a",
        "pytest 2>&1 >> a",
        "pytest &",
        "pytest $(rm a)",
        'pytest "`rm a`"',
        "pytest <(rm a)",
        "pytest 'unclosed",
        "echo $TOKEN",
        "PATH=. pytest",
        "PATH=.; pytest",
        "export PATH=.; pytest",
        "tail() { pytest; }",
        "pytest | tail /elsewhere",
        "pytest | grep --file=/elsewhere",
        "cat ~/notes",
        "cat ../notes",
        "cat {/elsewhere,}",
        "cd && pytest",
        "cd TREE-2 && pytest",
    ],
)
def test_nothing_else_is_allowed(allows, script):
    assert not allows(script, "pytest -q")


@pytest.mark.parametrize(
    ("reader", "is_filter"),
    [
        *((each, True) for each in ["tail -n 20", "head -3", "grep -A 3 -E 'a.*b'", "wc -l", "cut -c1-80"]),
        *((each, False) for each in ["tail notes", "grep a notes", "grep -r a", "grep 1 notes", "grep *"]),
    ],
)
def test_a_hook_leaves_the_reading_of_files_to_the_cli(tmp_path, reader, is_filter):
    arguments = (["pytest"], [], [str(tmp_path)], f"pytest | {reader}")
    assert policy_allows(*arguments, reads_files=True)
    assert policy_allows(*arguments, reads_files=False) is is_filter


def test_an_approved_command_is_allowed_with_exactly_its_arguments(allows):
    approved = ("pip install six 2>&1 | tail -3", "cat setup | sh")
    assert allows("pip install six && pytest", "pytest", approved=approved)
    assert allows("cat setup | sh", approved=approved)
    assert not allows("pip install six other", approved=approved)
    assert not allows("echo 'rm a' | sh", approved=approved)


@pytest.mark.parametrize(
    ("files", "check", "tools"),
    [
        ({}, "pytest", ()),
        ({"pyproject.toml": '[tool.ruff.lint.isort]\nselect = ["B"]  # flake8\n[tool.mypy]'}, "true", ("ruff", "mypy")),
        (
            {".pre-commit-config.yaml": "- id: black\r\n", "requirements.txt": "blacksheep\nflake8-x"},
            "true",
            ("black",),
        ),
        ({"Makefile": "test:\nlint:\n", "pytest.ini": ""}, "make test", ("make lint", "pytest -q")),
        ({"Makefile": "test:\n", "pytest.ini": ""}, "true", ()),
        ({"package.json": '{"scripts": {"test": "jest"}}', ".eslintrc": ""}, "npm test", ("npx eslint", "npx jest")),
    ],
)
def test_a_project_brings_its_linters_and_the_runner_behind_its_test_script(tmp_path, files, check, tools):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert detect_tools(tmp_path).beside((check,)) == tools
