"""`{prompt}` and `{prompt_file}` in a command line."""

import os
import re
import shlex
from pathlib import Path

from untildone.system.text import clip

LONGEST_ARGUMENT_BYTES = 131_000
_PLACEHOLDER = re.compile(r"\{prompt(?:_file)?\}")
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh")


def fill(argv: list[str], prompt: str, prompt_file: Path) -> list[str]:
    if any("{prompt}" in word for word in argv):
        room = (
            LONGEST_ARGUMENT_BYTES - max(len(word.encode(errors="replace")) for word in argv) - 100
        )
        while len(prompt.encode()) > room > 1000:  # UNTILDONE_PROMPT_FILE still has the whole of it
            prompt = clip(prompt, len(prompt) * 9 // 10 - 100)
    filling = {"{prompt}": prompt, "{prompt_file}": str(prompt_file)}
    return [
        _PLACEHOLDER.sub(
            (lambda found: _for_shell(found, prompt, prompt_file))
            if _is_script(argv, index)
            else (lambda found: filling[found[0]]),
            word,
        )
        for index, word in enumerate(argv)
    ]


def _is_script(argv: list[str], index: int) -> bool:
    follows_c = index > 1 and re.fullmatch(r"-[a-z]*c[a-z]*", argv[index - 1])
    return bool(follows_c) and any(os.path.basename(word) in _SHELLS for word in argv[:index])


def _for_shell(found: re.Match[str], prompt: str, prompt_file: Path) -> str:
    """The prompt holds test output and backticks. Pasted into a script it would be run, so the script reads it."""
    quote = _open_quote(found.string[: found.start()])
    if found[0] == "{prompt_file}":
        path = shlex.quote(str(prompt_file))
        return path if path == str(prompt_file) else f"{quote}{path}{quote}"
    fitted = prompt_file.with_suffix(".argument")
    fitted.write_text(prompt, encoding="utf-8")
    reading = f"$(cat {shlex.quote(str(fitted))})"
    return reading if quote == '"' else f'{quote}"{reading}"{quote}'


def _open_quote(script: str) -> str:
    """The kind of quotation that is still open at the end of `script`."""
    rest = re.sub(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|(['"]).*""", r"\1", script, flags=re.DOTALL)
    return rest[-1] if rest.endswith(("'", '"')) else ""
