"""Parse enough of a makefile to see which recipes a target runs. Every conditional is taken."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

NAMES = ("GNUmakefile", "makefile", "Makefile")
_ASSIGNMENT = re.compile(r"(?:export |override )*\s*([\w.-]+)\s*([:?+!]*)=\s*(.*)")
_RULE = re.compile(r"([^:=#]+?)\s*::?(?!=)([^;#]*)(?:;(.*))?(?:#.*)?")
_VARIABLE = re.compile(r"(?<!\$)\$[({]([\w.-]+)[)}]")
_DEEPEST_EXPANSION = 5


class Makefile:
    """The rules of a makefile and of those that it includes."""

    def __init__(self, text: str, include: Callable[[str], str]) -> None:
        """`include` returns the text of an included file."""
        self.default = ""
        self._variables = {
            "MAKE": "make",
            "CC": "cc",
            "CXX": "c++",
            "RM": "rm",
            "CURDIR": ".",
            "PWD": ".",
        }
        self._prerequisites: dict[str, list[str]] = defaultdict(list)
        self._recipes: dict[str, list[str]] = defaultdict(list)
        self._read(text, include)

    def defines(self, target: str) -> bool:
        """Whether a rule or a pattern rule makes `target`."""
        return target in self._prerequisites or any(
            _matches(rule, target) for rule in self._prerequisites
        )

    def reached(self, targets: list[str]) -> list[str]:
        """Return `targets`, or the default goal, with all their prerequisites."""
        found = list(targets or [self._variables.get(".DEFAULT_GOAL", self.default)])
        for target in found:
            for prerequisite in self._prerequisites.get(target, ()):
                if prerequisite not in found:
                    found.append(prerequisite)
        return found

    def built(self, targets: list[str]) -> list[str]:
        """Return the reached targets that a recipe builds from other files."""
        return [
            each
            for each in self.reached(targets)
            if self._recipes.get(each) and self._prerequisites.get(each)
        ]

    def commands(self, targets: list[str]) -> Iterator[str]:
        """Yield the shell commands that making `targets` runs."""
        patterns = [each for each in self._recipes if "%" in each]
        for target in self.reached(targets):
            rules = [target, *(each for each in patterns if _matches(each, target))]
            for rule in rules:
                for line in self._recipes.get(rule, ()):
                    yield self._expand(line).lstrip("@+- \t").replace("$$", "$")

    def is_skipped_if_file_exists(self, target: str) -> bool:
        """Whether `target` is not phony, although its recipe makes no file of that name."""
        recipe = " ".join(self._recipes.get(target, ()))
        makes_itself = re.search(
            rf"\$@|(?:touch|mkdir|-o|>)\s*(?:-p )?{re.escape(target)}\b", self._expand(recipe)
        )
        return (
            bool(recipe)
            and not makes_itself
            and target not in self._prerequisites.get(".PHONY", ())
        )

    def _read(self, text: str, include: Callable[[str], str]) -> None:
        targets: list[str] = []
        for line in re.sub(r"\\\r?\n\s*", " ", text).splitlines():
            if line.startswith("\t"):
                for target in targets:
                    self._recipes[target].append(line)
            elif included := re.fullmatch(r"\s*[-s]?include\s+([^#]*).*", line):
                for name in self._expand(included[1]).split():
                    self._read(include(name), include)
            elif assigned := _ASSIGNMENT.fullmatch(line):
                earlier = self._variables.get(assigned[1], "") if assigned[2] == "+" else ""
                self._variables[assigned[1]] = f"{earlier} {assigned[3]}".strip()
            elif rule := _RULE.fullmatch(line):
                targets = self._expand(rule[1]).split()
                for target in targets:
                    self._prerequisites[target] += self._expand(rule[2]).split()
                    self._recipes[target] += filter(None, [rule[3]])
                self.default = self.default or next(
                    (each for each in targets if each[0] not in ".%"), ""
                )

    def _expand(self, text: str) -> str:
        for _ in range(_DEEPEST_EXPANSION):
            text = _VARIABLE.sub(lambda name: self._variables.get(name[1], ""), text)[:100_000]
        return text


def _matches(rule: str, target: str) -> bool:
    return bool(re.fullmatch(re.escape(rule).replace("%", ".+"), target))
