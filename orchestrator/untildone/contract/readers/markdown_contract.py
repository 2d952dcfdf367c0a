"""A Markdown contract, as raw contract keys.

Every block ends up as a key, a criterion, a constraint or background for the prompt, or is named in `left_out`.
"""

import itertools
import re

from untildone.contract import keys
from untildone.contract.facts import CHECK_KEYS
from untildone.contract.files import Reading, as_typed
from untildone.contract.readers.markdown import criteria, labels
from untildone.contract.readers.markdown.blocks import Block, blocks_of
from untildone.contract.readers.markdown.criteria import Item, RawCriterion
from untildone.contract.readers.markdown.labels import Role
from untildone.contract.readers.markdown.sections import Section, sections_of
from untildone.contract.readers.yaml_text import read_yaml
from untildone.contract.values import BadValue, Text, numbered_parts
from untildone.errors import Invalid
from untildone.system.text import one_line

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(?=(?:[ \t]*+(?:#.*)?\n)*+[$\w \"'-]{1,60}:)")
_FRONT_MATTER_END = re.compile(r"^(?:---|\.\.\.)[ \t]*$", re.M)
_TOP_KEY = re.compile(r"^(?:[{ ]{0,4}\")?([\w-][\w -]{0,40})\"?:", re.M)
_CORE_FIELDS = ("goal", "criteria", "verify_command")
_GENERIC_TITLE = re.compile(
    r"(?:(?:task|completion|agent) )?contract(?:\.md)?\s*(?:$|[:\u2014-]\s)", re.I
)


def read_markdown(source: str, file: str) -> Reading:
    reader = _Reader(file)
    try:
        return reader.read(as_typed(source, "markdown", "md"))
    except BadValue as bad:
        raise Invalid(f"{file}:{bad.line}: {bad.problem}.", bad.remedy) from None


class _Reader:
    def __init__(self, file: str) -> None:
        self._file = file
        self._layers: list[dict[str, object]] = []
        self._criteria: list[RawCriterion] = []
        self._commands: list[Text] = []  # under a heading such as "Verification"
        self._constraints: list[str] = []
        self._goal: list[str] = []
        self._background: list[str] = []
        self._left_out: list[Block] = []
        self._boxes_count = False

    def read(self, source: str) -> Reading:
        sections = sections_of(blocks_of(self._after_front_matter(source), self._file))
        self._boxes_count = not any(section.role == "done" for section in sections)
        for section in sections:
            self._section(section)
        title = next(
            (section.heading.text for section in sections if section.is_title and section.heading),
            "",
        )
        self._settle_goal(_GENERIC_TITLE.sub("", title) if _GENERIC_TITLE.match(title) else title)
        if len(self._commands) == 1 and not self._has("verify_command"):
            self._set("verify", self._commands.pop())
        found = criteria.with_ids(self._criteria) + [
            {"check": command} for command in self._commands
        ]
        body = {
            "doneCriteria": found,
            "constraints": self._constraints,
            "instructions": "\n".join(self._background),
        }
        notes = (
            f"line {block.line}: {_describe(block)}"
            for block in sorted(self._left_out, key=lambda b: b.line)
        )
        return Reading(
            [*self._layers, {key: value for key, value in body.items() if value}], list(notes)
        )

    def _after_front_matter(self, source: str) -> str:
        if not (start := _FRONT_MATTER.match(source)):
            return source
        first_line = start[0].count("\n") + 1
        if not (end := _FRONT_MATTER_END.search(source, start.end())):
            raise BadValue(
                "the front matter is never closed", "End it with a line of ---.", first_line - 1
            )
        self._yaml(source[start.end() : end.start()], first_line)
        return "\n" * source.count("\n", 0, end.end()) + source[end.end() :]

    def _yaml(self, source: str, first_line: int) -> None:
        raw = read_yaml(source, self._file, first_line)
        if not isinstance(raw, dict):
            raise BadValue(
                "this YAML is not a mapping of keys", "Write `key: value` lines.", first_line
            )
        self._layers.append(raw)

    def _section(self, section: Section) -> None:
        role, heading = section.role, section.heading
        items = criteria.nested(section.blocks)
        background = len(self._background)
        if heading and role in ("optional", "excluded"):
            self._left_out.append(heading)
        elif (
            heading
            and not section.is_title
            and labels.is_field(heading.text)
            and "`" in heading.text
        ):
            self._field(Item(Block("field", heading.line, heading.text)), role)
        has_list = any(self._is_listed(item, role) for item in items)
        first = len(self._criteria)
        for is_table, run in itertools.groupby(items, lambda item: item.block.kind == "row"):
            if is_table:
                self._table([item.block for item in run], role)
            else:
                for item in run:
                    role = self._item(item, role, has_list) or role
        if heading is None or section.is_title or section.role in ("optional", "excluded"):
            return
        is_topic = labels.role_of(heading.text) is None and not labels.is_field(heading.text)
        if is_topic and section.role == "done":
            self._criteria[first:] = criteria.under_topic(
                heading, self._criteria[first:], section.has_parts
            )
        elif is_topic or (section.role == "background" and len(self._background) > background):
            self._background.insert(background, f"\n{heading.text.rstrip(':')}:")

    def _is_listed(self, item: Item, role: Role) -> bool:
        return item.block.kind in ("item", "row") or (
            item.block.kind == "fence" and role == "verify"
        )

    def _item(self, item: Item, role: Role, has_list: bool) -> Role | None:
        """Returns the role of what follows, where the item changes it."""
        block = item.block
        if block.kind == "field":
            return self._field(item, role)
        if role in ("optional", "excluded"):
            return None
        if block.kind == "fence":
            self._fence(block, role)
        elif block.kind == "item" and self._is_key(block, role):
            self._field(item, role)
        elif (
            item.children and not block.boxed and (own := labels.role_of(block.text, loosely=False))
        ):
            self._section(Section(block, own, blocks=[each.block for each in item.walk()][1:]))
        elif (
            role == "verify"
            and not item.children
            and (command := labels.command_in(block.text, bare=False))
        ):
            self._commands.append(Text.at(command, block.line))
        elif self._is_criterion(item, role, has_list):
            self._criteria += criteria.criteria_in(item, self._left_out)
        elif role == "constraints":
            self._constraints.append(item.written().removeprefix("- "))
        else:
            (self._goal if role == "goal" else self._background).append(item.written())
        return None

    def _is_key(self, block: Block, role: Role) -> bool:
        key, value = labels.field_of(block.text)
        if (
            role == "background"
            and not block.boxed
            and labels.words(labels.split_label(block.text)[0]) == "goal"
        ):
            return bool(value)
        if key == "verify":
            return not block.boxed and labels.command_in(value, bare=False) is not None
        return key not in ("", *CHECK_KEYS) and bool(
            labels.code_spans(value) or re.match(r"\$?\d", value)
        )

    def _is_criterion(self, item: Item, role: Role, has_list: bool) -> bool:
        if role in ("done", "verify"):
            return (
                item.block.kind == "item" or not has_list
            )  # a paragraph beside a list introduces it
        boxed = (
            self._boxes_count
            and role != "constraints"
            and any(each.block.boxed for each in item.walk())
        )
        return boxed or any(criteria.has_proof(each) for each in item.walk())

    def _field(self, item: Item, role: Role) -> Role | None:
        block = item.block
        label, value = labels.split_label(block.text)
        key, own = labels.field_of(block.text)[0], labels.role_of(label, loosely=False)
        if meant := labels.misspelt_field(block.text):
            raise BadValue(f"`{label}:` is not a known label", f"Write `{meant}:`.", block.line)
        if key in ("verify", "hiddenVerify"):
            self._set(key, Text.at(labels.required_command(label, value, block.line), block.line))
        elif key.startswith("max"):
            self._set(key, Text.at(value.strip("`."), block.line))
        elif key not in ("", *CHECK_KEYS) and (spans := labels.code_spans(value)):
            self._layers.append({Text.at(key, block.line): spans})
        elif role == "optional" or own in ("optional", "excluded"):
            self._left_out.append(block)
        elif key in CHECK_KEYS:
            self._criteria += criteria.criteria_in(item, self._left_out)
        elif own == "done":
            parts = numbered_parts(Text.at(value, block.line))
            self._criteria += [{"text": part} for part in parts]
            return own
        elif own == "constraints" or (own == "goal" and role in ("background", "goal")):
            (self._goal if own == "goal" else self._constraints).append(
                value if own == "goal" else block.text
            )
        else:
            self._background.append(block.text)
        return None

    def _fence(self, fence: Block, role: Role) -> None:
        if _holds_contract_keys(fence):
            self._yaml(fence.text, fence.line + 1)
        elif role == "done" and fence.language in ("yaml", "yml") and fence.text.startswith("- "):
            self._layers.append(
                {
                    Text.at("doneCriteria", fence.line): read_yaml(
                        fence.text, self._file, fence.line + 1
                    )
                }
            )
        elif (
            role == "verify"
            and fence.language in criteria.SHELLS
            and (fence.language or not self._commands)
        ):
            self._commands.append(criteria.script_of(fence))
        else:
            self._left_out.append(fence)

    def _table(self, rows: list[Block], role: Role) -> None:
        if role in ("optional", "excluded"):
            return
        if role in ("done", "verify") or criteria.names_criteria(rows[0]):
            self._criteria += criteria.criteria_of_table(rows)
        else:
            (self._constraints if role == "constraints" else self._background).append(
                "\n".join(r.text for r in rows)
            )

    def _settle_goal(self, title: str) -> None:
        """The first of: a `goal` key, a goal section, the title, the opening paragraph. The others are background."""
        candidates = [text for text in ("\n".join(self._goal).removeprefix("- "), title) if text]
        if not self._has("goal"):
            if (
                not candidates
                and self._background
                and not self._background[0].startswith(("\n", "- ", "|"))
            ):
                candidates.append(self._background.pop(0))
            if candidates:
                self._set("goal", Text.at(candidates.pop(0), 1))
        self._background[:0] = [text for text in candidates if text != title]

    def _set(self, key: str, value: Text) -> None:
        self._layers.append({Text.at(key, value.line): value})

    def _has(self, name: str) -> bool:
        return any(
            (key := keys.key_named(each)) and key.field == name
            for layer in self._layers
            for each in layer
        )


def _holds_contract_keys(fence: Block) -> bool:
    """A CI file or a sample of settings is only an example, and may well have a key or two like ours."""
    names = (
        _TOP_KEY.findall(fence.text)[:100] if fence.language in ("yaml", "yml", "json", "") else []
    )
    known = [key.field for name in names if (key := keys.closest_key(name, cutoff=0.85))]
    if not fence.language:
        return len(set(known) & set(_CORE_FIELDS)) > 1
    telling = any(
        name in (*_CORE_FIELDS, "max_turns", "allow_edit", "ask_before", "hidden_verify")
        for name in known
    )
    return telling and (len(known) * 2 > len(names) or "criteria" in known)


def _describe(block: Block) -> str:
    return (
        f"a {block.language or 'code'} fence" if block.kind == "fence" else one_line(block.text, 70)
    )
