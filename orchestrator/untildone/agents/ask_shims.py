"""Programs on PATH that stand before those of the askBefore rules, and call `ask_hook` first."""

import os
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from untildone.agents.ask_hook_config import enforceable, hook_argv
from untildone.system.ask_before import words_of
from untildone.system.paths import private_dir, write_atomically


def write_shims(folder: Path, rules: Sequence[str], search_path: str, inbox: Path | None) -> Path:
    """Write a shim for each program of `rules`, and return their folder.

    They ask for approval through `inbox`. With none, they refuse.
    """
    shutil.rmtree(folder, ignore_errors=True)
    private_dir(folder)
    programs = {words_of(rule)[0] for rule in enforceable(rules)}
    for program in programs:
        real = None if "/" in program else shutil.which(program, path=search_path)
        if real:  # a shim for a missing program would make it look installed
            script = _shim_script(program, os.path.abspath(real), rules, inbox)
            write_atomically(folder / program, os.fsencode(script))
            (folder / program).chmod(0o700)
    return folder


def _shim_script(program: str, real: str, rules: Sequence[str], inbox: Path | None) -> str:
    # Python starts only for a call with a rule's first operand, which keeps `git status` quick.
    commands = [words_of(rule) for rule in enforceable(rules)]
    operands = [_first_operand(words) for words in commands if words[0] == program]
    patterns = "|".join(f"*{shlex.quote(operand)}*" for operand in operands)
    hook = shlex.join([*hook_argv(rules, "argv" if inbox else "refuse"), program])
    variable = f"UNTILDONE_INBOX={shlex.quote(str(inbox))} " if inbox else ""
    return (
        "#!/bin/sh\n"
        f'case "$*" in {patterns})\n'
        f'  {variable}{hook} "$@" </dev/null || exit 1\n'
        "esac\n"
        f'exec {shlex.quote(real)} "$@"\n'
    )


def _first_operand(words: Sequence[str]) -> str:
    return next((word for word in words[1:] if not word.startswith("-")), "")
