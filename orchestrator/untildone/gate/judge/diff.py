"""The work as a diff that fits a prompt: source first, and a list of what is left out."""

import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

from msgspec import Struct

from untildone.core.phrases import count
from untildone.gate.context import GateContext
from untildone.gate.judge import file_kinds
from untildone.system.capture import excerpt, head_and_tail
from untildone.system.paths import private_dir
from untildone.system.text import plain

DIFF_BYTES = 120_000
_SMALLEST_EXCERPT_BYTES = 2000
_MOST_MARKERS_SOUGHT = 200
_CONTEXT_BYTES = 8000  # of one file, beyond the usual three lines
_ALL_CONTEXT_BYTES = 24_000
_MOST_FILES_WIDENED = 20
_LINE_BYTES = 1 << 16


class LeftOut(Struct, frozen=True):
    """A changed file whose diff is not shown, or not whole."""

    path: str
    change: str  # "added", "deleted" or "changed", with its counts of lines
    why: str
    is_cut: bool = False  # only for lack of room


class WorkDiff(NamedTuple):
    """The text that is shown, and what it lacks."""

    text: str
    left_out: tuple[LeftOut, ...]


class _Part(NamedTuple):
    """One file's part of the patch."""

    path: str
    old_path: str
    lines: str  # such as "+3 -1"; "" if git takes the file for binary
    start: int
    size: int


def work_diff(context: GateContext) -> WorkDiff:
    """Return the diff since the start, in about `DIFF_BYTES`."""
    return _Differ(context).diff()


def diff_of(context: GateContext, path: str, limit: int, *options: str) -> str:
    """Return the head and tail of one file's diff, whatever bytes it holds."""
    trees, file = context.trees, private_dir(context.logs) / "file.diff"
    checkpoints = context.workspace.checkpoints
    checkpoints.write_diff(trees.baseline, trees.work, file, "--text", *options, "--", path)
    return excerpt(file, limit)


def without_repeat(text: str, diff: str) -> str:
    """Return a finding's diff without its patch, if `diff` has every line that it changes."""
    before, header, patch = text.partition("diff --git ")
    changed = {line for line in patch.splitlines() if line.startswith(("+", "-"))}
    return before if header and changed <= set(diff.splitlines()) else text


def shares(sizes: Sequence[int], ranks: Sequence[int], room: int) -> list[int]:
    """Return how many bytes of each file to show.

    A better rank is served first. Within one the smallest are whole, and the rest share alike. No
    file takes over half the room while others wait, and a share too small to read is 0.
    """
    given = [0] * len(sizes)
    most = room // 2
    order = sorted(range(len(sizes)), key=lambda index: (ranks[index], sizes[index]))
    for _, group in itertools.groupby(order, key=ranks.__getitem__):
        waiting = list(group)
        for served, index in enumerate(waiting):
            fair = max(room // (len(waiting) - served), _SMALLEST_EXCERPT_BYTES)
            share = min(sizes[index], fair, most)
            given[index] = share if share <= room else 0
            room -= given[index]
    for index in order:
        if given[index]:
            more = min(sizes[index] - given[index], room)
            given[index] += more
            room -= more
    return given


class _Differ:
    def __init__(self, context: GateContext) -> None:
        self._context = context
        self._checkpoints = context.workspace.checkpoints
        self._span = (context.trees.baseline, context.trees.work)
        self._changes = {each.path: each for each in self._checkpoints.changes(*self._span)}
        self._markers_left = _MOST_MARKERS_SOUGHT
        self._widenings_left = _MOST_FILES_WIDENED
        self._spare = 0  # bytes for more context

    def diff(self) -> WorkDiff:
        file = private_dir(self._context.logs) / "work.diff"
        self._checkpoints.write_diff(*self._span, file)
        parts = sorted(self._parts(file), key=lambda part: file_kinds.rank(part.path))
        reasons = {part: self._why_only_named(part) for part in parts}
        left_out = [self._left_out(part, why) for part, why in reasons.items() if why]
        wanted = [part for part in parts if not reasons[part]]
        sizes = [part.size if part.lines else self._size(part.path) for part in wanted]
        given = shares(sizes, [file_kinds.rank(part.path) for part in wanted], DIFF_BYTES)
        self._spare = min(DIFF_BYTES - sum(given), _ALL_CONTEXT_BYTES)
        texts, cut = [], []
        with file.open("rb") as patch:
            for part, size, share in zip(wanted, sizes, given, strict=True):
                if share:
                    texts.append(self._text(patch, part, share if share < size else DIFF_BYTES))
                if share < size:
                    why = "only its start and end are shown" if share else "cut for lack of room"
                    cut.append(self._left_out(part, why, is_cut=True))
        if missing := len(parts) - len(texts):
            texts.append(f"[… {count(missing, 'more file')} cut …]")
        return WorkDiff("\n".join(texts), (*cut, *left_out))

    def _parts(self, file: Path) -> Iterator[_Part]:
        """Pair git's list of the files with the parts of its patch, which are in the same order."""
        listed = self._checkpoints.git("diff", "--numstat", "-z", "--find-renames", *self._span)
        fields = map(os.fsdecode, listed.split(b"\0")[:-1])
        for start, end in itertools.pairwise(_offsets(file)):
            added, removed, path = next(fields).split("\t", 2)
            old_path = path or next(fields)  # a rename has its paths in fields of their own
            lines = "" if added == "-" else f"+{int(added):,} -{int(removed):,}"
            yield _Part(path or next(fields), old_path, lines, start, end - start)

    def _why_only_named(self, part: _Part) -> str:
        if not part.lines:
            # One NUL in a comment must not hide a source file.
            is_code = file_kinds.is_source(part.path) and not file_kinds.by_name(part.path)
            return "" if is_code else file_kinds.BINARY
        if why := file_kinds.by_name(part.path):
            return why if file_kinds.by_name(part.old_path) else ""
        return self._why_by_marker(part)

    def _why_by_marker(self, part: _Part) -> str:
        if not self._markers_left:
            return ""
        self._markers_left -= 1
        old = self._changes[part.old_path].before
        entry = old or self._changes[part.path].after
        assert entry
        start = plain(self._checkpoints.read(entry)[: file_kinds.MARKER_CHARACTERS])
        return file_kinds.by_marker(start if old else None, start, part.size)

    def _size(self, path: str) -> int:
        """Return about the size of the diff of a source file that git takes for binary."""
        change = self._changes[path]
        entries = filter(None, (change.before, change.after))
        return 300 + sum(int(self._checkpoints.git("cat-file", "-s", it.blob)) for it in entries)

    def _text(self, patch: BinaryIO, part: _Part, limit: int) -> str:
        if not part.lines:
            return diff_of(self._context, part.path, limit)
        if wider := self._with_whole_functions(part):
            return wider
        length = min(part.size, limit)
        patch.seek(part.start)
        head = patch.read(length)
        patch.seek(part.start + part.size - length)
        return head_and_tail(head, patch.read(length), part.size, limit)

    def _with_whole_functions(self, part: _Part) -> str:
        """Return an edited source file's diff with more context, if there is room to spare."""
        change = self._changes[part.path]
        is_edited_source = change.before and change.after and file_kinds.rank(part.path) == 0
        if not (is_edited_source and self._spare and self._widenings_left):
            return ""
        self._widenings_left -= 1
        # For a method, git gives the whole class, which may be too much.
        for option in ("--function-context", "--unified=20"):
            text = diff_of(self._context, part.path, DIFF_BYTES, option)
            more = max(len(text.encode()) - part.size, 0)
            if more <= min(self._spare, _CONTEXT_BYTES):
                self._spare -= more
                return text
        return ""

    def _left_out(self, part: _Part, why: str, is_cut: bool = False) -> LeftOut:
        existed = self._changes[part.old_path].before
        verb = "changed" if existed else "added"
        if not self._changes[part.path].after:
            verb = "deleted"
        return LeftOut(
            part.path, f"{verb}, {part.lines} lines" if part.lines else verb, why, is_cut
        )


def _offsets(patch: Path) -> Iterator[int]:
    """Yield where each file's part begins, and then the patch's end."""
    last_header, offset, begins_a_line = b"", 0, True
    with patch.open("rb") as file:
        while piece := file.readline(_LINE_BYTES):
            # A file that became a link has two parts, under equal headers.
            if begins_a_line and piece.startswith(b"diff --git ") and piece != last_header:
                last_header = piece
                yield offset
            offset += len(piece)
            begins_a_line = piece.endswith(b"\n")
    yield offset
