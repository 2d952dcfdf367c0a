"""Saying which source strict proof cannot read."""

from collections import Counter
from collections.abc import Iterable, Iterator

from untildone.core.gate_report import Finding
from untildone.core.phrases import count
from untildone.gate.context import GateContext
from untildone.gate.guard.dependencies import names
from untildone.gate.guard.finding_maker import note
from untildone.gate.guard.wording import listed
from untildone.gate.source.languages import language_of, other_language_of
from untildone.gate.strict.work import Work

_READS = "strict proof reads Python, JavaScript, TypeScript, Go and Rust"
_NOT_LOOKED_FOR = "fitted code, placeholders, removed code or untested changes"


def warnings(context: GateContext) -> Iterator[str]:
    """Before the first turn, name the other languages that the tree has source in."""
    paths = context.workspace.checkpoints.entries(context.trees.disk)
    others = Counter(map(other_language_of, _in_other_languages(paths)))
    if others:
        files = listed(
            [f"{name} ({count(number, 'file')})" for name, number in others.most_common()]
        )
        yield f"{_READS}, so it will not look for {_NOT_LOOKED_FOR} in {files}"


def notes(work: Work) -> Iterator[Finding]:
    """Name the changed source that was not read."""
    read = {each.path for each in work.files}
    source = [path for path in work.paths if not work.is_test(path)]
    if paths := _in_other_languages(source):
        message = f"{_READS}, so it did not look for {_NOT_LOOKED_FOR} in {listed(paths)}"
        yield note("unread-language", message, paths)
    if paths := [path for path in source if language_of(path) and path not in read]:
        yield note("unread-language", f"too long for strict proof to read: {listed(paths)}", paths)


def _in_other_languages(paths: Iterable[str]) -> list[str]:
    return [
        each
        for each in paths
        if other_language_of(each) and not names.is_below(each, names.INSTALLED)
    ]
