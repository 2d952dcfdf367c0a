from tests.support.repo import finish, judge_saying, wait_until

REPORTS = {
    "finder": "## BUG-1: off by one\nLocation: a.py:1\nEvidence: n + 1\n## BUG-2: leak\nLocation: b\nEvidence: e\n",
    "adversary": "## BUG-1\nVerdict: stands\nEvidence: it does\n## BUG-2\nVerdict: disproved\nEvidence: it is closed\n",
    "referee": "## BUG-1\nVerdict: confirmed\nEvidence: read it\nFix: use n\n## BUG-2\nVerdict: rejected\nEvidence: e",
}
SAY = "cat $OUT/$UNTILDONE_TASK"


def start(repo, script, **reports):
    for role, report in (REPORTS | reports).items():
        (repo.outside / role).write_text(f"{report.strip()}\nEND OF REPORT\n")
    return repo.start("bughunt", "--json", "--", "sh", "-c", script)


def hunt(repo, script, **reports):
    return finish(start(repo, script, **reports))


def test_confirmed_bugs_come_out_as_a_checklist_that_punchlist_mode_takes(repo):
    long = REPORTS["finder"].replace("n + 1", "n + 1\n" + "more evidence\n" * 1000)
    assert hunt(repo, SAY, finder=long).ending == (0, "done", 3)
    assert repo.read(".bug_report.md") == f"{long}END OF REPORT\n"
    assert "it is closed" in repo.read(".adversarial_bug_report.md")
    assert "rejected" in repo.read(".verdict.md")
    assert ["it is closed" in prompt for prompt in repo.prompts()] == [False, False, True]
    fixed = repo.wrap("touch fixed", "--checklist", ".bug_checklist.md", verify=None, judge=judge_saying())
    assert fixed.ending == (0, "done", 1)
    assert repo.read(".bug_checklist.md") == (
        "# Confirmed bugs\n\n- [x] Fix BUG-1: off by one\n  - Location: a.py:1\n  - Evidence: read it\n  - Fix: use n\n"
    )


def test_a_stage_repeats_until_its_file_is_complete(repo):
    script = f"case $UNTILDONE_ITERATION in 2) {SAY} | head -3;; 3) {SAY} | head -5;; *) {SAY};; esac"
    assert hunt(repo, script).ending == (0, "done", 5)
    assert "BUG-2 has no section" in repo.prompts()[2]


def test_a_command_may_write_its_own_file_and_any_other_change_is_undone(repo):
    repo.commit({".gitignore": ".bug_*\n"})
    repo.write("mine.txt", "uncommitted")
    script = f"echo x > .verdict.md; echo x > .bug_report.md; rm mine.txt; touch new; {SAY} > $UNTILDONE_REPORT_FILE"
    assert hunt(repo, script).ending == (0, "done", 3)
    assert (repo.read("mine.txt"), repo.has("new")) == ("uncommitted", False)
    assert repo.read(".bug_report.md").startswith("## BUG-1: off by one")


def test_neither_an_old_report_nor_an_echoed_prompt_counts(repo):
    repo.write(".bug_report.md", REPORTS["finder"] + "END OF REPORT\n")
    assert hunt(repo, "true").ending == (4, "stalled", 2)
    assert hunt(repo, "cat").code == 4


def test_no_bugs_needs_no_adversary_and_a_changed_tree_gets_a_new_hunt(repo):
    assert hunt(repo, SAY, finder="NO BUGS FOUND\n").ending == (0, "done", 1)
    assert "[ ]" not in repo.read(".bug_checklist.md")
    assert hunt(repo, SAY).ending == (0, "done", 1)
    repo.write("a.py", "n + 1")
    assert hunt(repo, SAY).ending == (0, "done", 3)
    assert repo.has("a.py")


def test_an_ignored_file_that_a_report_replaces_comes_back_with_a_rollback(repo):
    repo.commit({".gitignore": ".bug_*\n"})
    repo.write(".bug_report.md", "my notes")
    assert hunt(repo, SAY).ending == (0, "done", 3)
    assert repo.run("rollback", "0").code == 0
    assert (repo.read(".bug_report.md"), repo.has(".bug_checklist.md")) == ("my notes", False)


def test_what_the_user_did_after_a_crash_is_not_undone(repo):
    script = f"[ $UNTILDONE_ITERATION = 2 ] && touch $OUT/asleep && sleep 999; {SAY}"
    process = start(repo, script)
    wait_until((repo.outside / "asleep").exists)
    process.kill()
    finish(process)
    repo.write("mine.txt", "a day's work")
    assert hunt(repo, script).ending == (0, "done", 4)
    assert repo.read("mine.txt") == "a day's work"
