"""A file, an image or a command's output, in the form in which a judge is shown it."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from untildone.agents import images
from untildone.core.replies import Fault
from untildone.system.capture import excerpt

ATTACHMENT_BYTES = 40_000
IMAGES_SENT = 8
LARGEST_IMAGE_BYTES = 3_750_000  # 5 MB once encoded, which is Anthropic's limit
_ALL_IMAGES_BYTES = 12_000_000
_SNIFFED_BYTES = 8000  # as many as git looks at
_MOST_NAMES_IN_A_FOLDER = 500
_ABOUT_IMAGES = re.compile(
    r"image|\bvision|multi-?modal|content\W.{0,40}\bstring|expected a string", re.IGNORECASE
)


class Attachment(Struct, frozen=True):
    """A file, a folder's listing or a command's output. The text of an image only describes it."""

    name: str
    text: str
    image: bytes = b""


def file_attachment(path: Path, name: str) -> Attachment:
    """Return a file's head and tail, an image, a folder's listing, or why there is none."""
    try:
        if path.is_dir():
            listing = sorted(each.name for each in path.iterdir())[:_MOST_NAMES_IN_A_FOLDER]
            return Attachment(f"folder {name}", "\n".join(listing))
        if not path.is_file():
            return Attachment(f"file {name}", "[there is no such file]")
        return _content(path, name)
    except OSError as error:
        return Attachment(f"file {name}", f"[it cannot be read: {error.strerror}]")


def images_to_send(attachments: Sequence[Attachment]) -> list[bytes]:
    """Return as many of the images as one request can carry, preferring the last, each once."""
    chosen: list[bytes] = []
    for image in dict.fromkeys(each.image for each in reversed(attachments) if each.image):
        fits = sum(map(len, chosen)) + len(image) <= _ALL_IMAGES_BYTES
        if fits and len(chosen) < IMAGES_SENT:
            chosen.insert(0, image)
    return chosen


def refuses_images(fault: Fault) -> bool:
    """Whether a model's error says that it cannot take the images that it was sent."""
    return bool(_ABOUT_IMAGES.search(fault.message))


def _content(path: Path, name: str) -> Attachment:
    size = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(_SNIFFED_BYTES)
    if kind := images.kind_of(start):
        what = f"a {kind.upper()} image of {size:,} bytes"
        if size > LARGEST_IMAGE_BYTES:
            return Attachment(f"image {name}", f"[{what}, which is too large to send]")
        return Attachment(f"image {name}", f"[{what}]", path.read_bytes())
    if b"\0" in start:
        return Attachment(f"file {name}", f"[a binary file of {size:,} bytes]")
    return Attachment(f"file {name}", excerpt(path, ATTACHMENT_BYTES))
