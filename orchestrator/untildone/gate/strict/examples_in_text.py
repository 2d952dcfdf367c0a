"""Rewrite doctests and shell checks as Python assertions, to be read like tests. Pure."""

import re
from collections.abc import Iterator

_DOCTEST = re.compile(r"^ *>>> (.*\))\n *(?!>>>)(\S.*)", re.M)
# As in `python -c 'assert add(2, 3) == 5'`.
_CALL = re.compile(r"(\w+\([^()\n]*\)) *[!=]==? *(-?[\d.]+|\w+|'[^'\n]*'|\"[^\"\n]*\"|\[[^]\n]*\])")
# As in `test "$(./calc 2 3)" = 5` and `./calc 2 3 | grep -qx 5`.
_WORD = r"""'[^'\n]*'|"[^"\n]*"|[^\s;&|'"()]+"""
_OUTPUT = re.compile(
    rf"""\$\(([^()\n]+)\)"? +(?:==?|-eq) +({_WORD})|^([^|\n]+)\| *grep(?: +-\w+)* +({_WORD})""",
    re.M,
)


def as_assertions(text: str) -> str:
    """Return an assertion for each example in the text, on the same line."""
    lines = [""] * (text.count("\n") + 1)
    for offset, call, expected in _examples(text):
        lines[text.count("\n", 0, offset)] += f"assert {call} == {expected}; "
    return "\n".join(lines)


def _examples(text: str) -> Iterator[tuple[int, str, str]]:
    for match in (*_DOCTEST.finditer(text), *_CALL.finditer(text)):
        yield match.start(1), match[1], match[2]
    for match in _OUTPUT.finditer(text):
        words = [each.strip("'\"") for each in re.findall(_WORD, match[1] or match[3])]
        # The program is the first word that is a path, and is called by the stem of that.
        at = next((at for at, word in enumerate(words) if re.search(r"[./]\w", word)), 0)
        if stem := re.search(r"([A-Za-z_]\w*)(?:\.\w+)?$", "".join(words[at : at + 1])):
            arguments = ", ".join(map(_literal, words[at + 1 :]))
            yield (
                match.start(),
                f"{stem[1]}({arguments})",
                _literal((match[2] or match[4]).strip("'\"")),
            )


def _literal(word: str) -> str:
    return word if re.fullmatch(r"-?[1-9]\d*(?:\.\d+)?|0", word) else repr(word)
