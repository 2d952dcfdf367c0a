"""What the guard has worked out for one tree, so that it is not worked out again.

It holds while the tree and its surroundings stay as they were: ignored, hashed and installed
files, and the environment. A refusal also needs the same contract and answers, within one start.
"""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from untildone.core.gate_report import GateReport
from untildone.gate.checks import CheckRun
from untildone.gate.context import GateContext
from untildone.gate.guard import installed, outside_ignore_rules, records
from untildone.gate.guard.dependencies import names
from untildone.gate.guard.hashed import changes as hashed
from untildone.gate.swapped_run import SwappedRun
from untildone.workspace.objects import Entries

_RECORD = "memory"
_SET_BY_THE_SHELL = ("_", "OLDPWD", "PWD", "SHLVL")

_Reruns = dict[str, tuple[CheckRun, set[str]]]  # with the stand-ins that each wrote to


class _Memory(msgspec.Struct):
    """The run's record. It is of one tree."""

    tree: str
    surroundings: str = ""
    reruns: _Reruns = {}
    refusals: dict[str, GateReport] = {}  # by what the gate was asked
    refused_by_judge: list[str] = []  # keys of `refusals`


@dataclass
class RememberedRuns(SwappedRun):
    """Runs a command once for each set of stand-ins, whichever check or gate asks."""

    known: _Reruns = field(default_factory=dict)

    def run(self, check_id: str, command: str, entries: Entries) -> CheckRun:
        # Only the choice of checks differs between the gate of a run and that of a task.
        contract = replace(
            self.context.contract, criteria=(), verify_command=None, hidden_verify=None
        )
        key = records.digest(contract, command, sorted(entries.items()))
        if key not in self.known:
            self.known[key] = (super().run(check_id, command, entries), self.overwritten)
        ran, self.overwritten = self.known[key]
        return ran


def standing_refusal(context: GateContext) -> GateReport | None:
    """Before the checks, forget what is out of date, and return a refusal that still holds."""
    memory = _load(context)
    if memory is None:
        return None
    if memory.tree != context.trees.disk or memory.surroundings != _surroundings(context):
        records.of_run(context, _RECORD).unlink()
        return None
    question = _question(context)
    report = memory.refusals.get(question)
    if report is None or context.repeats_a_failure:
        return None
    # Evidence is gathered anew, and so may change the judge's mind.
    is_ruled_on = question in memory.refused_by_judge and not context.contract.evidence
    if not (is_ruled_on or report.unliftable(context.settings.has_judge)):
        return None
    records.mark_time(context)
    return replace(report, byproducts=())


def reruns(context: GateContext, tree: str) -> _Reruns:
    """Return the reruns that earlier gates made on this tree."""
    return _of_tree(context, tree).reruns


def keep(context: GateContext, checked: str, report: GateReport, known: _Reruns) -> None:
    """Keep a gate's reruns of the tree `checked`, and its report if it has refused the tree."""
    is_refused = bool(report.weighing("judgeable", "refused"))
    memory = _of_tree(context, report.tree)
    if context.first is None or not (known or is_refused or memory.refusals):
        return
    is_settled = all(
        ran.check.status != "error" and not ran.check.timed_out for ran, _ in known.values()
    )
    memory.reruns = known if is_settled and checked == report.tree else {}
    memory.refusals.pop(_question(context), None)
    if is_refused and is_settled:
        memory.refusals[_question(context)] = report
    memory.surroundings = _surroundings(context)
    records.save(records.of_run(context, _RECORD), memory)


def note_judges_refusal(context: GateContext) -> None:
    """Record that the judge has refused this tree, with the findings that it could accept."""
    if memory := _load(context):
        memory.refused_by_judge.append(_question(context))
        records.save(records.of_run(context, _RECORD), memory)


def forget_refusals(context: GateContext) -> None:
    """Make the next gate run the checks, since the user may have changed what they depend on."""
    if memory := _load(context):
        records.save(records.of_run(context, _RECORD), replace(memory, refusals={}))


def _load(context: GateContext) -> _Memory | None:
    return records.load(records.of_run(context, _RECORD), _Memory)


def _of_tree(context: GateContext, tree: str) -> _Memory:
    memory = _load(context)
    return memory if memory and memory.tree == tree else _Memory(tree)


def _question(context: GateContext) -> str:
    """Return a hash of everything but the tree that decides a gate's findings and verdict."""
    answers = (context.approved, context.denied, context.told)
    original = (context.trees.baseline, sorted(context.pinned.items()))
    contract = replace(context.contract, tasks=())  # a judge's context marks the skipped ones
    return records.digest(contract, context.settings, answers, original, context.has_tasks_left)


def _surroundings(context: GateContext) -> str:
    """Return a hash of what a command can depend on, and no checkpoint holds."""
    variables = {**os.environ, **context.workspace.env}
    environment = sorted(
        (name, value)
        for name, value in variables.items()
        if name not in _SET_BY_THE_SHELL and not name.startswith("UNTILDONE_")
    )
    held = sorted(hashed.of_run(context).seen.items())
    known = records.load(records.of_run(context, "installed"), dict[str, str]) or {}
    runner = sorted(installed.fingerprints(context, known).items())
    ignored = sorted(_ignored_files(context))
    rules = sorted(outside_ignore_rules.changes(context).items())
    packages = installed.python_packages(context)
    return records.digest(environment, held, runner, packages, ignored, rules)


def _ignored_files(context: GateContext) -> Iterator[tuple[str, int]]:
    """Yield each ignored file with its change time, apart from caches."""
    root = context.workspace.root
    waiting = [str(root / path) for path in context.workspace.checkpoints.ignored()]
    while waiting:
        path = waiting.pop()
        if names.CACHE.fullmatch(os.path.basename(path)):
            continue
        if os.path.islink(path) or not os.path.isdir(path):
            yield path, records.changed_at(path)
            continue
        with contextlib.suppress(OSError):
            waiting += (os.path.join(path, name) for name in os.listdir(path))
