"""The reader of Markdown contracts.

Each statement becomes a key, a criterion, a constraint or background, or is named as left out.
"""

import itertools
import re

from untildone.contract import keys
from untildone.contract.facts import CHECK_KEYS
from untildone.contract.readers.markdown import criteria, labels, tables
from untildone.contract.readers.markdown.blocks import front_matter
from untildone.contract.readers.markdown.criteria import RawCriterion
from untildone.contract.readers.markdown.labels import SectionRole
from untildone.contract.readers.markdown.nesting import Node, nested
from untildone.contract.readers.markdown.sections import Section, sections_of
from untildone.contract.readers.markdown.statements import Statement, statements_of
from untildone.contract.readers.raw import RawContract, clean_pasted
from untildone.contract.readers.yaml_text import read_yaml
from untildone.contract.values import BadValue, Text, numbered_parts
from untildone.errors import Invalid
from untildone.system.text import one_line

_UNUSED_ROLES = ("optional", "excluded")
_SHELLS = ("sh", "bash", "shell", "zsh", "console", "shell-session")
_TOP_KEY = re.compile(r"^(?:[{ ]{0,4}\")?([\w-][\w -]{0,40})\"?:", re.M)
_CORE_FIELDS = {"goal", "criteria", "verify_command"}
_DISTINCTIVE_FIELDS = {*_CORE_FIELDS, "max_turns", "allow_edit", "ask_before", "hidden_verify"}
_GENERIC_TITLE = re.compile(
    r"(?:(?:task|completion|agent) )?contract(?:\.md)?\s*(?:$|[:\u2014-]\s)", re.I
)


def read_markdown(source: str, file: str) -> RawContract:
    """Return the keys of a Markdown contract. `file` is its name in messages."""
    try:
        return _ContractReader(file).read(clean_pasted(source, "markdown", "md"))
    except BadValue as bad:
        raise Invalid(f"{file}:{bad.line}: {bad.problem}.", bad.remedy) from None


class _ContractReader:
    def __init__(self, file: str) -> None:
        self._file = file
        self._layers: list[dict[str, object]] = []
        self._criteria: list[RawCriterion] = []
        self._commands: list[Text] = []  # under a heading such as "Verification"
        self._constraints: list[str] = []
        self._goal: list[str] = []
        self._background: list[str] = []
        self._left_out: list[Statement] = []
        self._boxes_are_criteria = False

    def read(self, source: str) -> RawContract:
        sections = sections_of(statements_of(self._read_front_matter(source)))
        self._boxes_are_criteria = not any(section.role == "done" for section in sections)
        for section in sections:
            self._read_section(section)
        self._choose_goal(_title(sections))
        if len(self._commands) == 1 and not self._has("verify_command"):
            command = self._commands.pop()
            self._set("verify", command, command.line)
        checks = [{"check": command} for command in self._commands]
        body = {
            "doneCriteria": criteria.with_ids(self._criteria) + checks,
            "constraints": self._constraints,
            "instructions": "\n".join(self._background),
        }
        self._layers.append({key: value for key, value in body.items() if value})
        left_out = sorted(self._left_out, key=lambda statement: statement.line)
        return RawContract(self._layers, [_describe(statement) for statement in left_out])

    def _read_front_matter(self, source: str) -> str:
        """Read any front matter, and return the rest of the file."""
        front = front_matter(source)
        if front is None:
            return source
        if front.body is None:
            remedy = "End it with a line of ---."
            raise BadValue("the front matter is never closed", remedy, front.first_line - 1)
        self._read_keys(front.text, front.first_line)
        return front.body

    def _read_keys(self, source: str, first_line: int) -> None:
        raw = read_yaml(source, self._file, first_line)
        if not isinstance(raw, dict):
            remedy = "Write `key: value` lines."
            raise BadValue("this YAML is not a mapping of keys", remedy, first_line)
        self._layers.append(raw)

    def _read_section(self, section: Section) -> None:
        heading = section.heading
        nodes = nested(section.statements)
        if heading is None or section.is_title:
            self._read_nodes(nodes, section.role)
            return
        if section.role in _UNUSED_ROLES:
            self._left_out.append(heading)
            self._read_nodes(nodes, section.role)
            return

        background_start = len(self._background)
        is_field = labels.is_field(heading.text)
        if is_field and "`" in heading.text:
            self._read_field(Node(Statement("field", heading.line, heading.text)), section.role)
        criteria_start = len(self._criteria)
        self._read_nodes(nodes, section.role)

        is_topic = labels.role_of(heading.text) is None and not is_field
        has_background = section.role == "background" and len(self._background) > background_start
        if is_topic and section.role == "done":
            own = self._criteria[criteria_start:]
            with_topic = criteria.under_topic(heading, own, section.has_subsections)
            self._criteria[criteria_start:] = with_topic
        elif is_topic or has_background:
            self._background.insert(background_start, f"\n{heading.text.rstrip(':')}:")

    def _read_nodes(self, nodes: list[Node], role: SectionRole) -> None:
        list_kinds = ("item", "row", "fence") if role == "verify" else ("item", "row")
        has_list = any(node.statement.kind in list_kinds for node in nodes)
        for kind, group in itertools.groupby(nodes, lambda node: node.statement.kind):
            if kind == "row":
                self._read_table([node.statement for node in group], role)
                continue
            for node in group:
                if kind == "field":
                    role = self._read_field(node, role)
                elif role not in _UNUSED_ROLES:
                    self._read_node(node, role, has_list)

    def _read_node(self, node: Node, role: SectionRole, has_list: bool) -> None:
        """Read a fence, an item or a paragraph."""
        statement = node.statement
        if statement.kind == "fence":
            self._read_fence(statement, role)
        elif statement.kind == "item" and _sets_a_key(statement, role):
            self._read_field(node, role)
        elif subsection := _as_section(node):
            self._read_section(subsection)
        elif command := _as_verify_command(node, role):
            self._commands.append(Text.at(command, statement.line))
        elif self._is_criterion(node, role, has_list):
            self._criteria += criteria.criteria_in(node, self._left_out)
        elif role == "constraints":
            self._constraints.append(node.as_markdown().removeprefix("- "))
        elif role == "goal":
            self._goal.append(node.as_markdown())
        else:
            self._background.append(node.as_markdown())

    def _is_criterion(self, node: Node, role: SectionRole, has_list: bool) -> bool:
        if role in ("done", "verify"):
            # A paragraph beside a list only introduces it.
            return node.statement.kind == "item" or not has_list
        has_box = any(each.statement.boxed for each in node.walk())
        if has_box and self._boxes_are_criteria and role != "constraints":
            return True
        return any(criteria.has_check(each) for each in node.walk())

    def _read_field(self, node: Node, role: SectionRole) -> SectionRole:
        """Read a `label: value` line, and return the role of what follows it."""
        statement = node.statement
        line = statement.line
        labels.refuse_misspelt_field(statement.text, line)
        label, key, value = labels.field_of(statement.text)
        own_role = labels.role_of(label, loosely=False)
        spans = labels.code_spans(value) if key not in ("", *CHECK_KEYS) else []
        if key in ("verify", "hiddenVerify"):
            self._set(key, labels.required_command(label, value, line), line)
        elif key.startswith("max"):
            self._set(key, value.strip("`."), line)
        elif spans:
            self._layers.append({Text.at(key, line): spans})
        elif role == "optional" or own_role in _UNUSED_ROLES:
            self._left_out.append(statement)
        elif key in CHECK_KEYS:
            self._criteria += criteria.criteria_in(node, self._left_out)
        elif own_role == "done":
            self._criteria += [{"text": part} for part in numbered_parts(Text.at(value, line))]
            return "done"
        elif own_role == "constraints":
            self._constraints.append(statement.text)
        elif own_role == "goal" and role in ("background", "goal"):
            self._goal.append(value)
        else:
            self._background.append(statement.text)
        return role

    def _read_fence(self, fence: Statement, role: SectionRole) -> None:
        is_yaml_list = fence.language in ("yaml", "yml") and fence.text.startswith("- ")
        # After a command, a fence with no language is likely its output.
        is_script = fence.language in _SHELLS or not (fence.language or self._commands)
        if _holds_contract_keys(fence):
            self._read_keys(fence.text, fence.line + 1)
        elif role == "done" and is_yaml_list:
            items = read_yaml(fence.text, self._file, fence.line + 1)
            self._layers.append({Text.at("doneCriteria", fence.line): items})
        elif role == "verify" and is_script:
            self._commands.append(criteria.script_of(fence))
        else:
            self._left_out.append(fence)

    def _read_table(self, rows: list[Statement], role: SectionRole) -> None:
        if role in _UNUSED_ROLES:
            return
        text = "\n".join(row.text for row in rows)
        if role in ("done", "verify") or tables.names_criteria(rows[0]):
            self._criteria += tables.criteria_of_table(rows)
        elif role == "constraints":
            self._constraints.append(text)
        else:
            self._background.append(text)

    def _choose_goal(self, title: str) -> None:
        """Take the first of: a `goal` key, a goal section, the title, the opening paragraph."""
        section = "\n".join(self._goal).removeprefix("- ")
        if self._has("goal"):
            if section and section != title:
                self._background.insert(0, section)
        elif section or title:
            self._set("goal", section or title, line=1)
        elif self._background and not self._background[0].startswith(("\n", "- ", "|")):
            self._set("goal", self._background.pop(0), line=1)

    def _set(self, key: str, value: str, line: int) -> None:
        self._layers.append({Text.at(key, line): Text.at(value, line)})

    def _has(self, field: str) -> bool:
        given = (keys.key_named(name) for layer in self._layers for name in layer)
        return any(key and key.field == field for key in given)


def _title(sections: list[Section]) -> str:
    """Return the file's title, without an opening such as `Contract:`."""
    for section in sections:
        if section.is_title and section.heading:
            title = section.heading.text
            return _GENERIC_TITLE.sub("", title) if _GENERIC_TITLE.match(title) else title
    return ""


def _sets_a_key(item: Statement, role: SectionRole) -> bool:
    """Whether a list item is a field, as `- Max turns: 5` is."""
    label, key, value = labels.field_of(item.text)
    if role == "background" and not item.boxed and labels.words(label) == "goal":
        return bool(value)
    if key == "verify":
        return not item.boxed and labels.command_in(value, bare=False) is not None
    if key in ("", *CHECK_KEYS):
        return False
    return bool(labels.code_spans(value) or re.match(r"\$?\d", value))


def _as_section(node: Node) -> Section | None:
    """Return an item such as `- Done when:`, with what is nested under it, as a section."""
    if not node.children or node.statement.boxed:
        return None
    role = labels.role_of(node.statement.text, loosely=False)
    if role is None:
        return None
    heading, *statements = (each.statement for each in node.walk())
    return Section(heading, role, statements=statements)


def _as_verify_command(node: Node, role: SectionRole) -> str | None:
    if role != "verify" or node.children:
        return None
    return labels.command_in(node.statement.text, bare=False)


def _holds_contract_keys(fence: Statement) -> bool:
    """Whether a fence is part of the contract. An example CI file may have a key like ours."""
    if fence.language not in ("yaml", "yml", "json", ""):
        return False
    names = _TOP_KEY.findall(fence.text)[:100]
    close_keys = (keys.closest_key(name, cutoff=0.85) for name in names)
    fields = [key.field for key in close_keys if key]
    if not fence.language:
        return len(_CORE_FIELDS.intersection(fields)) > 1
    is_mostly_ours = len(fields) * 2 > len(names) or "criteria" in fields
    return is_mostly_ours and not _DISTINCTIVE_FIELDS.isdisjoint(fields)


def _describe(statement: Statement) -> str:
    if statement.kind == "fence":
        return f"line {statement.line}: a {statement.language or 'code'} fence"
    return f"line {statement.line}: {one_line(statement.text, 70)}"
