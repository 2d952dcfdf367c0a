"""What a command's meaning rests on, as far as reading it and its scripts can tell."""

from dataclasses import dataclass, field


@dataclass
class CommandDependencies:
    """Paths are from the root, and absolute for files outside it."""

    scripts: set[str] = field(
        default_factory=set
    )  # run or loaded; with those that would take their place if added
    created: set[str] = field(
        default_factory=set
    )  # scripts that it needs and the original tree lacked
    extended: set[str] = field(default_factory=set)  # makefiles that lacked a target that it names
    package_scripts: set[str] = field(default_factory=set)  # names in package.json
    standalone: set[str] = field(
        default_factory=set
    )  # Python programs that it runs, and that use no other file
    built: set[str] = field(default_factory=set)  # what make builds from other files
    sourced: set[str] = field(default_factory=set)  # by a shell script
    operands: set[str] = field(default_factory=set)  # given to a test runner
    goldens: set[str] = field(default_factory=set)  # output is compared with these
    silencers: set[str] = field(
        default_factory=set
    )  # make would do nothing if one of these existed
    programs: set[str] = field(default_factory=set)
    test_commands: list[tuple[str, list[str]]] = field(default_factory=list)  # folder, words
    runs_code: bool = False  # else it only reads files, and tests are no part of its proof
    expects_failure: bool = False  # as in `! pytest`
    filters_output: bool = False  # as in `cargo test | tail`
    text: str = ""  # of every script and recipe
