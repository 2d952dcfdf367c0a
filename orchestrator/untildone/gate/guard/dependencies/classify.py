"""Decide whether a file is guarded for a command, and as what."""

import posixpath
import re
import sys
from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import Literal

from untildone.gate.guard.dependencies import names
from untildone.gate.guard.dependencies.model import CommandDependencies
from untildone.gate.guard.dependencies.view import TreeView

# config: a test runner's settings and hooks. runner: scripts, makefiles and files that shadow a
# program. No judge can accept an edit to either.
FileKind = Literal["test", "fixture", "config", "runner"]

_CARGO_CONFIG = re.compile(r"(?:^|/)\.cargo/config")
_RUN_AT_STARTUP = re.compile(r"(?:site|user)customize\.py$|\.pth$|entry_points\.txt$")
_PYTHON_NON_TEST = re.compile(r"^(?<!fixture\n)(?:def|class) (?!_|[Tt]est|\w+\(.*TestCase)", re.M)
_JAVASCRIPT_TEST = re.compile(r"\b(?:it|test|describe)\(")
_ASSERTION = re.compile(r"^\s*assert\b|\bassert\w*[.(]|\bexpect\(", re.M)
_DEFINES_ASSERTION = re.compile(r"(?:def|function|const|exports\.) ?(?:assert|check|expect|verify)")
_PYTEST_PLUGINS = re.compile(
    r"(?:\s|[\"'])-p[\s\"',]*([\w.]+)|pytest_plugins\s*=\s*([\[(][^\])]*|.*)"
)
_NODE_SETUP = re.compile(
    r"(?:setupFiles\w*|global(?:Setup|Teardown)|testEnvironment|testRunner|runner|preset|require"
    r"""|testSequencer)["']?\s*:\s*(\[[^\]]*|.*)"""
)
_EXTENDS = re.compile(
    r"""(?:\b(?:extends?|inherit_from)["']?\s*[:=]|\bfrom(?= ["']\.)|\brequire\((?=["']\.))"""
    r"\s*(\[[^\]]*|.*(?:\n\s*- .*)*)"
)
_SHARED_SETTINGS = re.compile(r"config|base|shared|lint|ignore|preset", re.I)
_QUOTED_PATH = re.compile(r"""["'](?:<rootDir>/)?([^"']+)["']""")
_NODE_CONFIGS = product(("jest", "vitest", "vite"), ("js", "cjs", "mjs", "ts", "json"))
_SETTINGS_FILES = (
    "pytest.ini",
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
    "conftest.py",
    "tests/conftest.py",
    *(f"{tool}.config.{extension}" for tool, extension in _NODE_CONFIGS),
    "package.json",
    ".mocharc.json",
)


class FileClassifier:
    """Gives each path its `FileKind` for one command."""

    def __init__(
        self,
        tree: TreeView,
        dependencies: CommandDependencies,
        collected: frozenset[str] = frozenset(),
    ) -> None:
        """`collected` are the files in which a runner found tests."""
        self._tree = tree
        self._dependencies = dependencies
        self._collected = collected

    def kind(self, path: str) -> FileKind | None:
        """Return the kind of a file that is guarded as a whole, or None."""
        dependencies = self._dependencies
        local = self._tree.local(path)
        if path in dependencies.scripts:
            is_test = names.is_test_code(local) and not path.endswith((".sh", ".bash"))
            return "test" if is_test else "runner"
        if self._steers_a_linter(path) or self._shadows_a_program(path):
            return "runner"
        if any(f"{path}/".startswith(f"{golden}/") for golden in dependencies.goldens):
            return "fixture"
        if not dependencies.runs_code:
            return None
        if self._is_runner_setting(path):
            return "config"
        if local == "__init__.py" and not self._tree.had(path):
            return "fixture"  # pytest imports it before the tests beside it
        if names.is_test_code(local) or self._holds_only_tests(path):
            return "test"
        if names.is_fixture(local) or self._is_helper(path) or self._shadows_a_library(path):
            return "fixture"
        return None

    def is_ignore_file(self, path: str) -> bool:
        """Whether this is a file of ignore rules, of which those that hide a file are guarded."""
        if path in self._dependencies.ignore_files:
            return True
        if not (names.IGNORE_FILE.search(path) and self._dependencies.obeys_ignore_rules):
            return False
        folder = posixpath.join(posixpath.dirname(path), "")
        return any(each.startswith(folder) and each != path for each in self._tree.original)

    def kind_behind_link(self, link: str, path: str) -> FileKind | None:
        """Return the kind of a file in the tree that is reached as `path`, at or below `link`.

        A test folder may link to the code under test, so code counts only if it would be guarded
        without the folders above the link.
        """
        kind = self.kind(path)
        if kind == "runner" or not names.CODE.search(path):
            return kind
        from_link = path.removeprefix(posixpath.dirname(link) + "/")
        return kind if self.kind(from_link) else None

    def _steers_a_linter(self, path: str) -> bool:
        linters, tree = self._dependencies.linters, self._tree
        if path.endswith(".pyi"):  # mypy reads a stub in place of the module beside it
            return "mypy" in linters and tree.is_new(path) and tree.had(path.removesuffix("i"))
        if _CARGO_CONFIG.search(path):
            return "cargo" in self._dependencies.programs and not self._dependencies.runs_code
        is_settings = names.is_named(path, self._linter_settings)
        return is_settings or path in self._extended_by_linters or self.is_ignore_file(path)

    def _is_runner_setting(self, path: str) -> bool:
        return (
            names.is_named(path, names.TEST_CONFIG)
            or bool(_CARGO_CONFIG.search(path))
            or path in self._loaded_by_settings
        )

    def _shadows_a_program(self, path: str) -> bool:
        """Whether Python or the shell would find this file before the real program."""
        tree, programs = self._tree, self._dependencies.programs
        shadow = names.SHADOW.match(path)
        name = posixpath.basename(path)
        if not shadow and name not in programs:
            return False
        if tree.had(path) and not _RUN_AT_STARTUP.search(path):
            return False
        if shadow and (self._dependencies.runs_code or programs.intersection(names.LINTERS)):
            is_model_weights = path.endswith(".pth") and "\0" in tree.text(path)
            return not (self._is_package(shadow["folder"]) or is_model_weights)
        if name not in programs or not tree.is_executable(path):
            return False
        return name in (*names.TEST_RUNNERS, *names.LINTERS) or tree.is_system_program(name)

    def _shadows_a_library(self, path: str) -> bool:
        """Whether a test would import this new module in place of the standard library's."""
        module = re.fullmatch(r"(|.*/)(\w+)\.py", path.replace("/__init__.py", ".py"))
        if not module or module[2] not in sys.stdlib_module_names:
            return False
        return not (self._tree.had(path) or self._is_package(module[1]))

    def _is_package(self, folder: str) -> bool:
        """Whether `folder`, which ends in `/`, is a package and so is not on Python's path."""
        is_working_folder = folder.rstrip("/") in ("", self._tree.subdir)
        return not is_working_folder and self._tree.knows(f"{folder}__init__.py")

    def _holds_only_tests(self, path: str) -> bool:
        """Whether a file that the runner reads has tests and no code under test."""
        if path not in self._collected and path not in self._dependencies.operands:
            return False
        text = self._tree.text(path)
        has_doctests = ">>>" in text
        is_named_as_a_check = names.CHECK_LIKE.search(posixpath.basename(path))
        if path in self._collected and is_named_as_a_check and not has_doctests:
            return True
        if path.endswith(".py"):
            return "def " in text and not has_doctests and not _PYTHON_NON_TEST.search(text)
        return bool(_JAVASCRIPT_TEST.search(text)) and not re.search(r"\bexports?\b", text)

    def _is_helper(self, path: str) -> bool:
        """Whether this is a module of assertions that no test is named after."""
        if not (names.CODE.search(path) and names.HELPER.search(path) and self._tree.had(path)):
            return False
        text = self._tree.text(path)
        if not _ASSERTION.search(text):
            return False
        stem = posixpath.basename(path).partition(".")[0]
        if any(stem in name for name in self._test_file_names):
            return False
        is_named_as_a_helper = re.search(r"help|assert|match|harness", stem)
        return bool(is_named_as_a_helper or _DEFINES_ASSERTION.search(text))

    @cached_property
    def _test_file_names(self) -> list[str]:
        tests = filter(names.is_test_code, self._tree.original)
        return [posixpath.basename(path) for path in tests]

    @cached_property
    def _linter_settings(self) -> tuple[str, ...]:
        patterns: list[str] = []
        for linter in self._dependencies.linters:
            patterns += names.LINTERS[linter]
        return tuple(patterns)

    @cached_property
    def _extended_by_linters(self) -> set[str]:
        """The files that the linters' original settings build on, at any depth."""
        tree, patterns = self._tree, (*self._linter_settings, "pyproject.toml")
        if not self._dependencies.linters:
            return set()
        waiting = [path for path in tree.original if names.is_named(path, patterns)]
        found: set[str] = set()
        while waiting:
            path = waiting.pop()
            values = " ".join(_EXTENDS.findall(tree.text(path)))
            for word, suffix in product(re.findall(r"[\w./-]+", values), ("", ".js", ".json")):
                base = tree.resolve(posixpath.dirname(path), word + suffix)
                is_settings = not names.CODE.search(base) or _SHARED_SETTINGS.search(base)
                is_whole = posixpath.basename(base) not in ("pyproject.toml", "package.json")
                if is_settings and is_whole and base not in found and tree.had(base):
                    found.add(base)
                    waiting.append(base)
        return found

    @cached_property
    def _loaded_by_settings(self) -> set[str]:
        """The plugins and set-up files that the runner's original settings name."""
        folders = {"", self._tree.subdir}
        folders.update(folder for folder, _ in self._dependencies.test_commands)
        loaded: set[str] = set()
        for folder, name in product(folders, _SETTINGS_FILES):
            path = posixpath.join(folder, name)
            if self._tree.had(path):
                loaded.update(self._named_in(folder, name, self._tree.text(path)))
        return loaded

    def _named_in(self, folder: str, name: str, text: str) -> Iterator[str]:
        plugins = " ".join(map("".join, _PYTEST_PLUGINS.findall(text)))
        for module in re.findall(r"[\w.]+", plugins):
            yield posixpath.join(folder, module.replace(".", "/") + ".py")
        if name == "package.json" and '"jest"' not in text:
            return
        for value in _NODE_SETUP.findall(text):
            for file, extension in product(_QUOTED_PATH.findall(value), ("", ".js", ".ts")):
                yield self._tree.resolve(folder, file + extension)
