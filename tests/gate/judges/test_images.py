"""Images go to a judge as images, and a judge that cannot take them is told so."""

import base64
from pathlib import Path

import pytest

from tests.gate.judges.test_api import GPT, SONNET, judged_by
from tests.support import more_agents, real_agents
from tests.support.model_server import ModelServer
from tests.support.real_agents import JUDGE, judge_step
from tests.support.repo import judge_saying
from untildone.gate.judge.attachments import LARGEST_IMAGE_BYTES, Attachment, file_attachment, images_to_send

ENCODED = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
PNG = base64.b64decode(ENCODED)
CONTRACT = {"shot.png": PNG, "c.yaml": "goal: draw a red dot\nevidence:\n  - path: shot.png\n"}
SEES = '"input": ["text", "image"]'  # in a CLI's description of its model
ATTACHED, NOT_ATTACHED = "That is image 1 of the 1 attached", "not attached, as you cannot be sent it"


@pytest.mark.parametrize(
    ("content", "text", "is_sent"),
    [
        (PNG, "[a PNG image of 70 bytes]", True),
        (b"RIFF\n\0\0\0WEBPVP8 ", "[a WEBP image of 16 bytes]", True),
        (b"\xff\xd8\xff".ljust(LARGEST_IMAGE_BYTES + 1), "too large to send", False),
        (b"\x7fELF\0SECRET", "[a binary file of 11 bytes]", False),
        (b"<svg/>", "<svg/>", False),
    ],
    ids=["png", "webp", "large", "binary", "text"],
)
def test_a_file_is_told_by_its_content(tmp_path, content, text, is_sent):
    (tmp_path / "x.png").write_bytes(content)
    attachment = file_attachment(tmp_path / "x.png", "x.png")
    assert text in attachment.text
    assert attachment.image == (content if is_sent else b"")


def test_the_last_images_are_sent_each_once():
    attachments = [Attachment("", "", bytes([number])) for number in (*range(10), 9)]
    assert images_to_send(attachments) == [bytes([number]) for number in range(2, 10)]


def test_anthropic_gets_an_image_block(repo):
    repo.commit(CONTRACT)
    ran, [request] = judged_by(repo, SONNET, judge_step(), options=("--contract", "c.yaml"))
    image, text = request.body["messages"][0]["content"]
    assert image == {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": ENCODED}}
    assert (ran.code, ATTACHED in text["text"]) == (0, True)


def test_both_of_openais_apis_get_it_and_a_model_that_refuses_it_is_told(repo):
    repo.commit(CONTRACT)
    elsewhere = {"status": 404, "error": {"message": "use /v1/responses"}}
    refusal = {"status": 400, "error": {"message": "image input is not supported by this model"}}
    steps = (elsewhere, refusal, {"text": judge_step()["text"]})
    ran, [chat, responses, without] = judged_by(repo, GPT, *steps, options=("--contract", "c.yaml"))
    url = f"data:image/png;base64,{ENCODED}"
    assert chat.body["messages"][0]["content"][0] == {"type": "image_url", "image_url": {"url": url}}
    assert responses.body["input"][0]["content"][0] == {"type": "input_image", "image_url": url, "detail": "auto"}
    assert (ran.code, NOT_ATTACHED in without.body["messages"][0]["content"]) == (0, True)


@pytest.mark.parametrize("name", ["claude", "pi", "codex", "opencode"])
def test_a_cli_that_takes_images_passes_it_on(repo, name):
    repo.commit(CONTRACT)
    aim = real_agents.aim if name in real_agents.AGENTS else more_agents.aim
    with ModelServer([judge_step()]) as model:
        env = aim(name, model)
        if name == "pi":
            models = Path.home() / ".pi/agent/models.json"
            models.write_text(models.read_text().replace('"cost"', f'{SEES}, "cost"'))
        if name == "opencode":
            config = env["OPENCODE_CONFIG_CONTENT"]
            env["OPENCODE_CONFIG_CONTENT"] = config.replace(
                '"cost"', f'"modalities": {{{SEES}, "output": ["text"]}}, "cost"'
            )
        ran = repo.run("check", "--contract", "c.yaml", "--verify", "true", "--judge-cmd", name, env=env)
    [request] = model.answered(JUDGE)
    assert (ran.code, ATTACHED in request.text, ENCODED[:20] in request.text) == (0, True, True)


def test_a_command_is_told_that_it_cannot_see_it(repo):
    repo.commit(CONTRACT)
    assert repo.wrap("touch ok", "--contract", "c.yaml", judge=judge_saying()).code == 0
    prompt = (repo.outside / "judge-prompt").read_text()
    assert (NOT_ATTACHED in prompt, "IHDR" in prompt) == (True, False)
