"""Images on their way to a model: their formats, their files, and how each API wants them."""

import base64
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

# The formats that every model API takes.
_SIGNATURE = re.compile(
    rb"(?P<png>\x89PNG\r\n\x1a\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF....WEBP)",
    re.DOTALL,
)


def kind_of(content: bytes) -> str:
    """Return `png`, `jpeg`, `gif` or `webp` for a file that starts so, and otherwise ""."""
    found = _SIGNATURE.match(content)
    return (found and found.lastgroup) or ""


def save(contents: Iterable[bytes], folder: Path) -> tuple[Path, ...]:
    """Write each image to a numbered file, whose suffix names its format."""
    files = []
    for number, content in enumerate(contents, 1):
        files.append(folder / f"image-{number}.{kind_of(content)}")
        files[-1].write_bytes(content)
    return tuple(files)


def for_messages(prompt: str, files: Sequence[Path]) -> Any:
    """Return the content of a message to Anthropic's Messages API."""
    sources = (
        {"type": "base64", "media_type": _media_type(file), "data": _encoded(file)}
        for file in files
    )
    parts = [{"type": "image", "source": source} for source in sources]
    return [*parts, {"type": "text", "text": prompt}] if files else prompt


def for_chat(prompt: str, files: Sequence[Path]) -> Any:
    """Return the content of a message to the chat completions API."""
    parts = [{"type": "image_url", "image_url": {"url": _data_url(file)}} for file in files]
    return [*parts, {"type": "text", "text": prompt}] if files else prompt


def for_responses(prompt: str, files: Sequence[Path]) -> Any:
    """Return the input of a request to OpenAI's Responses API."""
    parts = [
        {"type": "input_image", "image_url": _data_url(file), "detail": "auto"} for file in files
    ]
    content = [*parts, {"type": "input_text", "text": prompt}]
    return [{"role": "user", "content": content}] if files else prompt


def _data_url(file: Path) -> str:
    return f"data:{_media_type(file)};base64,{_encoded(file)}"


def _media_type(file: Path) -> str:
    return f"image/{file.suffix[1:]}"


def _encoded(file: Path) -> str:
    return base64.b64encode(file.read_bytes()).decode()
