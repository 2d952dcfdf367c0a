"""What must be proved (`Contract`), and how the run works towards it (`Settings`).

These records are stored in the journal: add fields with defaults, and never rename one.
"""

from typing import Literal

import msgspec

DEFAULT_GOAL = "make the verify command pass"
DEFAULT_ASK_BEFORE = (
    "git push",
    "git merge",
    "gh pr merge",
    "gh release create",
    "npm publish",
    "pnpm publish",
    "yarn publish",
    "cargo publish",
    "twine upload",
    "uv publish",
    "poetry publish",
    "gem push",
    "docker push",
)

TaskStatus = Literal["pending", "in_progress", "done", "blocked", "skipped"]
Phase = Literal["analysis", "bootstrap", "red", "green", "refactor", "none"]
Verb = Literal["insert", "remove", "replace", "split", "merge", "reorder"]


class Record(msgspec.Struct, frozen=True, rename="camel"):
    """The base of the records here: frozen, and stored with camelCase keys."""


class Criterion(Record, frozen=True):
    """One item of the definition of done."""

    id: str
    text: str
    check: str | None = None
    facts: dict[str, str] = {}

    @property
    def is_prose(self) -> bool:
        """Whether only the judge can decide it."""
        return self.check is None and not self.facts


class Evidence(Record, frozen=True):
    """A file, or a command's output, that the judge is shown."""

    path: str | None = None
    run: str | None = None


class Service(Record, frozen=True):
    """A program that runs while the checks do, such as a server."""

    run: str
    ready: str | None = None  # exits 0 once the service can be used


class Surface(Record, frozen=True):
    """A place with evidence, such as a log or a dashboard."""

    kind: str
    location: str
    notes: str = ""


class Prerequisite(Record, frozen=True):
    """A condition that must be cleared before a task starts."""

    description: str
    cleared: bool = False


class Reference(Record, frozen=True):
    """A file or an address that gives context for a task."""

    path: str = ""
    url: str = ""
    why: str = ""


class Task(Record, frozen=True):
    """A task of a plan, or an item of a checklist."""

    id: str
    title: str
    phase: Phase = "none"
    status: TaskStatus = "pending"
    dependencies: tuple[str, ...] = ()
    prerequisites: tuple[Prerequisite, ...] = ()
    validation_steps: tuple[str, ...] = ()
    ci_commands: tuple[str, ...] = ()
    styleguide_rules: tuple[str, ...] = ()
    guardrails: tuple[str, ...] = ()
    learnings: tuple[str, ...] = ()
    gotchas: tuple[str, ...] = ()
    context: tuple[Reference, ...] = ()
    files: tuple[str, ...] = ()
    line: int = 0  # in the file it came from
    agent_commands: tuple[str, ...] = ()  # those of `ci_commands` that a replan added
    evidence: str = ""  # why it has its status
    marked_by_user: bool = False  # its status is the user's own mark in the checklist
    has_subtasks: bool = False  # they are among its dependencies, and may leave it nothing to do
    is_section: bool = False  # a checklist's `Task N` section, with its boxes as the steps


class Operation(Record, frozen=True):
    """One step of a replan."""

    verb: Verb
    targets: tuple[str, ...] = ()  # the tasks that it changes or removes
    tasks: tuple[Task, ...] = ()  # those that it adds
    blocks: tuple[tuple[str, str], ...] = ()  # a new task, and one that must wait for it
    dependencies: tuple[str, ...] = ()  # of a reorder


class Axis(Record, frozen=True):
    """One variable of a research sweep, and the values that it takes."""

    key: str
    values: tuple[str, ...]


class StartingPoint(Record, frozen=True):
    """The remote's commits that a run with `--pr` works from, in place of the user's tree."""

    base: str  # of the branch that is merged into. The guard holds the work to its tests
    base_tree: str  # its checkpoint
    top_tree: str  # the checkpoint of `top`
    work: str  # the same, with what an earlier run had not pushed
    tip: str = ""  # of the pull request's branch, if it has commits of its own
    merge: str = ""  # of `base` into `tip`, with markers where they conflict
    conflicts: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()  # the keys of the reviews and failures that the run is for

    @property
    def top(self) -> str:
        """The commit that the work builds on."""
        return self.merge or self.tip or self.base


class Contract(Record, frozen=True):
    """What must be proved. It is locked when the run starts."""

    goal: str = DEFAULT_GOAL
    instructions: str = ""  # the agent's own prompt argument, where the goal came from elsewhere
    criteria: tuple[Criterion, ...] = ()
    verify_command: str | None = None
    hidden_verify: str | None = None
    confirm: int = 1
    evidence: tuple[Evidence, ...] = ()
    protect: tuple[str, ...] = ()
    allow_edit: tuple[str, ...] = ()
    scope: tuple[str, ...] = ()
    ask_before: tuple[str, ...] = DEFAULT_ASK_BEFORE
    constraints: tuple[str, ...] = ()
    decision_style: str = ""
    goal_type: Literal["ticket", "exploratory"] = "ticket"
    surfaces: tuple[Surface, ...] = ()
    styleguide_rules: tuple[str, ...] | None = None  # None: the template's own
    # The contract's file. Like `plan` and `checklist`, it is relative to the working folder.
    source: str | None = None
    mode: str = "dev"  # one of `kinds.MODES`
    plan: str | None = None
    checklist: str | None = None
    tasks: tuple[Task, ...] = ()  # as they were at the start
    tdd: bool = False
    measure: str | None = None
    measure_time: str | None = None
    metric: str | None = None
    metric_regex: str | None = None
    metric_path: str | None = None
    direction: Literal["lower", "higher"] | None = None
    target: str | None = None
    samples: int | None = None
    min_effect: str | None = None
    sweep: tuple[Axis, ...] = ()
    known_failures: tuple[str, ...] = ()  # globs of test ids
    services: tuple[Service, ...] = ()
    issue: str | None = None  # its number or address
    strict: bool = False

    @property
    def kind(self) -> str:
        """The key in `kinds.KINDS`: the mode, or `plan` for a dev loop with tasks or `tdd`."""
        return "plan" if self.mode == "dev" and (self.plan or self.tasks or self.tdd) else self.mode

    @property
    def prose(self) -> tuple[Criterion, ...]:
        """The criteria that only the judge can decide."""
        return tuple(criterion for criterion in self.criteria if criterion.is_prose)

    @property
    def checks(self) -> tuple[object, ...]:
        """All that the results of the checks depend on, apart from the tree."""
        criteria = [
            (each.id, each.check, each.facts) for each in self.criteria if not each.is_prose
        ]
        return criteria, self.verify_command, self.hidden_verify, self.known_failures, self.services

    @property
    def goes_beyond_checks(self) -> bool:
        """Whether it has a goal or criteria that no command decides."""
        return self.goal != DEFAULT_GOAL or bool(self.prose)

    @property
    def has_command_for_mutants(self) -> bool:
        """Whether a check covers all the work. A task's own need not test another task's."""
        return self.kind == "dev" or bool(self.verify_command)

    @property
    def measures(self) -> bool:
        """Whether the mode works on a metric."""
        return self.mode in ("optimize", "research")


class Settings(Record, frozen=True):
    """How a run works. These may change when it is resumed. Durations are seconds."""

    agent: tuple[str, ...] = ()
    fallback: tuple[str, ...] = ()
    judge: str = ""  # same, none, command or PROVIDER/MODEL; "" until chosen
    judge_cmd: str | None = None
    judge_runs: bool = False
    max_turns: int = 0  # 0 until the default is worked out from the tasks
    max_time: float = 8 * 3600.0
    max_cost: float | None = None
    max_tokens: int | None = None
    max_wait: float = 6 * 3600.0
    timeout: float = 3600.0
    verify_timeout: float | None = None
    judge_timeout: float = 600.0
    stall_after: int = 5
    session: Literal["fresh", "resume"] = "fresh"
    skip_if_green: bool = False
    lane: str = "main"
    pty: bool = False
    acp: bool = False
    sandbox: bool = False
    isolate: bool = False
    allow_host: tuple[str, ...] = ()
    allow_write: tuple[str, ...] = ()
    allow_env: tuple[str, ...] = ()
    commit: bool = False
    commit_each: bool = False
    notify: str | None = None
    jobs: int = 1
    race: int = 1
    rivals: tuple[str, ...] = ()
    worktree: bool = False
    branch: str | None = None
    setup: str | None = None
    share: tuple[str, ...] = ()
    copy: tuple[str, ...] = ()
    pr: bool = False
    forge: str | None = None
    forge_url: str | None = None
    starts_from: StartingPoint | None = None  # with `pr`, once the remote is fetched
    # The caps that the user gave, by field, where a share of a queue's budget has replaced them.
    own_caps: dict[str, int | float | None] = {}

    @property
    def has_judge(self) -> bool:
        """Whether a judge is used."""
        return self.judge != "none"

    @property
    def judge_may_run(self) -> bool:
        """Whether the judge may have commands run in a copy of the tree."""
        return self.has_judge and (self.judge_runs or self.isolate)

    @property
    def uses_copies(self) -> bool:
        """Whether agents work in copies of the tree."""
        return self.worktree or self.jobs > 1 or self.race > 1
