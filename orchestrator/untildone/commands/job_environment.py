"""What a scheduled job needs of the user's environment, which no scheduler passes on."""

import getpass
import os
import re
import sys
from pathlib import Path

from msgspec import Struct

from untildone.system.secrets import redact

_CARRIED = re.compile(
    r"""LANG | LC_ALL | LOGNAME | UNTILDONE_\w+
    # Where settings and logins are kept.
    | XDG_(?:CONFIG|STATE|DATA)_HOME | (?:CLAUDE|ANTHROPIC)_CONFIG_DIR | CODEX_HOME
    | PI_CODING_AGENT_DIR | GEMINI_CLI_HOME | OPENCODE_CONFIG(?:_DIR)?
    | GH_(?:HOST|CONFIG_DIR) | GITEA_SERVER_URL
    # Proxies and certificates.
    | (?i:(?:https?|all|no)_proxy) | NODE_USE_(?:ENV_PROXY|SYSTEM_CA) | NODE_EXTRA_CA_CERTS
    | SSL_CERT_(?:FILE|DIR) | (?:REQUESTS|CURL|AWS)_CA_BUNDLE | GIT_SSL_CAINFO
    | CODEX_CA_CERTIFICATE | CLAUDE_CODE_(?:CERT_STORE|CLIENT_CERT|CLIENT_KEY)
    # The provider and the model.
    | CLAUDE_CODE_(?:USE_\w+|SKIP_\w+_AUTH) | \w+_BASE_URL | OPENAI_API_BASE
    | ANTHROPIC_(?:\w*MODEL|PROFILE|FOUNDRY_RESOURCE|BEDROCK_REGION_PREFIX|VERTEX_PROJECT_ID)
    | AWS_(?:(?:DEFAULT_)?REGION|PROFILE|ROLE_ARN|\w+_FILE)
    | CLOUD_ML_REGION | VERTEX_REGION_\w+ | CLOUDSDK_CONFIG | GCLOUD_PROJECT
    | GOOGLE_(?:CLOUD_(?:PROJECT|LOCATION)|APPLICATION_CREDENTIALS|GENAI_USE_VERTEXAI)
    # What the user has turned off.
    | DISABLE_(?:TELEMETRY|AUTOUPDATER|ERROR_REPORTING) | DO_NOT_TRACK | PI_(?:OFFLINE|TELEMETRY)
    | CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC""",
    re.VERBOSE | re.ASCII,
)
# These are only ever named: keys, and the providers' settings that may hold one.
_NAMED = re.compile(
    r"""\w+_(?:API_KEY|O?AUTH_TOKEN) | (?:ANTHROPIC|OPENAI|AZURE_OPENAI|AWS)_\w+
    | (?:CLAUDE_CODE|CODEX|UNTILDONE)_\w*(?:TOKEN|PASSPHRASE|SECRET|PASSWORD)
    | (?:GH|GITHUB|GITLAB|GITEA)_(?:ENTERPRISE_)?TOKEN""",
    re.VERBOSE | re.ASCII,
)
_SECRET_NAME = re.compile(r"UNTILDONE_\w*(?:KEY|TOKEN|SECRET|PASSWORD)")
_ADDRESS_NAME = re.compile(r"(?i:(?:https?|all)_proxy)|\w+_BASE(?:_URL)?|GITEA_SERVER_URL")
# With no user and no query, and nothing in its path that could be a key.
_PLAIN_ADDRESS = re.compile(r"(?:\w+://)?[\w.:\[\]-]+(?:/(?:[a-z-]{0,15}|v\d\w{0,6}))*")
_SIGNS_CLAUDE_IN = re.compile(
    r"ANTHROPIC_(?:API_KEY|AUTH_TOKEN|PROFILE)"
    r"|CLAUDE_CODE_(?:OAUTH_TOKEN|USE_(?:BEDROCK|VERTEX|FOUNDRY|MANTLE|GATEWAY|ANTHROPIC_\w+))"
)
_SIGNS_CODEX_IN = re.compile(r"CODEX_(?:API_KEY|ACCESS_TOKEN)")


class JobEnvironment(Struct, frozen=True):
    """The variables that a job holds, and the names of those that must not be printed."""

    carried: dict[str, str]
    withheld: list[str]


def job_environment() -> JobEnvironment:
    """Sort the user's variables. All of PATH is kept, for what the agent and the checks start."""
    folders = [os.path.abspath(each) for each in os.get_exec_path() if each and os.path.isdir(each)]
    carried = {"PATH": os.pathsep.join(dict.fromkeys(folders)), **_user()}
    withheld = []
    variables = {name: value for name, value in sorted(os.environ.items()) if value}
    for name, value in variables.items():
        if _CARRIED.fullmatch(name) and not _may_hold_a_secret(name, value):
            carried[name] = value
        elif _CARRIED.fullmatch(name) or _NAMED.fullmatch(name):
            withheld.append(name)
    # Without its key, an agent would send the user's saved login to that address.
    keys = (re.fullmatch(r"(\w+)_(?:API_KEY|AUTH_TOKEN)", name) for name in list(withheld))
    for address in {f"{key[1]}_BASE_URL" for key in keys if key}.intersection(carried):
        del carried[address]
        withheld.append(address)
    return JobEnvironment(carried, sorted(withheld))


def missing_login(agent: str, scheduler: str) -> str:
    """Return why the agent may not be logged in when the job runs and what would help, or ""."""
    if agent == "codex" and not _has_login(_SIGNS_CODEX_IN, "CODEX_HOME", ".codex/auth.json"):
        return (
            "codex has no login in a file and no token. Unless its provider needs none, "
            "run `codex login`, or give the job CODEX_API_KEY"
        )
    file = ".claude/.credentials.json"
    if agent != "claude" or _has_login(_SIGNS_CLAUDE_IN, "CLAUDE_CONFIG_DIR", file):
        return ""
    token = "give the job CLAUDE_CODE_OAUTH_TOKEN, from `claude setup-token`"
    if sys.platform != "darwin":
        return (
            "claude has no saved login and no token. "
            f"Unless its settings supply a key, log in, or {token}"
        )
    keychain = "claude's login is in the keychain, which cron cannot open"
    return f"{keychain}. Use --format launchd, or {token}" if scheduler == "cron" else ""


def _user() -> dict[str, str]:
    """On macOS, claude looks its login up by USER."""
    try:
        return {"USER": os.environ.get("USER") or getpass.getuser()}
    except (KeyError, OSError):  # a container's user may have no name
        return {}


def _may_hold_a_secret(name: str, value: str) -> bool:
    if _ADDRESS_NAME.fullmatch(name) and not _PLAIN_ADDRESS.fullmatch(value):
        return True
    return bool(_SECRET_NAME.fullmatch(name)) or redact(value) != value


def _has_login(variables: re.Pattern[str], folder_variable: str, file_in_home: str) -> bool:
    file = Path.home() / file_in_home
    if folder := os.environ.get(folder_variable):
        file = Path(folder, file.name)
    is_set = (value and variables.fullmatch(name) for name, value in os.environ.items())
    return file.exists() or any(is_set)
