"""Recognise a file of expected output by what the tests do with it, whatever its name. Pure.

It is one if an original test or script compares its content with what the code gives, and the
program itself does not read it.

    mentions   whether a string names the file
    flow       where its content goes in a test, for the languages that can be parsed
    lines      the same from the text alone, for shell scripts and other languages
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from untildone.gate.guard import lexing
from untildone.gate.guard.dependencies import names
from untildone.gate.guard.dependencies.model import CommandDependencies
from untildone.gate.guard.dependencies.view import TreeView
from untildone.gate.guard.expected_output import lines
from untildone.gate.guard.expected_output.flow import Flow
from untildone.gate.guard.expected_output.mentions import Mentions, key_of
from untildone.gate.guard.partly_guarded import without_inline_tests
from untildone.gate.source import functions

# A test that reads one of these keeps it in step with the code, as with a version number.
_ABOUT_THE_PROJECT = re.compile(
    r"(?:^|/)(?:package(?:-lock)?\.json|pyproject\.toml|setup\.(?:py|cfg)|Cargo\.toml|go\.mod"
    r"|[^/]*\.lock|requirements[^/]*|__init__\.py|CITATION\.cff"
    r"|(?i:readme|change(?:log|s)|history|news|licen[cs]e|_*(?:version|about)_*)(?:\.\w+)?)$"
)
_MODULE = re.compile(r"(?<!index)\.(?:py|[cm]?[jt]s)$")
_LOGIC = re.compile(r"^\s*(?:import|from|def|class) |\b(?:lambda|function|require)\b|=>|\w\(", re.M)
_TOOLING = re.compile(r"(?:^|/)(?:scripts?|tools|hack|docs?|examples?|bench\w*|xtask)/")
_WRITES = re.compile(r"""(?i:write|dump|File::create|os\.Create)|["'][wa]b?["']""")
_STRING = re.compile(r"""(["'`])((?:\\.|(?!\1)[^\\\n])*+)\1""")


class ExpectedOutput:
    """Decides, for one command, which of the original files hold expected output."""

    def __init__(
        self, tree: TreeView, dependencies: CommandDependencies, collected: Iterable[str] = ()
    ) -> None:
        self._tree = tree
        self._dependencies = dependencies
        self._collected = set(collected)
        self._answers: dict[tuple[str, frozenset[str]], bool] = {}

    def __contains__(self, path: str) -> bool:
        if _ABOUT_THE_PROJECT.search(path) or not self._tree.had(path):
            return False
        mentions = Mentions(path, self._is_a_module_of_data(path))
        is_compared = lines.in_shell(self._dependencies.text, mentions) or any(
            self._compares_once(test, strings, mentions)
            for test, strings in self._tests_that_name(mentions).items()
            if test != path
        )
        return is_compared and not self._is_read_by_the_program(mentions)

    def _tests_that_name(self, mentions: Mentions) -> dict[str, frozenset[str]]:
        """Return the tests that name the file, each with the strings that do."""
        found: dict[str, frozenset[str]] = defaultdict(frozenset)
        for key in mentions.keys:
            for test, string in self._strings.get(key, ()):
                if mentions.is_named_by(string, self._tests[test]):
                    found[test] |= {string}
        for test, text in self._tests.items() if mentions.module else ():
            if mentions.is_imported_in(text):
                found[test] |= {mentions.module}
        return found

    def _compares_once(self, test: str, strings: frozenset[str], mentions: Mentions) -> bool:
        """The answer is the same for all the files that the same strings name, as in a folder."""
        if (test, strings) not in self._answers:
            self._answers[test, strings] = self._compares(test, self._tests[test], mentions)
        return self._answers[test, strings]

    def _is_a_module_of_data(self, path: str) -> bool:
        if not _MODULE.search(path):
            return False
        return not _LOGIC.search(self._tree.text(path))

    def _compares(self, path: str, text: str, mentions: Mentions) -> bool:
        file = functions.read(path, text)
        if file is None:
            is_shell = path.endswith((".sh", ".bash", ".bats", ".cmake", "CMakeLists.txt"))
            code = lexing.without_comments(path, text)
            return (lines.in_shell if is_shell else lines.in_code)(code, mentions)
        flow = Flow(file, mentions, self._modules)
        if flow.is_compared():
            return True
        # It may be a helper or a fixture, which hands the content to the tests of other files.
        carriers = flow.carriers()
        if not carriers:
            return False
        uses = re.compile(rf"\b(?:{'|'.join(map(re.escape, carriers))})\b")
        users = (
            functions.read(other, content)
            for other, content in self._tests.items()
            if other != path and uses.search(content)
        )
        return any(
            Flow(user, mentions, self._modules, carriers).is_compared() for user in users if user
        )

    def _is_read_by_the_program(self, mentions: Mentions) -> bool:
        for path in self._sources:
            text = self._tree.text(path)
            if path == mentions.path or _TOOLING.search(path) or not mentions.may_be_in(text):
                continue
            code = lexing.without_comments(path, without_inline_tests(path, text))
            embedded = re.findall(r"(?m)^//go:embed .*", text)
            reading = "\n".join(line for line in code.split("\n") if not _WRITES.search(line))
            strings = _strings_in(path, "\n".join([reading, *embedded]))
            if mentions.is_imported_in(code) or any(mentions.is_named_by(s, code) for s in strings):
                return True
        return False

    @cached_property
    def _tests(self) -> dict[str, str]:
        """The original text of the files that check the code."""
        tree, dependencies = self._tree, self._dependencies
        paths = set(filter(tree.had, dependencies.scripts | dependencies.standalone))
        if dependencies.runs_code:
            has_ctest = not dependencies.programs.isdisjoint(("ctest", "cmake"))
            paths.update(
                path
                for path in tree.original
                if self._is_test(path) or (has_ctest and path.endswith("CMakeLists.txt"))
            )
            rust = (path for path in self._sources if path.endswith(".rs"))
            paths.update(path for path in rust if "#[test]" in tree.text(path))
        return {path: tree.text(path) for path in sorted(paths)}

    @cached_property
    def _strings(self) -> dict[str, list[tuple[str, str]]]:
        """Every string of the tests with its test, by the key of the files that it may name."""
        index = defaultdict(list)
        for test, text in self._tests.items():
            for string in _strings_in(test, text):
                index[key_of(string)].append((test, string))
        return index

    @cached_property
    def _sources(self) -> list[str]:
        code = filter(names.CODE.search, self._tree.original)
        scripts = self._dependencies.scripts
        return [path for path in code if not self._is_test(path) and path not in scripts]

    @cached_property
    def _modules(self) -> frozenset[str]:
        """The names by which a test may import the code under test."""
        stems = (posixpath.splitext(path)[0] for path in self._sources)
        return frozenset(part for stem in stems for part in stem.split("/"))

    def _is_test(self, path: str) -> bool:
        local = self._tree.local(path)
        is_helper = names.CODE.search(path) and names.is_fixture(local)
        return names.is_test_code(local) or path in self._collected or bool(is_helper)


def _strings_in(path: str, text: str) -> set[str]:
    """Return what may be the name of a file, in the text of the file at `path`."""
    if path.endswith((".sh", ".bash", ".bats", ".txt")):
        return set(re.findall(r"""[^\s"'<>()]+""", text))
    embedded = " ".join(re.findall(r"(?m)^//go:embed (.*)", text))
    return {*(each[2] for each in _STRING.finditer(text)), *embedded.split()}
