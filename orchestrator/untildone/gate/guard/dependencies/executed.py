"""What the name and the text of a file that a command runs say: is it a check, or the work?"""

import posixpath
import re
import sys
from dataclasses import dataclass
from functools import cached_property

from untildone.gate.guard.dependencies import names, package_json
from untildone.gate.guard.dependencies.view import TreeView

_COMMENT_LINE = re.compile(r"^[ \t]*(?:#|//|/?\*[* ]).*", re.M)
_RUNS_TESTS = re.compile(r"\b(?:pytest|unittest|jest|vitest|(?:go|cargo|npm|make) test)\b")
_ASSERTS = re.compile(r"\bassert|\bexpect\(|\bpytest\b|\bunittest\b")
_CAN_FAIL = re.compile(r"\bexit\((?:1|0 if|\w+ \?)|SystemExit\(")  # as most programs can
_IMPORT = re.compile(r"^\s*(?:import|from) ([\w., ]+?)(?: import\b.*| as .*|\s*[#;].*)?$", re.M)
_USES_OTHER_FILES = re.compile(
    r"open\(|\b(?:os|subprocess|pathlib|glob|importlib|__import__|runpy|urllib|http|socket)\b"
)


@dataclass
class ExecutedFile:
    """A script or a program's source, as it was at the start."""

    tree: TreeView
    path: str
    is_shell: bool
    manifest: str  # the package.json where it is run, or ""

    @cached_property
    def text(self) -> str:
        return self.tree.text(self.path)

    def is_named_as_a_check(self) -> bool:
        name = posixpath.basename(self.path)
        if names.CHECK_LIKE.search(name) or name in names.TEST_RUNNERS:
            return True
        return names.is_test_code(self.tree.local(self.path))

    def names_a_test_runner(self) -> bool:
        return bool(_RUNS_TESTS.search(self._code))

    def is_the_program(self) -> bool:
        """Whether its name, or its package's `bin`, marks it as what the project's users run."""
        local = self.tree.local(self.path)
        if self.is_shell or names.CHECK_LIKE.search(local):
            return False
        if names.PROGRAM_LIKE.search(local):
            return True
        declared = package_json.programs(self.tree.text(self.manifest)) if self.manifest else []
        folder = posixpath.dirname(self.manifest)
        return any(self.tree.resolve(folder, file) == self.path for file in declared)

    def gives_a_verdict(self, is_result_inspected: bool) -> bool:
        """Whether its exit code says that other code is right, and not only that it ran."""
        if self.is_shell or _ASSERTS.search(self._code):
            return True
        is_the_work = is_result_inspected or self.is_the_program()
        return bool(_CAN_FAIL.search(self._code)) and not is_the_work

    def tests_itself(self, is_result_inspected: bool) -> bool:
        """Whether this is a Python file that holds the code under test beside its assertions."""
        if not self.path.endswith(".py"):
            return False
        return is_result_inspected or self.is_the_program() or self._uses_no_other_file()

    @cached_property
    def _code(self) -> str:
        return _COMMENT_LINE.sub("", self.text)

    def _uses_no_other_file(self) -> bool:
        if _USES_OTHER_FILES.search(self.text):
            return False
        modules = re.findall(r"[\w.]+", " ".join(_IMPORT.findall(self.text)))
        return all(name.partition(".")[0] in sys.stdlib_module_names for name in modules)
