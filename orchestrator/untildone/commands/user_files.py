"""Writing the files that the user asks for: a new contract, or an output file."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from untildone.errors import Invalid, WriteConflict, WriteFailed
from untildone.workspace import writer


def create_new_file(path: Path, name: str, text: str) -> None:
    """Create a file, never over or through what is there. `name` is what messages call it."""
    with _explained(f"Cannot create {name}", "Move it away, or give --output FILE."):
        writer.create_file(path, text.encode(errors="replace"))


def write_output_file(name: str, text: str) -> None:
    """Write to the path that the user named. A regular file is replaced whole or not at all."""
    path = Path(name).expanduser()
    with _explained(f"Cannot write {name}", "Give --output a file that you can write."):
        if path.exists() and not path.is_file():  # a device or a pipe, such as /dev/stdout
            path.write_text(text, encoding="utf-8")
            return
        # The user chose this path, so a link is followed.
        writer.replace_file(Path(os.path.realpath(path)), text.encode())


@contextlib.contextmanager
def _explained(failure: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except WriteConflict:
        raise Invalid(f"{failure}: File exists.", remedy) from None
    except (OSError, WriteFailed) as error:
        cause = error.__cause__ if isinstance(error, WriteFailed) else error
        reason = cause.strerror if isinstance(cause, OSError) else error
        raise Invalid(f"{failure}: {reason}.", remedy) from None
