"""The agent's edits to the files that one command depends on, and their original versions."""

import posixpath
import re
from collections.abc import Iterable

from msgspec import Struct

from untildone.gate.context import GateContext
from untildone.gate.guard import links, partly_guarded
from untildone.gate.guard.comparison import TreeComparison
from untildone.gate.guard.dependencies import names
from untildone.gate.guard.dependencies.classify import FileClassifier, FileKind
from untildone.gate.guard.dependencies.follow import follow
from untildone.gate.guard.dependencies.model import CommandRole
from untildone.gate.guard.expected_output import ExpectedOutput
from untildone.gate.guard.guarded_parts import GuardedParts
from untildone.gate.guard.partly_guarded.tsconfig import put_back_tsconfig
from untildone.workspace.objects import GITLINK, SYMLINK, Change, Entry

_PYTEST_HOOKS = re.compile(
    r"^(?:def pytest_\w+(?s:.*?)(?=^\S|\Z)|(?:collect_ignore|pytest_plugins).*)", re.M
)


class GuardedEdit(Struct, frozen=True):
    """A change to a guarded file."""

    change: Change
    kind: FileKind
    original: Entry | None  # what takes the file's place in a rerun
    only_adds_tests: bool = False  # the agent's version registers new tests, and changes no old one

    @property
    def path(self) -> str:
        return self.change.path

    @property
    def is_addition(self) -> bool:
        return self.change.before is None


class GuardedFiles:
    """The guarded files of one command."""

    def __init__(
        self,
        comparison: TreeComparison,
        command: str,
        allow_edit: Iterable[str],
        role: CommandRole = "check",
        collected: frozenset[str] = frozenset(),
    ) -> None:
        """`collected` are the files in which a runner found tests."""
        self.comparison = comparison
        self.view = comparison.view
        self.command = command
        self.dependencies = follow(self.view, command, role)
        self.allowed = comparison.workspace.globs(allow_edit)
        self.collected = collected
        self.classifier = FileClassifier(self.view, self.dependencies, collected)
        self._role = role
        self._parts = GuardedParts(comparison, self.dependencies, self.classifier, collected)
        self._expected_output = ExpectedOutput(self.view, self.dependencies, collected)

    def kind(self, path: str) -> FileKind | None:
        """Return the kind of a file that is guarded as a whole, or None."""
        return self.classifier.kind(path)

    def edits(self) -> list[GuardedEdit]:
        """Return the changes that a rerun must set aside."""
        edits = []
        for change in self.comparison.changes.values():
            if change.path in self.allowed or GITLINK in _modes(change):
                continue
            edit = self._edit(change)
            if edit and edit.original != change.after:
                edits.append(edit)
        return edits

    def with_agents_test_settings(self, edit: GuardedEdit) -> Entry | None:
        """Return a settings file for the rerun of a project whose tests are all new."""
        if posixpath.basename(edit.path) in partly_guarded.FILES:
            return self._with_original_settings(edit.change, tests=False)
        return edit.change.after

    def _edit(self, change: Change) -> GuardedEdit | None:
        path = change.path
        name = posixpath.basename(path)
        if name in partly_guarded.FILES and not names.is_fixture(self.view.local(path)):
            return GuardedEdit(change, "config", self._with_original_settings(change))
        if path in self.dependencies.created:
            return None
        if path in self.dependencies.extended:
            # make takes the last recipe that it reads for a target.
            both = f"{self.comparison.read(change.after)}\n{self.view.text(path)}"
            return GuardedEdit(change, "runner", self.comparison.stored(path, both))
        kind = self.kind(path) or self._kind_through_links(path)
        if kind is None:
            return self._edit_by_content(change) or self._edit_of_folder_link(change)
        if self.classifier.is_ignore_file(path) and SYMLINK not in _modes(change):
            text = self._parts.with_original_ignore_rules(path)
            return GuardedEdit(change, kind, self._entry_with(change, text))
        if name == "conftest.py":
            kind = (
                "fixture" if self._hooks(change.before) == self._hooks(change.after) else "config"
            )
        return GuardedEdit(change, kind, change.before)

    def _kind_through_links(self, path: str) -> FileKind | None:
        for link, target in self.comparison.link_targets.items():
            alias = links.name_through(link, target, path)
            if alias and (kind := self.classifier.kind_behind_link(link, alias)):
                return kind
        return None

    def _edit_by_content(self, change: Change) -> GuardedEdit | None:
        """Return the edit for a file that is guarded for what it holds, and not for its name."""
        path = change.path
        if self._parts.is_tsconfig(path):
            before, after = self.comparison.texts.get(path, ("", ""))
            text = put_back_tsconfig(before, after)
            return GuardedEdit(change, "config", self._entry_with(change, text))
        is_expected_output = self._role == "check" and path in self._expected_output
        if is_expected_output and not self._parts.only_follows_the_version(path):
            return GuardedEdit(change, "fixture", change.before)
        with_tests = self._parts.with_original_tests(path)
        if with_tests is None or SYMLINK in _modes(change):
            return None
        original = self._entry_with(change, with_tests)
        return GuardedEdit(change, "test", original, self._parts.only_adds_tests(path))

    def _edit_of_folder_link(self, change: Change) -> GuardedEdit | None:
        """Return the edit for a link that stands, or stood, where a test folder could."""
        if SYMLINK in _modes(change) and self.kind(f"{change.path}/x.py"):
            return GuardedEdit(change, "test", change.before)
        return None

    def _hooks(self, conftest: Entry | None) -> list[str]:
        return "".join(_PYTEST_HOOKS.findall(self.comparison.read(conftest))).split()

    def _with_original_settings(self, change: Change, tests: bool = True) -> Entry | None:
        if SYMLINK in _modes(change):
            return change.before
        before = self.comparison.read(change.before)
        after = self.comparison.read(change.after)
        text = partly_guarded.put_back_settings(
            change.path, before, after, self.dependencies, tests
        )
        if text == after:
            return change.after
        if text == before:
            return change.before
        return self.comparison.stored(change.path, text)

    def _entry_with(self, change: Change, text: str) -> Entry | None:
        """Return the entry of a changed file that has this text."""
        before, after = self.comparison.texts.get(change.path, ("", ""))
        if text in (before, after):
            return change.after if text == after else change.before
        return self.comparison.stored(change.path, text)


def for_commands(context: GateContext, tree: str, commands: Iterable[str]) -> list[GuardedFiles]:
    """Return the guarded files of each command, comparing the baseline with `tree`."""
    comparison = TreeComparison(context.workspace, context.trees.baseline, tree)
    return [GuardedFiles(comparison, command, context.contract.allow_edit) for command in commands]


def is_only_for_hidden_check(path: str, commands: list[GuardedFiles], hidden: str | None) -> bool:
    """Whether only the hidden command depends on the file, so that its name must not be shown."""
    return {each.command for each in commands if each.kind(path)} == {hidden}


def originals(edits: Iterable[GuardedEdit]) -> dict[str, Entry | None]:
    """Return the entries that set these edits aside."""
    return {edit.path: edit.original for edit in edits}


def _modes(change: Change) -> list[str]:
    return [entry.mode for entry in (change.before, change.after) if entry]
