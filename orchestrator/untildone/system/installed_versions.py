"""The last step of install.sh: switch to a new version, and remove old ones that nothing uses.

A run starts helper processes, imports modules and reads templates until it ends. So each version
has an environment of its own, and every process of that environment holds a shared lock on it.

Hooks and scheduled jobs name the interpreter of the version that wrote them. So a removed version
leaves a two-line script in its interpreter's place, which starts the current version.

    HOME/versions/TIME-PID/venvs/untildone   one version's environment
    HOME/venv                                where release 0.1.0 installed itself with venv
    HOME/earlier                             a link to where it did so with uv or pipx
"""

import contextlib
import fcntl
import os
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

import psutil

_ENVIRONMENT = "venvs/untildone"  # within a version's folder; this is the layout that pipx makes
_LOCKED_FILE = "pyvenv.cfg"
_STARTUP_FILE = "untildone-in-use.pth"  # Python runs its one line whenever it starts
_TOOL_RECEIPTS = ("uv-receipt.toml", "pipx_metadata.json")


def activate(home: Path, link: Path) -> None:
    """Point `link` at the version that runs this code, then retire the other versions."""
    current = Path(sys.prefix)
    with (home / "install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _lock_at_every_start(current)
        _remember_earlier_install(home, link)
        _replace_link(link, current / "bin/untildone")
        for folder, environment in _other_installs(home, current):
            try:
                _retire(folder, environment, current)
            except OSError as error:
                print(f"Could not remove the earlier version in {environment}: {error}")


def _lock_at_every_start(environment: Path) -> None:
    opened = f"os.open({str(environment / _LOCKED_FILE)!a}, os.O_RDONLY)"
    line = f"import fcntl, os; fcntl.flock({opened}, fcntl.LOCK_SH)\n"
    Path(sysconfig.get_path("purelib"), _STARTUP_FILE).write_text(line)


def _remember_earlier_install(home: Path, link: Path) -> None:
    """Record the environment behind `link` if it lies among uv's or pipx's own tools."""
    environment = link.resolve().parent.parent
    is_tool = any((environment / name).exists() for name in _TOOL_RECEIPTS)
    if is_tool and not environment.is_relative_to(home.resolve()):
        _replace_link(home / "earlier", environment)


def _replace_link(link: Path, target: Path) -> None:
    """Replace `link` atomically, so that the command is never missing."""
    draft = link.with_name(f".{link.name}.new")
    draft.unlink(missing_ok=True)
    draft.symlink_to(target)
    draft.replace(link)


def _other_installs(home: Path, current: Path) -> list[tuple[Path | None, Path]]:
    """Return each other version's folder, or None if uv or pipx owns it, and its environment."""
    installs: list[tuple[Path | None, Path]] = [
        (folder, folder / _ENVIRONMENT)
        for folder in sorted(home.glob("versions/*-*"))
        if not current.resolve().is_relative_to(folder.resolve())
    ]
    if (home / "venv").is_dir():
        installs.append((home / "venv", home / "venv"))
    if (home / "earlier").is_dir():
        installs.append((None, (home / "earlier").resolve()))
    return installs


def _retire(folder: Path | None, environment: Path, current: Path) -> None:
    """Make an unused version start the current one, and delete the rest of its folder."""
    interpreter = environment / "bin/python"
    if folder and folder != environment and _is_unfinished(environment):
        installer = folder.name.rpartition("-")[2]
        if installer.isdigit() and not psutil.pid_exists(int(installer)):
            shutil.rmtree(folder)
        return
    if _is_in_use(environment):
        print(
            f"The earlier version in {environment} is in use, so it stays for now. Hooks and "
            "scheduled jobs that it wrote use it until you install again."
        )
        return
    draft = interpreter.with_name("python.new")
    draft.write_text(f'#!/bin/sh\nexec {shlex.quote(str(current / "bin/python"))} "$@"\n')
    draft.chmod(0o755)
    draft.replace(interpreter)
    if folder:
        _delete_all_but(interpreter, folder)


def _is_unfinished(environment: Path) -> bool:
    """Whether another install.sh is building this version, or was killed while it did."""
    interpreter = environment / "bin/python"
    is_retired = interpreter.is_file() and not (environment / _LOCKED_FILE).exists()
    return not is_retired and not _takes_the_lock(environment)


def _takes_the_lock(environment: Path) -> bool:
    return any(environment.glob(f"lib/*/site-packages/{_STARTUP_FILE}"))


def _is_in_use(environment: Path) -> bool:
    if not (environment / _LOCKED_FILE).exists():
        return False
    if not _takes_the_lock(environment):
        return _has_process(environment)
    with (environment / _LOCKED_FILE).open("r+") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _has_process(environment: Path) -> bool:
    """Whether a process runs the interpreter of an environment that takes no lock."""
    programs = (environment / "bin").resolve()
    for process in psutil.process_iter(["cmdline"]):
        argv = process.info["cmdline"]
        if not argv or process.pid == os.getpid():
            continue
        if Path(os.path.realpath(os.path.dirname(argv[0]))) == programs:
            return True
        # macOS's framework builds replace the first argument, so any untildone counts.
        if "Python.app" in argv[0] and any("untildone" in word for word in argv[1:4]):
            return True
    return False


def _delete_all_but(kept: Path, folder: Path) -> None:
    for child in folder.iterdir():
        if child in kept.parents:
            _delete_all_but(kept, child)
        elif child.is_dir() and not child.is_symlink():
            shutil.rmtree(child)
        elif child != kept:
            with contextlib.suppress(FileNotFoundError):
                child.unlink()


if __name__ == "__main__":
    activate(Path(sys.argv[1]), Path(sys.argv[2]))
