"""Finding, decoding and creating the files that people write."""

import codecs
import math
from pathlib import Path
from typing import NamedTuple

from untildone.errors import Invalid

LARGEST_FILE_BYTES = 1 << 20
LARGEST_TRACKER_BYTES = 32 << 20  # a tracker keeps all its closed tasks in the same file

# In order of preference. UTF-16 needs its byte order mark: without one, almost any bytes would fit.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


class DecodedFile(NamedTuple):
    """A file's text with its own line ends, and what is needed to save it in the same way."""

    text: str
    encoding: str
    has_bom: bool

    def encode(self, text: str) -> bytes:
        """Return `text` as this file would hold it."""
        return ("\ufeff" + text if self.has_bom else text).encode(self.encoding, "replace")


def decode(raw: bytes, name: str) -> DecodedFile:
    """Decode UTF-8, UTF-16 or Windows-1252. `name` is the file as messages call it."""
    from charset_normalizer import from_bytes

    # No threshold, and not `best()`: commands look so unlike prose that the library's scores
    # would take some valid UTF-8 for Windows-1252.
    matches = from_bytes(
        raw, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None:
        cause = f"{name}:1: not UTF-8, UTF-16 or Windows-1252 text."
        raise Invalid(cause, "Save the file as UTF-8.")
    text = str(match)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        cause = f"{name}:{line}: not UTF-8 text: the line holds a NUL character."
        raise Invalid(cause, "Remove it. If the file is UTF-16, save it as UTF-8.")
    encoding = match.encoding
    if encoding == "utf_16":  # this codec would write the machine's byte order, not the file's
        encoding = "utf_16_be" if raw.startswith(codecs.BOM_UTF16_BE) else "utf_16_le"
    return DecodedFile(text, encoding, match.bom)


def read_bytes(path: Path, name: str, limit: int = LARGEST_FILE_BYTES) -> bytes:
    """Return the content of a file that is within the size limit."""
    try:
        with path.open("rb") as file:
            raw = file.read(limit + 1)
    except OSError as error:
        remedy = "Check the path and its permissions."
        raise Invalid(f"Cannot read {name}: {error.strerror}.", remedy) from None
    require_small(len(raw), name, limit)
    return raw


def require_small(size: int, name: str, limit: int = LARGEST_FILE_BYTES) -> None:
    """Refuse a file whose size is over the limit."""
    if size > limit:
        remedy = "Move the background into a file that it points to."
        raise Invalid(f"{name} is over the limit of {limit >> 20} MiB.", remedy)


def read_text(path: Path, name: str, limit: int = LARGEST_FILE_BYTES) -> str:
    """Return a file's text, with `\\n` line ends and no byte order mark."""
    text = decode(read_bytes(path, name, limit), name).text
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_task_text(path: Path, name: str) -> str:
    """Like `read_text`, for a file that may be a tracker's."""
    may_be_tracker = path.suffix.lower() in (".json", ".jsonl", ".ndjson")
    return read_text(path, name, LARGEST_TRACKER_BYTES if may_be_tracker else LARGEST_FILE_BYTES)


def contracts_in(directory: Path) -> list[str]:
    """Return the names of the files in a folder that are taken for contracts."""
    patterns = ("CONTRACT.md", "*_CONTRACT.md", "contract.yaml", "contract.yml")
    paths = (path for pattern in patterns for path in directory.glob(pattern))
    names = (path.name for path in paths if not path.is_dir())
    return sorted(name for name in names if not name.startswith("."))


def find_contract(directory: Path) -> str | None:
    """Return the name of the one contract in a folder. Several are an error."""
    names = contracts_in(directory)
    if len(names) > 1:
        cause = f"Several contracts are here: {', '.join(names)}."
        raise Invalid(cause, "Choose one with --contract FILE.")
    return names[0] if names else None
