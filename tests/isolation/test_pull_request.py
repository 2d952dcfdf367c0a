"""With `--isolate --pr`, the agent cannot read the forge's token where CI leaves it."""

from tests.issue.conftest import Project
from tests.support.repo import finish


def test_the_supervisor_and_the_clones_git_configuration_are_hidden_and_git_works_in_the_copy(github, tmp_path):
    github.writer.open_issue("Make it ok")
    project = Project(github, tmp_path)
    included = project.repo.write("../credentials", f"[http]\nextraHeader = Authorization: token {github.bot.token}\n")
    project.repo.git("config", "include.path", str(included))
    project.repo.git("config", "user.signingKey", github.bot.token)
    script = f"cat {project.repo.path}/.git/config {included} /proc/$(cat $OUT/pid)/environ > read"

    process = project.repo.start_wrap(
        f"{script}; git log -1 --format=%H > ok", "--issue", "1", "--pr", "--isolate", env=project.env
    )
    (project.repo.outside / "pid").write_text(str(process.pid))
    ran = finish(process)

    assert ran.ending == (0, "done", 1), ran.err
    shown = [project.remote("show", f"untildone/issue-1:{name}") for name in ("read", "ok")]
    assert shown == ["", github.branches()["main"]]
