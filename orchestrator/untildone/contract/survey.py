"""A look at a repository's files, to propose its test and lint commands. Nothing is run."""

import contextlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from untildone.contract.files import read_text
from untildone.errors import Invalid


class Proposal(NamedTuple):
    command: str
    because: str  # the file that suggests it


_RUNNERS = {
    "Makefile": "make",
    "makefile": "make",
    "GNUmakefile": "make",
    "justfile": "just",
    "Justfile": "just",
}
_NODE_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_PYTHON_LOCKS = {
    "uv.lock": "uv run ",
    "poetry.lock": "poetry run ",
    "pdm.lock": "pdm run ",
    ".venv/bin": ".venv/bin/",
}
_PYTHON_SETTINGS = (
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
    "requirements.txt",
    "requirements-dev.txt",
)
_PYTHON_TESTS = (
    "test_*.py",
    "*_test.py",
    "test*/test_*.py",
    "test*/*/test_*.py",
    "*/tests/test_*.py",
)
# file: (tests, lint)
_TOOLCHAINS = {
    "Cargo.toml": ("cargo test", "cargo clippy --all-targets -- -D warnings"),
    "go.mod": ("go test ./...", "go vet ./..."),
    "gradlew": ("./gradlew test", ""),
    "build.gradle*": ("gradle test", ""),
    "mvnw": ("./mvnw -q test", ""),
    "pom.xml": ("mvn -q test", ""),
    "*.sln": ("dotnet test", "dotnet format --verify-no-changes"),
    "*.csproj": ("dotnet test", "dotnet format --verify-no-changes"),
    "mix.exs": ("mix test", "mix format --check-formatted"),
    "deno.json*": ("deno test", "deno lint"),
    "Package.swift": ("swift test", ""),
    "build.zig": ("zig build test", ""),
    ".rspec": ("bundle exec rspec", ""),
    ".rubocop.yml": ("", "bundle exec rubocop"),
    "phpunit.xml*": ("vendor/bin/phpunit", ""),
    "CMakeLists.txt": (
        "cmake -B build && cmake --build build && ctest --test-dir build --no-tests=error",
        "",
    ),
}


def propose_tests(folder: Path) -> Proposal | None:
    return next(_proposals(folder, "test"), None)


def propose_lint(folder: Path) -> Proposal | None:
    return next(_proposals(folder, "lint"), None)


def _proposals(folder: Path, job: str) -> Iterator[Proposal]:
    """The project's own entry points come first: they know what else must be set up."""
    for name, runner in _RUNNERS.items():
        if re.search(rf"^{job}\s*:(?!=)", _text(folder, name), re.MULTILINE):
            yield Proposal(f"{runner} {job}", name)
    for name in (f"scripts/{job}", f"script/{job}", f"scripts/{job}.sh", f"{job}.sh"):
        if (folder / name).is_file():
            yield Proposal(
                f"./{name}" if (folder / name).stat().st_mode & 0o100 else f"bash {name}", name
            )
    if (script := _node_script(folder, job)) and "no test specified" not in script:
        manager = next(
            (manager for lock, manager in _NODE_LOCKS.items() if (folder / lock).exists()), "npm"
        )
        yield Proposal(
            "npm test" if (manager, job) == ("npm", "test") else f"{manager} run {job}",
            "package.json",
        )
    for pattern, (tests, lint) in _TOOLCHAINS.items():
        if (command := tests if job == "test" else lint) and (
            found := next(folder.glob(pattern), None)
        ):
            yield Proposal(command, found.name)
    yield from _python(folder, job)


def _python(folder: Path, job: str) -> Iterator[Proposal]:
    prefix = next(
        (prefix for name, prefix in _PYTHON_LOCKS.items() if (folder / name).exists()), ""
    )
    tools = {"test": {"pytest": "pytest -q"}, "lint": {"ruff": "ruff check .", "flake8": "flake8"}}[
        job
    ]
    for tool, command in tools.items():
        own_files = (f"{tool}.ini", f"{tool}.toml", f".{tool}.toml", f".{tool}")
        yield from (
            Proposal(prefix + command, name) for name in own_files if (folder / name).is_file()
        )
        yield from (
            Proposal(prefix + command, name)
            for name in _PYTHON_SETTINGS
            if tool in _text(folder, name)
        )
    if job == "test" and (folder / "manage.py").is_file():
        yield Proposal(f"{prefix}python3 manage.py test", "manage.py")
    if job == "test" and (
        test := next((file for each in _PYTHON_TESTS for file in sorted(folder.glob(each))), None)
    ):
        name = test.relative_to(folder).as_posix()
        is_unittest = "TestCase" in (text := _text(folder, name)) and "pytest" not in text
        start = (
            ""
            if test.parent == folder or (test.parent / "__init__.py").exists()
            else f" -s {Path(name).parts[0]}"
        )
        can_discover = (
            is_unittest
            and test.name.startswith("test_")
            and re.fullmatch(r"[\w-]+(/[\w.-]+)?(\.py)?", name)
        )
        yield Proposal(
            prefix + (f"python3 -m unittest discover{start}" if can_discover else "pytest -q"), name
        )


def _node_script(folder: Path, job: str) -> str:
    with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
        return str(json.loads(_text(folder, "package.json"))["scripts"][job])
    return ""


def _text(folder: Path, name: str) -> str:
    with contextlib.suppress(Invalid):
        return read_text(folder / name, name) if (folder / name).is_file() else ""
    return ""
