"""Find a judge's quote in what it was shown, or in a file that it could read."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence

from untildone.gate.context import GateContext
from untildone.gate.judge.attachments import Attachment
from untildone.gate.judge.input import JudgeInput
from untildone.system.secrets import redact

_MOST_FILES_SEARCHED = 20
# What a CLI's tools put before a line of a file: its number, and in a search its path too.
_LINE_LABEL = re.compile(r"^ *(?:[^\s:]+:)?\d+[\t→:|]", re.MULTILINE)


def is_shown(quote: str, prompt: str, case: JudgeInput, files: Sequence[Attachment]) -> bool:
    """Whether the quote is in the prompt, or in the evidence without the prompt's marks."""
    diff_without_signs = "\n".join(line[1:] for line in case.diff.splitlines())
    texts = [case.diff, diff_without_signs, *case.changed]
    reruns = (each for check in case.checks for each in (check.at_start, check.on_originals))
    checks = [*case.checks, *filter(None, reruns)]
    attachments = (*case.exhibits, *case.turned_green, *case.scripts, *files)
    texts += [f"{check.command}\n{check.summary}\n{check.output}" for check in checks]
    texts += [f"{finding.message}\n{finding.diff}" for finding in case.findings]
    texts += [attachment.text for attachment in attachments]
    passage = _compact(quote)
    return passage in _compact(prompt) or passage in _compact(redact("\n".join(texts)))


def is_in_tree(quote: str, context: GateContext, *, has_tools: bool) -> bool:
    """Whether a file holds the quote. A judge with tools can read ignored files too."""
    for passage in dict.fromkeys([quote, _LINE_LABEL.sub("", quote)]):
        longest_line = max(map(str.strip, passage.splitlines()), key=len, default="")
        texts = _files_holding(longest_line, context, has_tools) if longest_line else ()
        if any(_compact(passage) in _compact(text.decode(errors="replace")) for text in texts):
            return True
    return False


def _files_holding(line: str, context: GateContext, with_ignored: bool) -> Iterator[bytes]:
    checkpoints = context.workspace.checkpoints

    def names(*where: str) -> Iterator[str]:
        found = checkpoints.attempt("grep", "-lIzF", "-e", line, *where).stdout
        return map(os.fsdecode, found.split(b"\0")[:-1][:_MOST_FILES_SEARCHED])

    for name in names(context.trees.disk):
        yield checkpoints.git("cat-file", "blob", name)
    if with_ignored:
        for name in names("--untracked", "--no-exclude-standard"):
            with contextlib.suppress(OSError):
                yield (checkpoints.root / name).read_bytes()


def _compact(text: str) -> str:
    """Return the text without white space, and without the escapes that gemini is shown."""
    return "".join(text.split()).replace("\\@", "@")
