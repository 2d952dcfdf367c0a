"""Reading another program's command line, given which of its flags take values."""

from collections.abc import Iterable

from msgspec import Struct

PLACEHOLDERS = ("{prompt}", "{prompt_file}")


class Flag(Struct, frozen=True):
    name: str
    values: tuple[str, ...]
    typed: tuple[str, ...]


class Parsed(Struct, frozen=True):
    flags: tuple[Flag, ...]
    words: tuple[str, ...]  # what belongs to no flag

    def has(self, *names: str) -> bool:
        return any(flag.name in names for flag in self.flags)

    def values(self, *names: str) -> list[str]:
        return [value for flag in self.flags if flag.name in names for value in flag.values]

    def value(self, *names: str) -> str:
        return next(reversed(self.values(*names)), "")

    def only(self, *names: str) -> list[str]:
        return [word for flag in self.flags if flag.name in names for word in flag.typed]

    def without(self, *names: str) -> list[str]:
        return [word for flag in self.flags if flag.name not in names for word in flag.typed]

    def unless_given(self, *addition: str) -> list[str]:
        return [] if self.has(addition[0]) else list(addition)


class Grammar(Struct, frozen=True):
    """Flag names, separated by spaces. A flag that is not listed takes no value."""

    one: str = ""
    optional: str = ""
    many: str = ""

    def parse(self, arguments: Iterable[str]) -> Parsed:
        rest, flags, words = list(arguments), [], []
        while rest:
            word = rest.pop(0)
            if word == "--":
                words += rest
                break
            if not _is_flag(word):
                words.append(word)
                continue
            name, joined, attached = word.partition("=")
            taken = [] if joined else self._take_values(name, rest)
            flags.append(Flag(name, (attached,) if joined else tuple(taken), (word, *taken)))
        return Parsed(tuple(flags), tuple(words))

    def _take_values(self, name: str, rest: list[str]) -> list[str]:
        taken = []
        if rest and (
            name in self.one.split() or (name in self.optional.split() and not _is_flag(rest[0]))
        ):
            taken.append(rest.pop(0))
        elif name in self.many.split():
            while rest and not _is_flag(rest[0]) and not (taken and _is_sentence(rest[0])):
                taken.append(rest.pop(0))
        return taken


def prompt_from(words: Iterable[str]) -> str:
    return " ".join(word for word in words if word not in ("-", *PLACEHOLDERS)).strip()


def _is_flag(word: str) -> bool:
    return word.startswith("-") and word != "-" and " " not in word.partition("=")[0]


def _is_sentence(word: str) -> bool:
    """A list flag would swallow the prompt that follows it. `Bash(git diff *)` is no sentence."""
    return " " in word.partition("(")[0].strip() and not all(
        part[:1].isupper() for part in word.split()
    )
