"""The command group, and the one error boundary."""

import contextlib
import errno
import importlib
import os
import sys
import time

import click

from untildone import __version__
from untildone.errors import Refusal

# Each command and its summary. The module of that name in this package defines it.
SECTIONS: dict[str, dict[str, str]] = {
    "Start here": {
        "wrap": "Run an agent until the work is proved",
        "demo": "Watch the loop work, with no key or network",
        "init": "Write a contract for this repository",
        "check": "Run the gate alone",
        "status": "Where a run stands",
        "doctor": "Check the set-up",
    },
    "Steer a run": {
        "tell": "Say something to the agent, or answer its question",
        "amend": "Correct its contract, and keep its work",
        "pause": "Stop after this turn",
        "stop": "Stop now",
        "resume": "Continue, with a fresh budget",
        "cancel": "End a run for good",
        "budget": "Set the number of turns",
        "approve": "Allow what a run or a draft waits for",
        "deny": "Refuse it",
        "rollback": "Put the tree back as it was after a turn",
        "deliver": "Bring a stopped run's unproved work to your tree or a branch",
        "ask": "Ask the agent a question, without affecting the run",
    },
    "Look at a run": {
        "watch": "Follow it live",
        "report": "As Markdown, HTML, JSON or JUnit",
        "log": "What happened, line by line",
        "diff": "What changed",
        "northstar": "The locked contract",
        "ls": "The runs of this tree",
        "tasks": "The tasks and their states",
        "plan": "The tasks in the order of their dependencies",
        "replan-log": "How the plan changed, and why",
        "results": "The measurements",
    },
    "More ways to start": {
        "queue": "Turn labelled issues into proved pull requests",
        "draft": "Have the agent draft a contract and a plan from one sentence",
        "bughunt": "Find bugs with a finder, an adversary and a referee",
        "schedule": "Print a cron line, a systemd timer or a launchd job",
        "hook": "Use the gate as the agent's own stop hook",
    },
    "Set up and clean up": {
        "contract": "Show what a contract file says",
        "judge": "Show or save the default judge",
        "completion": "Print shell completion",
        "archive": "Archive a run",
        "rm": "Delete a run",
        "gc": "Delete old runs and their checkpoints",
        "agent": "For the agent: send a message from inside a turn",
    },
}
_COMMANDS = [name for section in SECTIONS.values() for name in section]
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _LazyGroup(click.Group):
    """Imports a command's module only when that command is used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        name = cmd_name.replace("-", "_")
        command: click.Command = getattr(importlib.import_module(f"untildone.cli.{name}"), name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(list(section.items()))


@click.group(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="untildone", message="%(prog)s %(version)s")
def untildone() -> None:
    """Run a coding agent until the work is proved. Exit 0 means proved.

    \b
      untildone wrap --verify 'pytest -q' -- claude "fix the failing tests"
      untildone wrap --contract CONTRACT.md -- codex
    """


def run_cli(arguments: list[str]) -> int:
    """Run a command, and return its exit code. Every error becomes a message and a code here."""
    _open_closed_streams()
    try:
        code = untildone.main(arguments, prog_name="untildone", standalone_mode=False)
        return code if isinstance(code, int) else 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        remedy = f"See `{context.command_path if context else 'untildone'} --help`."
        return _fail(arguments, "invalid", error.format_message(), remedy)
    except Refusal as refusal:
        return _fail(arguments, refusal.outcome, refusal.cause, refusal.remedy)
    except (KeyboardInterrupt, click.Abort):
        return _fail(arguments, "interrupted", "Interrupted.", "", signal=2)
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _DISK_FULL:
            remedy = "Free some disk space, then run the same command again: the run continues."
            return _fail(arguments, "internal_error", f"Cannot write: {error.strerror}.", remedy)
        cause = f"This is a bug in untildone: {error!r}."
        return _fail(arguments, "internal_error", cause, _log_bug())
    finally:
        _flush_streams()


def _fail(arguments: list[str], outcome: str, cause: str, remedy: str, signal: int = 0) -> int:
    from untildone.commands.console import show_failure

    ours = arguments[: arguments.index("--")] if "--" in arguments else arguments
    return show_failure(outcome, cause, remedy, signal, as_json="--json" in ours)


def _log_bug() -> str:
    """Log the current exception, and return a sentence that says where."""
    from untildone.system.diagnostics import open_log
    from untildone.system.paths import private_dir, state_dir

    with contextlib.suppress(OSError):
        log = private_dir(state_dir()) / "errors.log"
        open_log(log).error("internal error", at=time.time(), version=__version__, exc_info=True)
        return f"The details are in {log}. The same command continues the run."
    return "Its log could not be written."


def _flush_streams() -> None:
    """Flush now: if the reader has gone, Python's flush at exit would change the exit code."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _open_closed_streams() -> None:
    """Open /dev/null on a closed stdin, stdout or stderr, or the next file opened becomes it."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, os.fdopen(descriptor, "r" if name == "stdin" else "w"))
        elif name != "stdin" and hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
