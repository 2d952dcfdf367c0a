import base64
import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from untildone.system.secrets import redact

VALUE = 'Zq8/x"p w9+Lm2é'
BODY = "a1B2c3D4e5" * 4
KEY_LINES = [base64.b64encode(bytes(range(n, n + 48))).decode() for n in (0, 50, 100)] + ["Zm9vYg=="]
KEY = "\n".join(["-----BEGIN RSA " + "PRIVATE KEY-----", *KEY_LINES, "-----END RSA PRIVATE KEY-----"])


@pytest.mark.parametrize(
    "name",
    [
        "ANTHROPIC_API_KEY",
        "GH_TOKEN",
        "PGPASSWORD",
        "MYSQL_PWD",
        "DB_PASS",
        "AWS_SECRET_ACCESS_KEY",
        "npm_config__authToken",
        "SECRET_KEY_BASE",
        "SLACK_WEBHOOK_URL",
        "APIKEY",
        "TOKEN2",
    ],
)
def test_a_secret_variable(name):
    assert redact(f"got {VALUE}.", {name: VALUE + "\n"}) == f"got [redacted {name}]."


@pytest.mark.parametrize("encode", [json.dumps, repr, lambda value: quote(value, safe="")])
def test_its_value_escaped(encode):
    assert "Lm2" not in redact(encode(VALUE), {"MY_TOKEN": VALUE})


def test_its_value_in_base64():
    assert len(redact(base64.b64encode(f"{BODY}\n".encode()).decode(), {"KEY": BODY}).split("]")[1]) <= 4


def test_a_value_of_several_lines_in_a_diff():
    lines = ["first-line-of-the-secret", "second-line-of-the-secret"]
    hidden = redact("".join(f"+{line}\n" for line in lines), {"SECRET": "\r\n".join(lines)})
    assert hidden == "+[redacted SECRET]\n" * 2


def test_a_secret_that_holds_another():
    assert redact("abcdefgh-ijklmnop", {"A_KEY": "abcdefgh", "B_KEY": "abcdefgh-ijklmnop"}) == "[redacted B_KEY]"


def test_a_key_that_starts_with_a_slash():
    assert redact("/k9Zx/Q2mPw7", {"AWS_SECRET_ACCESS_KEY": "/k9Zx/Q2mPw7"}).startswith("[redacted")


def test_the_password_of_a_url_in_a_variable():
    assert redact("bad password p@ss-w0rd", {"DB": "postgres://app:p%40ss-w0rd@db/x"}) == "bad password [redacted DB]"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("KEYBOARD", "us-international"),
        ("XKB_KEYMAP", "us-international"),
        ("MONKEY", "capuchin-monkey"),
        ("GIT_AUTHOR_NAME", "Some Body"),
        ("TOKENIZERS_PARALLELISM", "disabled"),
        ("MAX_TOKENS", "10000000"),
        ("PWD", "work/project"),
        ("BYPASS", "everything"),
        ("SSH_AUTH_SOCK", "/nowhere/agent.1"),
        ("SSH_KEY", "/usr/keys/id_rsa"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "~/keys/service.json"),
        ("TOKEN_FILE", "config/token.txt"),
        ("AUTH_URL", "https://example.com/login"),
        ("GIT_CONFIG_KEY_0", "core.hooksPath"),
        ("API_KEY", "test"),
        ("DATABASE_URL", "postgres"),
    ],
)
def test_a_harmless_variable(name, value):
    assert redact(f"see {value}", {name: value}) == f"see {value}"


@pytest.mark.parametrize(
    "token",
    [
        *(
            start + BODY
            for start in [
                "sk-ant-api03-",
                "sk-proj-",
                "sk-",
                "sk_live_",
                "ghp_",
                "github_pat_",
                "glpat-",
                "xoxb-",
                "AIza",
            ]
        ),
        *(start + BODY for start in ("npm_", "hf_", "pypi-AgE")),
        "AKIA" + BODY[:16].upper(),
        f"eyJ{BODY}.eyJ{BODY}.{BODY}",
    ],
)
def test_a_well_known_shape(token):
    assert redact(f'+use("{token}")', {}) == '+use("[redacted]")'


@pytest.mark.parametrize(
    "around",
    ["https://me:{}@example.com/x", "redis://:{}@db", "Authorization: Bearer {}", "+DB_PASSWORD={}", 'API_KEY = "{}"'],
)
def test_a_credential_in_its_usual_place(around):
    assert redact(around.format(BODY), {}) == around.format("[redacted]")


@pytest.mark.parametrize(
    "text",
    [KEY, json.dumps(KEY), "+" + KEY.replace("\n", "\r\n+"), KEY[:150], KEY.replace("\n", '\\n"\n    "')],
    ids=["plain", "json", "diff", "cut short", "source"],
)
def test_a_private_key(text):
    hidden = redact(f"before {text} ... after", {})
    assert not [line for line in KEY_LINES if line[:8] in hidden]
    assert hidden.startswith("before ") and hidden.endswith(" ... after")


@pytest.mark.parametrize(
    "text",
    [
        "task-0123456789abcdefghijklmnop and sk-learn-is-a-library-for-learning",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
        "http://localhost:8080/a@b git@example.com:a/b.git ssh://git@example.com",
        "https://user:${PASSWORD}@example.com",
        'API_KEY = os.environ["API_KEY"]; TOKEN = base64encode_value(x); CACHE_KEY = "user-profile-cache"',
        'if line == "-----BEGIN PRIVATE KEY-----":\n    return parse(line)',
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text, {}) == text


@pytest.mark.parametrize("piece", ["a", "A", "://a:", "eyJ-", "KEY=", KEY[:32], KEY[:32] + "+" * 60, "Authorization: "])
def test_a_megabyte_of_near_misses_ends(piece):
    assert redact(piece * (1_000_000 // len(piece)), {})


@given(st.text(), st.text())
def test_a_known_value_never_survives(before, after):
    assert BODY not in redact(before + BODY + after, {"MY_TOKEN": BODY})
