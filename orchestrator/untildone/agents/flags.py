"""Parsing another program's command line, given which of its flags take values."""

from collections.abc import Iterable

from msgspec import Struct

PLACEHOLDERS = ("{prompt}", "{prompt_file}")


class _Flag(Struct, frozen=True):
    name: str
    values: tuple[str, ...]
    typed: tuple[str, ...]  # the flag and its values, as typed


class CommandLine(Struct, frozen=True):
    """A program's arguments, split into flags and other words."""

    flags: tuple[_Flag, ...]
    words: tuple[str, ...]  # the words that belong to no flag

    def has(self, *names: str) -> bool:
        """Whether any of these flags is present."""
        return any(flag.name in names for flag in self.flags)

    def values(self, *names: str) -> list[str]:
        """Return every value of these flags."""
        return [value for flag in self.flags if flag.name in names for value in flag.values]

    def value(self, *names: str) -> str:
        """Return the last value of these flags, or ""."""
        return next(reversed(self.values(*names)), "")

    def only(self, *names: str) -> list[str]:
        """Return these flags with their values, as typed."""
        return [word for flag in self.flags if flag.name in names for word in flag.typed]

    def without(self, *names: str) -> list[str]:
        """Return all other flags with their values, as typed."""
        return [word for flag in self.flags if flag.name not in names for word in flag.typed]

    def unless_given(self, name: str, *values: str) -> list[str]:
        """Return the flag and its values, or nothing if the flag is already present."""
        return [] if self.has(name) else [name, *values]


class FlagSyntax(Struct, frozen=True):
    """Which flags take one value, an optional value or many. Any other flag takes none.

    Each field holds flag names, separated by spaces.
    """

    one: str = ""
    optional: str = ""
    many: str = ""

    def parse(self, arguments: Iterable[str]) -> CommandLine:
        rest = list(arguments)
        flags = []
        words = []
        while rest:
            word = rest.pop(0)
            name, equals, attached = word.partition("=")
            if word == "--":
                words += rest
                break
            if not _is_flag(word):
                words.append(word)
            elif equals:
                flags.append(_Flag(name, (attached,), (word,)))
            else:
                values = self._take_values(name, rest)
                flags.append(_Flag(name, tuple(values), (word, *values)))
        return CommandLine(tuple(flags), tuple(words))

    def _take_values(self, name: str, rest: list[str]) -> list[str]:
        """Remove the flag's values from the start of `rest`, and return them."""
        if not rest:
            return []
        if name in self.one.split():
            return [rest.pop(0)]
        if _is_flag(rest[0]):
            return []
        if name in self.optional.split():
            return [rest.pop(0)]
        if name not in self.many.split():
            return []
        values = [rest.pop(0)]
        while rest and not _is_flag(rest[0]) and not _is_sentence(rest[0]):
            values.append(rest.pop(0))
        return values


def prompt_from(words: Iterable[str]) -> str:
    """Join the words into a prompt, leaving out `-` and the placeholders."""
    return " ".join(word for word in words if word not in ("-", *PLACEHOLDERS)).strip()


def _is_flag(word: str) -> bool:
    return word.startswith("-") and word != "-" and " " not in word.partition("=")[0]


def _is_sentence(word: str) -> bool:
    """Whether the word is a prompt, and not a value such as `Bash(git diff *)` or `Read Edit`."""
    has_space = " " in word.partition("(")[0].strip()
    is_list_of_tools = all(part[:1].isupper() for part in word.split())
    return has_space and not is_list_of_tools
