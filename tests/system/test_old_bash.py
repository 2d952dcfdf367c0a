"""Under macOS's bash 3.2, a command stops where it stops in a current bash.

No registry has that bash. Unless /bin/bash is one, or UNTILDONE_TEST_OLD_BASH names one, a current bash imitates its
`-e`. Each script that must fail is first shown to pass in that imitation without our help.
"""

import os
import shlex
import subprocess

import pytest

from tests.support.tools import OUTER_ENVIRONMENT
from untildone.system import process

# Only a failed simple command ends the script. After a block's failed redirection, BASH_COMMAND is the one before it.
IMITATION = """unset BASH_ENV
trap 'case ${#PIPESTATUS[@]}:$BASH_COMMAND in 1:"[["* | 1:"("* | 1:*=no) ;; 1:*) exit ;; esac' ERR
eval() { builtin eval "$@" || return; }
set() { [ "$1" != +e ] || trap - ERR; }
"""


@pytest.fixture
def old_bash(tmp_path, monkeypatch):
    given = OUTER_ENVIRONMENT.get("UNTILDONE_TEST_OLD_BASH", "/bin/bash")
    folder = tmp_path / "old-bash"
    folder.mkdir()
    is_real = b"version 3.2" in subprocess.check_output([given, "--version"])
    if is_real:
        (folder / "bash").symlink_to(given)
    else:
        (folder / "env").write_text(IMITATION)
        start = f'BASH_ENV={shlex.quote(str(folder / "env"))} exec /bin/bash -E -o pipefail -c "${{!#}}"'
        (folder / "bash").write_text(f"#!/bin/bash\n{start}\n")
        (folder / "bash").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    monkeypatch.chdir(folder)
    return "real" if is_real else "imitation"


def run(argv):
    ran = subprocess.run(argv, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    return ran.returncode, ran.stdout


@pytest.mark.parametrize(
    ("script", "code"),
    [
        ("[[ -f built ]]; true", 1),
        ("[[ -f / ]] # é; |\ntrue", 1),
        ("(( 1 > 2 )); true", 1),
        ("(cd .; exit 3) 2>&1; true", 3),
        ("sh -c 'exit 4' | cat; true", 4),
        ("true && false 2>&1 \\\n | cat; true", 1),
        ("cat <<END | (exit 5)\n[[ text ]]\nEND\ntrue", 5),
        ("true && [[ -f built ]]; true", 1),
        ("f() { [[ -f built ]]; true; }; f", 1),
        ("for n in 0 1; do if true; then (( n )); fi; done", 1),
        ("case a in a) [[ -f built ]] ;; esac; true", 1),
        ("found=no; while read line; do false; done < missing; true", 1),
    ],
)
def test_a_failure_that_it_ignores_stops_the_script(old_bash, script, code):
    if old_bash == "imitation":  # Apple's own stops at a subshell or a pipeline
        assert run(["bash", "-e", "-o", "pipefail", "-c", script])[0] == 0
    assert run(process.shell(script))[0] == code


@pytest.mark.parametrize(
    ("script", "printed"),
    [
        ('[ -d / ]; [ + = + ]; echo "[ / ]"', "[ / ]"),
        ("[[ -f built ]] && false; [[ -f built ]] || echo no", "no"),
        ("false && echo a 2>&1 | cat; ! true | cat; echo on", "on"),
        ("if [[ -f built ]]; then false; elif (( 0 )); then false; else echo else; fi", "else"),
        ("f() { [[ -f built ]]; echo on; }; f || false", "on"),
        ("while read line; do [[ $line = b ]] && false; done <<< a; echo $?", "1"),
        ("(exit 1) & true; echo '[[ a ]]; (b)' | cat; true", "[[ a ]]; (b)"),
        ('true | true; echo "${PIPESTATUS[@]}" $([[ ab =~ (b) ]]; echo ${BASH_REMATCH[1]})', "0 0 b"),
        ('set +e; false | true; echo "${PIPESTATUS[@]}"', "1 0"),
    ],
)
def test_what_a_current_bash_lets_pass_still_passes(old_bash, script, printed):
    assert run(process.shell(script)) == (0, f"{printed}\n")


def test_a_script_that_cannot_be_read_fails_and_says_why(old_bash):
    ran = subprocess.run(process.shell("[[ -f built ]]; if true; then"), capture_output=True, text=True)
    assert ran.returncode == 2 and "install a newer bash" in ran.stderr


def test_a_run_is_done_only_once_every_part_holds(old_bash, repo):
    repo.commit({"a": ""})
    ran = repo.wrap("touch built", verify="[[ -f built ]]; test -f a")
    assert ran.ending == (0, "done", 1) and ran.json["checks"][0]["command"] == "[[ -f built ]]; test -f a"
