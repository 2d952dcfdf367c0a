"""Defaults for keys that a command leaves out."""

import os
from pathlib import Path
from typing import Any

from untildone.contract import keys
from untildone.contract.files import read_text
from untildone.system.paths import config_dir, private_dir, write_atomically

CI_MAX_WAIT_SECONDS = 15 * 60.0


def read_defaults(cwd: Path) -> list[dict[str, Any]]:
    """Layers of typed values, the weakest first."""
    layers: list[dict[str, Any]] = [{"max_wait": CI_MAX_WAIT_SECONDS} if os.environ.get("CI") else {}]
    if spec := saved_judge():
        layers.append(keys.convert({"judge": spec}, str(_judge_file())))
    return layers


def saved_judge() -> str | None:
    return read_text(_judge_file(), str(_judge_file())).strip() if _judge_file().exists() else None


def save_judge(spec: str | None) -> None:
    if spec is None:
        _judge_file().unlink(missing_ok=True)
    else:
        private_dir(config_dir())
        write_atomically(_judge_file(), f"{spec}\n".encode())


def _judge_file() -> Path:
    return config_dir() / "judge"
