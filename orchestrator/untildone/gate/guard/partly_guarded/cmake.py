"""The commands in CMake's files that decide which tests are built and run, and how they pass.

The rest is the build, which stays as the agent has it: the original tests need its new sources.
"""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from difflib import SequenceMatcher
from functools import partial
from typing import NamedTuple

from untildone.gate.guard.dependencies import names

_COMMENT = r"\#\[(?P<fence>=*)\[(?s:.*?)\](?P=fence)\]|\#.*+"
_QUOTED = r'"(?:\\(?s:.)|[^"\\])*+"|\[(?P<level>=*)\[(?s:.*?)\](?P=level)\]'
_TOKEN = re.compile(rf'(?P<comment>{_COMMENT})|{_QUOTED}|[()]|(?:\\.|[^\s()"\#])++')
_OPENS = ("if", "foreach", "while", "function", "macro", "block")
_CLOSES = tuple(f"end{name}" for name in _OPENS)
_BRANCH = ("else", "elseif")
_JUMPS = ("return", "break", "continue")
_REGISTERS = re.compile(r"\w*add_\w*tests?\w*|\w+_discover_tests|enable_testing")
_SETS = ("set", "unset", "option", "list", "file", "string", "cmake_dependent_option")
_LISTS_SOURCES = ("add_executable", "add_library", "target_sources", "set", "list")
_VERDICT = re.compile(
    r"\b(?:WILL_FAIL|DISABLED|SKIP_RETURN_CODE|\w+_REGULAR_EXPRESSION|LABELS|GTEST_\w+)\b"
)
_SWITCH = re.compile(
    r"BUILD_TESTING|CTEST_\w+|CMAKE_(?:BUILD_TYPE|TEST_LAUNCHER|CROSSCOMPILING_EMULATOR|CTEST_\w+)"
)
_DISARMS = re.compile(r"(?:\b|-D)(?:NDEBUG|DOCTEST_CONFIG_DISABLE|CATCH_CONFIG_DISABLE|assert\()")
_TEST_WORD = re.compile(r"(?<![a-z])(?:tests?|testing|unittests?|check)(?![a-z])", re.I)


class _Command(NamedTuple):
    name: str
    words: tuple[str, ...]
    text: str  # with the comments and the space before it

    @property
    def subject(self) -> str:
        """The test, target, variable or folder that it is about."""
        keywords = ("NAME", "TEST", "TARGET", "APPEND", "REMOVE_ITEM", "FILTER", "GLOB")
        return next((word for word in self.words if word not in keywords), "")


class _Statement(NamedTuple):
    """A command, or a whole block in which nothing decides a test."""

    key: tuple[str, ...]
    commands: tuple[_Command, ...]
    decides_tests: bool


def is_cmake(path: str) -> bool:
    return path.endswith(("CMakeLists.txt", ".cmake", ".cmake.in"))


class CMakeTests:
    """What a project's original CMake files say about its tests."""

    def __init__(self, originals: Mapping[str, str], new_files: Collection[str]) -> None:
        """`new_files` are the new tests and fixtures, which a rerun sets aside."""
        self._originals = originals
        self._new_files = new_files
        files = {path: _parse(text)[0] for path, text in originals.items()}
        commands = [each for found in files.values() for each in found]
        self._helpers: set[str] = set()  # the project's functions that register tests
        for block in (block for found in files.values() for block in _blocks(found)):
            if block[0].name in ("function", "macro") and any(map(self._registers, block)):
                self._helpers.add(block[0].subject.lower())
        self._tests = {each.subject for each in commands if self._registers(each)}
        self._files_with_tests = {
            path for path, found in files.items() if any(map(self._registers, found))
        }
        self._variables: set[str] = set()
        for _ in range(3):  # a variable may be made of others
            for path, found in files.items():
                statements = self._statements(found, partial(self._decides, path))
                deciding = (each.commands[0] for each in statements if each.decides_tests)
                self._variables.update(name for each in deciding for name in _variables_in(each))

    def put_back(self, path: str, after: str, keeps_new_tests: bool = False) -> str:
        """Return a file's text with the original tests, and the agent's build."""
        before = self._originals.get(path, "")
        old, (new, tail) = _parse(before)[0], _parse(after)
        targets = {each.subject for each in new if each.name == "add_executable"}
        gone = {each.subject for each in old if _builds_a_test(each)} - targets
        new_tests = {each.subject for each in new if self._registers(each)} - self._tests
        old_keys = {(each.name, each.subject) for each in old}
        set_aside = set() if keeps_new_tests else self._new_test_targets(path, new, old_keys)

        def decided(command: _Command) -> bool:
            return self._decides(path, command) or not gone.isdisjoint(command.words)

        def decides(command: _Command) -> bool:
            is_new = (command.name, command.subject) not in old_keys
            if is_new and not keeps_new_tests and self._needs(path, command, set_aside):
                return True
            return decided(command) and not (is_new and self._is_harmless(command, new_tests))

        was, now = self._statements(old, decided), self._statements(new, decides)
        pieces = list(self._merged(path, was, now, keeps_new_tests))
        kept = [each[:2] for each in pieces]
        if kept == [each[:2] for each in new]:
            return after
        # The build folder keeps a value that has once been cached.
        cached = (each for each in new if each.name == "option" or "CACHE" in each.words)
        stale = [each for each in cached if each[:2] not in kept]
        pieces[:0] = _parse("".join(f"unset({each.subject} CACHE)" for each in stale))[0]
        return "".join(_on_its_own_line(each.text) for each in pieces).lstrip("\n") + tail

    def _merged(
        self, path: str, was: list[_Statement], now: list[_Statement], keeps_new_tests: bool
    ) -> Iterator[_Command]:
        matcher = SequenceMatcher(
            None, [each.key for each in was], [each.key for each in now], False
        )
        for verb, old_start, old_end, start, end in matcher.get_opcodes():
            old, new = was[old_start:old_end], now[start:end]
            if verb != "equal":
                kept = [each for each in new if not each.decides_tests]
                kept += (each for each in old if each.decides_tests)
                yield from (command for each in kept for command in each.commands)
                continue
            for earlier, later in zip(old, new, strict=True):
                if earlier.decides_tests:
                    yield from earlier.commands
                elif later.commands[0].name in _LISTS_SOURCES:
                    pair = earlier.commands[0], later.commands[0]
                    yield self._with_original_test_sources(path, *pair, keeps_new_tests)
                else:
                    yield from later.commands

    def _with_original_test_sources(
        self, path: str, old: _Command, new: _Command, keeps_new_tests: bool
    ) -> _Command:
        lost = [word for word in old.words if names.is_test_code(word) and word not in new.words]
        text = new.text
        for word in new.words:
            if not keeps_new_tests and self._is_set_aside(path, word):
                text = re.sub(rf'"?(?<![\w./-]){re.escape(word)}(?![\w./-])"?', "", text)
        return _parse(" ".join([text[:-1], *lost]) + ")")[0][0] if lost or text != new.text else new

    def _statements(
        self, commands: list[_Command], decides: Callable[[_Command], bool]
    ) -> list[_Statement]:
        """Return the statements. A block is opened up if anything in it decides a test."""
        statements = []
        for block in _blocks(commands):
            first = block[0]
            if len(block) == 1 or not any(map(decides, block)):
                is_decisive = decides(first)
                key = (str(is_decisive), first.name, first.subject)
                statements.append(_Statement(key, tuple(block), is_decisive))
                continue
            inner = self._statements(
                block[1:-1], lambda each: each.name in _BRANCH or decides(each)
            )
            ends = [_Statement(("True", each.name), (each,), True) for each in (first, block[-1])]
            statements += [ends[0], *inner, ends[1]]
        return statements

    def _registers(self, command: _Command) -> bool:
        return bool(_REGISTERS.fullmatch(command.name)) or command.name in self._helpers

    def _decides(self, path: str, command: _Command) -> bool:
        name, subject, words = command.name, command.subject, " ".join(command.words)
        if self._registers(command) or name in _JUMPS or _DISARMS.search(words):
            return True
        if name in ("function", "macro"):
            return bool(_REGISTERS.fullmatch(subject.lower())) or subject.lower() in self._helpers
        if _sets_test_properties(command):
            return bool(_VERDICT.search(words))
        if name in _SETS:
            return subject in self._variables or bool(_SWITCH.fullmatch(subject))
        if name in ("add_subdirectory", "include"):
            target = _resolved(path, subject)
            has_tests = not self._files_with_tests.isdisjoint((target, f"{target}/CMakeLists.txt"))
            return has_tests or subject == "CTest" or bool(_TEST_WORD.search(subject))
        if name == "add_custom_target":
            return bool(_TEST_WORD.search(subject))
        return "CROSSCOMPILING_EMULATOR" in words or "TEST_LAUNCHER" in words

    def _is_harmless(self, command: _Command, new_tests: set[str]) -> bool:
        """Whether a new command only adds a test, or is only about tests that are new."""
        if _sets_test_properties(command):
            return command.subject in new_tests and self._tests.isdisjoint(command.words)
        return self._registers(command) or command.name in ("add_subdirectory", "include")

    def _needs(self, path: str, command: _Command, targets: set[str]) -> bool:
        """Whether a command uses a file that the rerun sets aside, or what is built from it."""
        parts = (part for word in command.words for part in re.findall(r"[\w.+-]+", word))
        uses_a_file = any(self._is_set_aside(path, word) for word in command.words)
        if command.name in self._helpers and command.subject:  # which may derive the file's name
            uses_a_file |= any(
                command.subject in posixpath.basename(each) for each in self._new_files
            )
        return uses_a_file or not targets.isdisjoint(parts)

    def _is_set_aside(self, path: str, word: str) -> bool:
        target = _resolved(path, word)
        return target in self._new_files or f"{target}/CMakeLists.txt" in self._new_files

    def _new_test_targets(
        self, path: str, commands: list[_Command], old_keys: set[tuple[str, str]]
    ) -> set[str]:
        found: set[str] = set()
        for command in commands:
            is_new = (command.name, command.subject) not in old_keys
            defines = command.name in ("add_executable", "add_library") or self._registers(command)
            if is_new and defines and self._needs(path, command, found):
                found.add(command.subject)
        return found


def _parse(text: str) -> tuple[list[_Command], str]:
    """Return the commands, and the text after the last."""
    commands, done, depth = [], 0, 0
    name = ""
    words: list[str] = []
    for token in _TOKEN.finditer(text):
        if token["comment"]:
            continue
        if token[0] == "(":
            depth += 1
        elif token[0] == ")" and depth:
            depth -= 1
            if not depth:
                commands.append(_Command(name, tuple(words), text[done : token.end()]))
                done, words = token.end(), []
        elif depth:
            words.append(token[0].strip('"'))
        else:
            name = token[0].lower()
    return commands, text[done:]


def _blocks(commands: list[_Command]) -> Iterator[list[_Command]]:
    """Yield each outermost block as its commands, and each other command alone."""
    block: list[_Command] = []
    depth = 0
    for command in commands:
        block.append(command)
        depth += (command.name in _OPENS) - (command.name in _CLOSES)
        if depth <= 0:
            yield block
            block, depth = [], 0
    yield from ([command] for command in block)


def _variables_in(command: _Command) -> set[str]:
    found = set(re.findall(r"\$\{(\w+)\}", " ".join(command.words)))
    if command.name in ("if", "elseif", "while", "foreach"):
        found.update(word for word in command.words if word.isidentifier())
    return {name for name in found if not name.startswith(("CMAKE_", "PROJECT_"))}


def _sets_test_properties(command: _Command) -> bool:
    is_generic = command.name == "set_property" and command.words[:1] == ("TEST",)
    return is_generic or command.name == "set_tests_properties"


def _builds_a_test(command: _Command) -> bool:
    return command.name == "add_executable" and any(map(names.is_test_code, command.words[1:]))


def _resolved(path: str, word: str) -> str:
    """Return the path from the root that a word in the CMake file at `path` may mean."""
    from_root = re.sub(r"^\$\{(?:CMAKE|PROJECT)_SOURCE_DIR\}/", "", word)
    if from_root != word:
        return posixpath.normpath(from_root)
    relative = re.sub(r"^\$\{CMAKE_CURRENT_\w+_DIR\}/", "", word)
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), relative))


def _on_its_own_line(text: str) -> str:
    return text if re.match(r"[ \t]*(?:#.*)?\r?\n", text) else f"\n{text}"
