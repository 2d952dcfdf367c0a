"""Where tools keep their files in the user's home folder."""

import os
from pathlib import Path

import platformdirs


def expanded(patterns: str) -> list[Path]:
    """Return the paths in a list such as `~/.ssh {config}/gh {cargo}/credentials`."""
    get = os.environ.get
    folders = {
        "cache": platformdirs.user_cache_dir(),
        "xdg_cache": get("XDG_CACHE_HOME") or "~/.cache",
        "config": get("XDG_CONFIG_HOME") or "~/.config",
        "cargo": get("CARGO_HOME") or "~/.cargo",
        "go": get("GOPATH", "").partition(os.pathsep)[0] or "~/go",
        "npm": get("npm_config_cache") or get("NPM_CONFIG_CACHE") or "~/.npm",
    }
    return [Path(pattern.format(**folders)).expanduser() for pattern in patterns.split()]


def chosen(variable: str, default: str) -> Path:
    """Return the folder that a variable names, or else the default."""
    value = os.environ.get(variable, "")
    return Path(value) if os.path.isabs(value) else expanded(default)[0]
