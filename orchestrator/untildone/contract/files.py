"""Finding and decoding the files that people write."""

import codecs
import re
from pathlib import Path
from typing import NamedTuple

from untildone.errors import Invalid

LARGEST_FILE_BYTES = 1 << 20
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class Reading(NamedTuple):
    """What a reader makes of a contract file."""

    layers: list[
        dict[str, object]
    ]  # raw keys: one mapping for each place in the file that gives some
    left_out: list[str]  # the parts that it does not use


def read_bytes(path: Path, name: str) -> bytes:
    try:
        with path.open("rb") as file:
            raw = file.read(LARGEST_FILE_BYTES + 1)
    except OSError as error:
        raise Invalid(
            f"Cannot read {name}: {error.strerror}.", "Check the path and its permissions."
        ) from None
    if len(raw) > LARGEST_FILE_BYTES:
        raise Invalid(
            f"{name} is over the limit of 1 MiB.",
            "Move the background into a file that it points to.",
        )
    return raw


def encoding_of(raw: bytes) -> str:
    """The codec, which leaves any byte order mark in the text."""
    if raw[:2] == codecs.BOM_UTF16_LE or raw[1:2] == b"\0":
        return "utf-16-le"
    return "utf-16-be" if raw[:2] == codecs.BOM_UTF16_BE or raw[:1] == b"\0" else "utf-8"


def read_text(path: Path, name: str) -> str:
    """The text with `\\n` line ends and no byte order mark. `name` is the file as messages call it."""
    raw = read_bytes(path, name)
    try:
        text = raw.decode(encoding_of(raw))
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise Invalid(
            f"{name}:{line}: not UTF-8 or UTF-16 text.", "Save the file as UTF-8."
        ) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise Invalid(f"{name}:{line}: not UTF-8 or UTF-16 text.", "Save the file as UTF-8.")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def as_typed(pasted: str, *languages: str) -> str:
    """Without what pasting adds: no-break spaces, colour codes, and a fence round the whole file. Lines stay put."""
    text = _COLOUR.sub("", pasted.replace("\xa0", " "))
    head, _, rest = text.lstrip().partition("\n")
    fence = re.fullmatch(rf"(`{{3,}})(?:{'|'.join(languages)}) *", head)
    body, _, last = rest.rstrip().rpartition("\n")
    if not fence or last != fence[1]:
        return text
    return "\n" * text[: text.index(head)].count("\n") + f"\n{body}\n"


def contracts_in(directory: Path) -> list[str]:
    patterns = ("CONTRACT.md", "*_CONTRACT.md", "contract.yaml", "contract.yml")
    found = (path for pattern in patterns for path in directory.glob(pattern))
    return sorted(
        path.name for path in found if not path.name.startswith(".") and not path.is_dir()
    )


def find_contract(directory: Path) -> str | None:
    names = contracts_in(directory)
    if len(names) > 1:
        raise Invalid(
            f"Several contracts are here: {', '.join(names)}.", "Choose one with --contract FILE."
        )
    return names[0] if names else None


def write_new(path: Path, name: str, text: str) -> None:
    """Never over a file, or through a link, that is there already."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8", errors="replace") as file:
            file.write(text)
    except OSError as error:
        raise Invalid(
            f"Cannot create {name}: {error.strerror}.", "Move it away, or give --output FILE."
        ) from None
