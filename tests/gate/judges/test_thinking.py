"""What a reasoning model thinks aloud is no part of its answer."""

import json

import pytest

from untildone.gate.judge.thinking import without_thinking
from untildone.gate.judge.verdict import UnreadableAnswer, read_verdict

DONE = json.dumps({"verdict": "done", "reason": "a draft"})
REFUSAL = json.dumps({"verdict": "continue", "reason": "it is a stub"})


@pytest.mark.parametrize(
    "answer",
    [
        f"<think>\nPerhaps {DONE}? No.\n</think>\n\n{REFUSAL}",
        f"Perhaps {DONE}? The chat template opened the tag.</think>{REFUSAL}",
        f'<think>{{"verdict": "do</think>{REFUSAL}',
        f"<THINKING>{DONE}</THINKING> So: <thought>{DONE}</thought>```json\n{REFUSAL}\n```",
        f"<think>The diff strips </think> tags. {DONE}</think>{REFUSAL}",
        f"{REFUSAL}\n<think>Or {DONE}",
        f"{REFUSAL}\nIt never removes `</think>`.",
        f"The <think> tag is not removed. {REFUSAL}",
    ],
)
def test_a_draft_does_not_count(answer):
    assert read_verdict(without_thinking(answer), []).reason == "it is a stub"


@pytest.mark.parametrize("answer", [f"<think>{DONE}</think>", f"<think>So far {DONE}, but"])
def test_thinking_alone_is_no_verdict(answer):
    with pytest.raises(UnreadableAnswer, match="no verdict"):
        read_verdict(without_thinking(answer), [])


def test_a_verdict_may_quote_the_tags():
    answer = json.dumps({"verdict": "continue", "reason": "<think>a</think> stays, and </think>"})
    assert without_thinking(f"<think>Hm.</think>{answer}") == answer
