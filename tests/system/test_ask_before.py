import json
import subprocess
import sys

import pytest

from untildone.contract.model import DEFAULT_ASK_BEFORE
from untildone.system.ask_before import covered, words_of

RULES = (*DEFAULT_ASK_BEFORE, "rm -rf", "./deploy.sh", "kubectl delete namespace", "psql", "changing the schema")


@pytest.mark.parametrize(
    "script",
    [
        "git push",
        "git -C x push",
        "git -c user.name=a --no-pager --git-dir .git push -u origin main",
        "/usr/bin/git push",
        "a && git push",
        "a || { b; git push; } | tee log &",
        "a\ngit \\\n  push",
        'echo "$(git push)"',
        "x=`git push`",
        "diff <(git push) f",
        "if a; then git push; fi",
        "f() { git push; }",
        "cat <<EOF\n$(git push)\nEOF",
        "git 2>&1 push",
        "\"git\" 'push'",
        "g\\it pu''sh",
        "A=1 git push",
        "bash -c 'git push'",
        "bash -lc \"cd x && sh -c 'git push'\"",
        "bash -o pipefail -c $'git push'",
        "eval git push",
        "bash <<'EOF'\ncd x\ngit push\nEOF",
        "sh <<< 'git push'",
        "echo 'git push' | sh",
        "sudo -u me env A=1 timeout 5 git push",
        "echo x | xargs -I{} sh -c 'git -C {} push'",
        "find . -name x -exec git push \\;",
        "git submodule foreach 'git push'",
        "verb=push; git $verb",
        "git push; echo 'never closed",
        "git merge feature",
        "gh pr merge 1 -R a/b",
        "npm --registry http://localhost publish",
        "pnpm -r --filter a publish",
        "cargo +nightly publish",
        "python3 -m twine upload dist/*",
        "uv run twine upload dist/*",
        "rm -fr x",
        "rm -r -f x",
        "bash deploy.sh",
        "scripts/../deploy.sh now",
        "kubectl --context prod delete namespace x",
        "psql",
    ],
)
def test_held(script):
    assert covered(script, RULES)


@pytest.mark.parametrize(
    "script",
    [
        "git merge-base a b",
        "git mergetool",
        "git merge --abort",
        "git stash push",
        "git --no-pager stash push",
        "git -C push status",
        "git commit -m push",
        "git commit -m 'then git push'",
        "git commit -m \"$(cat <<'EOF'\nDon't (yet)\ngit push\nEOF\n)\"",
        "git log --grep merge $range",
        "git help push",
        "git push --dry-run",
        "npm publish --dry-run",
        "npm run publish",
        "npm test -- publish",
        "echo git push",
        "grep -r 'git push' docs",
        "ls # git push",
        "cat > notes <<'EOF'\ngit push\nEOF",
        "digit push",
        "gh pr view merge",
        "rm -f x",
        "cat deploy.sh",
        "kubectl delete pod namespace",
        "command -v psql",
        "echo changing the schema",
        "",
    ],
)
def test_let_through(script):
    assert covered(script, RULES) == []


def test_each_held_command_is_named_without_what_surrounds_it():
    assert covered("make && git push 'origin' 2>&1 | cat; npm publish", RULES) == [
        (["git", "push", "origin"], "git push"),
        (["npm", "publish"], "npm publish"),
    ]


def test_deep_nesting_ends_and_is_held():
    assert covered("eval " * 50 + "git push", RULES)
    assert covered("$(" * 3000 + "git push" + ")" * 3000, RULES)


@pytest.mark.parametrize(
    "rule", ["deleting the database", "Pushing", "install dependencies", "make any change to the API", "push, merge"]
)
def test_prose_is_no_command(rule):
    assert words_of(rule) == []


@pytest.mark.parametrize("rule", ["make deploy", "`make deploy`", " make  deploy *"])
def test_a_command_as_people_type_it(rule):
    assert words_of(rule) == ["make", "deploy"]


def hook(event):
    argv = [sys.executable, "-I", "-X", "importtime", "-m", "untildone.agents.ask_hook", json.dumps(RULES), "hook"]
    return subprocess.run(argv, input=event, capture_output=True, text=True)


def test_the_hook_loads_nothing_heavy_for_an_ordinary_command():
    ran = hook(json.dumps({"tool_input": {"command": "git status && pytest -q"}}))
    assert (ran.returncode, ran.stdout) == (0, "")
    assert "untildone.system.ask_before" in ran.stderr
    assert not [name for name in ("click", "tree_sitter", "msgspec", "inbox_client") if name in ran.stderr]


@pytest.mark.parametrize(
    "event", ["", "[]", '{"tool_input": {"command": 5}}', '{"tool_input": {"command": "git push"}}']
)
def test_the_hook_refuses_when_it_cannot_read_the_event_or_reach_a_supervisor(event):
    ran = hook(event)
    assert ran.returncode == 2
    assert "so it was not run" in ran.stderr
