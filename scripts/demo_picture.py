"""Run `untildone demo` on a terminal, and draw its final screen as an SVG.

Usage: .venv/bin/python scripts/demo_picture.py [FILE]
"""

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
FONTS = "Menlo, 'DejaVu Sans Mono', 'Courier New', monospace"
PROMPT = "\x1b[2m$\x1b[0m \x1b[1muntildone demo\x1b[0m"


def record() -> str:
    """Run the demo and return everything that it printed."""
    env = {"PATH": os.environ["PATH"], "TERM": "xterm-256color", "LANG": "C.UTF-8"}
    arguments = ["-I", "-m", "untildone", "demo"]
    child = pexpect.spawn(
        sys.executable, arguments, env=env, dimensions=(50, COLUMNS), encoding="utf-8", timeout=300
    )
    printed = str(child.read())
    if child.wait():
        sys.exit(f"The demo failed:\n{printed}")
    return printed


def final_rows(printed: str) -> list[str]:
    """Return the rows left on the screen. The live view erases rows by going up and clearing."""
    rows = [""]
    row = 0
    printed = re.sub(r"\r|\x1b\[\?25[hl]", "", printed)  # showing and hiding the cursor
    for piece in re.split(r"(\n|\x1b\[1A|\x1b\[2K)", printed):
        if piece in ("\n", "\x1b[1A"):
            row += 1 if piece == "\n" else -1
            rows += [""] * (row + 1 - len(rows))
        else:
            rows[row] = "" if piece == "\x1b[2K" else rows[row] + piece
    return "\n".join(rows).rstrip().split("\n")


def spans(row: Text) -> Iterator[str]:
    """Yield each styled piece, placed at its column so that wide symbols shift nothing."""
    column = 0
    for text, style, _ in row.render(Console()):
        if text.strip():
            x = MARGIN + column * CELL_WIDTH
            yield f'<tspan x="{x:.1f}"{attributes(style or Style())}>{escape(text)}</tspan>'
        column += len(text)


def attributes(style: Style) -> str:
    """Return the SVG attributes for a terminal style."""
    fill = DIM if style.dim else None
    if style.color:
        fill = COLOURS.get(style.color.number or 0)
    return (f' fill="{fill}"' if fill else "") + (' font-weight="bold"' if style.bold else "")


def picture(printed: str) -> str:
    """Return the SVG for what the demo printed."""
    rows: list[Text] = []
    for line in (PROMPT, *final_rows(printed)):
        text = Text.from_ansi(line)
        rows += text.divide(range(COLUMNS, len(text), COLUMNS))
    width = round(2 * MARGIN + COLUMNS * CELL_WIDTH)
    height = 2 * MARGIN + len(rows) * CELL_HEIGHT
    size = f'width="{width}" height="{height}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" {size} '
        f'font-family="{FONTS}" font-size="13.95" fill="{TEXT}">',
        f'<rect {size} rx="8" fill="{PAGE}"/>',
    ]
    for number, row in enumerate(rows):
        if row.plain.strip():
            y = MARGIN + 14 + number * CELL_HEIGHT
            lines.append(f'<text y="{y}" xml:space="preserve">{"".join(spans(row))}</text>')
    return "\n".join([*lines, "</svg>\n"])


if __name__ == "__main__":
    target = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "docs/demo.svg"
    target.write_text(picture(record()), encoding="utf-8")
