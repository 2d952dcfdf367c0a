"""A view returns text or draws on the stream that it is given. Effects belong in `commands/`."""

import ast
from pathlib import Path

import pytest

import untildone

VIEWS = Path(untildone.__file__).parent / "views"
FORBIDDEN_IMPORTS = (
    *("click", "select", "shutil", "socket", "subprocess", "sys", "tempfile", "termios"),
    *("untildone.gate", "untildone.loop", "untildone.workspace", "untildone.agents.call"),
    *("untildone.store.journal", "untildone.store.locks", "untildone.store.mailbox"),
    *("untildone.system.git", "untildone.system.paths", "untildone.system.process"),
)
ALLOWED_IMPORTS = ("untildone.workspace.diffs.changed_paths", "untildone.workspace.diffs.diff_")  # these only read
FORBIDDEN_CALLS = {
    *("open", "input", "write", "write_bytes", "write_text", "touch", "mkdir", "makedirs", "unlink", "rmdir"),
    *("rename", "chmod", "symlink_to", "system", "popen", "fork", "kill", "record", "create", "exclusive", "exit"),
}


def effects_in(source):
    found = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for name in (prefix + alias.name for alias in node.names):
                is_forbidden = any(f"{name}.".startswith(f"{each}.") for each in FORBIDDEN_IMPORTS)
                if is_forbidden and not name.startswith(ALLOWED_IMPORTS):
                    found.append(name)
        elif isinstance(node, ast.Call):
            called = ast.unparse(node.func)
            prints_to_stdout = called == "print" and not any(each.arg == "file" for each in node.keywords)
            if prints_to_stdout or (called.rpartition(".")[2] in FORBIDDEN_CALLS and called != "Run.open"):
                found.append(called)
    return found


def test_no_view_writes_a_file_runs_a_command_or_asks_a_question():
    effects = {str(file.relative_to(VIEWS)): effects_in(file.read_text()) for file in VIEWS.rglob("*.py")}
    assert "reports/html.py" in effects
    assert {file: found for file, found in effects.items() if found} == {}


@pytest.mark.parametrize(
    "source",
    [
        "import subprocess",
        "from untildone.system import git",
        "from untildone.workspace.diffs import stored_checkpoints",
        "def f(path): path.write_text('')",
        "os.open(path, flags)",
        "print('to stdout')",
    ],
)
def test_an_effect_is_noticed(source):
    assert effects_in(source)
