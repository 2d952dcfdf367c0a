import subprocess

import pytest

from untildone.agents.placeholders import LONGEST_ARGUMENT_BYTES, fill

PROMPT = "Run `touch ran` or $(touch ran); it's \"red\" '; touch ran; '\n* {prompt_file}"


@pytest.fixture
def file(tmp_path):
    made = tmp_path / "it's a folder" / "prompt.md"
    made.parent.mkdir()
    made.write_text(PROMPT)
    return made


@pytest.mark.parametrize(
    ("argv", "before"),
    [
        (["printf", "%s", "{prompt}"], ""),
        (["printf", "%s", "--message={prompt}"], "--message="),
        (["cat", "{prompt_file}"], ""),
        (["sh", "-c", 'printf %s "$1"', "sh", "{prompt}"], ""),
        (["sh", "-c", "printf %s {prompt}"], ""),
        (["sh", "-c", 'printf %s "it\'s: {prompt}"'], "it's: "),
        (["env", "bash", "-ec", "printf %s 'a \"b: {prompt}'"], 'a "b: '),
        (["sh", "-c", "cat {prompt_file}"], ""),
        (["sh", "-c", 'cat "{prompt_file}"'], ""),
    ],
)
def test_the_prompt_arrives_as_text(file, argv, before):
    ran = subprocess.run(fill(argv, PROMPT, file), cwd=file.parent, capture_output=True, text=True)
    assert ran.stdout == before + PROMPT
    assert not (file.parent / "ran").exists()


def test_a_prompt_too_long_for_an_argument_keeps_its_head_and_tail(file):
    [_, argument] = fill(["agent", "{prompt}"], "head" + "é" * 300_000 + "tail", file)
    assert len(argument.encode()) < LONGEST_ARGUMENT_BYTES
    assert (argument[:4], argument[-4:]) == ("head", "tail")
