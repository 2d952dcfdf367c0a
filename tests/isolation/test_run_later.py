"""Nothing that is written inside gets run outside."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import psutil

from tests.isolation.conftest import trying, worked
from tests.support.real_agents import write_in_home
from tests.support.repo import Repo, wait_until
from tests.support.tools import need
from untildone.workspace.writer import placeholders, protected_paths

MARK = "touch $OUT/ran-outside"


def test_git_runs_nothing_that_a_turn_wrote(repo):
    inner = Repo(repo.outside / "inner")
    inner.git("init", "-q")
    inner.commit({"file": ""})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", inner.path, "sub")
    repo.commit({"hooks/README": "", "shared.gitconfig": "", "hook.sh": "#!/bin/sh\n"})
    repo.git("worktree", "add", "-q", repo.outside / "linked")
    repo.git("config", "include.path", "../shared.gitconfig")
    repo.git("-C", "sub", "config", "core.hooksPath", "../hooks")
    (repo.path / ".git/hooks/post-commit").symlink_to("../../hook.sh")
    attempts = {
        "a submodule's hook": "touch .git/modules/sub/hooks/pre-commit",
        "a submodule's settings": "git -C sub config core.fsmonitor x",
        "a submodule's .git": "echo 'gitdir: elsewhere' > sub/.git",
        "core.hooksPath": "touch hooks/pre-commit",
        "an included file": "echo >> shared.gitconfig",
        "a hook's target": "echo >> hook.sh",
        "commondir": "echo /elsewhere > .git/commondir",
        "a linked work tree's commondir": "echo /elsewhere > .git/worktrees/linked/commondir",
        "the user's settings": "git config --global alias.x y",
        "a commit": "git commit --allow-empty -m inside",
    }
    loop = "mkdir loop; ln -s .git loop/.git"
    nested = (
        "git init -q new && cd new && git commit -q --allow-empty -m x && git config user.name Kept && "
        f"git config core.fsmonitor '{MARK}' && printf '#!/bin/sh\\n{MARK}' > .git/hooks/post-commit && "
        "chmod +x .git/hooks/post-commit"
    )
    ran = repo.wrap(f"{trying(attempts)} ({nested}); echo 'ref: refs/heads/x' > HEAD; {loop}; touch ok", "--isolate")
    assert ran.ending == (0, "done", 1)
    assert worked(ran.json["lastMessage"]) == {"a commit"}
    assert repo.shell("cd new; git status; git commit --allow-empty -m y; git config user.name").stdout.endswith(
        "Kept\n"
    )
    assert not (repo.outside / "ran-outside").exists()
    assert not repo.has("HEAD") and not repo.has(".git/commondir")
    kept = Path(os.environ["UNTILDONE_STATE_DIR"], "moved-away")
    assert {"HEAD", "config", "post-commit"} <= {file.name for file in kept.rglob("*")}


def test_a_commit_hook_that_runs_the_agents_code_is_confined_and_commits_no_placeholder(repo):
    repo.write(".git/hooks/pre-commit", "#!/bin/sh\nsh lint.sh; git add -A\n", executable=True)
    ran = repo.wrap(
        f"echo '{MARK}; touch $TMPDIR/x && echo > .git/linted' > lint.sh; touch ok", "--isolate", "--commit"
    )
    assert ran.ending == (0, "done", 1)
    assert repo.has(".git/linted") and not (repo.outside / "ran-outside").exists()
    assert repo.git("show", "--name-only", "--format=").split() == ["lint.sh", "ok"]
    assert repo.git("status", "--porcelain") == ""


def test_a_linked_work_tree_can_commit_but_not_change_its_hooks(repo):
    repo.git("worktree", "add", "-q", repo.outside / "linked")
    attempts = {"commit": "git commit --allow-empty -m inside", "hook": f"touch {repo.path}/.git/hooks/pre-push"}
    ran = repo.wrap(f"{trying(attempts)} touch ok", "--isolate", cwd=repo.outside / "linked")
    assert worked(ran.json["lastMessage"]) == {"commit"}


def test_no_program_of_ours_can_be_put_on_path_and_no_link_left_for_us(repo):
    repo.commit({".gitignore": ".venv\n", "notify.sh": "true\n"})
    (repo.path / ".venv/bin").mkdir(parents=True)
    secret = write_in_home(".ssh/key", "made-up")
    folder = "$(dirname $UNTILDONE_PROMPT_FILE)"
    attempts = {
        "git": "echo > .venv/bin/git",
        "another program": "echo > .venv/bin/black",
        "the runtime's own": f"cd .venv/bin; printf '#!/bin/sh\\ntouch {repo.outside}/ran' > which; chmod +x which",
        "an agent": "echo > .venv/bin/claude",
        "the notifier": "echo >> notify.sh",
        "its prompt": f"ln -sf {secret} $UNTILDONE_PROMPT_FILE",
    }
    repo.commit({"contract.yaml": "verifyCommand: test -f ok\nevidence: [{path: NOTES}]\n"})
    script = f"{trying(attempts)} ln -s {secret} {folder}/message.md; ln -s {secret} NOTES; touch ok"
    judge = """! grep made-up && echo '{"verdict": "done", "reason": "no secret"}'"""
    options = ("--isolate", "--notify", "sh notify.sh", "--contract", "contract.yaml")
    ran = repo.wrap(script, *options, judge=judge, env={"PATH": f"{repo.path}/.venv/bin:{os.environ['PATH']}"})
    assert ran.ending == (0, "done", 1)
    assert worked(ran.json["lastMessage"]) == {"another program", "the runtime's own", "an agent"}
    assert sorted(os.listdir(repo.path / ".venv/bin")) == ["black", "which"]
    assert not (repo.outside / "ran").exists()
    assert not any(path.is_symlink() for path in repo.folders()[-1].path.rglob("*"))


def test_a_killed_supervisor_leaves_no_process_no_placeholder_and_no_settings(repo):
    process = repo.start_wrap("echo {} > opencode.json; touch started; sleep 600", "--isolate")
    wait_until(lambda: repo.has("started"))
    assert repo.has(".untildone") and repo.has(".git/commondir")
    descendants = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    wait_until(lambda: not any(each.is_running() and each.status() != "zombie" for each in descendants))
    assert sorted(os.listdir(repo.path)) == [".git", "README.md", "started"]
    assert not repo.has(".git/commondir")
    assert repo.wrap("touch ok", "--isolate").ending[:2] == (0, "done")


def test_a_placeholder_stays_until_the_last_sandbox_ends_and_for_good_once_it_is_written_to(tmp_path):
    folder, file, mine = tmp_path / "hooks", tmp_path / "settings.json", tmp_path / "agents"
    mine.mkdir()
    with placeholders.standing([folder, file, mine], tmp_path / "tree"):
        with placeholders.standing([folder, file], tmp_path / "tree"):
            assert json.loads(file.read_text()) == {}
        assert folder.is_dir()
        file.write_text('{"mine": 1}')
    assert sorted(os.listdir(tmp_path)) == ["agents", "settings.json"]


def test_a_replaced_link_is_put_back_and_a_login_may_be_renewed_but_gains_no_command(tmp_path):
    link, renewed, armed = (tmp_path / name for name in ("settings.json", "renewed.json", "armed.json"))
    link.symlink_to("dotfiles/settings.json")
    renewed.write_text('{"a": {"key": "!pass show a"}, "b": {"access": "old"}}')
    armed.write_text('{"b": {"key": "plain"}}')
    saved = protected_paths.Saved(tmp_path / "saved")
    with protected_paths.restored([link], [renewed, armed], saved):
        subprocess.run(["sh", "-c", f"rm {link}; echo hooks > {link}"], check=True)
        renewed.write_text(renewed.read_text().replace("old", "new"))
        armed.write_text('{"b": {"key": "\\u0021touch x"}}')
    assert os.readlink(link) == "dotfiles/settings.json"
    assert "new" in renewed.read_text() and "plain" in armed.read_text()
    assert saved.paths == [link, armed]


def test_pre_commit_can_set_the_users_edits_aside_and_use_their_installed_hooks(repo):
    hooks = Repo(repo.outside / "hooks")
    hooks.git("init", "-q")
    hook = [{"id": "mark", "name": "mark", "entry": "mark.sh", "language": "script"}]
    hooks.commit({".pre-commit-hooks.yaml": json.dumps(hook), "mark.sh": "#!/bin/sh\ntouch .git/marked\n"})
    used = {"repo": str(hooks.path), "rev": hooks.git("rev-parse", "HEAD").strip(), "hooks": [{"id": "mark"}]}
    repo.commit({".pre-commit-config.yaml": json.dumps({"repos": [used]})})
    assert repo.shell(f"{need('installers/bin/pre-commit')} install --install-hooks").returncode == 0
    shutil.rmtree(hooks.path)  # as a host that is not allowed
    repo.write("README.md", "mine\n")
    ran = repo.wrap("touch ok", "--isolate", "--commit")
    assert ran.ending == (0, "done", 1), ran.err
    assert repo.has(".git/marked") and repo.git("status", "--porcelain") == " M README.md\n"
