"""Quoting each failure once in a prompt."""

from untildone.system.text import stable

_SHORTEST_REPEAT = 3  # lines


class Quotes:
    """Remembers the output that a prompt quotes, and leaves it out of what is quoted later."""

    def __init__(self) -> None:
        self._passages: dict[tuple[str, ...], str] = {}  # with the check that printed each

    def add(self, check_id: str, output: str) -> None:
        lines = stable(output.strip()).split("\n")
        size = min(len(lines), _SHORTEST_REPEAT)
        for at in range(len(lines) - size + 1):
            if any(passage := tuple(lines[at : at + size])):
                self._passages.setdefault(passage, check_id)

    def without_repeats(self, text: str, shortest: int = _SHORTEST_REPEAT) -> str:
        """Return the text with a pointer in place of each passage that is quoted already."""
        lines = text.split("\n")
        keys = list(map(stable, lines))
        sources = [""] * len(lines)
        for size in range(shortest, _SHORTEST_REPEAT + 1):
            for at in range(len(lines) - size + 1):
                if source := self._passages.get(tuple(keys[at : at + size])):
                    sources[at : at + size] = [source] * size
        kept = []
        for line, source, before in zip(lines, sources, ["", *sources], strict=False):
            if not source:
                kept.append(line)
            elif source != before:
                kept.append(f"[… as in the output of {source} …]")
        return "\n".join(kept)
