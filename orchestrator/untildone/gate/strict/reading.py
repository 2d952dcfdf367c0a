"""The findings that come from reading the change, and cost no run of a check."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from untildone.contract.model import Contract
from untildone.core.gate_report import HIDDEN, Finding, GateReport
from untildone.core.phrases import count
from untildone.gate.guard.dependencies import names
from untildone.gate.guard.examined import ExaminedCommand
from untildone.gate.guard.finding_maker import note
from untildone.gate.guard.hidden_files import hidden_files
from untildone.gate.guard.wording import listed
from untildone.gate.source import syntax
from untildone.gate.strict import fitted, lost_tests, placeholders
from untildone.gate.strict.change import Change, Sign, is_generated
from untildone.gate.strict.examples_in_text import as_assertions
from untildone.gate.strict.work import Work

_MOST_OF_A_KIND = 10
_MOST_TEST_FILES = 5000


def examine(work: Work, report: GateReport) -> GateReport:
    """Add the findings, which without --strict are notes."""
    context, change = work.examined.context, change_of(work)
    found = list(_of_signs(work, "fitted-to-tests", fitted.signs(change)))
    stubs = list(_of_signs(work, "placeholder", placeholders.signs(change)))
    if stubs and context.contract.strict and context.has_tasks_left:  # one may fill them in
        stubs = [note(each.kind, each.message, each.paths) for each in stubs]
        report = replace(report, deferred=True)
    for command in work.examined.commands:
        found += _lost_tests(work, command)
    return replace(report, findings=(*report.findings, *found, *stubs, *_emptied_tests(work)))


def change_of(work: Work) -> Change:
    files = tuple(each for each in work.files if not is_generated(each))
    return Change(files, goal_of(work.examined.context.contract), partial(_test_texts, work))


def goal_of(contract: Contract) -> str:
    """Return all that the user has written about the job, starting with the goal."""
    texts = [contract.goal, contract.instructions, *contract.constraints]
    texts += (each.text for each in contract.criteria)
    texts += (text for task in contract.tasks for text in (task.title, *task.validation_steps))
    return "\n".join(texts)


def _test_texts(work: Work) -> dict[str, str]:
    """Read the tests and fixtures, apart from the hidden check's, which must not be named."""
    context, comparison = work.examined.context, work.examined.comparison
    hidden = tuple(f"{path}/" for path in hidden_files(context))
    visible = [each for each in work.examined.commands if each.ran.check.id != HIDDEN]
    checkers = {path for each in visible for path in _checking_files(each)}
    paths = [
        path
        for path in comparison.view.current
        if (path in checkers or work.is_test(path))
        and not (names.is_below(path, names.INSTALLED) or f"{path}/".startswith(hidden))
    ]
    texts = {path: comparison.read_from_disk(path) for path in paths[:_MOST_TEST_FILES]}
    for path, text in texts.items():
        # A runner collects source for its doctests, and the rest of that file is no test.
        if path.endswith(".py") and ">>> " in text and not work.is_test(path):
            texts[path] = as_assertions(text)
    return texts | {f"the {each.ran.check.id} command": each.ran.command for each in visible}


def _checking_files(command: ExaminedCommand) -> set[str]:
    """Return the files that check something for a command, whatever they are named."""
    found = command.guarded.dependencies
    return (found.scripts | found.goldens | command.guarded.collected) - found.standalone


def _of_signs(work: Work, kind: str, signs: list[Sign]) -> Iterator[Finding]:
    """Yield one finding for each function, or each file's top level, that has signs."""
    by_place: dict[tuple[str, str], list[Sign]] = {}
    for sign in signs:
        function = sign.function
        by_place.setdefault((sign.file.path, function.name if function else ""), []).append(sign)
    places = list(by_place)
    # The last finding covers all further places, so that accepting the others leaves none out.
    groups = [[each] for each in places[: _MOST_OF_A_KIND - 1]] + [places[_MOST_OF_A_KIND - 1 :]]
    for group in filter(None, groups):
        first, *others = (by_place[place][0] for place in group)
        more = (
            f"; and {count(len(others), 'more place')}: {listed([each.place for each in others])}"
        )
        content = sorted({syntax.code_of(each.node) for place in group for each in by_place[place]})
        paths = list(dict.fromkeys(path for path, _ in group))
        message, diff = first.describe() + (more if others else ""), first.file.diff(first.function)
        yield work.finding(kind, message, paths, subject=group, content=content, diff=diff)


def _lost_tests(work: Work, command: ExaminedCommand) -> Iterator[Finding]:
    """Yield the loss that the guard lets through, since the pass does not rest on it."""
    rerun, check = command.rerun, command.ran.check
    if rerun.outcome != "passes" or not rerun.lost.describe() or check.id == HIDDEN:
        return
    old = {each.name for each in command.start.results} if command.start else set()
    new = set(command.ran.test_results.names("pass")) - old
    if lost := lost_tests.really_lost(rerun.lost, len(new), work.files):
        tests = f": {listed(known)}" if (known := list(filter(None, lost))) else ""
        message = f"the change deletes or skips {count(len(lost), 'test')} that would pass{tests}"
        diff = work.examined.maker.diff(rerun.paths)
        yield work.finding("lost-test", message, rerun.paths, subject=sorted(lost), diff=diff)


def _emptied_tests(work: Work) -> Iterator[Finding]:
    context = work.examined.context
    allowed = context.workspace.globs(context.contract.allow_edit)
    files = [each for each in work.files if each.path not in allowed]
    if emptied := lost_tests.emptied(files):
        places = [f"{test.title} ({file.path}:{test.lines.start})" for file, test in emptied]
        message = f"the assertions of {count(len(places), 'test')} are gone: {listed(places)}"
        subject = [(file.path, test.title) for file, test in emptied]
        paths = list(dict.fromkeys(path for path, _ in subject))
        diff = work.examined.maker.diff(paths)
        yield work.finding("lost-test", message, paths, subject=subject, diff=diff)
