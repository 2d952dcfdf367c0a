"""Only `workspace.writer` writes to the user's tree, and only `workspace.tracker` attributes changes."""

import ast
import subprocess
import sys

from tests.support.repo import wrap_arguments
from tests.support.tools import CHECKOUT

PACKAGE = CHECKOUT / "orchestrator/untildone"
# Runs the command, and logs which package each change to the tree comes from.
WATCHED = """
import os, sys, traceback
root, log = os.getcwd() + "/", open(sys.argv.pop(1), "a", buffering=1)
CHANGES = {"os.rename": 2, "os.link": 2, "os.symlink": 2, "os.remove": 1, "os.rmdir": 1, "os.mkdir": 1, "os.chmod": 1,
           "os.chown": 1, "os.utime": 1, "os.truncate": 1, "shutil.rmtree": 1}
GIT = {"read-tree -u", "checkout", "checkout-index", "reset", "restore", "clean", "apply", "stash", "merge", "rm", "mv"}

def watch(event, arguments):
    paths = arguments[: CHANGES.get(event, 0)]
    if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        paths = arguments[:1]
    if event == "os.remove" and arguments[1] != -1 or event == "os.rmdir" and arguments[1] != -1:
        paths = ()  # relative to a folder that shutil.rmtree has opened
    if event == "subprocess.Popen" and arguments[1][0] == "git":
        words = [*arguments[1], *(["read-tree -u"] if {"read-tree", "-u"} <= set(arguments[1]) else [])]
        paths = [f"{arguments[2]}/by git"] if GIT.intersection(words) else ()
    for path in (os.path.abspath(os.fsdecode(each)) for each in paths if not isinstance(each, int)):
        if path.startswith(root) and not path.startswith(root + ".git/"):
            callers = [frame.filename for frame in traceback.extract_stack()]
            inside = any("/untildone/workspace/writer/" in caller for caller in callers)
            print("writer" if inside else f"{event} {path} from {callers[-4:]}", file=log)

sys.addaudithook(watch)
from untildone.__main__ import main
main()
"""
OPTIMIZE = ("--mode", "optimize", "--measure", "cat cost", "--direction", "lower", "--target", "1")
BUG_REPORT = "printf 'NO BUGS FOUND\\nEND OF REPORT\\n'"
COMMANDS = [
    ["init", "--verify", "true", "--output", "made.md"],
    wrap_arguments(
        "echo '#' | tee -a tests/test_a.py locked; touch a",
        "--protect",
        "locked",
        verify="python tests/test_a.py; test -f a",
    ),
    ["rollback", "0"],
    wrap_arguments("touch b", "--worktree", verify="test -f b"),
    wrap_arguments("touch c", "--race", "2", verify="test -f c"),
    wrap_arguments("touch d", "--checklist", "TODO.md", verify=None),
    wrap_arguments("echo $((15 - 7 * UNTILDONE_ITERATION)) > cost", *OPTIMIZE, verify="true"),
    ["bughunt", "--", "sh", "-c", BUG_REPORT],
    ["hook", "install", "claude", "--verify", "true", "--judge", "none"],
    ["hook", "uninstall", "claude"],
]


def test_every_write_to_the_tree_comes_from_the_writer(repo):
    repo.commit({"tests/test_a.py": "assert True\n", "locked": "", "cost": "5\n"})
    repo.commit({"TODO.md": "- [ ] Make d\n  - check: `test -f d`\n"})
    for number, arguments in enumerate(COMMANDS):
        log = repo.outside / f"writes-{number}"
        done = subprocess.run([sys.executable, "-c", WATCHED, log, *arguments], cwd=repo.path, capture_output=True)
        assert done.returncode == 0, (arguments, done.stdout, done.stderr)
        assert set(log.read_text().splitlines()) == {"writer"}, arguments


def test_only_the_tracker_moves_a_runs_checkpoints():
    def moves_them(node):
        if not isinstance(node, ast.Call):
            return False
        name = getattr(node.func, "id", "")
        return name == "Trees" or (name == "replace" and ast.unparse(node.args[0]).endswith("trees"))

    files = (file for file in PACKAGE.rglob("*.py") if any(map(moves_them, ast.walk(ast.parse(file.read_text())))))
    folders = {file.parent.relative_to(PACKAGE).as_posix() for file in files}
    assert folders == {"workspace/tracker", "core"}  # the core only copies what an event has recorded
