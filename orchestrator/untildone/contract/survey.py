"""Proposing test, lint and server commands from a repository's files. Nothing is run."""

import contextlib
import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from untildone.contract.files import read_text
from untildone.errors import Invalid


class DetectedCommand(NamedTuple):
    """A command that the repository probably uses."""

    command: str
    because: str  # the file that suggests it
    is_the_projects_own: bool = False  # it goes through that file, a makefile or a script


class ProjectTools(NamedTuple):
    """The commands that help with work on a project."""

    linters: tuple[str, ...]
    test_scripts: tuple[str, ...]  # such as `make test`
    runners: tuple[str, ...]  # what those scripts probably run

    def beside(self, checks: tuple[str, ...]) -> tuple[str, ...]:
        """Return the linters, and the runners too if a check goes through a test script."""
        uses_script = any(script in check for script in self.test_scripts for check in checks)
        return self.linters + (self.runners if uses_script else ())


_RUNNERS = {
    "Makefile": "make",
    "makefile": "make",
    "GNUmakefile": "make",
    "justfile": "just",
    "Justfile": "just",
}
_NODE_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_NODE_SERVERS = re.compile(r'"(express|fastify|koa|hono|next|@hapi/hapi|@nestjs/core)"\s*:')
_NODE_RUNNER = re.compile(r"\b(?:jest|vitest|mocha)\b")
_MOST_TEST_COMMANDS = 10  # each test file yields one
_PRE_COMMIT = ".pre-commit-config.yaml"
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
# job: {tool: command}
_PYTHON_TOOLS = {
    "test": {"pytest": "pytest -q"},
    "lint": {"ruff": "ruff check .", "flake8": "flake8"},
}
# command: its own settings files. A Python linter also counts where the project's settings name it.
_PYTHON_LINTERS = {
    "ruff": ("ruff.toml", ".ruff.toml"),
    "flake8": (".flake8",),
    "mypy": ("mypy.ini", ".mypy.ini"),
    "pyright": ("pyrightconfig.json",),
    "pylint": ("pylintrc", ".pylintrc"),
    "black": (),
    "isort": (".isort.cfg",),
}
_OTHER_LINTERS = {
    "npx eslint": ("eslint.config.*", ".eslintrc*"),
    "npx prettier": ("prettier.config.*", ".prettierrc*"),
    "npx biome": ("biome.json*",),
    "npx tsc": ("tsconfig.json",),
    "cargo fmt": ("Cargo.toml",),
    "go fmt": ("go.mod",),
    "golangci-lint": (".golangci.*",),
}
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


def detect_tests(folder: Path) -> DetectedCommand | None:
    """Return the likeliest test command for a folder."""
    return next(_detected_commands(folder, "test"), None)


def detect_lint(folder: Path) -> DetectedCommand | None:
    """Return the likeliest lint command for a folder."""
    return next(_detected_commands(folder, "lint"), None)


def detect_tools(folder: Path) -> ProjectTools:
    """Return all the linters, test scripts and test runners that a folder's files name."""
    tests = list(itertools.islice(_detected_commands(folder, "test"), _MOST_TEST_COMMANDS))
    scripts = [found.command for found in tests if found.is_the_projects_own]
    runners = [found.command for found in tests if not found.is_the_projects_own][:1]
    runners += [f"npx {name}" for name in _NODE_RUNNER.findall(_node_script(folder, "test"))]
    return ProjectTools(tuple(dict.fromkeys(_linters(folder))), tuple(scripts), tuple(runners))


def _linters(folder: Path) -> Iterator[str]:
    for found in _detected_commands(folder, "lint"):
        if not any(tool in found.command for tool in _PYTHON_LINTERS):
            yield found.command
    settings = "\n".join(_text(folder, name) for name in (*_PYTHON_SETTINGS, _PRE_COMMIT))
    # Comments and ruff's tables name the linters that ruff replaces.
    words = re.findall(r"[\w-]+", re.sub(r"#.*|(?<=tool\.ruff)\..*", "", settings))
    for command, files in (_PYTHON_LINTERS | _OTHER_LINTERS).items():
        is_named = command in _PYTHON_LINTERS and command in words
        if is_named or any(next(folder.glob(pattern), None) for pattern in files):
            yield command


def detect_server(folder: Path) -> DetectedCommand | None:
    """Return a command that serves the project on `$UNTILDONE_PORT`, if it seems to be a server."""
    if web := re.search(r"^web:\s*(\S.*)", _text(folder, "Procfile"), re.MULTILINE):
        return DetectedCommand(f"export PORT=$UNTILDONE_PORT; {web[1].strip()}", "Procfile")
    if _node_script(folder, "start") and _NODE_SERVERS.search(_text(folder, "package.json")):
        return DetectedCommand("PORT=$UNTILDONE_PORT npm start", "package.json")
    if (folder / "manage.py").is_file():
        python = _for_first_present(folder, _PYTHON_LOCKS) + "python3"
        command = f"{python} manage.py runserver --noreload $UNTILDONE_PORT"
        return DetectedCommand(command, "manage.py")
    return None


def _detected_commands(folder: Path, job: str) -> Iterator[DetectedCommand]:
    """Yield commands for "test" or "lint". The project's own entry points come first."""
    for name, runner in _RUNNERS.items():
        if re.search(rf"^{job}\s*:(?!=)", _text(folder, name), re.MULTILINE):
            yield DetectedCommand(f"{runner} {job}", name, True)
    for name in (f"scripts/{job}", f"script/{job}", f"scripts/{job}.sh", f"{job}.sh"):
        if (folder / name).is_file():
            is_executable = (folder / name).stat().st_mode & 0o100
            yield DetectedCommand(f"./{name}" if is_executable else f"bash {name}", name, True)
    script = _node_script(folder, job)
    if script and "no test specified" not in script:
        manager = _for_first_present(folder, _NODE_LOCKS) or "npm"
        is_npm_test = manager == "npm" and job == "test"
        command = "npm test" if is_npm_test else f"{manager} run {job}"
        yield DetectedCommand(command, "package.json", True)
    for pattern, (tests, lint) in _TOOLCHAINS.items():
        command = tests if job == "test" else lint
        file = next(folder.glob(pattern), None)
        if command and file:
            yield DetectedCommand(command, file.name)
    prefix = _for_first_present(folder, _PYTHON_LOCKS)
    for found in _python_detected_commands(folder, job):
        yield found._replace(command=prefix + found.command)


def _python_detected_commands(folder: Path, job: str) -> Iterator[DetectedCommand]:
    for tool, command in _PYTHON_TOOLS[job].items():
        for name in (f"{tool}.ini", f"{tool}.toml", f".{tool}.toml", f".{tool}"):
            if (folder / name).is_file():
                yield DetectedCommand(command, name)
        for name in _PYTHON_SETTINGS:
            if tool in _text(folder, name):
                yield DetectedCommand(command, name)
    if job != "test":
        return
    if (folder / "manage.py").is_file():
        yield DetectedCommand("python3 manage.py test", "manage.py")
    for pattern in _PYTHON_TESTS:
        for test in sorted(folder.glob(pattern)):
            yield _detected_command_for_test_file(folder, test)


def _detected_command_for_test_file(folder: Path, test: Path) -> DetectedCommand:
    """Propose unittest if its discovery would find this file, and pytest otherwise."""
    name = test.relative_to(folder).as_posix()
    text = _text(folder, name)
    is_unittest = "TestCase" in text and "pytest" not in text
    is_shallow = re.fullmatch(r"[\w-]+(/[\w.-]+)?(\.py)?", name)
    if not (is_unittest and is_shallow and test.name.startswith("test_")):
        return DetectedCommand("pytest -q", name)
    if test.parent == folder or (test.parent / "__init__.py").exists():
        return DetectedCommand("python3 -m unittest discover", name)
    return DetectedCommand(f"python3 -m unittest discover -s {Path(name).parts[0]}", name)


def _for_first_present(folder: Path, by_file: dict[str, str]) -> str:
    """Return the value for the first of these files that exists, or an empty string."""
    return next((value for name, value in by_file.items() if (folder / name).exists()), "")


def _node_script(folder: Path, job: str) -> str:
    with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
        return str(json.loads(_text(folder, "package.json"))["scripts"][job])
    return ""


def _text(folder: Path, name: str) -> str:
    """Return a file's text, or an empty string if it cannot be read."""
    with contextlib.suppress(Invalid):
        return read_text(folder / name, name) if (folder / name).is_file() else ""
    return ""
