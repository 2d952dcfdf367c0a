import subprocess
import sys

from defusedxml import ElementTree

from tests.support.tools import CHECKOUT


def test_the_script_draws_what_a_real_run_leaves_on_the_terminal(tmp_path):
    subprocess.run([sys.executable, CHECKOUT / "scripts/demo_picture.py", tmp_path / "demo.svg"], check=True)
    for file in (tmp_path / "demo.svg", CHECKOUT / "docs/demo.svg"):
        text = "".join(ElementTree.parse(file).getroot().itertext())
        assert all(part in text for part in ("✗ turn 1", "✗ turn 2", "✓ turn 3", "DONE:"))
        assert "Budget" not in text  # the dashboard is erased
