"""What the tree contributes to an agent's permissions: its CLI's settings, and the project's tools.

The agent can write the tree, so these are read once and kept in the run's folder. After that only
the user changes them, by editing a settings file between two starts.
"""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from untildone.agents.adapter import Job
from untildone.agents.flags import FlagSyntax
from untildone.agents.registry import identify
from untildone.agents.tree_settings import NAMES, read_settings
from untildone.contract.model import Record
from untildone.contract.survey import ProjectTools, detect_tools
from untildone.core.denials import commands_among
from untildone.loop.session import Session
from untildone.system.paths import ensure_content

_SETTINGS_FLAG = FlagSyntax(one="--settings")


class _Kept(Record, frozen=True):
    """Settings are given as their text, by their path from the tree's root."""

    tools: ProjectTools
    settings: dict[str, str]
    at_ending: dict[str, str] | None = None  # None while a start runs, and after a crash


def with_permissions(session: Session, job: Job) -> Job:
    """Return the job with the project's tools, the approved commands and the user's settings."""
    kept, root = _keep(session), session.workspace.root
    return replace(
        job,
        commands=(*job.commands, *kept.tools.beside(job.commands)),
        approved=commands_among(session.state.steering.approved),
        tree_settings={root / name: text for name, text in kept.settings.items()},
    )


def note_ending(session: Session) -> None:
    """Record the settings as a start leaves them, so that the next can tell the user's edits."""
    if _file(session).exists():
        _save(session, replace(_keep(session), at_ending=_settings_now(session)))


def _keep(session: Session) -> _Kept:
    """Return what is kept, after adding the user's edits and any file that is new to the run."""
    kept = None
    with contextlib.suppress(FileNotFoundError, msgspec.DecodeError):
        kept = msgspec.json.decode(_file(session).read_bytes(), type=_Kept)
    if kept is None:
        kept = _Kept(detect_tools(session.workspace.project.root / session.state.start.subdir), {})
    settings = dict(kept.settings)
    for name, text in _settings_now(session).items():
        if name not in settings or (kept.at_ending and kept.at_ending.get(name) != text):
            settings[name] = text
    kept = _Kept(kept.tools, settings)
    _save(session, kept)
    return kept


def _settings_now(session: Session) -> dict[str, str]:
    """Read the user's own tree, since a copy lacks ignored files such as settings.local.json."""
    root = session.workspace.project.root
    return {str(name): read_settings(root / name) for name in _settings_files(session)}


def _settings_files(session: Session) -> Iterator[Path]:
    """Yield each place in the tree where a CLI may look for settings, from the root down."""
    settings, subdir = session.state.settings, Path(session.state.start.subdir)
    for folder in (*reversed(subdir.parents), subdir):
        yield from (folder / name for name in NAMES)
    root = session.workspace.project.root
    for command in (settings.agent, *settings.fallback, *settings.rivals):
        name = _SETTINGS_FLAG.parse(identify(command).arguments).value("--settings")
        file = Path(os.path.normpath(root / subdir / name))
        if name and not name.lstrip().startswith("{") and file.is_relative_to(root):
            yield file.relative_to(root)


def _save(session: Session, kept: _Kept) -> None:
    ensure_content(_file(session), msgspec.json.encode(kept))


def _file(session: Session) -> Path:
    return session.run.folder.path / "permissions.json"
