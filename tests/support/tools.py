"""The pinned programs that scripts/tools/ installs."""

import os
from pathlib import Path

import pytest

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
TOOLS = Path(os.environ.get("UNTILDONE_TEST_TOOLS") or _CACHE / "untildone-test-tools")
CHECKOUT = Path(__file__).resolve().parents[2]
# Read before the fixtures replace the environment: for installers, and for compilers that live in the real home.
OUTER_ENVIRONMENT = dict(os.environ)


def need(relative_path):
    """A file under the tools folder. Without it the test skips, which in CI is a failure."""
    path = TOOLS / relative_path
    if not path.exists():
        pytest.skip(f"{relative_path} is not installed; ./scripts/test installs it")
    return path
