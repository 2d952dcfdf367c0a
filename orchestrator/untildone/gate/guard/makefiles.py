"""Just enough of make's syntax to see which recipes a target runs. Conditionals are all taken."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

NAMES = ("GNUmakefile", "makefile", "Makefile")
_ASSIGNMENT = re.compile(r"(?:export |override )*\s*([\w.-]+)\s*([:?+!]*)=\s*(.*)")
_RULE = re.compile(r"([^:=#]+?)\s*::?(?!=)([^;#]*)(?:;(.*))?(?:#.*)?")
_VARIABLE = re.compile(r"(?<!\$)\$[({]([\w.-]+)[)}]")
_DEEPEST_EXPANSION = 5


class Makefile:
    def __init__(self, text: str, include: Callable[[str], str]) -> None:
        """`include` gives the text of an included file."""
        self.default = ""
        self._variables = {
            "MAKE": "make",
            "CC": "cc",
            "CXX": "c++",
            "RM": "rm",
            "CURDIR": ".",
            "PWD": ".",
        }
        self._needs: dict[str, list[str]] = defaultdict(list)
        self._recipes: dict[str, list[str]] = defaultdict(list)
        self._read(text, include)

    def defines(self, target: str) -> bool:
        return target in self._needs or any(
            re.fullmatch(_pattern(each), target) for each in self._needs
        )

    def reached(self, targets: list[str]) -> list[str]:
        found = list(targets or [self._variables.get(".DEFAULT_GOAL", self.default)])
        for target in found:
            found += [
                each for each in dict.fromkeys(self._needs.get(target, ())) if each not in found
            ]
        return found

    def built(self, targets: list[str]) -> list[str]:
        return [
            each
            for each in self.reached(targets)
            if self._recipes.get(each) and self._needs.get(each)
        ]

    def commands(self, targets: list[str]) -> Iterator[str]:
        patterns = [each for each in self._recipes if "%" in each]
        for target in self.reached(targets):
            rules = [target, *(each for each in patterns if re.fullmatch(_pattern(each), target))]
            for line in (line for rule in rules for line in self._recipes.get(rule, ())):
                yield self._expand(line).lstrip("@+- \t").replace("$$", "$")

    def is_silenced_by_a_file(self, target: str) -> bool:
        """make skips a target that is not phony once a file of its name exists."""
        recipe = " ".join(self._recipes.get(target, ()))
        makes_itself = re.search(
            rf"\$@|(?:touch|mkdir|-o|>)\s*(?:-p )?{re.escape(target)}\b", self._expand(recipe)
        )
        return bool(recipe) and not makes_itself and target not in self._needs.get(".PHONY", ())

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
                    self._needs[target] += self._expand(rule[2]).split()
                    self._recipes[target] += filter(None, [rule[3]])
                self.default = self.default or next(
                    (each for each in targets if each[0] not in ".%"), ""
                )

    def _expand(self, text: str) -> str:
        for _ in range(_DEEPEST_EXPANSION):
            text = _VARIABLE.sub(lambda name: self._variables.get(name[1], ""), text)[:100_000]
        return text


def _pattern(target: str) -> str:
    return re.escape(target).replace("%", ".+")
