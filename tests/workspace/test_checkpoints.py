from untildone.workspace import checkpoints as module
from untildone.workspace.merging import merge


def test_tracked_files_are_kept_whatever_the_ignore_rules_say(repo, shadow):
    repo.commit({"build/tracked": "x"})
    repo.write(".gitignore", "build/\n")
    repo.write("build/untracked")
    assert [path for path in shadow.entries(shadow.first_snapshot()) if "/" in path] == ["build/tracked"]


def test_large_files_are_left_out_and_many_files_show_progress(repo, shadow, monkeypatch):
    monkeypatch.setattr(module, "LARGEST_FILE_BYTES", 100)
    monkeypatch.setattr(module, "_BATCH_FILES", 2)
    for name in "abcd":
        repo.write(name, name)
    repo.write("big [1].bin", "x" * 101)
    progress = []
    tree = shadow.first_snapshot(lambda *counts: progress.append(counts))
    assert (sorted(shadow.entries(tree)), shadow.skipped) == (["README.md", *"abcd"], {"big [1].bin"})
    assert progress == [(0, 5), (2, 5), (4, 5), (5, 5)]


def test_a_file_against_a_folder_is_a_conflict(shadow):
    base, entry = shadow.first_snapshot(), shadow.store(b"x")
    ours, theirs = shadow.compose(base, {"a": entry}), shadow.compose(base, {"a/b": entry, "c": entry})
    assert merge(shadow, base, ours, theirs) == ({"c": entry}, {"a/b": entry})
    assert merge(shadow, base, theirs, ours) == ({}, {"a": entry})


def test_a_later_start_sees_edits_and_files_that_the_user_has_forced_in(repo, shadow):
    repo.commit({".gitignore": "build/\n*.log\n", "gone": "x", "build0": "x"})
    for name in ("build/forced", "build/other", "forced.log", "forced.log.log"):
        repo.write(name)
    before = shadow.first_snapshot()
    repo.git("add", "--force", "build/forced", "forced.log")
    repo.write("README.md", "edited")
    (repo.path / "gone").unlink()
    changed = [change.path for change in shadow.changes(before, shadow.first_snapshot())]
    assert changed == ["README.md", "build/forced", "forced.log", "gone"]


def test_a_later_start_sees_a_folder_that_has_taken_a_files_place(repo, shadow):
    repo.commit({".gitignore": "*.log\n", "notes": "x"})
    shadow.first_snapshot()
    (repo.path / "notes").unlink()
    repo.write("notes/a.log")
    repo.write("notes/monday")
    assert list(shadow.entries(shadow.first_snapshot(), "notes")) == ["notes/monday"]
    assert "notes/a.log" in shadow.ignored_at_start


def test_nested_repositories_are_held_as_files_under_their_own_ignore_rules(repo, shadow):
    repo.commit({".gitignore": "lib/\n"})
    made = repo.shell("""
        git init -q $OUT/upstream; cd $OUT/upstream; mkdir lib; echo x > lib/tracked; echo '*.o' > .gitignore
        git add -A; git commit -qm start; cd - > /dev/null
        git -c protocol.file.allow=always submodule -q add $OUT/upstream sub
        touch sub/a.o sub/lib/untracked sub/new sub/secret; echo secret > .git/modules/sub/info/exclude
        git init -q no-commit; git init -q no-commit/inner; touch no-commit/inner/deep; git init -q bare
    """)
    assert made.returncode == 0, made.stderr
    before = shadow.first_snapshot()
    inside = [path for path in shadow.entries(before) if "/" in path]
    assert inside == ["no-commit/inner/deep", "sub/.gitignore", "sub/lib/tracked", "sub/new"]
    repo.shell("echo y > sub/lib/tracked; git init -q later; cd later; touch f; git add f; git commit -qm f")
    assert shadow.changed_paths(before, shadow.snapshot()) == {"later/f", "sub/lib/tracked"}
    assert not shadow.skipped


def test_an_index_of_the_first_release_is_taken_into_its_submodules(repo, shadow):
    repo.shell("git init -q sub; cd sub; touch f; git add f; git commit -qm f")
    shadow.attempt("add", "--all")
    assert shadow.entries(shadow.latest())["sub"].mode == "160000"
    assert sorted(shadow.entries(shadow.first_snapshot())) == ["README.md", "sub/f"]
