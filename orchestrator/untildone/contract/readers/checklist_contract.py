"""What a checklist asks for around its items: validation commands, criteria and boundaries.

The contract's own reader finds these, so that the file means the same as a contract would.
"""

import re
from dataclasses import replace

from untildone.contract.readers.checklist_items import Outline
from untildone.contract.readers.left_out import LeftOut
from untildone.contract.readers.markdown import labels
from untildone.contract.readers.markdown.keys_in_yaml import keys_in_front_matter
from untildone.contract.readers.markdown.labels import UNUSED_ROLES, SectionRole
from untildone.contract.readers.markdown.nesting import Node
from untildone.contract.readers.markdown.sections import Section
from untildone.contract.readers.markdown.statements import Statement
from untildone.contract.readers.markdown_contract import ContractReader
from untildone.contract.readers.raw import RawContract
from untildone.contract.values import BadValue, Text
from untildone.errors import Invalid

_ABOUT_ORDER = re.compile(r"(?:\d+ )*(?:task )?dependenc(?:y graph|ies)\b.*|execution order")


def read_around_items(outline: Outline, file: str, left_out: LeftOut) -> RawContract:
    """Return the contract keys in all of a checklist that is no item."""
    reader = _ChecklistContractReader(file, left_out, outline)
    if outline.front:
        try:
            reader.layers.append(
                keys_in_front_matter(outline.front, file, left_out, for_tasks=True)
            )
        except BadValue as bad:
            raise Invalid(f"{file}:{bad.line}: {bad.problem}.", bad.remedy) from None
    return reader.read(outline.sections)


class _ChecklistContractReader(ContractReader):
    """Differs where the file is about many pieces of work, and the agent reads it by itself."""

    def __init__(self, file: str, left_out: LeftOut, outline: Outline) -> None:
        super().__init__(file, left_out)
        self._item_lines = outline.item_lines
        self._first_item = min(outline.item_lines)
        self._is_for_the_whole = True  # the section in hand is not about some of the items
        self._has_items = False
        self._is_at_the_top = True  # under no heading but the title

    def _read_section(self, section: Section) -> None:
        heading = section.heading
        rest = [each for each in section.statements if each.line not in self._item_lines]
        self._has_items = len(rest) < len(section.statements) or section.line in self._item_lines
        self._is_at_the_top = heading is None or section.is_title
        stands_apart = section.line < self._first_item or (heading and heading.depth <= 2)
        self._is_for_the_whole = self._is_at_the_top or bool(stands_apart and not self._has_items)
        name = labels.words(heading.text) if heading else ""
        role = "background" if name == "checklist" else section.role
        if heading and not self._has_items and _ABOUT_ORDER.fullmatch(name):
            why = "the items go in order; one that needs another says (depends on ID)"
            self._left_out.add(heading.line, heading.text, why)
        if role == "goal" and (self._has_items or not self._is_for_the_whole):
            role = "background"
        if role in ("background", "goal"):
            self._name_items_with_no_box(section.statements)

        commands_start = len(self._commands)
        has_more = section.has_subsections or self._has_items
        try:
            super()._read_section(
                replace(section, role=role, statements=rest, has_subsections=has_more)
            )
        except BadValue as bad:
            self._left_out.add(bad.line, "the rest of this section", bad.problem)
        if not self._is_for_the_whole:  # as the verify command, it would hold back every item
            self._criteria += [{"check": command} for command in self._commands[commands_start:]]
            del self._commands[commands_start:]

    def _name_items_with_no_box(self, statements: list[Statement]) -> None:
        for before, each, after in zip(
            [None, *statements], statements, [*statements[1:], None], strict=False
        ):
            follows = before and before.line in self._item_lines and each.continues
            leads = after and after.boxed and after.continues
            is_plain = each.kind == "item" and each.line not in self._item_lines and not each.boxed
            is_a_sentence = each.text and not labels.field_of(each.text).label
            if is_plain and is_a_sentence and (follows or leads):
                self._left_out.add(each.line, each.text, "it has no box")

    def _read_node(self, node: Node, role: SectionRole, has_list: bool) -> None:
        super()._read_node(node, role, has_list or self._has_items)

    def _read_field(self, node: Node, role: SectionRole) -> SectionRole:
        label = labels.field_of(node.statement.text).label
        if labels.role_of(label, loosely=False) == "goal" and not self._is_at_the_top:
            return role  # it is the goal of one phase
        try:
            return super()._read_field(node, role)
        except BadValue as bad:
            if role not in UNUSED_ROLES:
                self._left_out.add(bad.line, node.statement.text, bad.problem)
            return role

    def _add_verify(self, command: str, line: int) -> None:
        self._commands.append(Text.at(command, line))

    def _name_in_bulk(self) -> None:
        """Name no examples: the agent sees them in the file."""

    def _choose_goal(self, title: str) -> None:
        """Take only a goal that is called one, and none of the background."""
        if self._goal and not self._has("goal"):
            self._set("goal", "\n".join(self._goal).removeprefix("- "), line=1)
        self._background.clear()
