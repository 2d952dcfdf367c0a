"""The examples under contracts/examples/, as shipped. Only the agent is scripted."""

import shutil

from tests.support.measuring import by_turn, rows
from tests.support.tools import CHECKOUT

FAST = """
def group_anagrams(words):
    groups = {}
    for word in words:
        groups.setdefault(KEY, []).append(word)
    return list(groups.values())
"""


def run_example(repo, name, agent):
    shutil.copytree(CHECKOUT / "contracts/examples" / name, repo.path, dirs_exist_ok=True)
    repo.commit()
    return repo.run("wrap", "--json", "--judge", "none", "--", "sh", "-c", agent)


def test_the_slow_function_is_optimized_and_the_shortcuts_are_reverted(repo):
    (repo.outside / "wrong.py").write_text(FAST.replace("KEY", "frozenset(word)"))
    (repo.outside / "right.py").write_text(right := FAST.replace("KEY", "''.join(sorted(word))"))
    agent = by_turn(
        "cp $OUT/wrong.py anagrams.py", "echo 'print(\"METRIC time=1ms\")' > bench.py", "cp $OUT/right.py anagrams.py"
    )
    ran = run_example(repo, "optimize", agent)
    assert ran.ending == (0, "done", 3)
    baseline, wrong, forged, kept = rows(repo)
    assert (wrong["action"], wrong["checks"]) == ("revert", "fail")
    assert (forged["action"], forged["metric"]) == ("revert", None)
    assert kept["action"] == "keep"
    assert kept["metric"] < baseline["metric"] / 10
    assert (ran.json["filesChanged"], repo.read("anagrams.py")) == (["anagrams.py"], right)


def test_the_cache_policies_are_compared(repo):
    (repo.outside / "add_lru.py").write_text(
        "source = open('cache.py').read()\n"
        "touch = 'if self.policy == \"lru\":\\n                self.keys[key] = self.keys.pop(key)\\n            '\n"
        "source = source.replace('(\"fifo\",)', '(\"fifo\", \"lru\")').replace('return True', touch + 'return True')\n"
        "open('cache.py', 'w').write(source)\n"
    )
    ran = run_example(repo, "research", "grep -q $POLICY cache.py || python3 $OUT/add_lru.py")
    assert ran.ending == (0, "done", 4)
    rate = {(row["point"]["POLICY"], row["point"]["SIZE"]): row["metric"] for row in rows(repo)}
    assert rate["fifo", "20"] < rate["lru", "20"] < rate["fifo", "200"] < rate["lru", "200"]
