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

# name: (module in this package, help)
SECTIONS: dict[str, dict[str, tuple[str, str]]] = {
    "Start here": {
        "wrap": ("wrap", "Run an agent until the work is proved"),
        "demo": ("demo", "Watch the loop work, with no key or network"),
        "init": ("init", "Write a contract for this repository"),
        "check": ("check", "Run the gate alone"),
        "status": ("status", "Where a run stands"),
        "doctor": ("doctor", "Check the set-up"),
    },
    "Steer a run": {
        "tell": ("steer", "Say something to the agent, or answer its question"),
        "pause": ("steer", "Stop after this turn"),
        "stop": ("steer", "Stop now"),
        "resume": ("resume", "Go on, with a fresh budget"),
        "cancel": ("steer", "End a run for good"),
        "budget": ("steer", "Set the number of turns"),
        "approve": ("steer", "Allow what a run or a draft waits for"),
        "deny": ("steer", "Refuse it"),
        "rollback": ("steer", "Put the tree back as it was after a turn"),
        "ask": ("ask", "Put a read-only question to the agent, on the side"),
    },
    "Look at a run": {
        "watch": ("watch", "Follow it live"),
        "report": ("report", "As Markdown, HTML, JSON or JUnit"),
        "log": ("look", "What happened, line by line"),
        "diff": ("look", "What changed"),
        "northstar": ("look", "The locked contract"),
        "ls": ("look", "The runs of this tree"),
        "tasks": ("tasks", "The tasks and their states"),
        "plan": ("tasks", "The tasks in the order of their dependencies"),
        "replan-log": ("tasks", "How the plan changed, and why"),
        "results": ("results", "The measurements"),
    },
    "More ways to start": {
        "draft": ("draft", "Have the agent draft a contract and a plan from one sentence"),
        "bughunt": ("bughunt", "Find bugs with a finder, an adversary and a referee"),
        "schedule": ("schedule", "Print a cron line, a systemd timer or a launchd job"),
        "hook": ("hook", "Use the gate as the agent's own stop hook"),
    },
    "Set up and tidy": {
        "contract": ("contract", "Show what a contract file says"),
        "judge": ("judge", "Show or save the default judge"),
        "completion": ("completion", "Print shell completion"),
        "archive": ("tidy", "Put a run aside"),
        "rm": ("tidy", "Delete a run"),
        "gc": ("tidy", "Delete old runs and their checkpoints"),
        "agent": ("agent", "For the agent: talk back from inside a turn"),
    },
}
_COMMANDS = {name: module for section in SECTIONS.values() for name, (module, _) in section.items()}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        found = vars(importlib.import_module(f"untildone.cli.{_COMMANDS[cmd_name]}")).values()
        return next(
            each for each in found if isinstance(each, click.Command) and each.name == cmd_name
        )

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name, summary) for name, (_, summary) in section.items()])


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
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            remedy = "Free some disk space, then run the same command again: the run continues."
            return _fail(arguments, "internal_error", f"Cannot write: {error.strerror}.", remedy)
        return _fail(
            arguments, "internal_error", f"This is a bug in untildone: {error!r}.", _log_bug()
        )
    finally:
        _flush_streams()


def _fail(arguments: list[str], outcome: str, cause: str, remedy: str, signal: int = 0) -> int:
    from untildone.cli.output import show_refusal

    ours = arguments[: arguments.index("--")] if "--" in arguments else arguments
    return show_refusal(outcome, cause, remedy, signal, as_json="--json" in ours)


def _log_bug() -> str:
    from untildone.system.diagnostics import open_log
    from untildone.system.paths import private_dir, state_dir

    with contextlib.suppress(OSError):
        log = private_dir(state_dir()) / "errors.log"
        open_log(log).error("internal error", at=time.time(), version=__version__, exc_info=True)
        return f"The details are in {log}. The same command continues the run."
    return "Its log could not be written."


def _flush_streams() -> None:
    """If the reader has gone, Python's own flush at exit would fail and change the exit code."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _open_closed_streams() -> None:
    """With descriptor 0, 1 or 2 closed, the next file that we opened would take its place."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(descriptor, "w" if descriptor else "r"))
        elif descriptor and hasattr(stream := getattr(sys, name), "reconfigure"):
            stream.reconfigure(errors="replace")
