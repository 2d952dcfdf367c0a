"""`lost-test`: tests that would still pass, and that the change deletes, skips or empties. Pure.

A test that is renamed, moved or merged into another is not lost: what it checks is still there.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from untildone.gate.guard.lost_tests import LostTests, title_of
from untildone.gate.source import syntax
from untildone.gate.source.changes import FileChange
from untildone.gate.source.results import reachable
from untildone.gate.strict.test_functions import Test, asserts_something, tests_in

_WORD = re.compile(r"-?\d[\d.]*|[A-Za-z_]\w*")
_FRAMEWORK = re.compile(
    r"assert\w*|expect|self|const|let|if|t|to[A-Z]\w*|equal|Errorf?|Fatalf?|Fail"
)


def really_lost(lost: LostTests, new_tests: int, files: Sequence[FileChange]) -> list[str]:
    """Return those of the tests that no longer run which nothing has replaced.

    `new_tests` counts the passing tests with new ids. Where the code of a test cannot be found, as
    for a row of a table, one of those stands for it.
    """
    originals = [(file, test) for file in files for test in tests_in(file.before)]
    remains = _Remains(files)
    gone, unknown = list(lost.skipped), []
    for name in lost.passing:
        versions = [(file, test) for file, test in originals if _is_called(name, test)]
        removed = [test for file, test in versions if not _has(file, test.title)]
        if not removed:
            unknown.append(name)
        elif not any(map(remains.hold, removed)):
            gone.append(name)
    return gone + (unknown if len(unknown) > new_tests else [])


def emptied(files: Sequence[FileChange]) -> list[tuple[FileChange, Test]]:
    """Return the tests that had assertions, which now neither they nor other tests have."""
    remains = _Remains(files)
    return [
        (file, test)
        for file in files
        for old, test in _rewritten(file)
        if asserts_something(old)
        and not (asserts_something(test) or _calls_a_check(file, test) or remains.gained(old))
    ]


def _calls_a_check(file: FileChange, test: Test) -> bool:
    """Whether the test now leaves its assertions to another function of its file."""
    called = {word for each in reachable(test.body) for word in syntax.words_in(each)}
    helpers = (each for each in file.after.functions if each.short_name in called)
    return any(asserts_something(Test(each.name, each.node, each.body)) for each in helpers)


def _rewritten(file: FileChange) -> Iterator[tuple[Test, Test]]:
    """Yield both versions of each changed test whose title tells it from the others."""
    if not (file.before.is_test or file.before.inline_tests):
        return
    titles = Counter(test.title for test in tests_in(file.before))
    before = {each.title: each for each in tests_in(file.before) if titles[each.title] == 1}
    for test in tests_in(file.after):
        if (old := before.get(test.title)) and old.body.text() != test.body.text():
            yield old, test


def _is_called(name: str, test: Test) -> bool:
    return title_of(name) == test.title or name.endswith(f" {test.title}")


def _has(file: FileChange, title: str) -> bool:
    return any(test.title == title for test in tests_in(file.after))


@dataclass
class _Remains:
    """What the changed files of tests hold now."""

    files: Sequence[FileChange]

    def hold(self, test: Test) -> bool:
        """Whether another test has the same code, or the changed tests have most of its words."""
        own = _own_words(test)
        return (
            3 * len(own & self._changed_words) >= 2 * len(own)
            or syntax.code_of(test.body) in self._bodies
        )

    def gained(self, test: Test) -> bool:
        """Whether the new lines have all its words, as when its code moves into a helper."""
        return _own_words(test) <= self._added_words

    @cached_property
    def _added_words(self) -> set[str]:
        with_tests = (each for each in self.files if each.after.is_test or each.after.inline_tests)
        return _words("\n".join(each.added_text for each in with_tests))

    @cached_property
    def _changed_words(self) -> set[str]:
        rewritten = (test for file in self.files for _, test in _rewritten(file))
        old = {(file, each.title) for file in self.files for each in tests_in(file.before)}
        new = (
            each
            for file in self.files
            for each in tests_in(file.after)
            if (file, each.title) not in old
        )
        return self._added_words.union(*map(_own_words, (*rewritten, *new)))

    @cached_property
    def _bodies(self) -> set[tuple[str, ...]]:
        return {syntax.code_of(each.body) for file in self.files for each in tests_in(file.after)}


def _own_words(test: Test) -> set[str]:
    return _words("\n".join(each.text() for each in syntax.statements(test.body)))


def _words(text: str) -> set[str]:
    return {word for word in _WORD.findall(text) if not _FRAMEWORK.fullmatch(word)}
