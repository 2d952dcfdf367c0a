"""Run `untildone demo` on a terminal, and draw what it leaves there: .venv/bin/python scripts/demo_picture.py [FILE]"""

import os
import re
import sys
from collections.abc import Iterator
from html import escape
from pathlib import Path

import pexpect
from rich.console import Console
from rich.style import Style
from rich.text import Text

COLUMNS = 104
CELL_WIDTH, CELL_HEIGHT, MARGIN = 8.4, 19, 20
COLOURS = {1: "#ff7b72", 2: "#3fb950", 3: "#d29922", 6: "#58a6ff"}  # by their ANSI numbers
PAGE, TEXT, DIM = "#0d1117", "#e6edf3", "#9198a1"


def record() -> str:
    env = {"PATH": os.environ["PATH"], "TERM": "xterm-256color", "LANG": "C.UTF-8"}
    arguments = ["-I", "-m", "untildone", "demo"]
    child = pexpect.spawn(
        sys.executable, arguments, env=env, dimensions=(50, COLUMNS), encoding="utf-8", timeout=300
    )
    printed = str(child.read())
    if child.wait():
        sys.exit(f"The demo failed:\n{printed}")
    return printed


def what_stays(printed: str) -> list[str]:
    """The live view erases its dashboard by going up a row and clearing it."""
    rows, row = [""], 0
    for piece in re.split(r"(\n|\x1b\[1A|\x1b\[2K)", re.sub(r"\r|\x1b\[\?25[hl]", "", printed)):
        if piece in ("\n", "\x1b[1A"):
            row += 1 if piece == "\n" else -1
            rows += [""] * (row + 1 - len(rows))
        else:
            rows[row] = "" if piece == "\x1b[2K" else rows[row] + piece
    return "\n".join(rows).rstrip().split("\n")


def spans(row: Text) -> Iterator[str]:
    """Each stretch is placed at its column, so that a font's wider symbols shift nothing."""
    column = 0
    for text, style, _ in row.render(Console()):
        if text.strip():
            yield f'<tspan x="{MARGIN + column * CELL_WIDTH:.1f}"{attributes(style or Style())}>{escape(text)}</tspan>'
        column += len(text)


def attributes(style: Style) -> str:
    fill = COLOURS.get(style.color.number or 0) if style.color else DIM if style.dim else None
    return (f' fill="{fill}"' if fill else "") + (' font-weight="bold"' if style.bold else "")


def picture(printed: str) -> str:
    rows = [
        Text.from_ansi(row)
        for row in ("\x1b[2m$\x1b[0m \x1b[1muntildone demo\x1b[0m", *what_stays(printed))
    ]
    rows = [part for row in rows for part in row.divide(range(COLUMNS, len(row), COLUMNS))]
    width, height = round(2 * MARGIN + COLUMNS * CELL_WIDTH), 2 * MARGIN + len(rows) * CELL_HEIGHT
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}" '
        f'font-family="Menlo, \'DejaVu Sans Mono\', \'Courier New\', monospace" font-size="13.95" fill="{TEXT}">',
        f'<rect width="{width}" height="{height}" rx="8" fill="{PAGE}"/>',
        *(
            f'<text y="{MARGIN + 14 + number * CELL_HEIGHT}" xml:space="preserve">{"".join(spans(row))}</text>'
            for number, row in enumerate(rows)
            if row.plain.strip()
        ),
        "</svg>\n",
    ]
    return "\n".join(lines)


if __name__ == "__main__":
    target = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "docs/demo.svg"
    target.write_text(picture(record()), encoding="utf-8")
