"""A contract's statements, grouped under their headings."""

from dataclasses import dataclass, field

from untildone.contract.readers.markdown import labels
from untildone.contract.readers.markdown.labels import UNUSED_ROLES, SectionRole
from untildone.contract.readers.markdown.statements import LABEL_LEVEL, Statement


@dataclass
class Section:
    """A heading and the statements under it. The role comes from it or from a heading above."""

    heading: Statement | None
    role: SectionRole
    is_title: bool = False
    has_subsections: bool = False
    statements: list[Statement] = field(default_factory=list)

    @property
    def line(self) -> int:
        """Where it starts, or 0 if it is empty."""
        first = self.heading or next(iter(self.statements), None)
        return first.line if first else 0


def sections_of(statements: list[Statement]) -> list[Section]:
    """Return the sections in order. The first has no heading."""
    sections = [Section(None, "background")]
    open_headings: list[tuple[int, SectionRole]] = []  # their levels and roles
    for statement in statements:
        previous = sections[-1]
        if _ends_a_labelled_list(previous, statement):
            open_headings.pop()
            above = open_headings[-1][1] if open_headings else "background"
            role = above if sections[-2].role in UNUSED_ROLES else sections[-2].role
            sections.append(Section(None, role, statements=[statement]))
            continue
        if statement.kind != "heading":
            previous.statements.append(statement)
            continue
        if len(sections) == 1 and _is_title(statement, statements):
            sections.append(Section(statement, _title_role(statement), is_title=True))
            continue
        while open_headings and open_headings[-1][0] >= statement.depth:
            open_headings.pop()
        inherited = open_headings[-1][1] if open_headings else "background"
        role = _role(statement, inherited, previous)
        if previous.heading:
            previous.has_subsections = previous.heading.depth < statement.depth
        open_headings.append((statement.depth, role))
        sections.append(Section(statement, role))
    return sections


def _ends_a_labelled_list(section: Section, statement: Statement) -> bool:
    """Whether an item is past a label such as `**Optional**`, which covers only one list."""
    label = section.heading
    if not (label and label.depth == LABEL_LEVEL and section.role in UNUSED_ROLES):
        return False
    if label.numbered and statement.numbered and statement.kind == "item" and statement.depth < 2:
        return True  # the label was itself an item of this list
    is_after_a_box = bool(section.statements) and section.statements[-1].boxed
    return statement.boxed and is_after_a_box and not statement.continues


def _is_title(heading: Statement, statements: list[Statement]) -> bool:
    """Whether the first heading is the file's title, and not the name of a section."""
    if heading.depth == LABEL_LEVEL or labels.field_of(heading.text).key:
        return False
    role = labels.role_of(heading.text, loosely=heading.depth > 1)
    if role == "optional" and heading.depth == 1 and heading is statements[0]:
        # A file that is called "Follow-ups" has no other work that they could follow.
        return sum(each.kind == "heading" and each.depth == 1 for each in statements) == 1
    return role is None


def _title_role(title: Statement) -> SectionRole:
    """Return the role of what stands directly under the title."""
    names_criteria = labels.role_of(title.text) == "done"
    return "done" if names_criteria and "requirements" not in title.text.lower() else "background"


def _role(heading: Statement, inherited: SectionRole, previous: Section) -> SectionRole:
    if inherited == "optional":
        return inherited
    if inherited == "excluded" and labels.role_of(heading.text) == "background":
        return inherited
    if own := labels.role_of(heading.text):
        return own
    if heading.depth < LABEL_LEVEL:
        return "background" if inherited == "goal" else inherited
    # Labels have no levels, so `**Backend**` may be a part of `**Done when**`.
    after_label = previous.heading is not None and previous.heading.depth == LABEL_LEVEL
    if after_label and previous.role in ("done", "constraints"):
        return previous.role
    return inherited
