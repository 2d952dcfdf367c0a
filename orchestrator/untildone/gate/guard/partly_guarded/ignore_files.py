"""The rules in .gitignore and its kin that hide a file from a linter."""

from collections.abc import Collection, Iterable


def put_back_ignore_rules(before: str, after: str, files: Collection[str]) -> str:
    """Leave out the changes that hide any of `files`. New rules for other paths stay."""
    old, new = before.splitlines(), after.splitlines()
    hidden = newly_hidden(old, new, files)
    if not hidden:
        return after
    harmless = [rule for rule in new if rule not in old and not _matched([rule], hidden)]
    return "\n".join([*old, *harmless, ""]) if harmless else before


def newly_hidden(old: list[str], new: list[str], files: Collection[str]) -> list[str]:
    """Return the files that the new rules hide and the old did not, by paths from their folder."""
    if old == new:
        return []
    hidden = _matched(new, files)
    return sorted(hidden - _matched(old, hidden))


def _matched(rules: list[str], files: Iterable[str]) -> set[str]:
    from pathspec import GitIgnoreSpec

    return set(map(str, GitIgnoreSpec.from_lines(filter(_is_valid, rules)).match_files(files)))


def _is_valid(rule: str) -> bool:
    """Git passes over a malformed rule, where pathspec raises an error."""
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([rule])
    except ValueError:
        return False
    return True
