"""The error messages of each pinned CLI, and what each one means.

{Braces} mark what the CLI fills in. The rest must be in the CLI's own files, so that an upgrade which rewords
a message fails here.
"""

import mmap
import re

import pytest

from tests.support.tools import TOOLS, need
from untildone.agents.faults import classify, fault_in_output

FILES = {
    "claude": ("agents/installed", "agents/node_modules/@anthropic-ai/claude-code/bin/claude.exe"),
    "codex": ("agents/installed", "agents/node_modules/@openai/codex-*/vendor/*/bin/codex"),
    "pi": ("agents/installed", "agents/node_modules/@earendil-works/pi-[ac]*/dist/**/*.js"),
    "gemini": ("gemini/version", "gemini/node_modules/@google/gemini-cli/bundle/*.js"),
    "opencode": ("opencode/version", "opencode/node_modules/opencode-*/bin/opencode"),
    "aider": ("aider/version", "aider/**/aider/exceptions.py"),
}

# These are also recognised as the last line of a script around the CLI.
WHOLE_LINES = """
claude   limit      You've hit your session limit{ · resets 3pm}
claude   limit      You've hit your monthly spend limit{ · /usage-credits to raise it}
claude   limit      You've hit your channel's monthly spend limit.
claude   limit      You've hit your fast limit
claude   limit      You've reached your Fable limit for this week.
claude   limit      You're out of usage credits{ · resets 3pm}
claude   credit     You're out of usage credits
claude   credit     Your org is out of usage{ · add funds to continue}
claude   credit     Your organization is out of usage credits for Claude Code
claude   credit     Credit balance too low
claude   credit     Your seat type doesn't include usage credits
claude   credit     Your usage allocation has been disabled by your admin
claude   credit     Your group's usage limit is set to $0
claude   login      Not logged in · Please run /login
claude   login      Login expired · Sign in again to continue
claude   login      OAuth token revoked · Please run /login
claude   login      Invalid API key · Fix external API key
claude   login      Failed to authenticate: this login reached its time limit and cannot be renewed.
claude   login      Failed to authenticate: OAuth session expired and could not be refreshed
claude   login      AWS credentials expired or invalid
claude   login      Google Cloud credentials expired or invalid
claude   login      Your ANTHROPIC_API_KEY belongs to a disabled organization
claude   login      This organization has been disabled.
claude   login      Your account is on hold and can't use Claude Code.
claude   context    Prompt is too long
claude   context    {API Error: }The model has reached its context window limit.
claude   transient  {API Error: }Repeated 529 Overloaded errors
claude   transient  {API Error: }Server is temporarily limiting requests (not your usage limit)
claude   transient  {API Error: }Request rejected (429)
claude   transient  Opus is experiencing high load, please use /model to switch to Sonnet
claude   transient  Unable to connect to API. Check your internet connection
codex    limit      {You}’ve hit your usage limit. To get more access now, send a request to your admin
codex    limit      {You}’ve hit your usage limit for {gpt-5.5}. Switch to another model now,{ or try again later.}
codex    limit      {You}’ve hit your usage limit. Visit https://chatgpt.com/settings/usage to purchase more credits
codex    credit     Your workspace is out of credits. Add credits to continue.
codex    credit     Your workspace is out of credits. Ask your workspace owner to refill in order to continue.
codex    credit     You hit your spend cap set in your workspace. Increase your spend cap to continue.
codex    credit     You hit your spend cap set by the owner of your workspace.
codex    credit     Quota exceeded. Check your plan and billing details.
codex    credit     To use Codex with your ChatGPT plan, upgrade to Plus
codex    login      Your access token could not be refreshed. Please log out and sign in again.
codex    login      Your access token could not be refreshed because your refresh token has expired.
codex    login      Your access token could not be refreshed because your refresh token was already used.
codex    login      Your access token could not be refreshed because your refresh token was revoked.
codex    login      Your access token could not be refreshed because you have since logged out
codex    login      Your authentication session could not be refreshed automatically.
codex    login      Missing environment variable: `{OPENAI_API_KEY}`.
codex    context    Codex ran out of room in the model's context window.
codex    transient  Selected model is at capacity. Please try a different model.
codex    transient  Policy-restricted capacity is unavailable. Please try again later.
codex    transient  Flex capacity unavailable.
codex    transient  We’re currently experiencing high demand, which may cause temporary errors.
codex    transient  Codex is currently experiencing high load.
codex    transient  exceeded retry limit, last status: {429 Too Many Requests}
codex    transient  stream disconnected before completion: {error decoding response body}
pi       limit      You have hit your ChatGPT usage limit{ (plus plan). Try again in ~35 min.}
pi       limit      Monthly usage limit reached
pi       login      No API key found for {anthropic}.
gemini   limit      You have exhausted your daily quota on this model.
gemini   login      Please set an Auth method in your {settings.json} or specify one of the following
gemini   login      When using Gemini API, you must specify the GEMINI_API_KEY environment variable.
gemini   login      Manual authorization is required but the current session is non-interactive.
opencode limit      Free usage exceeded, subscribe to Go
opencode transient  Provider is overloaded
aider    login      {litellm.}AuthenticationError{: wrong}
aider    context    {litellm.}ContextWindowExceededError{: maximum context length}
"""

# These are recognised only where the CLI's events say that they are errors.
IN_EVENTS = """
claude   credit     {Fable 5} requires usage credits
claude   login      Failed to resolve AWS credentials from the credential provider chain.
claude   context    Request too large (max {32MB)}
claude   transient  Failed to refresh OAuth token: {…} This is usually transient; {… or sign in again}
claude   transient  Connection lost mid-response. The response above may be incomplete.
claude   transient  Your computer went to sleep mid-response.
claude   other      There's an issue with the selected model ({opsu}).
claude   other      API Error: 400 due to tool use concurrency issues.
codex    login      ChatGPT login is required
codex    transient  Connection failed: {error sending request}
codex    transient  Error while reading the server response: {unexpected end of file}
codex    transient  internal error; agent loop died unexpectedly
codex    other      agent thread limit reached
codex    other      codex-linux-sandbox was required but not provided
pi       limit      FreeUsageLimitError
pi       limit      Monthly Google AI Ultra allowance reached
pi       login      No API key for provider: {anthropic}
pi       context    {The }input is too long for requested model
pi       context    {the request }exceeds the available context size
pi       transient  other side closed
pi       transient  {The }socket connection was closed{ unexpectedly}
gemini   transient  MODEL_CAPACITY_EXHAUSTED
gemini   transient  Invalid stream: The model returned an empty response or malformed tool call.
gemini   transient  {getaddrinfo }EAI_AGAIN
gemini   transient  UND_ERR_HEADERS_TIMEOUT
opencode login      {Anthropic} API key is missing.
opencode login      Token refresh failed
opencode context    Input exceeds context window of this model
opencode transient  Server error.
aider    credit     {litellm.}BudgetExceededError
aider    transient  {litellm.}BadGatewayError
aider    transient  {litellm.}Timeout{: no answer}
aider    other      {litellm.}BadRequestError{: no such model}
"""


def rows(table):
    return [line.split(maxsplit=2) for line in table.strip().splitlines()]


def filled_in(message):
    return re.sub("[{}]", "", message)


@pytest.mark.parametrize(("cli", "kind", "message"), rows(WHOLE_LINES) + rows(IN_EVENTS))
def test_an_error_event(cli, kind, message):
    assert classify(filled_in(message)).kind == kind


@pytest.mark.parametrize(("cli", "kind", "message"), rows(WHOLE_LINES))
def test_the_last_line_of_a_script_around_the_cli(cli, kind, message):
    for line in (filled_in(message), f"ERROR: {filled_in(message)}"):
        assert fault_in_output(f"Working.\n{line}\n", "", 1, "").kind == kind


@pytest.mark.parametrize("cli", FILES)
def test_the_pinned_cli_has_these_messages(cli):
    marker, pattern = FILES[cli]
    need(marker)
    messages = [message for name, _, message in rows(WHOLE_LINES) + rows(IN_EVENTS) if name == cli]
    # The longest ASCII part, because each binary encodes the rest in its own way.
    missing = {max(re.split(r"\{.*?\}|[^ -~]", message), key=len).strip().encode() for message in messages}
    for path in TOOLS.glob(pattern):
        if missing and path.stat().st_size:
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
                missing = {part for part in missing if content.find(part) < 0}
    assert not missing
