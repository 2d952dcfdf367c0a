"""Filling in `{prompt}` and `{prompt_file}` in a command line."""

import os
import re
import shlex
from pathlib import Path

from untildone.system.text import clip

LONGEST_ARGUMENT_BYTES = 131_000
_PLACEHOLDER = re.compile(r"\{prompt(?:_file)?\}")
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh")


def fill(argv: list[str], prompt: str, prompt_file: Path) -> list[str]:
    """Return the command with its placeholders replaced. A shell never runs the prompt's text."""
    if any("{prompt}" in word for word in argv):
        prompt = _clip_to_fit(prompt, argv)

    def in_argument(found: re.Match[str]) -> str:
        return prompt if found[0] == "{prompt}" else str(prompt_file)

    def in_script(found: re.Match[str]) -> str:
        return _for_shell(found, prompt, prompt_file)

    return [
        _PLACEHOLDER.sub(in_script if _is_script(argv, index) else in_argument, word)
        for index, word in enumerate(argv)
    ]


def _clip_to_fit(prompt: str, argv: list[str]) -> str:
    """Shorten the prompt to fit in one argument. UNTILDONE_PROMPT_FILE still has all of it."""
    longest = max(len(word.encode(errors="replace")) for word in argv)
    room = LONGEST_ARGUMENT_BYTES - longest - 100
    while len(prompt.encode()) > room > 1000:
        prompt = clip(prompt, len(prompt) * 9 // 10 - 100)
    return prompt


def _is_script(argv: list[str], index: int) -> bool:
    """Whether this argument is the script of a shell's `-c`."""
    follows_c = index > 1 and re.fullmatch(r"-[a-z]*c[a-z]*", argv[index - 1])
    return bool(follows_c) and any(os.path.basename(word) in _SHELLS for word in argv[:index])


def _for_shell(found: re.Match[str], prompt: str, prompt_file: Path) -> str:
    """Return shell code for a placeholder, quoted to suit its place in the script."""
    quote = _open_quote(found.string[: found.start()])
    if found[0] == "{prompt_file}":
        path = shlex.quote(str(prompt_file))
        return path if path == str(prompt_file) else f"{quote}{path}{quote}"
    # The prompt holds test output and backticks, which would run if pasted into the script.
    file = prompt_file.with_suffix(".argument")
    file.write_text(prompt, encoding="utf-8")
    substitution = f"$(cat {shlex.quote(str(file))})"
    return substitution if quote == '"' else f'{quote}"{substitution}"{quote}'


def _open_quote(script: str) -> str:
    """Return the quote character that is still open at the end of `script`, or ""."""
    rest = re.sub(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|(['"]).*""", r"\1", script, flags=re.DOTALL)
    return rest[-1] if rest.endswith(("'", '"')) else ""
