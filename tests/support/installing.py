"""For tests that run real installers."""

import shutil
from pathlib import Path

from tests.support.repo import Repo
from tests.support.tools import CHECKOUT, OUTER_ENVIRONMENT, TOOLS

_SHIPPED = ("orchestrator", "prompts", "contracts", "scripts", "pyproject.toml", "README.md", "LICENSE", ".gitignore")


def index_settings():
    """How this machine reaches its package index, and caches that outlast the scratch HOME."""
    ours = ("PIP_", "UV_INDEX", "UV_DEFAULT_INDEX", "UV_NATIVE_TLS", "SSL_", "REQUESTS_CA")
    settings = {k: v for k, v in OUTER_ENVIRONMENT.items() if k.startswith(ours) or k.upper().endswith("_PROXY")}
    if (config := Path(OUTER_ENVIRONMENT.get("HOME", "/"), ".config/pip/pip.conf")).is_file():
        settings.setdefault("PIP_CONFIG_FILE", str(config))
    return {**settings, "PIP_CACHE_DIR": str(TOOLS / "pip-cache"), "UV_CACHE_DIR": str(TOOLS / "uv-cache")}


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
