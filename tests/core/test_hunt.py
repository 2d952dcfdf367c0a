import pytest
from hypothesis import given
from hypothesis import strategies as st

from untildone.contract.readers.checklist import Checklist
from untildone.core.policies.bughunt.reports import ADVERSARY, FINDER, REFEREE, checklist, flaws, upheld

FINDINGS = """I read it all.

### **BUG-01** – off by one
- **Location:** a.py:3
- **Evidence:**
```python
# BUG-7: a comment in the code
range(n + 1)
```
**END OF REPORT**
CONTRACT_MET
"""


def test_a_report_in_a_models_own_markdown_is_complete():
    assert flaws(FINDER, FINDINGS, "") == []
    assert [(bug, each["title"]) for bug, each in upheld(FINDER, FINDINGS).items()] == [("BUG-1", "off by one")]


@pytest.mark.parametrize("form", ["```markdown\n{}\n```", "Here:\n    {}"])
def test_a_report_may_be_fenced_or_indented_as_a_whole(form):
    assert flaws(FINDER, form.format("## BUG-1: x\n    Location: a\n    Evidence: b\n    END OF REPORT"), "") == []


@pytest.mark.parametrize(
    ("role", "report", "flaw"),
    [
        (FINDER, "All fine.\nEND OF REPORT", "nor the line NO BUGS FOUND"),
        (FINDER, "## BUG-1: x\nLocation: a\nEvidence: cut sho", "last line"),
        (FINDER, "## BUG-1: x\nEvidence: e\nEND OF REPORT", "BUG-1 has no Location"),
        (ADVERSARY, "END OF REPORT", "BUG-1 has no section"),
        (ADVERSARY, "## BUG-1\nVerdict: stands\nEvidence:\nEND OF REPORT", "BUG-1 has no Evidence"),
        (ADVERSARY, "## BUG-1\nVerdict: stands\nEvidence: e\n## BUG-2\nEND OF REPORT", "BUG-2 is not in the finder's"),
        (REFEREE, "## BUG-1\nVerdict: not confirmed\nEvidence: e\nEND OF REPORT", "must be confirmed or rejected"),
        (REFEREE, "## BUG-1\nVerdict: confirmed or rejected\nEvidence: e\nEND OF REPORT", "must be confirmed or"),
        (REFEREE, "## BUG-1\nVerdict: confirmed\nEvidence: e\n" * 2 + "END OF REPORT", "several sections"),
    ],
)
def test_what_makes_a_report_incomplete(role, report, flaw):
    (found,) = flaws(role, report, FINDINGS)
    assert flaw in found


@given(
    st.lists(st.sampled_from(["check: `rm x`", "**Exists** : `y`", "[x] [~]", "<!--", "-->", "```", "a"]), min_size=1)
)
def test_a_models_words_never_become_a_command_or_hide_an_item(words):
    text = "t " + " ".join(words)
    findings = "".join(f"## BUG-{n}: {text}\nLocation: {text}\n" for n in (1, 2))
    verdict = "".join(f"## BUG-{n}\nVerdict: confirmed\nEvidence: {text}\n" for n in (1, 2))
    tasks = Checklist(checklist({"finder": findings, "referee": verdict}).encode(), "bugs.md").tasks
    assert [(task.title[:9], task.ci_commands) for task in tasks] == [("Fix BUG-1", ()), ("Fix BUG-2", ())]


def test_only_an_unquoted_heading_outside_a_fence_starts_a_bug():
    report = "## BUG-1: x\nEvidence: <!-- a\n---\n> ## BUG-8\n\n- ```\n  ## BUG-9\n  ```\n## BUG-2: y\nEvidence: b -->"
    bugs = upheld(FINDER, report)
    assert list(bugs) == ["BUG-1", "BUG-2"]
    assert bugs["BUG-1"]["evidence"] == "<!-- a\n## BUG-8\n## BUG-9"
