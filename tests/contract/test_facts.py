"""A new kind of check is one module and one entry in the table."""

import re
import shlex

import pytest

from tests.support.tools import CHECKOUT

WITH_ABSENT = """import os
from untildone.contract import facts
facts.__path__.append(os.environ["OUT"])
facts.FACTS += ("absent",)
facts.CHECK_KEYS += ("absent",)
from untildone.__main__ import main
main()
"""
CONTRACTS = {
    "contract.yaml": "doneCriteria: [{text: it is gone, absent: README.md}]\n",
    "CONTRACT.md": "# Tidy\n\n## Done when\n- it is gone\n  - absent: `README.md`\n",
}


@pytest.mark.parametrize("name", CONTRACTS)
def test_the_manuals_example_works(repo, name):
    example = re.search(r"def decide\(path.*?(?=```)", (CHECKOUT / "docs/architecture.md").read_text(), re.S)
    (repo.outside / "absent.py").write_text(f"from pathlib import Path\n{example[0]}")
    repo.write(name, CONTRACTS[name])
    ran = repo.shell(f"python -c {shlex.quote(WITH_ABSENT)} wrap --judge none -- rm README.md")
    assert ran.returncode == 0 and "README.md is gone" in ran.stdout, ran.stderr
    assert "`absent`: README.md" in repo.prompts()[0] and "README.md is still there" in repo.prompts()[0]
