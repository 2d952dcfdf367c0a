"""Answer a judge's requests for files and searches, from the tree that it may be shown."""

import contextlib
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from untildone.core.phrases import count
from untildone.gate.context import GateContext
from untildone.gate.judge.attachments import ATTACHMENT_BYTES, Attachment, file_attachment
from untildone.gate.judge.diff import LeftOut, diff_of
from untildone.gate.judge.file_kinds import by_name, rank
from untildone.gate.judge.tree import ShownTree, listing
from untildone.system.secrets import redact
from untildone.system.text import clip, one_line, plain

KEYS = ("files", "search")
REQUESTS = 3
PER_REQUEST = 8
_FILES_SEARCHED = 40
_LINES_PER_FILE = 8
_SEARCH_CHARACTERS = 12_000
_CUT_FILES_KEPT = 200
_DIFF = "diff:"
_KEY_BEGINS = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY")
_KEY_TEXT = re.compile(r"[A-Za-z0-9+/=]{40}")
_WITH_LINES = re.compile(r"(.+):(\d{1,9})-(\d{1,9})")


class Lookups:
    """What one judge has asked to see."""

    def __init__(self, context: GateContext) -> None:
        self._context = context
        self._tree = ShownTree(context)
        self.left = REQUESTS
        self.shown: list[Attachment] = []

    def answer(self, request: Mapping[str, object]) -> bool:
        """Add what a request asks for to `shown`. Return False if that is nothing, or too late."""
        names, texts = (_strings(request.get(key)) for key in KEYS)
        if not (self.left and (names or texts)):
            return False
        self.left -= 1
        found = [*map(self._file, names), *map(self._search, texts)]
        self.shown += [each for each in dict.fromkeys(found) if each not in self.shown]
        return True

    def never_asked_for(self, left_out: Sequence[LeftOut]) -> tuple[str, ...]:
        """Return the first files that were cut from the diff, and that it has not seen."""
        asked = {each.name.removeprefix("file ").removeprefix(_DIFF) for each in self.shown}
        cut = (each.path for each in left_out if each.is_cut and each.path not in asked)
        return tuple(itertools.islice(cut, _CUT_FILES_KEPT))

    def _file(self, name: str) -> Attachment:
        """Return a file, a folder's listing, the lines of `PATH:FIRST-LAST`, or `diff:PATH`."""
        tree = self._tree
        if name.startswith(_DIFF) and (changed := name.removeprefix(_DIFF)) in tree.changed:
            return Attachment(name, diff_of(self._context, changed, ATTACHMENT_BYTES))
        if path := tree.find(name):
            if below := tree.below(path):
                return Attachment(f"folder {name}", listing(below))
            return file_attachment(tree.root / path, name)
        if (part := _WITH_LINES.fullmatch(name)) and (path := tree.find(part[1])):
            lines = itertools.islice(
                _lines(tree.root / path), max(int(part[2]) - 1, 0), int(part[3])
            )
            text = clip(redact("".join(lines)), ATTACHMENT_BYTES)
            return Attachment(f"file {name}", text or "[there are no such lines]")
        return Attachment(f"file {name}", "[there is no such file in the tree]")

    def _search(self, text: str) -> Attachment:
        """Return the lines that hold a text, in any letter case."""
        # Sorted, so that what is cut is what matters least.
        paths = sorted(self._tree.holding(text), key=lambda it: (by_name(it), rank(it)))
        lines = [line for path in paths[:_FILES_SEARCHED] for line in self._matches(path, text)]
        if len(paths) > _FILES_SEARCHED:
            lines.append(f"[… {count(len(paths) - _FILES_SEARCHED, 'more file')} cut …]")
        shown = clip("\n".join(lines), _SEARCH_CHARACTERS)
        return Attachment(f"search for {text}", shown or "[no file holds it]")

    def _matches(self, path: str, text: str) -> Iterator[str]:
        numbered = enumerate(_lines(self._tree.root / path), 1)
        holding = ((number, line) for number, line in numbered if text.lower() in line.lower())
        for number, line in itertools.islice(holding, _LINES_PER_FILE):
            yield f"{path}:{number}: {one_line(redact(line), 240)}"
        if more := sum(1 for _ in holding):
            yield f"{path}: [… {count(more, 'more line')} cut …]"


def _strings(value: object) -> list[str]:
    """Return what one key of a request asks for. A lone string counts as a list of one."""
    values = value if isinstance(value, list) else [value] if isinstance(value, str) else []
    lines = (plain(str(each)[:1000]).strip().partition("\n")[0] for each in values[:PER_REQUEST])
    return list(filter(None, lines))


def _lines(file: Path) -> Iterator[str]:
    """Yield a file's lines, without those of a private key, which one line does not give away."""
    is_in_key = False
    with contextlib.suppress(OSError), file.open("rb") as stream:
        for line in (each.decode(errors="replace") for each in stream):
            is_in_key = is_in_key and "-----END" not in line
            yield "[redacted]\n" if is_in_key and _KEY_TEXT.search(line) else line
            is_in_key = is_in_key or bool(_KEY_BEGINS.search(line))
