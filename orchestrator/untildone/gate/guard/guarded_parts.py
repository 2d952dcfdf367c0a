"""For a file that is guarded only in part, the text that stands in for it in a rerun."""

import posixpath
import re
from collections.abc import Callable, Iterator
from functools import cached_property, partial

from untildone.gate.guard.comparison import TreeComparison
from untildone.gate.guard.dependencies import names, typescript
from untildone.gate.guard.dependencies.classify import FileClassifier
from untildone.gate.guard.dependencies.model import CommandDependencies
from untildone.gate.guard.partly_guarded import cmake, doctests, inline_tests
from untildone.gate.guard.partly_guarded.ignore_files import put_back_ignore_rules

_PutBack = Callable[[str, str], str]
_RUNS_DOCTESTS = re.compile(r"doctest|sybil|mktestdocs|pytest.examples", re.I)
_RUNS_NO_RUST_DOCTESTS = re.compile(r"--(?:lib|bins?|tests?|all-targets|examples?)|nextest")
_VERSION = re.compile(r"""^\s*"?_*version_*"? *[:=] *["'](\d+\.\d[\w.+-]*)""", re.M | re.I)
_TEXT = re.compile(r"\.(?:md|rst|txt|doctest|markdown|adoc|test)$|(?:^|/)[A-Z]+$")


class GuardedParts:
    """Puts back the tests and the rules inside the changed files of one command."""

    def __init__(
        self,
        comparison: TreeComparison,
        dependencies: CommandDependencies,
        classifier: FileClassifier,
        collected: frozenset[str],
    ) -> None:
        self._comparison = comparison
        self._view = comparison.view
        self._dependencies = dependencies
        self._classifier = classifier
        self._collected = collected

    def with_original_tests(self, path: str) -> str | None:
        """Return the file's text with the tests in it as they were, or None if they are."""
        if not self._dependencies.runs_code:
            return None
        before, after = self._comparison.texts.get(path, ("", ""))
        if self.only_follows_the_version(path):
            return None
        text = after
        for put_back in self._ways_to_put_back(path, before, after):
            text = put_back(before, text)
        return None if text == after else text

    def only_follows_the_version(self, path: str) -> bool:
        """Whether the file has changed only in that it shows the project's new version number."""
        before, after = self._comparison.texts.get(path, ("", ""))
        return any(before.replace(old, new) == after != before for old, new in self._new_versions)

    def only_adds_tests(self, path: str) -> bool:
        """Whether this is a CMake file that differs from its stand-in only by new tests."""
        if not cmake.is_cmake(path):
            return False
        after = self._comparison.texts[path][1]
        return self._cmake_tests.put_back(path, after, keeps_new_tests=True) == after

    def with_original_ignore_rules(self, path: str) -> str:
        """Return an ignore file's text without the changes that hide a file of the tree."""
        folder = posixpath.join(posixpath.dirname(path), "")
        below = (each for each in self._view.current if each.startswith(folder))
        files = [each.removeprefix(folder) for each in below if not names.IGNORE_FILE.search(each)]
        return put_back_ignore_rules(*self._comparison.texts.get(path, ("", "")), files)

    def is_tsconfig(self, path: str) -> bool:
        """Whether the command may check types by this original file of settings."""
        dependencies = self._dependencies
        if path in dependencies.tsconfigs:
            return True
        if not (path.endswith(".json") and self._view.had(path)):
            return False
        is_unknown = dependencies.runs_code or "eslint" in dependencies.linters
        return is_unknown and path in self._all_tsconfigs

    def _ways_to_put_back(self, path: str, before: str, after: str) -> Iterator[_PutBack]:
        if cmake.is_cmake(path):
            if after:
                yield lambda _, text: self._cmake_tests.put_back(path, text)
        elif path.endswith((".py", ".rs")):
            if after:
                yield from self._for_source(path, before)
        elif names.CODE.search(path):
            if after:
                yield inline_tests.put_back_vitest_blocks
        elif ">>>" in before and self._is_a_text_with_doctests(path):
            yield doctests.put_back_examples
        elif "```" in before and self._is_included_as_rust_docs(path):
            yield partial(doctests.put_back_examples, is_fenced=True)

    def _for_source(self, path: str, before: str) -> Iterator[_PutBack]:
        suffix = path[-3:]
        others = [
            pair
            for other, pair in self._comparison.texts.items()
            if other != path and other.endswith(suffix) and doctests.has_examples(other, pair[0])
        ]
        if (others or doctests.has_examples(path, before)) and self._runs_doctests(path, before):
            yield partial(doctests.put_back_documented, path, others=others)
        if suffix == ".rs":
            yield inline_tests.put_back_rust_tests
        elif path in self._dependencies.standalone:
            yield inline_tests.put_back_assertions
        elif path in self._collected:
            yield inline_tests.put_back_python_tests

    def _runs_doctests(self, path: str, before: str) -> bool:
        if path.endswith(".rs"):
            return self._runs_rust_doctests
        return path in self._collected or "doctest." in before or self._names_a_doctest_runner

    def _is_a_text_with_doctests(self, path: str) -> bool:
        if path in self._collected:
            return True
        is_named = posixpath.basename(path) in self._dependencies.text
        return bool(is_named or _TEXT.search(path)) and self._names_a_doctest_runner

    def _is_included_as_rust_docs(self, path: str) -> bool:
        if not (path.endswith(".md") and self._runs_rust_doctests):
            return False
        name = re.escape(posixpath.basename(path))
        includes = re.compile(rf'(?:doc\w* ?= ?include_str|doctest)!\(.*{name}"')
        sources = (each for each in self._view.original if each.endswith(".rs"))
        return any(includes.search(self._view.text(each)) for each in sources)

    @cached_property
    def _new_versions(self) -> set[tuple[str, str]]:
        """Each version number that the change raises, with the number that replaces it."""
        found = (map(_VERSION.search, pair) for pair in self._comparison.texts.values())
        return {(old[1], new[1]) for old, new in found if old and new and old[1] != new[1]}

    @cached_property
    def _runs_rust_doctests(self) -> bool:
        calls = [words for _, words in self._dependencies.test_commands if "cargo" in words[0]]
        if not calls:  # a task runner may hide them
            return not self._dependencies.test_commands
        return not all(any(map(_RUNS_NO_RUST_DOCTESTS.fullmatch, words)) for words in calls)

    @cached_property
    def _names_a_doctest_runner(self) -> bool:
        """Whether the command, its scripts, its settings or its tests do."""
        if _RUNS_DOCTESTS.search(self._dependencies.text):
            return True
        files = (
            path
            for path in self._view.original
            if path in self._dependencies.scripts
            or names.is_named(path, ("pyproject.toml", "setup.cfg", *names.TEST_CONFIG))
            or (path.endswith(".py") and names.is_test_code(path))
        )
        return any(_RUNS_DOCTESTS.search(self._view.text(path)) for path in files)

    @cached_property
    def _all_tsconfigs(self) -> set[str]:
        roots = (path for path in self._view.original if names.is_named(path, typescript.SETTINGS))
        return typescript.reached_from(self._view, roots)

    @cached_property
    def _cmake_tests(self) -> cmake.CMakeTests:
        view = self._view
        originals = {path: view.text(path) for path in view.original if cmake.is_cmake(path)}
        added = filter(view.is_new, view.changed)
        return cmake.CMakeTests(originals, list(filter(self._classifier.kind, added)))
