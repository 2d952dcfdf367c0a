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
    # The folder and the words of each call of a test runner.
    test_commands: list[tuple[str, list[str]]] = field(default_factory=list)
    runs_code: bool = False  # otherwise it only reads files, and depends on no test
    expects_failure: bool = False  # as in `! pytest`
    filters_output: bool = False  # as in `cargo test | tail`
    text: str = ""  # of every script and recipe

    @property
    def has_guarded_files(self) -> bool:
        """Whether any file can be guarded for the command."""
        is_linted = not self.programs.isdisjoint(names.LINTERS)
        return bool(self.runs_code or self.scripts or self.goldens or is_linted)
