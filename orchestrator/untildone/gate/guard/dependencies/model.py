"""What a command depends on, as far as reading it and its scripts can tell."""

from dataclasses import dataclass, field
from typing import Literal

from untildone.gate.guard.dependencies import names

# check: its exit code decides. measure: what it prints decides. timed: it is what is measured.
CommandRole = Literal["check", "measure", "timed"]


@dataclass
class CommandDependencies:
    """The files and programs behind a command. Paths are as in `TreeView`."""

    # Files that it runs or loads, and those that would take their place if they were added.
    scripts: set[str] = field(default_factory=set)
    # Scripts that it needs and that the original tree lacked.
    created: set[str] = field(default_factory=set)
    # Makefiles that lacked a target that it names.
    extended: set[str] = field(default_factory=set)
    # Names under "scripts" in package.json.
    package_scripts: set[str] = field(default_factory=set)
    # Python programs that it runs, and that hold both the code under test and assertions.
    standalone: set[str] = field(default_factory=set)
    # Files that make builds from other files.
    built: set[str] = field(default_factory=set)
    # Files that a shell script sources.
    sourced: set[str] = field(default_factory=set)
    # Paths given to a test runner.
    operands: set[str] = field(default_factory=set)
    # Files and folders that output is compared with.
    goldens: set[str] = field(default_factory=set)
    # Targets whose recipe make would skip if a file of that name existed.
    skippable_targets: set[str] = field(default_factory=set)
    programs: set[str] = field(default_factory=set)
    # Linters that a task runner, another package or a program may start, going by their text.
    indirect_linters: set[str] = field(default_factory=set)
    # The settings that TypeScript is given, with those that they extend or refer to.
    tsconfigs: set[str] = field(default_factory=set)
    # Files that an option such as `--ignore-path` names.
    ignore_files: set[str] = field(default_factory=set)
    # The folder and the words of each call of a test runner.
    test_commands: list[tuple[str, list[str]]] = field(default_factory=list)
    runs_code: bool = False  # otherwise it only reads files, and depends on no test
    expects_failure: bool = False  # as in `! pytest`
    filters_output: bool = False  # as in `cargo test | tail`
    text: str = ""  # of every script and recipe

    @property
    def has_guarded_files(self) -> bool:
        """Whether any file can be guarded for the command."""
        return bool(self.runs_code or self.scripts or self.goldens or self.linters)

    @property
    def linters(self) -> set[str]:
        """The linters, formatters and type checkers that it runs, or may run."""
        return self.programs.intersection(names.LINTERS) | self.indirect_linters

    @property
    def obeys_ignore_rules(self) -> bool:
        """Whether it may pass over the files that git ignores."""
        return bool(
            self.linters or self.programs & {"rg", "fd"} or "--exclude-standard" in self.text
        )
