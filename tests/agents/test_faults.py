import pytest

from untildone.agents.faults import classify, fault_in_output

LIMIT = "You've hit your limit · resets 4:50am (Europe/Rome)"


@pytest.mark.parametrize("exit_code", [0, 1])
@pytest.mark.parametrize(
    ("line", "kind"),
    [
        (LIMIT, "limit"),
        (f"  ⎿  {LIMIT}\n     /upgrade to increase your usage limit.", "limit"),
        ("Claude usage limit reached. Your limit will reset at 5pm (America/New_York).", "limit"),
        ("[2026-08-20T10:00:00] ERROR: You’ve hit your usage limit. Upgrade, or try again at 5:31 PM.", "limit"),
        ("[API Error: You have exhausted your capacity on this model. Your quota will reset after 1h.]", "limit"),
        ("You exceeded your current quota, please check your plan. Please retry in 34s.", "limit"),
        ('{"type":"result","is_error":true,"result":"Claude AI usage limit reached|1750708800"}', "limit"),
        ("You exceeded your current quota, please check your plan and billing details.", "credit"),
        ("Your credit balance is too low to access the Anthropic API.", "credit"),
        ("mycli: error: not logged in", "login"),
        ("Incorrect API key provided: sk-…", "login"),
        ("401 Unauthorized", "login"),
        ('API Error: 529 {"type":"error","error":{"type":"overloaded_error"}}', "transient"),
        ("API Error: 500 Internal server error", "transient"),
        ("429 Too Many Requests", "transient"),
        ("openai.RateLimitError: Error code: 429", "transient"),
        ("Error: Request failed with status code 503", "transient"),
        ("stream disconnected before completion: connection reset", "transient"),
        ("Prompt is too long", "context"),
    ],
)
def test_an_error_on_the_last_line_of_either_stream(line, kind, exit_code):
    assert fault_in_output(f"Working.\n{line}\n", "", exit_code, "").kind == kind
    assert fault_in_output("", f"{line}\n", exit_code, "").kind == kind


@pytest.mark.parametrize("exit_code", [0, 1])
@pytest.mark.parametrize(
    "line",
    [
        "installed @upstash/ratelimit",
        "I added a test for the 429 Too Many Requests case.",
        "Rate limit exceeded errors are now retried.",
        "Too many requests are rejected early.",
        "Not logged in users are sent to /login.",
        "Invalid API key handling is unchanged.",
        "Overloaded operators compile.",
        "Overloaded errors are now retried.",
        "You've hit your limit is what the banner says.",
        "The model is at capacity when the queue is full.",
        "Login expired sessions are now cleared.",
        "Connection failed",
        "1 test timed out",
        "429 tests passed",
        "500 services checked",
        "Error: 500 tests failed",
        f'    message = "{LIMIT}"',
        f"# {LIMIT}",
        f"docs/errors.md:12:{LIMIT}",
        f"+{LIMIT}",
        "FAILED test_api.py::test_auth - 401 Unauthorized",
        '{"error": {"message": "Invalid API key"}}',
        "{" * 100_000,
    ],
    ids=lambda line: str(line)[:40],
)
def test_a_mention_is_no_error(line, exit_code):
    assert fault_in_output(line, "", exit_code, "") is None


def test_only_the_last_lines_are_read():
    assert fault_in_output(f"{LIMIT}\nThat is what the file says.", "", 0, "") is None
    assert fault_in_output(f"{LIMIT}\nGiving up.", "", 1, "").kind == "limit"
    assert fault_in_output(LIMIT + "\nmore" * 4, "", 1, "") is None


def test_an_echo_of_the_prompt_is_no_error_but_an_error_that_the_prompt_quotes_is():
    prompt = "".join(f"line {number}\n" for number in range(9)) + LIMIT
    assert fault_in_output(prompt, "", 1, prompt) is None
    assert fault_in_output(LIMIT, "", 1, prompt).kind == "limit"


def test_a_quota_that_gemini_is_still_retrying_is_not_final():
    line = "Your quota will reset after 21h34m10s. Retrying after 5000ms..."
    assert fault_in_output("", line, 0, "") is None
    assert (classify(line).kind, classify(line).resets_at) == ("transient", None)


@pytest.mark.parametrize(
    ("status", "kind"), [(401, "login"), (402, "credit"), (429, "transient"), (529, "transient"), (400, "other")]
)
def test_an_unknown_message_goes_by_its_status(status, kind):
    assert classify("no", status).kind == kind


@pytest.mark.parametrize(
    "line",
    [
        "You've hit your team's monthly usage limit",
        "You’ve hit your organisation’s (Acme, Inc) $50.00/day limit.",
        "You hit your Opus 4.5 limit",
        "You have hit your weekly limits",
        "You've just hit your 5h limit for gpt-5.5-codex. Try again later.",
        "Sorry, you've hit your plan's limit of 500 requests",
        "YOU'VE HIT YOUR LIMIT!",
    ],
)
def test_any_wording_of_hitting_your_limit(line):
    assert fault_in_output(line, "", 1, "").kind == classify(line, 429).kind == "limit"


def test_a_hint_never_outweighs_the_status():
    assert classify("The session timed out.").kind == "transient"
    assert classify("The session timed out.", 401).kind == "login"


def test_a_limit_on_the_api_names_the_day_that_it_ends():
    fault = classify("You have reached your API usage limits. You will regain access on 2031-01-01 at 00:00 UTC.")
    assert (fault.kind, fault.resets_at) == ("limit", 1924992000)
