"""Running a task's own commands, through the same gate and guard as the contract's."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from untildone.contract.model import Criterion, Task
from untildone.core.events import Trees, TreesMoved
from untildone.core.proof import Check, GateReport
from untildone.core.standing import evidence_of
from untildone.gate.run import run_gate
from untildone.modes.mode import Host
from untildone.system.text import clip

_OUTPUT_CHARACTERS = 6000


@dataclass(frozen=True)
class Trial:
    checks: tuple[Check, ...] = ()
    failure: str | None = None
    evidence: str = ""  # of a pass

    @property
    def cannot_run(self) -> bool:
        return any(check.status == "error" for check in self.checks)


def try_commands(host: Host, task: Task) -> Trial:
    if not task.ci_commands:
        return Trial()
    report = run_commands(host, task, task.ci_commands)
    evidence = "; ".join(evidence_of(check) for check in report.checks)
    return Trial(report.checks, failure_of(report, host.state.settings.has_judge), evidence)


def run_commands(host: Host, task: Task, commands: Sequence[str]) -> GateReport:
    bench = host.bench()
    criteria = tuple(Criterion(f"{task.id}.{number}", task.title, each) for number, each in enumerate(commands, 1))
    contract = replace(bench.contract, criteria=criteria, verify_command=None, hidden_verify=None)
    report = run_gate(dataclasses.replace(bench, contract=contract, previous=None, red=()))
    trees = Trees(bench.trees.baseline, report.work, report.tree, report.tree)
    if trees != bench.trees:  # what the commands wrote is not the next turn's work
        host.record(TreesMoved(trees))
    return report


def failure_of(report: GateReport, has_judge: bool) -> str | None:
    failed = [check for check in report.checks if check.status != "pass"]
    parts = [f"{evidence_of(check)}\n{clip(check.output, _OUTPUT_CHARACTERS // len(failed))}" for check in failed]
    parts += [finding.message for finding in report.weighing("refused", "" if has_judge else "judgeable")]
    return "\n".join(part.strip() for part in parts) or None
