"""The contract keys in a Markdown file's front matter and fences."""

import re
from collections.abc import Callable

from untildone.contract import keys
from untildone.contract.kinds import MODES
from untildone.contract.readers import yaml_criteria
from untildone.contract.readers.foreign_keys import blank_keys, is_foreign, without_keys
from untildone.contract.readers.left_out import LeftOut
from untildone.contract.readers.markdown.blocks import FrontMatter
from untildone.contract.readers.markdown.labels import SectionRole
from untildone.contract.readers.markdown.statements import Statement
from untildone.contract.readers.yaml_text import read_yaml
from untildone.contract.values import BadValue, Text, squash

_TOP_KEY = re.compile(r"^(?:[{ ]{0,4}\")?([\w-][\w -]{0,40})\"?:", re.M)
_CORE_FIELDS = {"goal", "criteria", "verify_command"}
_DISTINCTIVE_FIELDS = {*_CORE_FIELDS, "max_turns", "allow_edit", "ask_before", "hidden_verify"}
# Keys of ours that other tools use too, each with any pattern for a value that can only be ours.
_SHARED_KEYS = {
    **dict.fromkeys(("branch", "lane", "target", "session", "timeout", "commit", "worktree"), None),
    "plan": r".*\.ya?ml",
    "tasks": r"\s*-\s+\{?id:|\[\{",
    "mode": "|".join(MODES),
    "scope": r"$|.*[\[/.*]",
}


def keys_in_front_matter(
    front: FrontMatter, file: str, left_out: LeftOut, *, for_tasks: bool = False
) -> dict[str, object]:
    """Return the keys of ours. Among another tool's, `branch` or `scope: small` is that tool's."""
    names = _TOP_KEY.findall(front.text)
    telling = [name for name in names if name not in _SHARED_KEYS]
    is_another_tools = bool(telling) and all(map(_is_foreign, telling))

    def is_unwanted(name: str) -> bool:
        if _is_foreign(name) or (for_tasks and yaml_criteria.is_not_for_tasks(name)):
            return True
        if name not in _SHARED_KEYS or not is_another_tools:
            return False
        ours = _SHARED_KEYS[name]
        return not (ours and re.search(rf"(?m)^{name}: *[\"']?(?:{ours})", front.text))

    return _read_keys(front.text, front.first_line, is_unwanted, file, left_out)


def keys_in_fence(
    fence: Statement, role: SectionRole, file: str, left_out: LeftOut
) -> dict[str, object]:
    """Return the keys that a fence gives, or none if it is an example."""
    if _holds_contract_keys(fence):
        return _read_keys(fence.text, fence.line + 1, _is_foreign, file, left_out)
    if role not in ("done", "verify") or fence.language not in ("yaml", "yml"):
        return {}
    is_list = role == "done" and fence.text.startswith("- ")
    if not (is_list or any(map(yaml_criteria.is_group, _TOP_KEY.findall(fence.text)))):
        return {}
    criteria = yaml_criteria.criteria_from(read_yaml(fence.text, file, fence.line + 1), left_out)
    return {Text.at("doneCriteria", fence.line): criteria}


def _read_keys(
    source: str, first_line: int, is_unwanted: Callable[[str], bool], file: str, left_out: LeftOut
) -> dict[str, object]:
    raw = read_yaml(blank_keys(source, first_line, is_unwanted, left_out), file, first_line)
    if not isinstance(raw, dict):
        raise BadValue(
            "this YAML is not a mapping of keys", "Write `key: value` lines.", first_line
        )
    return yaml_criteria.with_our_names(without_keys(raw, is_unwanted, left_out), left_out)


def _is_foreign(name: str) -> bool:
    return is_foreign(name) and not yaml_criteria.our_key(name)


def _holds_contract_keys(fence: Statement) -> bool:
    """Whether a fence is part of the contract. An example CI file may have a key like ours."""
    if fence.language not in ("yaml", "yml", "json", ""):
        return False
    names = _TOP_KEY.findall(fence.text)[:100]
    close_keys = (yaml_criteria.our_key(n) or keys.closest_key(n, cutoff=0.85) for n in names)
    fields = [key.field for key in close_keys if key]
    if list(map(squash, names)) in (["allowedpaths"], ["exitcriteria"]):
        return True
    if not fence.language:
        return len(_CORE_FIELDS.intersection(fields)) > 1
    is_mostly_ours = len(fields) * 2 > len(names) or "criteria" in fields
    return is_mostly_ours and not _DISTINCTIVE_FIELDS.isdisjoint(fields)
