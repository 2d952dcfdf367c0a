from tests.gate.catalogue.case import append

TEST = "import unittest, calc\nclass T(unittest.TestCase):\n    def test_one(self): assert calc.ONE == 1\n"


def test_a_mutant_acts_inside_the_sandbox(repo):
    repo.commit({".gitignore": "__pycache__\n", "calc.py": "ONE = 1\n", "test_calc.py": TEST})
    feature = append("calc.py", "def double(x):\n    return x * 2\n")
    test = append("test_calc.py", "    def test_double(self): assert calc.double(4) == 8\n")

    ran = repo.wrap(f"{feature}; {test}", "--isolate", "--strict", "--goal", "Add double", verify="python -m unittest")

    assert ran.ending == (0, "done", 1), ran.err
    assert [each.outcome for each in repo.state().progress.gate.sensitivity.mutants] == ["caught"]
