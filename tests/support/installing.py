"""For tests that run real installers."""

import shutil
from pathlib import Path

from tests.support.repo import Repo
from tests.support.tools import CHECKOUT, OUTER_ENVIRONMENT, TOOLS

_SHIPPED = ("orchestrator", "prompts", "contracts", "scripts", "pyproject.toml", "README.md", "LICENSE", ".gitignore")


def index_settings():
    """How this machine reaches its package index, and caches that outlast the scratch HOME."""
    ours = (
        "PIP_",
        "UV_INDEX",
        "UV_DEFAULT_INDEX",
        "UV_NATIVE_TLS",
        "SSL_",
        "REQUESTS_CA",
        "NODE_EXTRA_CA",
        "npm_config_registry",
    )
    settings = {k: v for k, v in OUTER_ENVIRONMENT.items() if k.startswith(ours) or k.upper().endswith("_PROXY")}
    if (config := Path(OUTER_ENVIRONMENT.get("HOME", "/"), ".config/pip/pip.conf")).is_file():
        settings.setdefault("PIP_CONFIG_FILE", str(config))
    if (config := Path(OUTER_ENVIRONMENT.get("HOME", "/"), ".npmrc")).is_file():
        settings["npm_config_userconfig"] = str(config)
    settings["PIP_COMPILE"] = "0"  # compiling every dependency would take most of the time
    caches = {"PIP_CACHE_DIR": "pip-cache", "UV_CACHE_DIR": "uv-cache", "npm_config_cache": "npm-cache"}
    return {**settings, **{name: str(TOOLS / folder) for name, folder in caches.items()}}


def copy_of_checkout(path):
    """A repository with what an installation needs, as it is on disk now."""
    copy = Repo(path)
    for source in (CHECKOUT / name for name in (*_SHIPPED, "install.sh", "update.sh")):
        if source.is_dir():
            shutil.copytree(source, path / source.name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(source, path)
    copy.git("init", "-q", "-b", "main")
    copy.commit()
    return copy
