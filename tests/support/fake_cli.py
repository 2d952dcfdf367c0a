"""Programs that stand in for an agent CLI, with one shell script for each call."""

import json
import shlex

from tests.support.repo import wrap_arguments


def in_order(*scripts, counter="calls"):
    """A script that runs the next of `scripts` each time, and then the last for ever. It counts in $OUT/`counter`."""
    cases = "".join(f"{number}) {script}\n;;\n" for number, script in enumerate(scripts[:-1], 1))
    return f"echo >> $OUT/{counter}; case $(($(wc -l < $OUT/{counter}))) in\n{cases}*) {scripts[-1]}\n;; esac"


def printing(*lines):
    """Text as it is, and anything else as one line of JSON."""
    return "printf '%s\\n' " + shlex.join(line if isinstance(line, str) else json.dumps(line) for line in lines)


def install(repo, name, *scripts):
    """Outside the tree. Call N keeps its arguments, one a line, in $OUT/arguments-N."""
    program = repo.outside / name
    keep = "printf '%s\\n' \"$@\" > $OUT/arguments-$(($(cat $OUT/calls 2>/dev/null | wc -l) + 1))"
    no_call = 'case "$*" in --version | *"auth status") exit 1;; esac'  # a judge is asked these before the first turn
    program.write_text(f"#!/bin/sh\n{no_call}\n{keep}\n{in_order(*scripts)}\n")
    program.chmod(0o755)
    return program


def arguments_of_call(repo, number):
    return (repo.outside / f"arguments-{number}").read_text().splitlines()


def wrap_cli(repo, command, *options, judge="none", **how):
    ours = wrap_arguments("", *options, judge=judge)[:-3]
    return repo.run(*ours, *(command if isinstance(command, list) else [command]), **how)
