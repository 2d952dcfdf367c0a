"""Replacing the path of a tree with that of its copy, in commands, variables and files."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

# Not as the end of a longer path or address, but after a URL's scheme or a compiler's flag.
_BEFORE = rb"(?:(?<![\w./~$)}])|(?<=://)|(?<=:///)|(?<=-[ILo]))"
_AFTER = rb"(?![\w.-])"


class Relocation:
    """Takes any of the `originals` to mean `copy`."""

    def __init__(self, originals: Iterable[Path], copy: Path) -> None:
        self.copy = copy
        # The longest first, since one of these folders may be inside another.
        self._originals = sorted(set(originals), key=lambda path: -len(str(path)))
        self._spellings = [os.fsencode(path) for path in self._originals if path != Path("/")]
        paths = sorted({*self._spellings, os.fsencode(copy)}, key=len, reverse=True)
        self._path = re.compile(b"%s(?:%s)%s" % (_BEFORE, b"|".join(map(re.escape, paths)), _AFTER))

    @property
    def is_unmistakable(self) -> bool:
        """Whether text that spells an original's path means it. `/app` may be a route."""
        return all(len(original.parts) > 2 for original in self._originals)

    def in_bytes(self, data: bytes) -> bytes:
        if not any(spelling in data for spelling in self._spellings):
            return data
        return self._path.sub(lambda _: os.fsencode(self.copy), data)

    def in_text(self, text: str) -> str:
        return os.fsdecode(self.in_bytes(os.fsencode(text)))

    def place_of(self, path: str) -> str | None:
        """Return a path from the root of the original that holds it, if one does."""
        holding = (original for original in self._originals if Path(path).is_relative_to(original))
        return next((os.path.relpath(path, original) for original in holding), None)


def spellings_of(root: Path) -> Iterator[Path]:
    """Yield `root`, and each path through a link by which our environment knows it."""
    yield root
    for name in (os.environ.get("PWD", ""), *os.get_exec_path()):
        for folder in (Path(name), *Path(name).parents) if os.path.isabs(name) else ():
            if os.path.realpath(folder) == str(root):
                yield folder
