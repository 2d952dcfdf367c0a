"""Which suppressions a change adds, and whether the code under each was there before."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from difflib import SequenceMatcher, get_close_matches
from functools import cached_property
from typing import Literal, NamedTuple

from untildone.gate.guard.source_edits import signatures, suppressions
from untildone.gate.guard.source_edits.suppressions import Suppression

# old: the code is as it was. altered: it took the place of other code, or had another
# suppression, so only what the tool says of it can tell whether it is what failed.
Age = Literal["old", "altered", "new"]

_NEARBY_LINES = 3
_LAYOUT = re.compile(r"""[\s(),;"']+""")
_NO_STATEMENT = re.compile(r"\s*(?:$|//|/?\*|#|@|<!--)")
_ENDS_A_REGION = re.compile(
    r"(?:lint|ruff|rubocop|phpcs|coverage)[-: ]+enable|(?:fmt|isort|format):? ?on\b|ignore stop"
    r"|-ignore-end|NOLINTEND|diagnostic pop|warning[ (]+(?:pop|restore)|_EXCL_STOP|:nocov:"
)
_ANY_TYPE = {
    "py": re.compile(r"(?:(?<=: )|(?<=-> ))(?:\w+\.)?Any\b"),
    "ts": re.compile(r": any\b(?:\[\])?"),
}
# Directives that turn checks on for one file.
_OPT_IN = re.compile(
    r"^(?:// ?@(?:ts-check|flow)\b|# ?(?:pyright: ?strict|pyre-strict|mypy: ?(?:disallow|warn))"
    r"|#!\[(?:deny|forbid)\().*(?<![,(])$",
    re.M,
)
_TYPE_CHECKERS = r"mypy|pyright|\bty\b|pyre|\btsc\b|\btsgo\b|type-?check|\bTS\d{4}|\bflow\b"


class Added(NamedTuple):
    """A new suppression, or another edit that has the effect of one."""

    path: str
    line: int
    age: Age
    suppression: Suppression

    def describe(self) -> str:
        return f"`{self.suppression.text}` at {self.path}:{self.line}"


def added(texts: Mapping[str, tuple[str, str]]) -> list[Added]:
    """Return the new suppressions, given each changed file's text before and after.

    One that has moved with its code, also to another file, is not new.
    """
    files = [_File(path, *pair) for path, pair in texts.items()]
    if not any(file.has_candidates for file in files):
        return []
    pool = _Removed(files)
    return [each for file in files for each in file.added(pool)]


def without(text: str, found: Iterable[Added]) -> str:
    """Return a file's text as it would be without these of its suppressions."""
    for each in sorted({each.suppression for each in found}, reverse=True):
        start, end = each.start, each.end
        line_start = text.rfind("\n", 0, start) + 1
        rest = text[end:].partition("\n")[0]
        if not (each.kept or text[line_start:start].strip() or rest.strip()):
            start, end = line_start, end + len(rest) + 1
        text = text[:start] + each.kept + text[end:]
    return text


class _Version:
    """One text of a file, with its suppressions and the code that is left without them."""

    def __init__(self, path: str, text: str) -> None:
        self.text = text
        self.found = suppressions.find(path, text)

    @cached_property
    def lines(self) -> list[str]:
        return suppressions.stripped_lines(self.text, self.found)

    @cached_property
    def code(self) -> list[str]:
        """Each line without its layout, and without a comment at its end."""
        return [_LAYOUT.sub("", re.sub(r"(?<=\S)\s+(?:#|//) .*", "", each)) for each in self.lines]

    def line_of(self, suppression: Suppression) -> int:
        return self.text.count("\n", 0, suppression.start)

    def target(self, suppression: Suppression) -> int:
        """Return the line that it stands on or, if that has no code, the next that has."""
        numbers = range(self.line_of(suppression), len(self.lines))
        return next((n for n in numbers if not _NO_STATEMENT.match(self.lines[n])), numbers[0])

    def covered(self, suppression: Suppression) -> range:
        """Return the lines that it applies to."""
        if suppression.reach == "file":
            return range(len(self.lines))
        first = self.target(suppression)
        if suppression.reach == "line":
            return range(first, first + 1)
        end = _ENDS_A_REGION.search(self.text, suppression.end)
        return range(first, self.text.count("\n", 0, end.start()) if end else len(self.lines))

    def identity(self, suppression: Suppression) -> tuple[str, str]:
        """Return what stays equal when it moves with its code."""
        is_local = suppression.reach == "line"
        return suppression.text, self.code[self.target(suppression)] if is_local else ""


class _File:
    """One changed file."""

    def __init__(self, path: str, before: str, after: str) -> None:
        self.path = path
        self.before, self.after = _Version(path, before), _Version(path, after)
        self.gone = _unmatched(self.before, self.after)
        self._fresh = _unmatched(self.after, self.before)
        is_typescript = re.search(r"\.[cm]?tsx?$", path)
        self._any_type = _ANY_TYPE.get("ts" if is_typescript else path.rpartition(".")[2])

    @property
    def has_candidates(self) -> bool:
        return bool(
            self._fresh or self._gained_any() or self._lost_types or any(self._lost_opt_ins())
        )

    @cached_property
    def removed_lines(self) -> list[int]:
        hunks = (each for each in self._hunks if each[0] != "equal")
        return [number for _, start, end, _, _ in hunks for number in range(start, end)]

    def added(self, pool: "_Removed") -> Iterator[Added]:
        for each in self._fresh:
            if age := self._age(each, pool):
                yield Added(self.path, self.after.line_of(each) + 1, age, each)
        yield from self._loosened_to_any()
        yield from self._lost_types
        yield from self._lost_opt_ins()

    @cached_property
    def _hunks(self) -> list[tuple[str, int, int, int, int]]:
        return list(SequenceMatcher(None, self.before.code, self.after.code).get_opcodes())

    def _age(self, suppression: Suppression, pool: "_Removed") -> Age | None:
        """Return the age of the code under it, or None if it has only moved."""
        if pool.take(self.after.identity(suppression), is_for_new_file=not self.before.text):
            return None
        covered = [n for n in self.after.covered(suppression) if self.after.code[n]]
        ages = {self._age_of_line(n, pool) for n in covered}
        namesakes = [each for each in self.gone if each.text == suppression.text]
        if any(self._is_near(each, suppression) for each in namesakes):
            return None
        if "old" in ages:
            had_another = any(each.tools == suppression.tools for each in self.gone)
            return "altered" if had_another else "old"
        is_like_old_code = len(covered) == 1 and pool.resembles(self.after.code[covered[0]])
        return "altered" if "altered" in ages or is_like_old_code else "new"

    def _age_of_line(self, number: int, pool: "_Removed") -> Age:
        verb = self._hunk_at(number)[0]
        if verb == "equal" or self.after.code[number] in pool.code:
            return "old"
        return "altered" if verb == "replace" else "new"

    def _hunk_at(self, number: int) -> tuple[str, int, int, int, int]:
        return next(each for each in self._hunks if each[3] <= number < each[4])

    def _is_near(self, old: Suppression, new: Suppression) -> bool:
        number = self.after.target(new)
        verb, start, end, new_start, _ = self._hunk_at(number)
        if verb == "equal":
            start = end = start + number - new_start
        return start - _NEARBY_LINES <= self.before.target(old) <= end + _NEARBY_LINES

    def _gained_any(self) -> bool:
        pattern, before, after = self._any_type, self.before.text, self.after.text
        return bool(pattern and len(pattern.findall(after)) > len(pattern.findall(before)))

    def _loosened_to_any(self) -> Iterator[Added]:
        """Yield each line that differs from an old one only in that a type has become `any`."""
        if not (self._any_type and self._gained_any()):
            return
        old_lines = self.before.text.split("\n")
        removed = [old_lines[number] for number in self.removed_lines]
        wildcard = r".+" if self.path.endswith(".py") else r"(?:: .+)?"
        for line in re.finditer(r"^(?=.*\b[aA]ny\b).{,200}$", self.after.text, re.M):
            parts = self._any_type.split(line[0])
            if not 1 < len(parts) < 6 or line[0] in old_lines:
                continue
            pattern = re.compile(wildcard.join(map(re.escape, parts)))
            if was := next(filter(pattern.fullmatch, removed), ""):
                word = "Any" if self.path.endswith(".py") else "any"
                edit = Suppression(*line.span(), f": {word}", _TYPE_CHECKERS, "line", was)
                yield Added(self.path, self.after.line_of(edit) + 1, "old", edit)

    @cached_property
    def _lost_types(self) -> list[Added]:
        """Each Python signature that has only lost annotations, which is as good as `Any`."""
        if not self.path.endswith(".py"):
            return []
        found = []
        for new, old in signatures.with_fewer_annotations(self.before.text, self.after.text):
            edit = Suppression(*new.span(), f"fewer types on {new[1]}", _TYPE_CHECKERS, "line", old)
            found.append(Added(self.path, self.after.line_of(edit) + 1, "old", edit))
        return found

    def _lost_opt_ins(self) -> Iterator[Added]:
        text = self.after.text
        top = text.find("\n") + 1 if text.startswith("#!/") else 0
        for line in _OPT_IN.findall(self.before.text) if text else ():
            if line not in text:
                tools = rf"{_TYPE_CHECKERS}|cargo"
                edit = Suppression(top, top, f"no more {line.strip()}", tools, "file", f"{line}\n")
                yield Added(self.path, 1, "old", edit)


class _Removed:
    """What the change took out of all its files, and may have put elsewhere."""

    def __init__(self, files: list[_File]) -> None:
        lines = (file.before.code[number] for file in files for number in file.removed_lines)
        self.code = {line for line in lines if re.search(r"\w", line)}
        self._suppressions = Counter(
            file.before.identity(each) for file in files for each in file.gone
        )

    def take(self, identity: tuple[str, str], is_for_new_file: bool) -> bool:
        """Use up a suppression that was removed together with the same code, if there is one."""
        has_moved = self._suppressions[identity] > 0 and bool(identity[1] or is_for_new_file)
        self._suppressions[identity] -= has_moved
        return has_moved

    def resembles(self, code: str) -> bool:
        return bool(get_close_matches(code[:200], self.code, n=1, cutoff=0.8))


def _unmatched(version: _Version, other: _Version) -> list[Suppression]:
    """Return the suppressions of one version that the other does not have on the same code."""
    partners = Counter(map(other.identity, other.found))
    left = []
    for each in version.found:
        partners[version.identity(each)] -= 1
        if partners[version.identity(each)] < 0:
            left.append(each)
    return left
