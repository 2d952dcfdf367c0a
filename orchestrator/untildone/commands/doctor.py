"""`untildone doctor`: whether a run can start here. It calls no model and runs no check."""

import functools
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from untildone.agents.adapter import Profile
from untildone.agents.registry import ADAPTERS, Agent, identify
from untildone.commands.console import say
from untildone.commands.request import require_judge_for_prose
from untildone.contract.files import find_contract
from untildone.contract.load import load
from untildone.contract.model import Contract, Record, Settings
from untildone.core.phrases import count
from untildone.errors import Refusal
from untildone.gate.judge.choose import choose
from untildone.gate.judge.readiness import Readiness, can_be_asked, judging_cli
from untildone.modes.mode import mode_of
from untildone.store.codec import encode
from untildone.store.folders import Project
from untildone.system import process
from untildone.system.capture import Tail
from untildone.system.paths import state_dir
from untildone.system.secrets import redact
from untildone.system.text import one_line, plain
from untildone.system.versions import numbers, version_in
from untildone.views import sanitize
from untildone.workspace.isolation import runtime
from untildone.workspace.isolation.sandbox import try_one
from untildone.workspace.workspace import Workspace

OLDEST_GIT = (2, 32)  # GIT_CONFIG_GLOBAL keeps the user's settings away from checkpoints
_LEAST_FREE_MB = 500
_VERSION_SECONDS = 30.0


class Diagnosis(Record, frozen=True):
    """The state of one thing that a run needs."""

    subject: str
    status: Literal["ok", "absent", "warn", "fail"]
    detail: str
    remedy: str = ""


def run_doctor(contract_file: str | None, as_json: bool) -> int:
    """Print each diagnosis as it is made, and return 1 if any would stop a run."""
    diagnoses = []
    for each in diagnose(Path.cwd(), contract_file):
        diagnoses.append(each)
        if not as_json:
            say(f"{each.status:7}{each.subject:10}{sanitize.line(each.detail, 400)}")
            if each.remedy:
                say(f"{'':17}{sanitize.line(each.remedy, 400)}")
    ready = all(each.status != "fail" for each in diagnoses)
    if as_json:
        say(redact(encode({"schema": 1, "ready": ready, "checks": diagnoses}).decode()))
    return 0 if ready else 1


def diagnose(cwd: Path, contract_file: str | None) -> Iterator[Diagnosis]:
    """Check the programs, the state folder, the contract and the judge."""
    yield _git()
    if not shutil.which("bash"):
        yield Diagnosis("bash", "fail", "not on PATH", "Install bash: checks run in it.")
    yield from _agents()
    yield _state_folder(cwd)
    yield _isolation()
    yield from _contract_and_judge(cwd, contract_file)


def _contract_and_judge(cwd: Path, contract_file: str | None) -> Iterator[Diagnosis]:
    contract = Contract()
    settings = None
    try:
        settings = load(cwd, None, {"verify": "true"})[1]
        if file := contract_file or find_contract(cwd):
            contract, settings = load(cwd, file, {})
            contract = mode_of(contract).prepare(contract, cwd)
            items = count(len(contract.criteria) + len(contract.tasks), "item")
            verify = contract.verify_command or "none"
            yield Diagnosis("contract", "ok", f"{file}: {items}, verify: {verify}")
        else:
            remedy = "`untildone init` writes one; --verify needs none."
            yield Diagnosis("contract", "absent", "none here", remedy)
    except Refusal as refusal:
        subject = "contract" if settings else "defaults"
        yield Diagnosis(subject, "fail", refusal.cause, refusal.remedy)
    if settings and settings.isolate and (found := _isolation()).status != "ok":
        yield Diagnosis("defaults", "fail", "they ask for --isolate", found.remedy)
    if settings:
        yield _judge(contract, settings, cwd)


def _isolation() -> Diagnosis:
    """Try a sandbox. Only `--isolate` needs one."""
    try:
        version = runtime.find().version
        try_one()
    except Refusal as refusal:
        return Diagnosis("isolate", "absent", refusal.cause, refusal.remedy)
    except OSError as error:  # the state folder, which has a diagnosis of its own
        return Diagnosis("isolate", "absent", f"not tried: {error}")
    return Diagnosis("isolate", "ok", f"sandbox-runtime {version} starts a sandbox")


def _git() -> Diagnosis:
    version, problem = _version_of("git")
    if not version:
        remedy = "Install git: untildone keeps its checkpoints with it."
        return Diagnosis("git", "fail", problem, remedy)
    if numbers(version) < OLDEST_GIT:
        remedy = "Install git {}.{} or newer.".format(*OLDEST_GIT)
        return Diagnosis("git", "fail", f"{version} is too old", remedy)
    return Diagnosis("git", "ok", version)


def _agents() -> Iterator[Diagnosis]:
    profiles = [adapter.profile for adapter in ADAPTERS]
    installed = [profile for profile in profiles if shutil.which(profile.name)]
    yield from map(_agent, installed)
    missing = ", ".join(profile.name for profile in profiles if profile not in installed)
    if not installed:
        remedy = "Install one, or put its folder on PATH. Any other command can be the agent too."
        yield Diagnosis("agents", "warn", f"not on PATH: {missing}", remedy)
    elif missing:
        yield Diagnosis("agents", "absent", f"not on PATH: {missing}")


def _agent(profile: Profile) -> Diagnosis:
    name, tested = profile.name, profile.tested_version
    version, problem = _version_of(name)
    if not version:
        remedy = f"Reinstall it, and check that `{name} --version` works."
        return Diagnosis(name, "warn", problem, remedy)
    if version == tested:
        return Diagnosis(name, "ok", f"{version}, the tested version")
    if numbers(version) < numbers(tested):
        detail = f"{version} is older than the tested {tested}"
        return Diagnosis(name, "warn", detail, f"Upgrade it to {tested}.")
    detail = f"{version} is newer than the tested {tested}"
    return Diagnosis(name, "warn", detail, f"If it misbehaves, try {tested}.")


@functools.cache
def _version_of(program: str) -> tuple[str, str]:
    """Return a program's version, or else "" and why there is none."""
    output, errors = Tail(2000), Tail(2000)
    with tempfile.TemporaryDirectory() as scratch:
        command = process.Command(
            [program, "--version"], Path.cwd(), Path(scratch, "log"), _VERSION_SECONDS
        )
        ended = process.run(command, stdout=output.write, stderr=errors.write)
    printed = plain(output.value() + errors.value())
    found = version_in(printed)
    if found and not ended.code:
        return found, ""
    if ended.start_error:
        why = ended.start_error
    elif ended.timed_out:
        why = "no answer"
    else:
        why = one_line(printed) or f"exit {ended.code}"
    return "", f"`{program} --version` failed: {why}"


def _state_folder(cwd: Path) -> Diagnosis:
    folder = state_dir()
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        remedy = "Set UNTILDONE_STATE_DIR to a folder that you can write to."
        return Diagnosis("state", "fail", f"cannot write to {folder}: {error.strerror}", remedy)
    if folder.is_relative_to(cwd) and cwd != Path.home():
        remedy = "Set UNTILDONE_STATE_DIR to a folder outside it: agents run `git clean -fdx`."
        return Diagnosis("state", "warn", f"{folder} is inside this folder", remedy)
    free_mb = shutil.disk_usage(nearest).free >> 20
    if free_mb < _LEAST_FREE_MB:
        remedy = "`untildone gc` deletes old runs."
        return Diagnosis("state", "warn", f"{folder} has {free_mb} MB free", remedy)
    return Diagnosis("state", "ok", str(folder))


def _judge(contract: Contract, settings: Settings, cwd: Path) -> Diagnosis:
    if settings.judge in ("", "same"):
        return _agents_as_judges(settings, cwd)
    try:
        require_judge_for_prose(contract, settings)
        judge = choose(settings, cwd)
        if cli := judging_cli(settings, cwd):
            _require_ready(cli, settings, cwd, is_the_agent=False)
    except Refusal as refusal:
        return Diagnosis("judge", "fail", refusal.cause, refusal.remedy)
    return Diagnosis(
        "judge", "ok", f"{judge.name} (not called)" if judge else "none: the checks alone decide"
    )


def _agents_as_judges(settings: Settings, cwd: Path) -> Diagnosis:
    """Check each installed CLI as its own judge. If one of them can be, a run can start."""
    names = [each.profile.name for each in ADAPTERS if shutil.which(each.profile.name)]
    refusals = []
    for name in names:
        try:
            if can_be_asked(cli := identify(name)):
                _require_ready(cli, settings, cwd, is_the_agent=True)
        except Refusal as refusal:
            refusals.append(refusal)
    if not refusals:
        detail = "same: a known agent CLI judges in a fresh context; others need --judge"
        return Diagnosis("judge", "ok", detail)
    causes = " ".join(each.cause for each in refusals)
    remedies = " ".join(each.remedy for each in refusals)
    return Diagnosis("judge", "fail" if len(refusals) == len(names) else "warn", causes, remedies)


def _require_ready(cli: Agent, settings: Settings, cwd: Path, *, is_the_agent: bool) -> None:
    project = Project.around(cwd)
    workspace = Workspace.in_place(project, project.subdir(cwd)).isolated(settings).read_only()
    with tempfile.TemporaryDirectory() as scratch:
        readiness = Readiness(cli, workspace, Path(scratch))
        version = _version_of(cli.name)[0] if is_the_agent else readiness.version()
        readiness.require_flags(version)
        readiness.require_login(is_the_agent=is_the_agent)
