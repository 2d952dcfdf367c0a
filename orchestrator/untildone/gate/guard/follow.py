"""Following a command through shell scripts, makefiles and package scripts, as they were at the start."""

import json
import posixpath
import re
import sys
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from untildone.gate.guard import makefiles, names
from untildone.gate.guard.original import Original
from untildone.gate.guard.reach import CommandDependencies
from untildone.gate.read_only_programs import READERS
from untildone.system.shell_syntax import parse

# check: its exit code is proof. measure: what it prints is. timed: it is the program under study.
Role = Literal["check", "measure", "timed"]

_MOST_STEPS = 2000
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "source", ".")
_INTERPRETERS = re.compile(
    r"python[\d.]*|pypy[\d.]*|node|tsx|ts-node|deno|ruby|perl|php|lua|Rscript"
)
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_WRAPPER = re.compile(
    r"(?:env|time|timeout|nice|nohup|exec|command|stdbuf|xargs|xvfb-run|cross-env|dotenv|npx|bunx|uvx|c8|nyc|hyperfine"
    r"|(?:uv|poetry|pipenv|pdm|hatch|pixi|conda|coverage) run|(?:bundle|mise|npm|pnpm|yarn) (?:exec|dlx))(?= )"
)
_WRAPPER_VALUES = (
    "--with",
    "--extra",
    "--group",
    "--python",
    "--project",
    "--package",
    "--source",
    "-p",
    "-u",
    "-n",
)
_LOADS = (
    "-c",
    "--config",
    "--config-file",
    "--rcfile",
    "-r",
    "--require",
    "--import",
    "--loader",
    "--project",
    "-p",
)
_REACHES_OUT = re.compile(
    r"open\(|\b(?:os|subprocess|pathlib|glob|importlib|__import__|runpy|urllib|http|socket)\b"
)
_NO_TEST_SCRIPT = "no test specified"  # what `npm init` writes


def follow(original: Original, command: str, role: Role = "check") -> CommandDependencies:
    follower = _Follower(original, role)
    follower.script(command, _Place((original.workspace.subdir,), is_watched=role == "timed"))
    return follower.reach


class _Place(Struct, frozen=True):
    folders: tuple[str, ...]  # where a relative path may start, the likeliest first
    is_watched: bool = (
        False  # something examines the output, so the program is what is being tested
    )


class _Follower:
    def __init__(self, original: Original, role: Role) -> None:
        self.reach = CommandDependencies()
        self._original = original
        self._role = role
        self._seen: set[tuple[str, str]] = set()

    def script(self, text: str, place: _Place) -> None:
        if (text, place.folders[0]) in self._seen or len(self._seen) > _MOST_STEPS:
            return
        self._seen.add((text, place.folders[0]))
        self.reach.text += f"{text}\n"
        for command in parse(text).commands:
            words, typed = command.words, r"\s+".join(map(re.escape, command.typed))
            if words[0] in ("cd", "pushd") and len(words) > 1 and "$" not in words[1]:
                place = replace(
                    place,
                    folders=(self._original.resolve(place.folders[0], words[1]), *place.folders),
                )
            after = rf"{typed}(?:\s+(?:2>&1|<\s*\S+))*\s*"
            watched = rf"(?:[$<]\(|`)(?:[^()`\n]*\|)?\s*{typed}|{after}(?:\|(?!\||\s*(?:tee|tail|cat)\b)|>(?!&|\s*/dev/))"
            self._command(
                words, replace(place, is_watched=place.is_watched or bool(re.search(watched, text)))
            )
            if posixpath.basename(words[0]) not in READERS:
                inverted = rf"(?<!if )(?<!while )! +(?:\w+=\S* +)*{typed}|{after}(?:&& exit 1|\|\| (?:test|\[+) \S*\$\?)"
                self.reach.expects_failure |= bool(re.search(inverted, text))
                self.reach.filters_output |= bool(
                    re.search(rf"{after}(?:\|(?!\||\s*tee\b)|&?>(?!&))", text)
                )

    def _command(self, words: list[str], place: _Place) -> None:
        program, arguments = posixpath.basename(words[0]), words[1:]
        self.reach.programs.add(program)
        if wrapper := _WRAPPER.match(" ".join([program, *arguments[:2]])):
            self._wrapped(words[1 + wrapper[0].count(" ") :], place)
        elif program in _SHELLS:
            self._shell(arguments, place, is_sourced=program in ("source", "."))
        elif program in ("make", "gmake"):
            self._make(arguments, place)
        elif program in _PACKAGE_MANAGERS:
            self._package(program, arguments, place)
        elif _INTERPRETERS.fullmatch(program):
            self._interpreter(words, place)
        elif "/" in words[0] and "bin/" not in words[0] and self._find(words[0], place):
            self._executed(words[0], place)
        elif program in READERS:
            compared = (
                self._find(word, place) for word in arguments if program in ("diff", "cmp", "comm")
            )
            self.reach.goldens.update(
                path for path in compared if names.is_fixture(self._original.local(path))
            )
        else:
            self._tool(words, words, place)

    def _wrapped(self, words: list[str], place: _Place) -> None:
        while (
            words and words[0] != "-m" and re.fullmatch(r"-.*|\w+=.*|[\d.]+[smh]?", words[0], re.S)
        ):
            words = words[2 if words[0] in _WRAPPER_VALUES else 1 :]
        if words and " " in words[0]:
            self.script(words[0], place)
        elif words:
            self._command(["python", *words] if words[0] == "-m" else words, place)

    def _shell(self, arguments: list[str], place: _Place, is_sourced: bool) -> None:
        rest = [
            word for word in arguments if not word.startswith(("-", "+")) and word != "pipefail"
        ]
        options = (
            "".join(word for word in arguments[: arguments.index(rest[0])] if word[:2] != "--")
            if rest
            else ""
        )
        if not rest or "n" in options.replace("pipefail", ""):  # only a syntax check
            return
        if "c" in options:
            self.script(rest[0], place)
        else:  # a sourced file is the library under test, unless its name says otherwise
            self.reach.sourced.update([self._find(rest[0], place)] if is_sourced else [])
            self._executed(
                rest[0], replace(place, is_watched=place.is_watched or is_sourced), is_shell=True
            )

    def _interpreter(self, words: list[str], place: _Place) -> None:
        rest = words[1:]
        while (
            rest
            and rest[0].startswith("-")
            and rest[0] not in ("-m", "-c", "-e", "-p", "--test", "-")
        ):
            self._loaded(rest[:2], place)
            rest = rest[2 if rest[0] in (*_LOADS, "-W", "-X") else 1 :]
        if rest[:1] == ["-m"] and len(rest) > 1:
            self.reach.programs.add(rest[1])
            if rest[1:3] == ["coverage", "run"]:
                return self._wrapped(rest[3:], place)
            if rest[1] not in (*names.TEST_RUNNERS, *names.LINTERS, *names.RECIPES):
                self._executed(rest[1].replace(".", "/") + ".py", place)
            return self._tool(rest[1:], words, place)
        if rest[:1] in (["--test"], ["test"]):
            return self._tool(["node", "test", *rest[1:]], words, place)
        self.reach.runs_code = True
        return self._executed(rest[0], place) if rest and not rest[0].startswith("-") else None

    def _tool(self, words: list[str], whole: list[str], place: _Place) -> None:
        reach, program = self.reach, posixpath.basename(words[0])
        action = next((word for word in words[1:] if word[:1] not in "-+"), "")
        if program in ("go", "cargo") and action not in (
            "test",
            "nextest",
            "run",
            "bench",
            "llvm-cov",
        ):
            reach.programs.add(action)
            return
        reach.runs_code |= program not in names.LINTERS
        self._loaded(words[1:], place)
        if program in names.RECIPES:
            self._first_of(names.RECIPES[program], place)
        if program in names.TEST_RUNNERS or action in ("test", "nextest"):
            reach.test_commands.append((place.folders[0], whole))
            operands = (word.partition("::")[0] for word in words[1:] if not word.startswith("-"))
            reach.operands.update(
                self._original.resolve(place.folders[0], word) for word in operands
            )
        elif "/" in words[0] or (program, action) == ("go", "run"):
            self._executed(words[0] if "/" in words[0] else words[-1], place)

    def _loaded(self, arguments: list[str], place: _Place) -> None:
        words = [
            part
            for word in arguments
            for part in (word.split("=", 1) if word.startswith("--") else [word])
        ]
        for option, value in pairwise(words):
            spellings = (value, value.replace(".", "/") + ".py") if option in _LOADS else ()
            for path in filter(None, (self._find(each, place) for each in spellings)):
                self._keep(path)

    def _executed(self, word: str, place: _Place, is_shell: bool = False) -> None:
        path = self._find(word, place)
        text = self._original.text(path) if path else ""
        is_shell = is_shell or path.endswith(".sh") or bool(re.match(r"#!.*sh\b", text))
        self.reach.runs_code |= not (path and is_shell)
        if not path or "\0" in text or any(map(names.GENERATED.fullmatch, path.split("/")[:-1])):
            return
        is_named = names.CHECK_LIKE.search(posixpath.basename(path)) or names.is_test_code(
            self._original.local(path)
        )
        runs_tests = re.search(
            r"\b(?:pytest|unittest|jest|vitest|(?:go|cargo|npm|make) test)\b", text
        )
        decides = not place.is_watched and (is_shell or names.ASSERTS.search(text))
        measures = self._role == "measure" and not self.reach.scripts
        if decides and not (is_named or runs_tests or measures) and self._stands_alone(path, text):
            self.reach.standalone.add(path)
            return
        if not (is_named or runs_tests or decides or measures):
            self.reach.runs_code = True
            return
        self._keep(path)
        inner = _Place((*place.folders, posixpath.dirname(path)), is_watched=self._role != "check")
        if is_shell:
            self.script(text, inner)
        elif (path, "") not in self._seen:
            self._seen.add((path, ""))
            for mention in re.findall(r"""["']([\w./-]+\.(?:sh|py|[cm]?js))["']""", text):
                self._executed(mention, replace(inner, is_watched=True))

    def _stands_alone(self, path: str, text: str) -> bool:
        """Then there is nothing else that it could be a test of."""
        modules = " ".join(
            re.findall(
                r"^\s*(?:import|from) ([\w., ]+?)(?: import\b.*| as .*|\s*[#;].*)?$", text, re.M
            )
        )
        only_stdlib = all(
            name.partition(".")[0] in sys.stdlib_module_names
            for name in re.findall(r"[\w.]+", modules)
        )
        return path.endswith(".py") and only_stdlib and not _REACHES_OUT.search(text)

    def _make(self, arguments: list[str], place: _Place) -> None:
        line = " ".join(arguments)
        for folder in re.findall(r"(?:^| )(?:-C ?|--directory[= ])(\S+)", line):
            place = replace(
                place, folders=(self._original.resolve(place.folders[0], folder), *place.folders)
            )
        chosen = re.findall(r"(?:^| )(?:-f ?|--(?:make)?file[= ])(\S+)", line)
        targets = re.sub(
            r"(?:^| )(?:(?:-[Cf]|--directory|--file|--makefile) \S+|-\S+|\S+=\S*|\d+\b)", "", line
        ).split()
        if not (path := self._first_of(tuple(chosen) or makefiles.NAMES, place)):
            return
        read = {path}

        def include(name: str) -> str:
            pattern = self._original.resolve(place.folders[0], name)
            self.reach.scripts.update(
                each for each in self._original.changes if fnmatchcase(each, pattern)
            )
            if name.endswith(".d") or pattern in read:
                return ""
            read.add(pattern)
            self.reach.scripts.add(pattern)
            return self._original.text(pattern) if self._original.had(pattern) else ""

        makefile = makefiles.Makefile(self._original.text(path), include)
        if (
            not all(map(makefile.defines, targets))
            and (change := self._original.changes.get(path))
            and change.before
        ):
            self.reach.extended.add(path)
            makefile = makefiles.Makefile(
                f"{self._original.read(change.after)}\n{self._original.text(path)}", include
            )
        for target in filter(names.CHECK_LIKE.search, makefile.reached(targets)):
            if makefile.is_silenced_by_a_file(target):
                self.reach.silencers.add(self._original.resolve(place.folders[0], target))
        self.reach.built.update(
            self._original.resolve(place.folders[0], each) for each in makefile.built(targets)
        )
        for command in makefile.commands(targets):
            self.script(command, place)

    def _package(self, manager: str, arguments: list[str], place: _Place) -> None:
        line = " ".join(arguments).partition(" -- ")[0]
        for folder in re.findall(r"(?:^| )(?:--prefix|--dir|--cwd|-C)[= ](\S+)", line):
            place = replace(
                place, folders=(self._original.resolve(place.folders[0], folder), *place.folders)
            )
        words = re.sub(
            r"(?:^| )(?:(?:--prefix|--dir|--cwd|-C|--filter|-F|--workspace|-w) \S+|-\S+)", "", line
        ).split()
        words = words[1:] if words[:1] in (["run"], ["run-script"]) else words
        if not words or words[0] in ("ci", "install", "i", "ls", "audit"):
            return
        name, reach = "test" if words[0] == "t" else words[0], self.reach
        reach.scripts.update(
            self._original.resolve(place.folders[0], each)
            for each in (".npmrc", ".yarnrc", ".yarnrc.yml")
        )
        path = self._find("package.json", replace(place, folders=(*place.folders, "")))
        scripts = package_scripts(self._original.text(path)) if path else {}
        if name in scripts:
            reach.package_scripts.update((f"pre{name}", name, f"post{name}"))
        elif (change := self._original.changes.get(path)) and name in package_scripts(
            self._original.read(change.after)
        ):
            reach.created.add(path)
            scripts = package_scripts(self._original.read(change.after))
        elif manager != "npm":
            self._command(words, place)
        if name not in scripts or re.search(
            r"(?:^| )(?:-r|-w|-ws|-F|--workspace|--filter|--recursive)", line
        ):
            reach.package_scripts.update([name] if path not in reach.created else [])
            reach.runs_code = True
        for each in (f"pre{name}", name, f"post{name}"):
            self.script(
                scripts.get(each, ""),
                replace(place, folders=(posixpath.dirname(path), *place.folders)),
            )

    def _first_of(self, candidates: tuple[str, ...], place: _Place) -> str:
        """The file that a program would have taken at the start, else the one that the agent made for it."""
        paths = [self._original.resolve(place.folders[0], name) for name in candidates]
        if found := next(filter(self._original.had, paths), ""):
            self.reach.scripts.update(paths)
        elif found := next(filter(self._original.knows, paths), ""):
            self._keep(found)
        return found

    def _keep(self, path: str) -> None:
        self.reach.scripts.add(path)
        if self._original.is_new(path):
            self.reach.created.add(path)

    def _find(self, word: str, place: _Place) -> str:
        word = re.sub(r"^(?:\$\(.*\)|\$\{.*\}|\$\w+)/", "", word)  # "$(dirname "$0")/lib.sh"
        paths = (
            self._original.resolve(folder, word) for folder in place.folders if len(word) < 250
        )
        return next(filter(self._original.knows, paths), "")


def package_scripts(text: str) -> dict[str, str]:
    try:
        scripts = json.loads(text.removeprefix("\ufeff"))["scripts"].items()
    except (ValueError, LookupError, TypeError, AttributeError):
        return {}
    return {
        name: script
        for name, script in scripts
        if isinstance(script, str) and _NO_TEST_SCRIPT not in script
    }
