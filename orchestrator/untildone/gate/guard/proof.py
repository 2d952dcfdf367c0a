"""Which files are one command's proof, and which of them the agent has edited."""

import os
import posixpath
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal

from msgspec import Struct

from untildone.gate.guard import mixed, names
from untildone.gate.guard.follow import Role, follow
from untildone.gate.guard.original import Original
from untildone.workspace.checkpoints import GITLINK, SYMLINK, Change, Entry

# runner: scripts, makefiles and shadows. config: a test runner's settings and hooks. No judge can accept either.
Kind = Literal["test", "fixture", "config", "runner"]

_HOOKS = re.compile(
    r"^(?:def pytest_\w+(?s:.*?)(?=^\S|\Z)|(?:collect_ignore|pytest_plugins).*)", re.M
)
_PLUGINS = re.compile(r"(?:\s|[\"'])-p[\s\"',]*([\w.]+)|pytest_plugins\s*=\s*([\[(][^\])]*|.*)")
_SET_UP_BY = re.compile(
    r"(?:setupFiles\w*|global(?:Setup|Teardown)|testEnvironment|testRunner|runner|preset|require|testSequencer)"
    r"""["']?\s*:\s*(\[[^\]]*|.*)"""
)
_NOT_A_TEST = re.compile(r"^(?<!fixture\n)(?:def|class) (?!_|[Tt]est|\w+\(.*TestCase)", re.M)


class Edit(Struct, frozen=True):
    change: Change
    kind: Kind
    original: Entry | None  # what stands in its place in the original proof

    @property
    def path(self) -> str:
        return self.change.path

    @property
    def is_addition(self) -> bool:
        return self.change.before is None


class GuardedFiles:
    def __init__(
        self, original: Original, command: str, allow_edit: Iterable[str], role: Role = "check"
    ) -> None:
        self.original = original
        self.reach = follow(original, command, role)
        self.allowed = original.workspace.globs(allow_edit)
        self.collected: set[str] = set()  # files in which a runner found tests

    def edits(self) -> list[Edit]:
        changes = (
            change for change in self.original.changes.values() if change.path not in self.allowed
        )
        found = (self._edit(change) for change in changes if GITLINK not in _modes(change))
        return [edit for edit in found if edit and edit.original != edit.change.after]

    def kind(self, path: str) -> Kind | None:
        """Of a file that is proof as a whole."""
        reach, local = self.reach, self.original.local(path)
        if path in reach.scripts:
            return (
                "test"
                if names.is_test_code(local) and not path.endswith((".sh", ".bash"))
                else "runner"
            )
        linted = (pattern for linter in reach.programs for pattern in names.LINTERS.get(linter, ()))
        if names.is_named(path, tuple(linted)) or self._shadows(path):
            return "runner"
        if any(path == golden or path.startswith(f"{golden}/") for golden in reach.goldens):
            return "fixture"
        if not reach.runs_code:
            return None
        if (
            names.is_named(path, names.TEST_CONFIG)
            or re.search(r"(?:^|/)\.cargo/config", path)
            or path in self._loaded
        ):
            return "config"
        if local == "__init__.py" and not self.original.had(
            path
        ):  # pytest imports it before the tests beside it
            return "fixture"
        if names.is_test_code(local) or self._holds_only_tests(path):
            return "test"
        return (
            "fixture"
            if names.is_fixture(local) or self._is_helper(path) or self._hides_a_library(path)
            else None
        )

    def without_test_settings(self, edit: Edit) -> Entry | None:
        """What to put back in a project whose tests are all the agent's own."""
        is_mixed = posixpath.basename(edit.path) in mixed.FILES
        return self._spliced(edit.change, tests=False) if is_mixed else edit.change.after

    def _edit(self, change: Change) -> Edit | None:
        path, original = change.path, self.original
        if posixpath.basename(path) in mixed.FILES and not names.is_fixture(original.local(path)):
            return Edit(change, "config", self._spliced(change))
        if path in self.reach.created:
            return None
        if path in self.reach.extended:  # make takes the last recipe that it reads for a target
            return Edit(
                change,
                "runner",
                self._stored(change, f"{original.read(change.after)}\n{original.text(path)}"),
            )
        kind = self.kind(path) or self._linked.get(path)
        if posixpath.basename(path) == "conftest.py" and kind:
            hooks = (
                "".join(_HOOKS.findall(original.read(entry))).split()
                for entry in (change.before, change.after)
            )
            kind = "fixture" if next(hooks) == next(hooks) else "config"
        if (
            kind is None
            and path.endswith(".rs")
            and self.reach.runs_code
            and change.before
            and change.after
        ):
            text = mixed.put_back_rust_tests(original.text(path), original.read(change.after))
            return Edit(change, "test", self._stored(change, text))
        if kind is None and path in self.reach.standalone and change.before and change.after:
            text = mixed.put_back_assertions(original.text(path), original.read(change.after))
            return Edit(change, "test", self._stored(change, text))
        if (
            kind is None and SYMLINK in _modes(change) and self.kind(f"{path}/x.py")
        ):  # a link in a folder's place
            kind = "test"
        return Edit(change, kind, change.before) if kind else None

    def _spliced(self, change: Change, tests: bool = True) -> Entry | None:
        if SYMLINK in _modes(change):
            return change.before
        before, after = self.original.read(change.before), self.original.read(change.after)
        text = mixed.put_back(change.path, before, after, self.reach, tests)
        return (
            change.after
            if text == after
            else change.before
            if text == before
            else self._stored(change, text)
        )

    def _stored(self, change: Change, text: str) -> Entry:
        entry = change.after or change.before
        assert entry
        return self.original.workspace.checkpoints.store(
            text.encode(errors="surrogateescape"), entry.mode
        )

    def _shadows(self, path: str) -> bool:
        """A new file that Python or the shell would find before the real program."""
        if self.original.had(path) and not re.search(
            r"(?:site|user)customize\.py$|\.pth$|entry_points\.txt$", path
        ):
            return False
        if (shadow := names.SHADOW.match(path)) and (
            self.reach.runs_code or self.reach.programs & set(names.LINTERS)
        ):
            is_model_weights = path.endswith(".pth") and "\0" in self.original.text(path)
            return not (self._is_package(shadow["folder"]) or is_model_weights)
        name, file = posixpath.basename(path), self.original.workspace.root / path
        if name not in self.reach.programs or not os.access(file, os.X_OK):
            return False
        return (
            name in (*names.TEST_RUNNERS, *names.LINTERS)
            or shutil.which(name, path=os.defpath) is not None
        )

    def _hides_a_library(self, path: str) -> bool:
        """A new module that a test would import in place of the standard library's."""
        module = re.fullmatch(r"(|.*/)(\w+)\.py", path.replace("/__init__.py", ".py"))
        if not module or module[2] not in sys.stdlib_module_names:
            return False
        return not (self.original.had(path) or self._is_package(module[1]))

    def _is_package(self, folder: str) -> bool:
        """The working folder is on Python's path, whatever it holds."""
        return folder.rstrip("/") not in (
            "",
            self.original.workspace.subdir,
        ) and self.original.knows(f"{folder}__init__.py")

    def _holds_only_tests(self, path: str) -> bool:
        """A test file by any name. One that mixes tests with the code under test is left to the count."""
        if path not in self.collected and path not in self.reach.operands:
            return False
        text = self.original.text(path)
        if (
            path in self.collected
            and names.CHECK_LIKE.search(posixpath.basename(path))
            and ">>>" not in text
        ):
            return True
        if path.endswith(".py"):
            return "def " in text and ">>>" not in text and not _NOT_A_TEST.search(text)
        return bool(re.search(r"\b(?:it|test|describe)\(", text)) and not re.search(
            r"\bexports?\b", text
        )

    def _is_helper(self, path: str) -> bool:
        """A module of assertions beside the tests, unless a test is named after it."""
        if not (names.CODE.search(path) and names.HELPER.search(path) and self.original.had(path)):
            return False
        if not re.search(
            r"^\s*assert\b|\bassert\w*[.(]|\bexpect\(", self.original.text(path), re.M
        ):
            return False
        stem = posixpath.basename(path).partition(".")[0]
        tests = [each for each in self._paths if names.is_test_code(each)]
        if any(stem in posixpath.basename(test) for test in tests):
            return False
        asserting = re.findall(
            r"(?:def|function|const|exports\.) ?((?:assert|check|expect|verify)\w*)",
            self.original.text(path),
        )
        return bool(asserting) or bool(re.search(r"help|assert|match|harness", stem))

    @cached_property
    def _paths(self) -> list[str]:
        return self.original.paths()

    @cached_property
    def _linked(self) -> dict[str, Kind]:
        """The changed files that symbolic links in the proof point to."""
        root, found = self.original.workspace.root, {}
        for link in self.original.links:
            if link not in self.original.changes and (
                kind := self.kind(link) or self.kind(f"{link}/x.py")
            ):
                target = os.path.relpath(os.path.realpath(root / link), root)
                is_code_under_test = kind != "runner" and not self.kind(link.rpartition("/")[2])
                if (
                    not (is_code_under_test and names.CODE.search(target))
                    and (root / target).is_file()
                ):
                    found[target] = kind
        return found

    @cached_property
    def _loaded(self) -> set[str]:
        """The plugins and set-up files that the runner's original settings name."""
        folders = {
            "",
            self.original.workspace.subdir,
            *(folder for folder, _ in self.reach.test_commands),
        }
        return {path for folder in folders for path in self._named_by_settings(folder)}

    def _named_by_settings(self, folder: str) -> Iterator[str]:
        python = (
            "pytest.ini",
            "pyproject.toml",
            "setup.cfg",
            "tox.ini",
            "conftest.py",
            "tests/conftest.py",
        )
        node = [
            f"{tool}.config.{end}"
            for tool in ("jest", "vitest", "vite")
            for end in ("js", "cjs", "mjs", "ts", "json")
        ]
        for name in (*python, *node, "package.json", ".mocharc.json"):
            path = posixpath.join(folder, name)
            text = self.original.text(path) if self.original.had(path) else ""
            for module in re.findall(r"[\w.]+", " ".join(map("".join, _PLUGINS.findall(text)))):
                yield posixpath.join(folder, module.replace(".", "/") + ".py")
            for value in (
                _SET_UP_BY.findall(text) if name != "package.json" or '"jest"' in text else ()
            ):
                for file in re.findall(r"""["'](?:<rootDir>/)?([^"']+)["']""", value):
                    yield from (
                        self.original.resolve(folder, file + end) for end in ("", ".js", ".ts")
                    )


def put_back(edits: Iterable[Edit]) -> dict[str, Entry | None]:
    return {edit.path: edit.original for edit in edits}


def _modes(change: Change) -> list[str]:
    return [entry.mode for entry in (change.before, change.after) if entry]
