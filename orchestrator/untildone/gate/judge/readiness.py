"""Find out, with no call of a model, whether a CLI will be able to judge.

A judge is first asked after the work is paid for. It needs flags that the agent does not, and it
leaves out the project's settings, where the agent's login may be.
"""

import contextlib
import itertools
import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from untildone import __version__
from untildone.agents.adapter import Job, Launch
from untildone.agents.call import Watcher, call
from untildone.agents.logins import LOGINS, project_settings
from untildone.agents.registry import Agent, identify
from untildone.contract.model import Settings
from untildone.core.phrases import listed
from untildone.core.replies import Reply
from untildone.errors import Invalid
from untildone.gate.judge.choose import Judge, choose, cli_judge
from untildone.system.paths import private_dir, write_atomically
from untildone.system.secrets import redact
from untildone.system.versions import numbers, version_in
from untildone.workspace.workspace import Workspace

# The first version that has all of a judge's flags, and the last flag to come. For the other CLIs,
# only the tested version is known to have them.
_OLDEST = {"claude": ["2.1.169", "--safe-mode"], "pi": ["1.0.4", "--no-mcp"]}
_ANSWER_SECONDS = 60.0
_ANOTHER_JUDGE = "choose another judge with --judge PROVIDER/MODEL or --judge-cmd CMD."
_MAY_HOLD_A_LOGIN = re.compile(
    r"api.?key|token|auth|provider|model|packages|extensions|base.?url|CLAUDE_CODE_USE_",
    re.IGNORECASE,
)
_NAMES_A_SERVER = re.compile(
    r'(?:ANTHROPIC|OPENAI|GEMINI)\w*_(?:BASE_URL|API_BASE)|CLAUDE_CODE_USE_|"baseURL"'
)


def judging_cli(settings: Settings, cwd: Path) -> Agent | None:
    """Return the judge's command, if it is a CLI that `Readiness` can ask."""
    judge = choose(settings, cwd)
    if not (judge and judge.profile.isolates):
        return None
    agent = identify(settings.judge_cmd or settings.agent)
    return agent if can_be_asked(agent) else None


def can_be_asked(agent: Agent) -> bool:
    """Whether the questions fit. A CLI that is described in agents.yaml has no tested version."""
    return agent.name in LOGINS and bool(agent.profile.tested_version)


@dataclass
class Readiness:
    """The questions to one CLI. It is started as the judge will be, in `workspace`."""

    agent: Agent
    workspace: Workspace
    scratch: Path
    poll: Callable[[], None] = lambda: None  # raises to end a question early
    _judge: Judge = field(init=False)
    _job: Job = field(init=False)

    def __post_init__(self) -> None:
        workspace, scratch = self.workspace, self.scratch
        self._judge = cli_judge(self.agent)
        self._job = Job(scratch / "input", workspace.cwd, scratch, readable=workspace.root)

    def require_flags_once(self, record: Path) -> None:
        """Do `require_flags`, unless the file `record` says that this very program passed."""
        identity = self._identity()
        with contextlib.suppress(OSError):
            if record.read_bytes() == identity:
                return
        if version := self.version():
            self.require_flags(version)
            write_atomically(record, identity)

    def version(self) -> str:
        """Return the CLI's version, or "" if it does not say."""
        reply = self._run(Launch([*self.agent.launcher, "--version"]), "")
        lines = [] if reply.exit_code else (reply.message or self._logged()).splitlines()
        return version_in("\n".join(reversed(lines)))  # a launcher's own words come first

    def require_flags(self, version: str) -> None:
        """Raise `Invalid` if this version of the CLI lacks a flag that the judge is given."""
        name = self.agent.name
        wanted, *newest_flags = _OLDEST.get(name, [self.agent.profile.tested_version])
        if not version or numbers(version) >= numbers(wanted):
            return
        missing = self.flags_not_in_help()  # a fork, or a build from source, has its own numbers
        if missing is None:
            missing = newest_flags
        if missing:
            raise Invalid(
                f"{name} {version} is too old to judge: it has no {listed(missing)}.",
                f"Upgrade {name} to {wanted} or newer, or {_ANOTHER_JUDGE}",
            )

    def require_login(self, *, is_the_agent: bool) -> None:
        """Raise `Invalid` if the judge has no login.

        If it has all that the agent has, nothing is asked: the first turn finds out, for free.
        """
        left_out = self._left_out()
        if is_the_agent and not left_out:
            return
        login = LOGINS[self.agent.name]
        why = redact(login.why_missing(self.agent, self._judge.launch(self._job), self._run))
        if not why:
            return
        cause = f"The judge has no login: {why.rstrip('.')}."
        if not left_out:
            raise Invalid(cause, self.agent.profile.login_remedy)
        raise Invalid(
            f"{cause} It does not load {listed(left_out)}, which the agent can edit.",
            f"Put the login in {login.users_file} or in the environment, or {_ANOTHER_JUDGE}",
        )

    def warnings(self) -> list[str]:
        """Name each project file that sends the agent to a server, but not the judge."""
        return [
            f"the judge does not load {name}, so it may use another server than the agent does"
            for name in self._project_files(_NAMES_A_SERVER)
        ]

    def _left_out(self) -> list[str]:
        """Return the files that may give the agent a login, and that the judge does not load."""
        values = (word.rpartition("=")[2] for word in self.agent.arguments)
        paths = (value for value in values if value and os.path.exists(self._job.cwd / value))
        named = filter(self._job.is_in_tree, paths)
        return list(dict.fromkeys([*named, *self._project_files(_MAY_HOLD_A_LOGIN)]))

    def _project_files(self, pattern: re.Pattern[str]) -> list[str]:
        cwd = self._job.cwd
        files = project_settings(LOGINS[self.agent.name], cwd)
        return [os.path.relpath(file, cwd) for file, text in files if pattern.search(text)]

    def _identity(self) -> bytes:
        """Return what changes when the program does. A launcher such as npx hides that."""
        program = self.agent.launcher[0]
        path = shutil.which(str(self._job.cwd / program) if "/" in program else program)
        stat = os.stat(path) if path else None
        file = stat and (stat.st_ino, stat.st_size, stat.st_ctime_ns)
        return ascii((__version__, self.agent.launcher, self.workspace.subdir, file)).encode()

    def flags_not_in_help(self) -> list[str] | None:
        """Return the judge's flags that the CLI's help leaves out, or None if it gives no help."""
        launcher = self.agent.launcher
        words = cli_judge(replace(self.agent, arguments=[])).launch(self._job).argv[len(launcher) :]
        subcommand = itertools.takewhile(lambda word: not word.startswith("-"), words)
        self._run(Launch([*launcher, *subcommand, "--help"]), "")
        known = set(re.findall(r"--[\w-]+", self._logged()))
        flags = dict.fromkeys(word.partition("=")[0] for word in words if word.startswith("--"))
        return [flag for flag in flags if flag not in known] if "--help" in known else None

    def _logged(self) -> str:
        """Return both streams of the last answer: some versions print theirs as an error."""
        return (self.scratch / "output.log").read_text(encoding="utf-8", errors="replace")

    def _run(self, launch: Launch, stdin: str) -> Reply:
        private_dir(self.scratch)
        (self.scratch / "output.log").unlink(missing_ok=True)
        self._job.prompt_file.write_text(stdin, encoding="utf-8")
        profile, watcher = self.agent.profile, Watcher(self.poll)
        return call(self.workspace, profile, launch, self._job, _ANSWER_SECONDS, watcher).reply
