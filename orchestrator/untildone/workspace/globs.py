"""The patterns of `--protect`, `--scope` and `--allow-edit`."""

from collections.abc import Iterable


class Globs:
    """Matches paths from the root against gitignore patterns written in the working folder."""

    def __init__(
        self, patterns: Iterable[str], subdir: str = "", ignore_case: bool = False
    ) -> None:
        self._spec = None
        self._ignore_case = ignore_case
        if lines := [self._key(_from_root(pattern, subdir)) for pattern in patterns]:
            from pathspec import GitIgnoreSpec  # most runs have no glob

            self._spec = GitIgnoreSpec.from_lines(lines)

    def __contains__(self, path: str) -> bool:
        return self._spec is not None and bool(self._spec.match_file(self._key(path)))

    def _key(self, text: str) -> str:
        return text.lower() if self._ignore_case else text


def _from_root(pattern: str, subdir: str) -> str:
    sign = "!" if pattern.startswith("!") else ""
    glob = pattern.removeprefix("!")
    if "/" not in glob.rstrip("/") and glob not in (".", "./"):
        glob = f"**/{glob}"
    parts = subdir.split("/") if subdir else []
    for part in glob.split("/"):
        if part == "..":
            parts = parts[:-1]
        elif part not in ("", "."):
            parts.append(part)
    return f"{sign}/{'/'.join(parts) or '**'}"
