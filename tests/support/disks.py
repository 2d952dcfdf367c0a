"""Looking at a whole tree, and disks with other rules than the one that the tests run on."""

import contextlib
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.repo import wait_until

# Root ignores permissions, unless it gives up these capabilities.
OBEYING_PERMISSIONS = (
    ["setpriv", "--bounding-set", "-dac_override,-dac_read_search,-fowner"] if os.geteuid() == 0 else []
)


def manifest(top):
    """Each path's kind, content, permissions and identity. No link is followed."""
    found = {}
    for folder, folders, files in os.walk(top):
        for file in (Path(folder, name) for name in folders + files):
            status = file.lstat()
            if file.is_symlink():
                about = ("link", os.readlink(file))
            elif file.is_dir():
                about = ("folder", "", stat.S_IMODE(status.st_mode))
            else:
                about = ("file", file.read_text(), stat.S_IMODE(status.st_mode), status.st_ino)
            found[str(file.relative_to(top))] = about
        folders[:] = [name for name in folders if name != ".git"]
    return found


@contextlib.contextmanager
def ignoring_case(folder):
    """Mount a disk at `folder` that keeps the case of names and ignores it, as macOS's do."""
    backing = folder.with_name(f"{folder.name}-backing")
    backing.mkdir()
    folder.mkdir()
    if sys.platform == "darwin":
        yield folder
        return
    server = subprocess.Popen([sys.executable, Path(__file__).with_name("case_insensitive_fs.py"), backing, folder])
    try:
        wait_until(lambda: os.path.ismount(folder) or server.poll() is not None)
        if server.poll() is not None:
            pytest.skip("FUSE cannot be mounted here; scripts/tools/fuse.sh installs its library")
        yield folder
    finally:
        server.terminate()
        server.wait()


def with_small_disk(folder, script):
    """The arguments that run a shell script in a new 2 MB disk at `folder`, which only it can see."""
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("a private mount needs unshare and user namespaces")
    mounted = f'mount -t tmpfs -o size=2m small "$0" && cd "$0" && {{ {script}\n}}'
    return ["unshare", "-rm", "bash", "-c", mounted, folder]
