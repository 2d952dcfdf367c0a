"""The Markdown parse that contracts, checklists and bug reports share."""

import pytest

from untildone.contract.readers.markdown.blocks import parse


def outline(text):
    return [(block.line, block.kind, block.text) for block in parse(text).blocks]


def test_each_block_has_its_line_and_its_text():
    text = "Title\n=====\n##Part\n- [x] a\n  wraps\n      • b\n\n---\n> ~~~sh\n>   - c\n> ~~~\n"
    assert outline(text) == [
        (1, "heading", "Title"),
        (3, "heading", "Part"),
        (4, "item", "a"),
        (5, "text", "wraps"),
        (6, "item", "b"),
        (8, "rule", "---"),
        (9, "fence", "- c"),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- # of retries", [(1, "item", "# of retries")]),
        ("- ```\n  # a\n  ```\n- b", [(1, "fence", "# a"), (4, "item", "b")]),
        ("```\n##a `|`\n<!--\n```\n- b", [(1, "fence", "##a `|`\n<!--"), (5, "item", "b")]),
        ("<!--\n```\n-->\n- a", [(4, "item", "a")]),
        ("<details>\n- a", [(1, "rule", "<details>"), (2, "item", "a")]),
        ("a\nb\n---", [(1, "text", "a"), (2, "text", "b"), (3, "rule", "---")]),
        ("[1]: https://example.com", [(1, "text", "[1]: https://example.com")]),
        ("- " * 50 + "a\n# b", [(1, "item", "- " * 49 + "a"), (2, "heading", "b")]),
    ],
)
def test_nothing_is_hidden_or_taken_for_something_else(text, expected):
    assert outline(text) == expected


def test_a_row_keeps_extra_cells_and_pipes_in_backticks():
    rows = parse("a | b\n--|--\n`x | y` | z | extra\n\n| after | a gap |").blocks
    assert [row.cells for row in rows] == [("a", "b"), ("`x | y`", "z", "extra"), ("after", "a gap")]


@pytest.mark.parametrize("line", ["- [?] a", "\t> 1. [?] a", "<!-- c --> • [?] a", "## [?] a", "-\xa0**[?]** a"])
def test_a_box_knows_where_its_mark_is(line):
    (block,) = parse(line).blocks
    assert line[slice(*block.box.span)] == "?"
