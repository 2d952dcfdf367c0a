"""The agent's change as strict proof sees it, and the making of findings about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from untildone.core.gate_report import Finding
from untildone.gate.guard.dependencies import names
from untildone.gate.guard.examined import Examined
from untildone.gate.guard.finding_maker import DIFF_BYTES, PATHS_KEPT, note
from untildone.gate.source.changes import FileChange, compare
from untildone.gate.source.languages import language_of
from untildone.system.secrets import redact


@dataclass
class Work:
    """What has changed since the original tree, on a tree that passes the checks."""

    examined: Examined

    @cached_property
    def paths(self) -> tuple[str, ...]:
        """The changed files, without what the checks wrote and what is installed or built."""
        byproducts = set(self.examined.context.byproducts)
        return tuple(
            path
            for path in self.examined.comparison.changes
            if path not in byproducts and not names.is_below(path, names.INSTALLED)
        )

    @cached_property
    def files(self) -> tuple[FileChange, ...]:
        """The changed files, tests too, that are in a language which can be read."""
        return tuple(filter(None, map(self._compared, self.paths)))

    @property
    def source(self) -> tuple[FileChange, ...]:
        """Those that are not files of tests. In Rust they may hold tests as well."""
        return tuple(each for each in self.files if not each.after.is_test)

    def is_test(self, path: str) -> bool:
        """Whether the file is a test, a fixture or a test runner's settings."""
        examined = self.examined
        local = path.removeprefix(f"{examined.context.workspace.subdir}/")
        is_named_so = names.is_test_code(local) or names.is_fixture(local)
        return is_named_so or names.is_named(path, names.TEST_CONFIG)

    def finding(
        self,
        kind: str,
        message: str,
        paths: Sequence[str] = (),
        *,
        subject: object = "",
        content: object = "",
        diff: str = "",
    ) -> Finding:
        """Return a finding that a judge or the user can accept, or without --strict a note.

        `subject` tells it from others of its kind, as a function's file and name do. An approval
        holds for as long as `content`, such as the function's code, stays the same.
        """
        if not self.examined.context.contract.strict:
            return note(kind, message, paths)
        maker = self.examined.maker
        key = maker.key((kind, subject), content)
        kept, shown = tuple(paths[:PATHS_KEPT]), redact(diff[:DIFF_BYTES])
        return maker.answered(Finding("judgeable", redact(message), kept, key, shown, kind=kind))

    def _compared(self, path: str) -> FileChange | None:
        comparison = self.examined.comparison
        has_suffix = "." in path.rpartition("/")[2]
        if not language_of(path, "" if has_suffix else comparison.read_from_disk(path)):
            return None
        change = comparison.changes[path]
        before, after = comparison.read(change.before), comparison.read(change.after)
        return compare(path, before, after, self.is_test(path))
