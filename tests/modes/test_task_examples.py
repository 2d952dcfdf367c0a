"""The examples of a checklist and a plan, as shipped, with a scripted agent that makes one real edit a task."""

import shutil

from untildone.system.paths import bundled

SLUG = """import re
import unicodedata


def slug(title):
    {doc}
    title = unicodedata.normalize("{form}", title).replace("\\u0300", "").replace("\\u0301", "").replace("\\u0302", "")
    return "-".join(re.findall(r"\\w+", title.lower()))
"""
ROMAN = """NUMERALS = {{"M": 1000, "D": 500, "C": 100, "L": 50, "X": 10, "V": 5, "I": 1}}


def from_roman(numeral):
    {doc}
    values = [NUMERALS[letter] for letter in numeral]
    return sum(-value if value < after else value for value, after in zip(values, [*values[1:], 0]))
"""


def run_example(repo, name, edits):
    shutil.copytree(bundled("contracts") / "examples" / name, repo.path, dirs_exist_ok=True)
    repo.commit()
    for task, (file, content) in edits.items():
        (repo.outside / task).mkdir()
        (repo.outside / task / file).write_text(content)
    return repo.run("wrap", "--json", "--", "sh", "-c", "cp $OUT/$UNTILDONE_TASK/* .")


def test_the_punchlist_example(repo):
    doc = '"""\n    >>> slug("A b")\n    \'a-b\'"""'
    steps = {"I2": ("NFC", ""), "I3": ("NFD", ""), "I4": ("NFD", doc)}
    edits = {item: ("slug.py", SLUG.format(form=form, doc=doc)) for item, (form, doc) in steps.items()}
    assert run_example(repo, "punchlist", edits).ending == (0, "done", 3)
    assert (repo.read("CHECKLIST.md").count("[x]"), repo.read("CHECKLIST.md").count("[ ]")) == (4, 1)


def test_the_plan_example(repo):
    test = (bundled("contracts") / "examples/plan/test_roman.py").read_text()
    test += '\n    def test_subtraction(self):\n        self.assertEqual(from_roman("MCMXCIV"), 1994)\n'
    edits = {
        "T1": ("test_roman.py", test),
        "T2": ("roman.py", ROMAN.format(doc="")),
        "T3": ("roman.py", ROMAN.format(doc='"""\n    >>> from_roman("IV")\n    4"""')),
    }
    assert run_example(repo, "plan", edits).ending == (0, "done", 3)
    assert "was seen to fail" in repo.run("tasks").out
