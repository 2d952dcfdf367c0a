"""The reader of Markdown contracts.

Each statement becomes a key, a criterion, a constraint or background, or is named as left out.
"""

import itertools
import re

from untildone.contract import keys
from untildone.contract.facts import CHECK_KEYS
from untildone.contract.readers.left_out import LeftOut
from untildone.contract.readers.markdown import commands, criteria, labels, tables
from untildone.contract.readers.markdown.blocks import front_matter
from untildone.contract.readers.markdown.criteria import RawCriterion
from untildone.contract.readers.markdown.keys_in_yaml import keys_in_fence, keys_in_front_matter
from untildone.contract.readers.markdown.labels import UNUSED_ROLES, SectionRole
from untildone.contract.readers.markdown.nesting import Node, nested
from untildone.contract.readers.markdown.sections import Section, sections_of
from untildone.contract.readers.markdown.statements import Statement, statements_of
from untildone.contract.readers.raw import RawContract, clean_pasted
from untildone.contract.values import BadValue, Text, numbered_parts
from untildone.errors import Invalid

_GENERIC_TITLE = re.compile(
    r"(?:(?:task|completion|agent) )?contract(?:\.md)?\s*(?:$|[:\u2014-]\s)", re.I
)


def read_markdown(source: str, file: str, left_out: LeftOut) -> RawContract:
    """Return the keys of a Markdown contract. `file` is its name in messages."""
    source = clean_pasted(source, "markdown", "md")
    reader = ContractReader(file, left_out)
    try:
        if front := front_matter(source):
            if front.body is None:
                remedy = "End it with a line of ---."
                raise BadValue("the front matter is never closed", remedy, front.first_line - 1)
            reader.layers.append(keys_in_front_matter(front, file, left_out))
            source = front.body
        return reader.read(sections_of(statements_of(source)))
    except BadValue as bad:
        raise Invalid(f"{file}:{bad.line}: {bad.problem}.", bad.remedy) from None


class ContractReader:
    """Turns the sections of a document into the keys of a contract."""

    def __init__(self, file: str, left_out: LeftOut) -> None:
        self.layers: list[dict[str, object]] = []
        self._file = file
        self._criteria: list[RawCriterion] = []
        self._commands: list[Text] = []  # under a heading such as "Verification"
        self._constraints: list[str] = []
        self._goal: list[str] = []
        self._background: list[str] = []
        self._left_out = left_out
        self._boxes_are_criteria = False
        self._boxes_in_background: list[Statement] = []
        self._examples: list[Statement] = []  # fences that hold neither commands nor keys
        self._heading = ""  # of the section in hand
        self._lists_files = False  # that section does

    def read(self, sections: list[Section]) -> RawContract:
        """Return the keys, after any that are in `layers` already."""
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
        self.layers.append({key: value for key, value in body.items() if value})
        self._name_in_bulk()
        return RawContract(self.layers)

    def _name_in_bulk(self) -> None:
        """Name the kinds of part that a file may have dozens of, each in one line."""
        if boxes := self._boxes_in_background:
            why = "told to the agent, but no criteria; --checklist works through them"
            self._left_out.add(boxes[0].line, _and_more("a checkbox", boxes), why)
        if fences := self._examples:
            first = f"a {fences[0].language or 'code'} fence"
            self._left_out.add(fences[0].line, _and_more(first, fences))

    def _read_section(self, section: Section) -> None:
        heading = section.heading
        nodes = nested(section.statements)
        self._heading = heading.text.strip("*_: ") if heading else ""
        self._lists_files = _lists_files(heading, nodes)
        if heading is None or section.is_title:
            self._read_nodes(nodes, section.role)
            return
        if section.role in UNUSED_ROLES:
            self._left_out.add(heading.line, heading.text)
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
                elif role not in UNUSED_ROLES:
                    self._read_node(node, role, has_list)

    def _read_node(self, node: Node, role: SectionRole, has_list: bool) -> None:
        """Read a fence, an item or a paragraph."""
        statement = node.statement
        if statement.kind == "fence":
            self._read_fence(statement, role)
        elif statement.kind == "item" and _sets_a_key(statement, role):
            self._read_field(node, role)
        elif statement.boxed and criteria.is_optional(node):
            self._left_out.add(statement.line, statement.text, "optional")
        elif subsection := _as_section(node):
            self._read_section(subsection)
        elif (command := _as_verify_command(node, role, self._heading)) and self._is_meant_to_run(
            command
        ):
            self._commands.append(Text.at(command, statement.line))
        elif self._is_criterion(node, role, has_list):
            self._criteria += criteria.criteria_in(node, self._left_out)
            if role == "verify" and not any(map(criteria.has_check, node.walk())):
                commands.name_any_command(statement.text, statement.line, self._left_out)
        elif role == "constraints":
            limit = f"{self._heading}: " if labels.is_limit(self._heading) else ""
            self._constraints.append(limit + node.as_markdown().removeprefix("- "))
        elif role == "goal":
            self._goal.append(node.as_markdown())
        else:
            self._add_background(node)

    def _add_background(self, node: Node) -> None:
        for each in node.walk():
            optional = [c for c in each.children if c.statement.boxed and criteria.is_optional(c)]
            for child in optional:
                each.children.remove(child)
                self._left_out.add(child.statement.line, child.statement.text, "optional")
            if each.statement.boxed:
                self._boxes_in_background.append(each.statement)
            if each.statement.kind != "fence":
                commands.name_unused(each.statement.text, each.statement.line, self._left_out)
        command = commands.under_heading(node.statement.text, boxed=True)
        if command and not node.statement.boxed:
            why = "not run, as it stands under no heading such as Verification"
            self._left_out.add(node.statement.line, f"`{command}`", why)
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
        if key == "verify" and not self._is_verify_command(statement):
            self._background.append(node.as_markdown())
            if "`" in value or labels.command_in(value):
                why = "not plainly a command; write Verify: `COMMAND` on a line of its own"
                self._left_out.add(line, statement.text, why)
        elif key == "verify":
            self._add_verify(labels.required_command(label, value, line), line)
        elif key == "hiddenVerify":
            self._set(key, labels.required_command(label, value, line), line)
        elif key.startswith("max"):
            self._set(key, value.strip("`."), line)
        elif spans:
            self.layers.append({Text.at(key, line): spans})
        elif role == "optional" or own_role in UNUSED_ROLES:
            self._left_out.add(line, statement.text)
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

    def _is_verify_command(self, statement: Statement) -> bool:
        """Whether a label such as `Verify:` is meant to give one. It may also label a file."""
        label, _, value = labels.field_of(statement.text)
        is_item = statement.kind == "item"
        command = commands.after_label(label, value, in_list=is_item)
        is_the_usual_line = not is_item and labels.words(label) == "verify"
        if command and self._lists_files and not is_the_usual_line:
            return not commands.is_file_name(command)
        is_malformed = labels.command_in(value) is None and not commands.is_noun(label)
        return command is not None or (is_malformed and not is_item)  # which is then refused

    def _is_meant_to_run(self, code: str) -> bool:
        """Whether code is a command. A heading that is just "Validation" may be about input."""
        is_a_topic = labels.words(self._heading).endswith("validation")
        return not is_a_topic or labels.starts_like_a_command(code.lstrip("$ \n"))

    def _add_verify(self, command: str, line: int) -> None:
        self._set("verify", command, line)

    def _read_fence(self, fence: Statement, role: SectionRole) -> None:
        # After a command, a fence with no language is likely its output.
        is_bare = not (fence.language or self._commands)
        is_script = fence.language in labels.SHELLS or (
            is_bare and self._is_meant_to_run(fence.text)
        )
        if given := keys_in_fence(fence, role, self._file, self._left_out):
            self.layers.append(given)
        elif role == "verify" and is_script:
            self._commands.append(criteria.script_of(fence))
        elif fence.language in (*labels.SHELLS, "yaml", "yml"):
            self._left_out.add(fence.line, f"a {fence.language} fence")
        elif not fence.language and labels.starts_like_a_command(fence.text.lstrip("$ \n")):
            self._left_out.add(fence.line, "a fence with commands")
        else:
            self._examples.append(fence)

    def _read_table(self, rows: list[Statement], role: SectionRole) -> None:
        if role in UNUSED_ROLES:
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
        self.layers.append({Text.at(key, line): Text.at(value, line)})

    def _has(self, field: str) -> bool:
        given = (keys.key_named(name) for layer in self.layers for name in layer)
        return any(key and key.field == field for key in given)


def _and_more(first: str, every: list[Statement]) -> str:
    return f"{first}, and {len(every) - 1:,} more" if every[1:] else first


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


def _as_verify_command(node: Node, role: SectionRole, heading: str) -> str | None:
    if role != "verify" or node.children:
        return None
    return commands.under_heading(node.statement.text, boxed=node.statement.boxed, heading=heading)


def _lists_files(heading: Statement | None, nodes: list[Node]) -> bool:
    """Whether a section is a list of files, such as "- Modify: `src/app.py`"."""
    if heading and re.search(r"\bfiles\b|\bfile list\b", labels.words(heading.text)):
        return True
    fields = (labels.field_of(node.statement.text) for node in nodes)
    spans = (labels.code_spans(value) for label, key, value in fields if label and not key)
    return any(each and all(map(commands.is_file_name, each)) for each in spans)
