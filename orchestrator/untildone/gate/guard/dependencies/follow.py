"""Follow a command through the original shell scripts, makefiles and package scripts."""

import posixpath
import re
from fnmatch import fnmatchcase
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from untildone.gate.guard.dependencies import makefiles, names, package_json, typescript
from untildone.gate.guard.dependencies.executed import ExecutedFile
from untildone.gate.guard.dependencies.model import CommandDependencies, CommandRole
from untildone.gate.guard.dependencies.usage import Usage, last_inspection_of_output
from untildone.gate.guard.dependencies.view import TreeView
from untildone.gate.read_only_programs import READERS
from untildone.system.shell_syntax import parse

_MOST_STEPS = 2000
_LONGEST_PATH = 250
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "source", ".")
_INTERPRETERS = re.compile(
    r"python[\d.]*|pypy[\d.]*|node|tsx|ts-node|deno|ruby|perl|php|lua|Rscript"
)
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_MONOREPO_TOOLS = ("turbo", "nx", "lerna")
_WRAPPER = re.compile(
    r"(?:env|time|timeout|nice|nohup|exec|command|stdbuf|xargs|xvfb-run|cross-env|dotenv"
    r"|npx|bunx|uvx|c8|nyc|hyperfine"
    r"|(?:uv|poetry|pipenv|pdm|hatch|pixi|conda|coverage) run"
    r"|(?:bundle|mise|npm|pnpm|yarn) (?:exec|dlx))(?= )"
)
_WRAPPER_ARGUMENT = re.compile(r"-.*|\w+=.*|[\d.]+[smh]?", re.S)
_WRAPPER_OPTION_WITH_VALUE = re.compile(
    r"--(?:with|extra|group|python|project|package|source)|-[pun]"
)
_OPTION_THAT_LOADS_A_FILE = re.compile(
    r"--(?:config|config-file|rcfile|require|import|loader|project)|-[crp]"
)
_OPTION_FOR_AN_IGNORE_FILE = re.compile(r"--(?:ignore-(?:path|file)|exclude-from)")
_LAST_INTERPRETER_OPTIONS = ("-m", "-c", "-e", "-p", "--test", "-")
_ACTIONS_THAT_RUN_CODE = ("test", "nextest", "run", "bench", "llvm-cov")  # of go and cargo
_STARTS_THE_PROGRAM = re.compile(r"(?:start|dev|serve|server|preview)(?::.*)?")  # package scripts
_QUOTED_SCRIPT = re.compile(r"""["']([\w./-]+\.(?:sh|py|[cm]?js))["']""")
_LEADING_EXPANSION = re.compile(r"^(?:\$\(.*\)|\$\{.*\}|\$\w+)/")  # "$(dirname "$0")/lib.sh"

_MAKE_FOLDER = re.compile(r"(?:^| )(?:-C ?|--directory[= ])(\S+)")
_MAKE_FILE = re.compile(r"(?:^| )(?:-f ?|--(?:make)?file[= ])(\S+)")
_MAKE_OPTION = re.compile(
    r"(?:^| )(?:(?:-[Cf]|--directory|--file|--makefile) \S+|-\S+|\S+=\S*|\d+\b)"
)
_PACKAGE_FOLDER = re.compile(r"(?:^| )(?:--prefix|--dir|--cwd|-C)[= ](\S+)")
_PACKAGE_OPTION = re.compile(
    r"(?:^| )(?:(?:--prefix|--dir|--cwd|-C|--filter|-F|--workspace|-w) \S+|-\S+)"
)
_PACKAGE_WORKSPACES = re.compile(r"(?:^| )(?:-r|-w|-ws|-F|--workspace|--filter|--recursive)")


def follow(tree: TreeView, command: str, role: CommandRole = "check") -> CommandDependencies:
    """Return what `command` depends on, going by its scripts as they were at the start."""
    follower = _Follower(tree, role)
    follower.script(command, _CallSite((tree.subdir,), is_under_test=role == "timed"))
    return follower.found


class _CallSite(Struct, frozen=True):
    """Where a command runs, and what its caller does with it."""

    folders: tuple[str, ...]  # where a relative path may start, the likeliest first
    is_under_test: bool = False  # the caller examines its output, so it is not itself a check
    is_left_running: bool = False  # as a server is; it is under test too
    is_result_inspected: bool = False  # a later command looks at a file that it may have written

    @property
    def folder(self) -> str:
        return self.folders[0]

    def inside(self, folder: str) -> "_CallSite":
        return replace(self, folders=(folder, *self.folders))

    def used_as(self, usage: Usage, is_result_inspected: bool) -> "_CallSite":
        is_left_running = self.is_left_running or usage.is_left_running()
        return replace(
            self,
            is_under_test=self.is_under_test or is_left_running or usage.is_output_examined(),
            is_left_running=is_left_running,
            is_result_inspected=self.is_result_inspected or is_result_inspected,
        )


class _Follower:
    """Collects dependencies. Each kind of program has a method that reads its arguments."""

    def __init__(self, tree: TreeView, role: CommandRole) -> None:
        self.found = CommandDependencies()
        self._tree = tree
        self._role = role
        self._seen: set[tuple[str, str]] = set()

    def script(self, text: str, site: _CallSite) -> None:
        """Follow every command of a shell script."""
        if (text, site.folder) in self._seen or len(self._seen) > _MOST_STEPS:
            return
        self._seen.add((text, site.folder))
        self.found.text += f"{text}\n"
        commands = parse(text).commands
        last_inspection = last_inspection_of_output(commands, self._tree, site.folder)
        for index, command in enumerate(commands):
            words = command.words
            if words[0] in ("cd", "pushd") and len(words) > 1 and "$" not in words[1]:
                site = site.inside(self._resolve(words[1], site))
            usage = Usage(command.typed, text)
            self._command(words, site.used_as(usage, index < last_inspection))
            if posixpath.basename(words[0]) not in READERS:
                self.found.expects_failure |= usage.is_inverted()
                self.found.filters_output |= usage.is_output_filtered()

    def _command(self, words: list[str], site: _CallSite) -> None:
        program = posixpath.basename(words[0])
        arguments = words[1:]
        self.found.programs.add(program)
        if self._is_a_tracked_program(words[0], site):  # even one named as a tool: bin/test
            self._executed(words[0], site)
        if wrapper := _WRAPPER.match(" ".join([program, *arguments[:2]])):
            self._wrapped(words[len(wrapper[0].split(" ")) :], site)
        elif program in _SHELLS:
            self._shell(arguments, site, is_sourced=program in ("source", "."))
        elif program in ("make", "gmake"):
            self._make(arguments, site)
        elif program in _PACKAGE_MANAGERS:
            self._package_manager(program, arguments, site)
        elif _INTERPRETERS.fullmatch(program):
            self._interpreter(words, site)
        elif "/" in words[0] and "bin/" not in words[0] and self._find(words[0], site):
            self._executed(words[0], site)
        elif program in ("diff", "cmp", "comm"):
            self._comparison(arguments, site)
        elif program not in READERS:
            self._tool(words, words, site)

    def _is_a_tracked_program(self, word: str, site: _CallSite) -> bool:
        path = self._find(word, site) if "/" in word else ""
        if not path or posixpath.isabs(path) or names.is_below(path, names.INSTALLED):
            return False
        return self._tree.tracks(path)

    def _wrapped(self, words: list[str], site: _CallSite) -> None:
        """Follow what a wrapper such as `env` or `uv run` starts."""
        while words and words[0] != "-m" and _WRAPPER_ARGUMENT.fullmatch(words[0]):
            has_value = _WRAPPER_OPTION_WITH_VALUE.fullmatch(words[0])
            words = words[2:] if has_value else words[1:]
        if not words:
            return
        if " " in words[0]:
            self.script(words[0], site)
        else:
            self._command(["python", *words] if words[0] == "-m" else words, site)

    def _comparison(self, arguments: list[str], site: _CallSite) -> None:
        for word in arguments:
            path = self._find(word, site)
            if names.is_fixture(self._tree.local(path)):
                self.found.goldens.add(path)

    def _shell(self, arguments: list[str], site: _CallSite, is_sourced: bool) -> None:
        operands = [
            word for word in arguments if not word.startswith(("-", "+")) and word != "pipefail"
        ]
        if not operands:
            return
        leading = arguments[: arguments.index(operands[0])]
        flags = "".join(word for word in leading if not word.startswith("--"))
        if "n" in flags.replace("pipefail", ""):  # only a syntax check
            return
        if "c" in flags:
            self.script(operands[0], site)
            return
        if is_sourced:  # it is the library under test, unless its name says otherwise
            self.found.sourced.add(self._find(operands[0], site))
            site = replace(site, is_under_test=True)
        self._executed(operands[0], site, is_shell=True)

    def _interpreter(self, words: list[str], site: _CallSite) -> None:
        rest = words[1:]
        while rest and rest[0].startswith("-") and rest[0] not in _LAST_INTERPRETER_OPTIONS:
            self._loaded(rest[:2], site)
            has_value = rest[0] in ("-W", "-X") or _OPTION_THAT_LOADS_A_FILE.fullmatch(rest[0])
            rest = rest[2:] if has_value else rest[1:]
        if len(rest) > 1 and rest[0] == "-m":
            self._python_module(rest[1:], words, site)
        elif rest and rest[0] in ("--test", "test"):
            self._tool(["node", "test", *rest[1:]], words, site)
        else:
            self.found.runs_code = True
            if rest and not rest[0].startswith("-"):
                self._executed(rest[0], site)

    def _python_module(self, words: list[str], whole_command: list[str], site: _CallSite) -> None:
        module = words[0]
        self.found.programs.add(module)
        if words[:2] == ["coverage", "run"]:
            self._wrapped(words[2:], site)
            return
        if module not in (*names.TEST_RUNNERS, *names.LINTERS, *names.RECIPES):
            self._executed(module.replace(".", "/") + ".py", site)
        self._tool(words, whole_command, site)

    def _tool(self, words: list[str], whole_command: list[str], site: _CallSite) -> None:
        """Follow a test runner, a linter or an unknown program."""
        program = posixpath.basename(words[0])
        arguments = words[1:]
        action = next((word for word in arguments if word[:1] not in "-+"), "")
        if program in ("go", "cargo") and action not in _ACTIONS_THAT_RUN_CODE:
            self.found.programs.add(action)
            return
        self.found.runs_code |= program not in names.LINTERS
        if program in names.TEST_RUNNERS or not site.is_left_running:
            self._loaded(arguments, site)
        if program in names.RECIPES:
            recipe = self._first_existing(names.RECIPES[program], site)
            if recipe and program not in names.LINTERS:
                self._note_linters(self._tree.text(recipe))
        if program in typescript.COMPILERS:
            self._typescript(arguments, site)
        if program in _MONOREPO_TOOLS:
            self._workspace_scripts(arguments)
        if program in ("cmake", "ctest") and any(word.startswith("--preset") for word in arguments):
            self._first_existing(("CMakePresets.json", "CMakeUserPresets.json"), site)
        if program in names.TEST_RUNNERS or action in ("test", "nextest"):
            self.found.test_commands.append((site.folder, whole_command))
            operands = (word.partition("::")[0] for word in arguments if not word.startswith("-"))
            self.found.operands.update(self._resolve(word, site) for word in operands)
        elif "/" in words[0]:
            self._executed(words[0], site)
        elif (program, action) == ("go", "run"):
            self._executed(words[-1], site)

    def _typescript(self, arguments: list[str], site: _CallSite) -> None:
        """Add the projects that the compiler is given, or else the one that it finds."""
        named = (self._resolve(word, site) for word in arguments if not word.startswith("-"))
        roots = [path for each in named for path in (each, posixpath.join(each, "tsconfig.json"))]
        roots = [path for path in roots if path.endswith(".json") and self._tree.had(path)]
        self.found.scripts.update(roots)
        if not roots:
            depth = len(site.folder.split("/")) if site.folder else 0
            upward = ["../" * steps + "tsconfig.json" for steps in range(depth + 1)]
            existed = [self._tree.had(self._resolve(name, site)) for name in upward]
            steps = existed.index(True) if any(existed) else 0
            roots = [self._first_existing(tuple(upward[: steps + 1]), site)]
        self.found.tsconfigs.update(typescript.reached_from(self._tree, roots))

    def _workspace_scripts(self, script_names: list[str]) -> None:
        """Note the linters in these scripts of every package."""
        for path in self._tree.original:
            if posixpath.basename(path) == "package.json":
                scripts = package_json.scripts(self._tree.text(path))
                self._note_linters("\n".join(scripts.get(name, "") for name in script_names))

    def _note_linters(self, text: str) -> None:
        self.found.indirect_linters.update(names.LINTER_NAME.findall(text))

    def _loaded(self, arguments: list[str], site: _CallSite) -> None:
        """Add the files that options such as `--config` name."""
        words: list[str] = []
        for word in arguments:
            words += word.split("=", 1) if word.startswith("--") else [word]
        for option, value in pairwise(words):
            if _OPTION_FOR_AN_IGNORE_FILE.fullmatch(option):
                self.found.ignore_files.add(self._resolve(value, site))
            if not _OPTION_THAT_LOADS_A_FILE.fullmatch(option):
                continue
            for spelling in (value, value.replace(".", "/") + ".py"):
                if path := self._find(spelling, site):
                    self._add_script(path)

    def _executed(self, word: str, site: _CallSite, is_shell: bool = False) -> None:
        """Decide whether a file that is run is part of the check, or the code under test."""
        path = self._find(word, site)
        text = self._tree.text(path) if path else ""
        is_shell = is_shell or path.endswith(".sh") or bool(re.match(r"#!.*sh\b", text))
        self.found.runs_code |= not (path and is_shell)
        if not path or "\0" in text or self._is_generated(path):
            return
        file = ExecutedFile(self._tree, path, is_shell, self._find("package.json", site))
        if not self._is_a_check(file, site):
            if site.is_under_test or not file.gives_a_verdict(site.is_result_inspected):
                self.found.runs_code = True
                return
            if file.tests_itself(site.is_result_inspected):
                self.found.standalone.add(path)
                return
        self._add_script(path)
        self._follow_into(path, text, site, is_shell)

    def _is_generated(self, path: str) -> bool:
        return names.is_below(path, names.GENERATED) and not self._tree.tracks(path)

    def _is_a_check(self, file: ExecutedFile, site: _CallSite) -> bool:
        """Whether the file is part of the check, even if its output is examined."""
        if file.is_named_as_a_check():
            return True
        if self._role == "measure" and not self.found.scripts and not site.is_left_running:
            return True
        if site.is_under_test and file.is_the_program():
            return False
        if file.is_shell and site.is_left_running and self._reaches_tests(file.text, site):
            return True
        return file.names_a_test_runner()

    def _reaches_tests(self, script: str, site: _CallSite) -> bool:
        """Whether a shell script calls a test runner, through whatever other scripts."""
        trial = _Follower(self._tree, self._role)
        trial._seen = set(self._seen)
        trial.script(script, _CallSite(site.folders))
        return bool(trial.found.test_commands)

    def _follow_into(self, path: str, text: str, site: _CallSite, is_shell: bool) -> None:
        folders = (*site.folders, posixpath.dirname(path))
        if is_shell:
            self.script(text, _CallSite(folders, is_under_test=self._role != "check"))
        elif (path, "") not in self._seen:
            self._seen.add((path, ""))
            if not names.is_test_code(self._tree.local(path)):
                self._note_linters(text)
            for mention in _QUOTED_SCRIPT.findall(text):
                self._executed(mention, _CallSite(folders, is_under_test=True))

    def _make(self, arguments: list[str], site: _CallSite) -> None:
        line = " ".join(arguments)
        for folder in _MAKE_FOLDER.findall(line):
            site = site.inside(self._resolve(folder, site))
        path = self._first_existing(tuple(_MAKE_FILE.findall(line)) or makefiles.NAMES, site)
        if not path:
            return
        targets = _MAKE_OPTION.sub("", line).split()
        makefile = self._read_makefile(path, targets, site)
        for target in makefile.reached(targets):
            if names.CHECK_LIKE.search(target) and makefile.is_skipped_if_file_exists(target):
                self.found.skippable_targets.add(self._resolve(target, site))
        self.found.built.update(self._resolve(each, site) for each in makefile.built(targets))
        for command in makefile.commands(targets):
            self.script(command, site)

    def _read_makefile(self, path: str, targets: list[str], site: _CallSite) -> makefiles.Makefile:
        """Read the original makefile, together with the current one if it lacks a target."""
        tree = self._tree
        already_read = {path}

        def include(name: str) -> str:
            pattern = self._resolve(name, site)
            self.found.scripts.update(each for each in tree.changed if fnmatchcase(each, pattern))
            if name.endswith(".d") or pattern in already_read:
                return ""
            already_read.add(pattern)
            self.found.scripts.add(pattern)
            return tree.text(pattern) if tree.had(pattern) else ""

        makefile = makefiles.Makefile(tree.text(path), include)
        was_edited = path in tree.changed and tree.had(path)
        if not was_edited or all(map(makefile.defines, targets)):
            return makefile
        self.found.extended.add(path)
        return makefiles.Makefile(f"{tree.current_text(path)}\n{tree.text(path)}", include)

    def _package_manager(self, manager: str, arguments: list[str], site: _CallSite) -> None:
        line = " ".join(arguments).partition(" -- ")[0]
        for folder in _PACKAGE_FOLDER.findall(line):
            site = site.inside(self._resolve(folder, site))
        words = _PACKAGE_OPTION.sub("", line).split()
        if words and words[0] in ("run", "run-script"):
            words = words[1:]
        if not words or words[0] in ("ci", "install", "i", "ls", "audit"):
            return
        name = "test" if words[0] == "t" else words[0]
        with_hooks = (f"pre{name}", name, f"post{name}")
        found, tree = self.found, self._tree
        for settings_file in (".npmrc", ".yarnrc", ".yarnrc.yml"):
            found.scripts.add(self._resolve(settings_file, site))

        path = self._find("package.json", replace(site, folders=(*site.folders, "")))
        scripts = package_json.scripts(tree.text(path)) if path else {}
        edited_scripts = (
            package_json.scripts(tree.current_text(path)) if path in tree.changed else {}
        )
        if name in scripts and self._only_starts_the_program(name, scripts[name], site):
            found.runs_code = True
            return
        if name in scripts:
            found.package_scripts.update(with_hooks)
        elif name in edited_scripts:
            found.created.add(path)
            scripts = edited_scripts
        elif manager != "npm":  # the others also run installed programs by name
            self._command(words, site)
        if _PACKAGE_WORKSPACES.search(line) or words[0].startswith("workspace"):
            self._workspace_scripts(words)
        if name not in scripts or _PACKAGE_WORKSPACES.search(line):
            found.runs_code = True
            if path not in found.created:
                found.package_scripts.add(name)
        for each in with_hooks:
            self.script(scripts.get(each, ""), site.inside(posixpath.dirname(path)))

    def _only_starts_the_program(self, name: str, script: str, site: _CallSite) -> bool:
        """Whether a package script is part of the work, as `start` is in `npm start & curl …`."""
        is_examined = site.is_left_running or (site.is_under_test and self._role == "check")
        if not is_examined or not _STARTS_THE_PROGRAM.fullmatch(name):
            return False
        return not self._reaches_tests(script, site)

    def _first_existing(self, candidates: tuple[str, ...], site: _CallSite) -> str:
        """Return the file that a program would have read at the start, else one made since."""
        paths = [self._resolve(name, site) for name in candidates]
        if original := next(filter(self._tree.had, paths), ""):
            self.found.scripts.update(paths)
            return original
        if created := next(filter(self._tree.knows, paths), ""):
            self._add_script(created)
        return created

    def _add_script(self, path: str) -> None:
        self.found.scripts.add(path)
        if self._tree.is_new(path):
            self.found.created.add(path)

    def _resolve(self, word: str, site: _CallSite) -> str:
        return self._tree.resolve(site.folder, word)

    def _find(self, word: str, site: _CallSite) -> str:
        """Return the file that `word` names, or ""."""
        word = _LEADING_EXPANSION.sub("", word)
        if len(word) >= _LONGEST_PATH:
            return ""
        paths = (self._tree.resolve(folder, word) for folder in site.folders)
        return next(filter(self._tree.knows, paths), "")
