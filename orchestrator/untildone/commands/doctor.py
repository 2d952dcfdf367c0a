"""Whether this machine and folder are ready for a run. It calls no model and runs no check."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from untildone.agents.adapter import Profile
from untildone.agents.registry import ADAPTERS
from untildone.commands.request import require_judge_for_prose
from untildone.contract.files import find_contract
from untildone.contract.load import load
from untildone.contract.model import Contract, Record, Settings
from untildone.core.phrases import count
from untildone.errors import Refusal
from untildone.gate.judge.choose import choose
from untildone.modes.mode import mode_of
from untildone.system import process
from untildone.system.capture import Tail
from untildone.system.paths import state_dir
from untildone.system.text import one_line, plain

OLDEST_GIT = (2, 32)  # GIT_CONFIG_GLOBAL keeps the user's settings away from checkpoints
_VERSION_SECONDS = 30.0
_VERSION = re.compile(r"\d+(?:\.\d+)+")


class Diagnosis(Record, frozen=True):
    subject: str
    status: Literal["ok", "absent", "warn", "fail"]
    detail: str
    remedy: str = ""


def diagnose(cwd: Path, contract_file: str | None) -> Iterator[Diagnosis]:
    yield _git()
    if not shutil.which("bash"):
        yield Diagnosis("bash", "fail", "not on PATH", "Install bash: checks run in it.")
    yield from _agents()
    yield _state_folder(cwd)
    contract, settings = Contract(), None
    try:
        settings = load(cwd, None, {"verify": "true"})[1]
        if file := contract_file or find_contract(cwd):
            contract, settings = load(cwd, file, {})
            contract = mode_of(contract).prepare(contract, cwd)
            checked = count(len(contract.criteria) + len(contract.tasks), "item")
            yield Diagnosis(
                "contract", "ok", f"{file}: {checked}, verify: {contract.verify_command or 'none'}"
            )
        else:
            yield Diagnosis(
                "contract",
                "absent",
                "none here",
                "`untildone init` writes one; --verify needs none.",
            )
    except Refusal as refusal:
        yield Diagnosis(
            "contract" if settings else "defaults", "fail", refusal.cause, refusal.remedy
        )
    if settings:
        yield _judge(contract, settings, cwd)


def _git() -> Diagnosis:
    version, problem = _version_of("git")
    if not version:
        return Diagnosis(
            "git", "fail", problem, "Install git: untildone keeps its checkpoints with it."
        )
    if _numbers(version) < OLDEST_GIT:
        return Diagnosis(
            "git",
            "fail",
            f"{version} is too old",
            "Install git {}.{} or newer.".format(*OLDEST_GIT),
        )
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
        return Diagnosis(
            name, "warn", problem, f"Reinstall it, and check that `{name} --version` works."
        )
    if version == tested:
        return Diagnosis(name, "ok", f"{version}, the tested version")
    if _numbers(version) < _numbers(tested):
        return Diagnosis(
            name, "warn", f"{version} is older than the tested {tested}", f"Upgrade it to {tested}."
        )
    return Diagnosis(
        name,
        "warn",
        f"{version} is newer than the tested {tested}",
        f"If it misbehaves, try {tested}.",
    )


def _version_of(program: str) -> tuple[str, str]:
    """The version, or else why there is none."""
    output, errors = Tail(2000), Tail(2000)
    with tempfile.TemporaryDirectory() as scratch:
        command = process.Command(
            [program, "--version"], Path.cwd(), Path(scratch, "log"), _VERSION_SECONDS
        )
        ended = process.run(command, stdout=output.write, stderr=errors.write)
    said = plain(output.value() + errors.value())
    if not ended.code and (found := _VERSION.search(said)):
        return found[0], ""
    why = ended.start_error or (
        "no answer" if ended.timed_out else one_line(said) or f"exit {ended.code}"
    )
    return "", f"`{program} --version` failed: {why}"


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", version))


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
    if (free := shutil.disk_usage(nearest).free >> 20) < 500:
        return Diagnosis(
            "state", "warn", f"{folder} has {free} MB free", "`untildone gc` deletes old runs."
        )
    return Diagnosis("state", "ok", str(folder))


def _judge(contract: Contract, settings: Settings, cwd: Path) -> Diagnosis:
    if settings.judge in ("", "same"):
        return Diagnosis(
            "judge", "ok", "same: a known agent CLI judges in a fresh context; others need --judge"
        )
    try:
        require_judge_for_prose(contract, settings)
        judge = choose(settings, cwd)
    except Refusal as refusal:
        return Diagnosis("judge", "fail", refusal.cause, refusal.remedy)
    return Diagnosis(
        "judge", "ok", f"{judge.name} (not called)" if judge else "none: the checks alone decide"
    )
