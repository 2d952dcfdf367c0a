"""Blocks under their headings, each with the role that its heading, or one above it, gives it."""

from dataclasses import dataclass, field

from untildone.contract.readers.markdown import labels
from untildone.contract.readers.markdown.blocks import LABEL, Block
from untildone.contract.readers.markdown.labels import Role


@dataclass
class Section:
    heading: Block | None
    role: Role
    is_title: bool = False
    has_parts: bool = False  # deeper headings follow
    blocks: list[Block] = field(default_factory=list)


def sections_of(blocks: list[Block]) -> list[Section]:
    sections = [Section(None, "background")]
    above: list[tuple[int, Role]] = []  # the levels and roles of the headings that are open
    for block in blocks:
        if block.kind != "heading":
            sections[-1].blocks.append(block)
            continue
        while above and above[-1][0] >= block.depth:
            above.pop()
        if len(sections) == 1 and block.depth < LABEL and _is_title(block):
            direct = (
                labels.role_of(block.text) == "done" and "requirements" not in block.text.lower()
            )
            sections.append(Section(block, "done" if direct else "background", is_title=True))
            continue
        role = _role(block, above[-1][1] if above else "background", sections[-1])
        sections[-1].has_parts = (sections[-1].heading or block).depth < block.depth
        above.append((block.depth, role))
        sections.append(Section(block, role))
    return sections


def _is_title(heading: Block) -> bool:
    return (
        labels.role_of(heading.text, loosely=heading.depth > 1) is None
        and not labels.field_of(heading.text)[0]
    )


def _role(heading: Block, inherited: Role, previous: Section) -> Role:
    own = labels.role_of(heading.text)
    if inherited == "optional":
        return inherited
    if heading.depth < LABEL:
        return own or ("background" if inherited == "goal" else inherited)
    after_label = previous.heading is not None and previous.heading.depth == LABEL
    if own is None and after_label and previous.role in ("done", "constraints"):
        return (
            previous.role
        )  # labels have no levels, so `**Backend**` may be a part of `**Done when**`
    return own or inherited
