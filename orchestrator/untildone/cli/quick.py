"""Plain `untildone status`, which shell prompts and status bars run often, without the time that click takes."""

import os
from pathlib import Path

from untildone.store.folders import Project
from untildone.views.glance import Glance


def quick_status(arguments: list[str]) -> bool:
    """Whether it answered. All that is out of the ordinary, errors too, is left to the full command."""
    if len(arguments) > 1 or any(word.startswith("-") for word in arguments):
        return False
    try:
        folder = Project.around(Path.cwd()).find(arguments[0] if arguments else None)
        is_live = folder.is_live()
        if glance := Glance.load(folder):
            os.write(1, f"{glance.line(folder, is_live or folder.is_live())}\n".encode())
    except Exception:
        return False
    return glance is not None
