"""What the banner and `--dry-run` say that `--isolate` confines, and what it cannot."""

import os
import sys
from collections.abc import Iterator

from untildone.agents.adapter import Job
from untildone.agents.registry import Agent
from untildone.core.events import Notice
from untildone.core.phrases import count, listed
from untildone.gate.guard.hidden_files import hidden_files
from untildone.loop.session import Session
from untildone.workspace import nested
from untildone.workspace.isolation import agent_access, policy
from untildone.workspace.isolation.access import Access, is_within

_NAMES_SHOWN = 30


def notices(session: Session, agents: list[Agent], job: Job) -> Iterator[Notice]:
    """Yield the lines for a run with `--isolate`."""
    settings, workspace = session.state.settings, session.workspace
    access = workspace.isolated(settings).access
    if access is None:
        yield Notice("isolated: by the sandbox that this command was started in")
        return
    own = Access()
    for agent in agents:
        own += agent_access.for_agent(
            agent.profile.name, agent.work(job).argv, [workspace.root, job.cwd]
        )
    writable = ", ".join(["the tree", "a temp folder", "tool caches", *settings.allow_write])
    yield Notice(f"isolated: commands write only {writable}; credentials are hidden")
    for_all = listed(access.hosts, _NAMES_SHOWN) or "no host"
    for_agent = f"; the agent also {listed(own.hosts, _NAMES_SHOWN)}" if own.hosts else ""
    yield Notice(f"isolated: commands reach {for_all}{for_agent}")
    if dropped := policy.dropped_variables(access + own):
        yield Notice(f"isolated: dropped, but for --allow-env: {listed(dropped, _NAMES_SHOWN)}")
    if any(is_within(path, access.writable) for path in policy.own_install()):
        yield _warning("untildone is installed where commands write, so that part is read-only")
    if sys.platform == "darwin":
        yield _warning("on macOS, isolated commands can reach every server on localhost")
    if session.state.contract.hidden_verify:
        yield from _hidden_check(session)


def _hidden_check(session: Session) -> Iterator[Notice]:
    hidden = hidden_files(session.context())
    yield Notice(
        f"isolated: the hidden check's command and {count(len(hidden), 'path')} are hidden"
    )
    inside = [path for path in hidden if not (os.path.isabs(path) or path.startswith(".."))]
    if inside and nested.tracked_among(session.workspace.project.root, inside):
        yield _warning(
            "git's history has files of the hidden check, and the agent can read them there; "
            "keep them outside the repository"
        )


def _warning(text: str) -> Notice:
    return Notice(text, "warning")
