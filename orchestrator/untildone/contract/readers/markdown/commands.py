"""Which text in Markdown is a command: only what its author plainly marked as one.

Contracts and checklists both decide that here, so that a line means the same in either.
"""

import re

from untildone.contract.facts import CHECK_KEYS
from untildone.contract.readers.left_out import LeftOut
from untildone.contract.readers.markdown import labels

_SPAN = r"(?P<ticks>`{1,3})(?!`)(?P<code>.+?)(?P=ticks)(?!`)"
_LABELLED_SPAN = re.compile(
    rf"(?<![\w`])(?P<bold>[*_]{{0,2}})(?P<key>{'|'.join(CHECK_KEYS)}|verify)"
    rf"[*_]{{0,2}} ?:[*_]{{0,2}} *{_SPAN}",
    re.I,
)
_IN_A_SENTENCE = "in a sentence, so not run; a command to run needs a line of its own"
_SET_OFF = re.compile(r"(?:[(|;,.:!?–—→]| -+| ) $|[(|;,.–—]$")
_NOTHING_MORE = re.compile(r"[)\s.*_]*(?:<!--.*-->)?")
_KIND_OF_CHECK = re.compile(
    r"\b(?:smoke|sanity|health|type|lint|spell|spot|manual|quick|final|plain|simple|null|nil"
    r"|bounds|safety|security|status|version|double|this|that|following|to|and|then) $|\w-$",
    re.I,
)
_BEFORE_A_NOUN = re.compile(r"\b(?i:an?|the) (?:\S+ ){1,3}$|\S (?:an?|the) $|^\W*[A-Z]\w+ $")
_ONLY_LOOKS = re.compile(r"(?:! )?(?:test|\[\[?|grep|true|false)(?: |$)")

_FILE_NAME = re.compile(r"\S*(?:/\S*|\.[A-Za-z]\w{0,5})(?::[\d-]+)?")
_NOT_A_PROGRAM = re.compile(
    r"\S*\.(?:[jt]sx?|go|rs|java|rb|c|h|md|txt|json|ya?ml|toml)(?::[\d-]+)?"
)
_SCRIPT = re.compile(r"\S*\.(?:sh|bash)|(?:\./|(?:\./)?(?:scripts?|bin|tools)/)[\w/-]+(?:\.py)?")
_SOURCE_CODE = re.compile(r"[\w.]+\(.*|(?:GET|POST|PUT|PATCH|DELETE) /.*|[-@<].*", re.S)
_NOUNS = ("validation", "verification")

_NUMBER = re.compile(r"^\d[\d.]* ")
_NEVER_ENDS = re.compile(r"[ -](?:dev|start|serve|runserver|watch)(?: |$)")
_WITH_REMARK = re.compile(
    rf"(?:[*_]{{0,2}}\w[\w /-]{{0,30}}[*_]{{0,2}}:[*_]{{0,2}} )?(?:run )?{_SPAN}"
    r"(?P<remark> ?(?:[(#:–—→]|-+>? )[^`]*|\.?)",
    re.I,
)
_MAY_NOT_PASS = re.compile(
    r"\b(?:fails?|exits? (?:code |with )?[1-9]|non-?zero|no (?:match|result|output|hit)\w*"
    r"|nothing|empty|if|optional\w*|manual\w*|then)\b",
    re.I,
)


def split_checks(text: str) -> tuple[str, list[tuple[str, str]]]:
    """Return an item's text without the checks at its end or in brackets, and those checks.

    Each is a key such as `check` or `exists`, and its value.
    """
    checks: list[tuple[str, str]] = []
    for match in reversed(list(_LABELLED_SPAN.finditer(text))):
        key, code = match["key"].lower(), match["code"].strip()
        before, after = text[: match.start()], text[match.end() :]
        is_bracketed = before.endswith("(") and after.startswith(")")
        is_last = _NOTHING_MORE.fullmatch(after) is not None
        is_label = bool(before and match["bold"]) or _is_label(before[-80:], key, code)
        if key in CHECK_KEYS and code and (is_bracketed or (is_last and is_label)):
            checks.insert(0, (key, code))
            rest = after[1:] if is_bracketed else after.lstrip(").*_")
            text = before.rstrip(" (,;|–—→-") + ("" if rest == "." else rest)
    return text, checks


def name_unused(text: str, line: int, left_out: LeftOut) -> None:
    """Name whatever in a text looks like a check, and is not taken for one."""
    for match in _LABELLED_SPAN.finditer(text):
        left_out.add(line, f"`{match['code']}`", _IN_A_SENTENCE)


def name_any_command(text: str, line: int, left_out: LeftOut) -> None:
    """Name the commands in a sentence under a heading such as "Verification"."""
    for code in re.findall(r"`([^`]+)`", text):
        if labels.starts_like_a_command(code) and can_run(code):
            left_out.add(line, f"`{code}`", _IN_A_SENTENCE)


def is_file_name(code: str) -> bool:
    """Whether a code span is just a path."""
    return _FILE_NAME.fullmatch(code) is not None


def can_run(code: str) -> bool:
    """Whether a code span may be a command. The name of a source file or a function is none."""
    if is_file_name(code):
        return _SCRIPT.fullmatch(code) is not None
    return _SOURCE_CODE.fullmatch(code) is None


def is_noun(label: str) -> bool:
    """Whether a label may just as well name a topic, as in "Validation: `zod`"."""
    return labels.words(label) in _NOUNS


def after_label(label: str, value: str, *, in_list: bool) -> str | None:
    """Return the command after a label such as `Verify:` or `Validation:`, if it plainly is one."""
    command = labels.command_in(value, bare=not is_noun(label))
    if command is None or (_NOT_A_PROGRAM.fullmatch(command) and not command.startswith("./")):
        return None
    if "command" in label.lower():
        return command
    if is_noun(label):
        is_plain = labels.starts_like_a_command(command) or (" " in command and not in_list)
        return command if is_plain and can_run(command) else None
    return command if can_run(command) or not in_list else None


def under_heading(text: str, *, boxed: bool, heading: str = "") -> str | None:
    """Return the command that an item under a heading such as "Validation commands" is.

    A command with a name before it or a remark after it counts, unless that says it may not pass.
    """
    says_commands = "command" in heading.lower()
    if command := labels.command_in(_NUMBER.sub("", text), bare=says_commands and not boxed):
        is_a_check = labels.starts_like_a_command(command) and not _NEVER_ENDS.search(command)
        return command if (is_a_check or not boxed) and can_run(command) else None
    match = None if boxed else _WITH_REMARK.fullmatch(text)
    if not match or _MAY_NOT_PASS.search(text.replace(match["code"], "")):
        return None
    command = match["code"].strip()
    shows_something = command.startswith(("grep", "git")) and match["remark"].strip(".")
    is_plain = (says_commands or labels.starts_like_a_command(command)) and can_run(command)
    return command if is_plain and not (shows_something or _NEVER_ENDS.search(command)) else None


def in_session(script: str) -> str:
    """Return the commands of a pasted terminal session, or any other script as it is."""
    if not script.lstrip().startswith("$ "):
        return script
    return "\n".join(re.findall(r"^\$ ((?:.*\\\n)*.*)", script, re.M)) or script


def _is_label(before: str, key: str, code: str) -> bool:
    """Whether `check:` is a label, and not the noun of "Add a health check: `GET /up`"."""
    follows_a_check = before.rstrip().endswith("`") and _LABELLED_SPAN.search(before)
    if _SET_OFF.search(before) or follows_a_check:
        return True
    if key != "check" or not before or _KIND_OF_CHECK.search(before):
        return False
    is_command = labels.starts_like_a_command(code) and can_run(code)
    return bool(_ONLY_LOOKS.match(code)) or (is_command and not _BEFORE_A_NOUN.search(before))
