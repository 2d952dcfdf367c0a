"""The `untildone` command."""

import gc
import os
import sys


def main() -> None:
    """Run the command line, and exit with its code."""
    if sys.platform == "win32":
        message = "untildone needs POSIX processes and signals. On Windows, run it inside WSL."
        print(message, file=sys.stderr)
        sys.exit(2)
    if sys.argv[1:2] == ["status"] and _print_cached_status(sys.argv[2:]):
        return
    gc.set_threshold(20_000)  # importing makes many objects and no garbage
    from untildone.cli.main import run_cli

    code = run_cli(sys.argv[1:])
    gc.freeze()  # or Python would sweep them all once more as it exits
    sys.exit(code)


def _print_cached_status(arguments: list[str]) -> bool:
    """Answer plain `status` without importing click, and return whether that worked.

    Shell prompts run it often. Anything unusual, errors included, is left to the full command.
    """
    if len(arguments) > 1 or any(word.startswith("-") for word in arguments):
        return False
    from pathlib import Path

    from untildone.store.folders import Project
    from untildone.views.status.cache import CachedStatus

    try:
        folder = Project.around(Path.cwd()).find(arguments[0] if arguments else None)
        was_live = folder.is_live()
        status = CachedStatus.load(folder)
        if status:
            os.write(1, f"{status.line(folder, was_live or folder.is_live())}\n".encode())
    except Exception:
        return False
    return status is not None


if __name__ == "__main__":
    main()
