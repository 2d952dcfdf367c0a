"""Run a judge's commands in a disposable copy of the tree, with the services up."""

import contextlib
import itertools
import os
import re
import shlex
import stat
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from untildone.agents.ask_shims import write_shims
from untildone.contract.model import Settings
from untildone.core.gate_report import Finding
from untildone.core.phrases import format_duration, listed
from untildone.core.replies import Trial
from untildone.gate import services
from untildone.gate.commands import new_log, output_of, shell_argv
from untildone.gate.context import GateContext
from untildone.gate.judge.attachments import IMAGES_SENT, file_attachment
from untildone.gate.judge.tree import ShownTree
from untildone.gate.undo import undo
from untildone.system import ask_before
from untildone.system.capture import head_and_tail
from untildone.system.paths import private_dir
from untildone.system.secrets import redact
from untildone.system.text import one_line
from untildone.system.tree_root import LOCATION_VARIABLES
from untildone.workspace import copies
from untildone.workspace.disposable import DisposableCopy, disposable_copy
from untildone.workspace.isolation.access import Access, real_path
from untildone.workspace.relocation import Relocation
from untildone.workspace.workspace import Workspace

EVIDENCE_DIR = "UNTILDONE_EVIDENCE_DIR"
UNCONFINED = (
    "the judge's commands run unconfined: in a copy of the tree, but with your account and network"
)
LONGEST_COMMAND = 16_000
_EVIDENCE = "evidence"
_SHORTEST_LIMIT_SECONDS = 120.0
_SERVICE_LOG_BYTES = 1000
_MOST_EVIDENCE_FILES = 200
_DOTENV_LINE = re.compile(r"""^\s*(?:export +)?(\w+) *= *(?:"(.*?)"|'(.*?)'|(\S+))""", re.MULTILINE)


def command_limit(context: GateContext) -> float:
    """Return the seconds that one command may take: enough to build what the checks build."""
    settings, gate = context.settings, context.previous
    slowest = max((check.seconds for check in gate.checks), default=0.0) if gate else 0.0
    limit = settings.verify_timeout or max(_SHORTEST_LIMIT_SECONDS, 3 * slowest)
    return min(limit, settings.judge_timeout)


class Trials(contextlib.ExitStack):
    """A block in which commands can be run. The first makes the copy, and the end removes it."""

    def __init__(self, context: GateContext) -> None:
        super().__init__()
        self._context = context
        self.undone: tuple[Finding, ...] = ()  # edits to the tree itself while commands ran
        self._copy: DisposableCopy | None = None
        self._is_used = False
        self._seen: dict[Path, int] = {}  # the files of evidence, with their ctimes

    @property
    def left_out(self) -> Sequence[str]:
        """The ignored paths that were too large to copy."""
        return self._copy.too_large if self._copy else ()

    def run(self, commands: Sequence[str], seconds: float) -> list[Trial]:
        """Run commands in turn, in `seconds` all told. What earlier ones wrote is still there.

        Raises `ServiceFailed` if a service does not start in an unused copy.
        """
        if all(refusals := [self._refusal(command) for command in commands]):
            return [each for each in refusals if each]
        context, was_used = self._in_the_copy(), self._is_used
        self._is_used = True
        trials: list[Trial] = []
        service_logs = _ServiceLogs(context.logs)
        try:
            with self._undoing_edits(), services.running(context) as workspace:
                service_logs.new_text()  # that of their start
                for command, refusal in zip(commands, refusals, strict=True):
                    left = seconds - sum(trial.seconds for trial in trials)
                    trial = refusal or self._run_one(workspace, command, left)
                    said = self._redacted(service_logs.new_text())
                    trials.append(replace(trial, service_log=said))
        except services.ServiceFailed as failed:
            if not (trials or was_used):
                raise
            return self._with_failure(commands, trials, failed)
        return trials

    def run_afresh(self, command: str) -> Trial:
        """Run one command in a copy that no other has touched."""
        if self._copy and self._is_used:
            self._copy.reset()
            copies.remove_folder(self._copy.folder / _EVIDENCE)
            self._is_used = False
        try:
            return self.run([command], command_limit(self._context))[0]
        except services.ServiceFailed as failed:
            return self._with_failure([command], [], failed)[0]

    def for_any_copy(self, command: str) -> str:
        """Return a command without this copy's path, which no later copy will have."""
        if self._copy is None:
            return command
        users_tree = self._context.workspace.project.root
        return Relocation([self._copy.workspace.root], users_tree).in_text(command)

    def _refusal(self, command: str) -> Trial | None:
        if len(command) > LONGEST_COMMAND:
            why = f"it is longer than {LONGEST_COMMAND:,} characters"
            return Trial(one_line(command), f"not run: {why}")
        if covered := ask_before.covered(command, self._context.contract.ask_before):
            return Trial(command, f"not run: `{covered[0][1]}` needs the user's approval")
        parsed = subprocess.run(["bash", "-n"], input=command.encode(), capture_output=True)
        if parsed.returncode:
            said = parsed.stderr.decode(errors="replace")
            return Trial(command, "not run: bash cannot parse it", output=one_line(said, 400))
        return None

    @contextlib.contextmanager
    def _undoing_edits(self) -> Iterator[None]:
        """Undo what an unconfined command may have done to the tree, by a path that we missed."""
        context, checkpoints = self._context, self._context.workspace.checkpoints
        if context.settings.isolate:
            yield
            return
        before = checkpoints.snapshot()
        try:
            yield
        finally:
            after = checkpoints.snapshot()
            if paths := sorted(checkpoints.changed_paths(before, after) - {*context.byproducts}):
                cause = f"the tree changed while the judge's commands ran ({listed(paths, 3)})"
                undone = undo(context, after, before, cause, paths)
                context.warn(f"{undone.message}. If it was yours: {undone.restore}")
                self.undone += (undone,)

    def _in_the_copy(self) -> GateContext:
        """Return the gate's context for the copy, which is made if need be."""
        context = self._context
        if self._copy is None:
            context.active("copying the tree for the judge's commands")
            hidden = ShownTree(context).hidden
            self._copy = self.enter_context(
                disposable_copy(context.workspace, hidden, context.poll)
            )
            if self.left_out:
                context.warn(f"too large to copy for the judge: {listed(self.left_out)}")
        copy, contract = self._copy, context.contract
        evidence = private_dir(copy.folder / _EVIDENCE)
        search_path = copy.workspace.env.get("PATH") or os.environ.get("PATH", os.defpath)
        shims = write_shims(copy.folder / "shims", contract.ask_before, search_path, None)
        env = {"PATH": f"{shims}{os.pathsep}{search_path}", EVIDENCE_DIR: str(evidence)}
        moved = copy.relocation.in_text
        servers = tuple(
            replace(each, run=moved(each.run), ready=each.ready and moved(each.ready))
            for each in contract.services
        )
        return replace(
            context,
            contract=replace(contract, services=servers),
            settings=_without_writes_to_the_tree(context),
            workspace=replace(copy.workspace, env={**copy.workspace.env, **env}),
            restrictions=lambda _: self._access(copy, evidence, shims),
        )

    def _access(self, copy: DisposableCopy, evidence: Path, shims: Path) -> Access:
        """Return the rules of --isolate for the copy. Nothing in it is locked."""
        workspace = self._context.workspace
        users_tree = workspace.project.root  # --allow-write may name a folder above it
        return Access(
            scratch=(evidence,),
            hidden=self._context.restrictions(workspace).hidden,
            read=(shims,),
            read_only=() if copy.folder.is_relative_to(users_tree) else (users_tree,),
        )

    def _run_one(self, workspace: Workspace, command: str, seconds_left: float) -> Trial:
        if seconds_left <= 0:
            return Trial(command, "not run: the time for commands is used up")
        assert self._copy
        context, limit = self._context, min(command_limit(self._context), seconds_left)
        context.active(f"trying {one_line(redact(command))}")
        log = new_log(context.logs, "tried")
        # Without the -e and pipefail of checks, under which `… | grep -q x` can fail on right work.
        plain_bash = ["exec", "bash", "-c", self._copy.relocation.in_text(command)]
        argv = shell_argv(context, shlex.join(plain_bash))
        # In a git hook, these name the user's repository.
        env = dict.fromkeys(LOCATION_VARIABLES)
        ended = workspace.run(argv, log=log, timeout=limit, env=env, poll=context.poll)
        if ended.start_error:
            return Trial(command, f"not run: {ended.start_error}")
        output, images = self._redacted(output_of(log)), tuple(self._new_images(log))
        trial = Trial(command, f"exit {ended.code}", ended.code, output, ended.seconds, images)
        if ended.timed_out:
            trial = replace(trial, summary=f"timed out after {format_duration(limit)}")
            return replace(trial, exit_code=None)
        return trial

    def _new_images(self, log: Path) -> Iterator[str]:
        """Keep the images that a command has written beside its log, and yield their paths."""
        assert self._copy
        kept = 0
        for file, changed_ns in _files_in(self._copy.folder / _EVIDENCE).items():
            is_new, self._seen[file] = self._seen.get(file) != changed_ns, changed_ns
            if is_new and kept < IMAGES_SENT and (image := file_attachment(file, "").image):
                kept += 1
                name = re.sub(r"[^\w.-]", "_", file.name)[-80:]
                target = private_dir(log.with_suffix(".images") / str(kept)) / name
                target.write_bytes(image)
                yield str(target)

    def _with_failure(
        self, commands: Sequence[str], trials: list[Trial], failed: services.ServiceFailed
    ) -> list[Trial]:
        """Return the trials of a batch in which a service did not start, or did not survive."""
        said = self._redacted(f"[{failed}]\n{failed.check.output}".strip())
        if not trials:
            return [
                Trial(each, "not run: a service did not start", output=said) for each in commands
            ]
        last = trials[-1]
        summary, output = f"{last.summary}, and a service has exited", f"{last.output}\n{said}"
        return [*trials[:-1], replace(last, summary=summary, output=output.strip())]

    def _redacted(self, text: str) -> str:
        """Remove the secrets of the `.env` files too, which a judge is otherwise never shown."""
        workspace = self._context.workspace
        for folder in {workspace.root, workspace.cwd}:
            for file in filter(Path.is_file, folder.glob(".env*")):
                with contextlib.suppress(OSError):
                    lines = _DOTENV_LINE.findall(file.read_text(errors="replace"))
                    text = redact(text, {name: "".join(value) for name, *value in lines})
        return text


class _ServiceLogs:
    """Follows the logs of the services that start in a folder of logs from now on."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._earlier = set(folder.glob("service*.log"))
        self._read: dict[Path, int] = {}

    def new_text(self) -> str:
        texts = []
        for log in sorted(set(self._folder.glob("service*.log")) - self._earlier):
            if not log.name.endswith(".ready.log"):
                with log.open("rb") as file:
                    file.seek(self._read.get(log, 0))
                    new = file.read()
                    self._read[log] = file.tell()
                texts.append(head_and_tail(new, new, len(new), _SERVICE_LOG_BYTES))
        return redact("\n".join(filter(None, texts)))


def _without_writes_to_the_tree(context: GateContext) -> Settings:
    """Return the settings without those by which --isolate lets a copy write to the user's tree."""
    root, settings = context.workspace.project.root, context.settings
    typed_in = root / context.workspace.subdir
    paths = {name: real_path(typed_in / os.path.expanduser(name)) for name in settings.allow_write}
    outside = tuple(name for name, path in paths.items() if not path.is_relative_to(root))
    return replace(settings, share=(), allow_write=outside)


def _files_in(folder: Path) -> dict[Path, int]:
    """Return the first files at and below a folder, none through a link, with their ctimes."""
    walked = () if folder.is_symlink() else os.walk(folder)
    files = (Path(parent, name) for parent, _, names in walked for name in sorted(names))
    found = {}
    for file in itertools.islice(files, _MOST_EVIDENCE_FILES):
        with contextlib.suppress(OSError):
            if stat.S_ISREG((status := file.lstat()).st_mode):
                found[file] = status.st_ctime_ns
    return found
