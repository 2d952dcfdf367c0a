"""The files, hosts and keys of each agent CLI, as far as a sandbox must know them."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from untildone.workspace.isolation.access import Access
from untildone.workspace.isolation.hosts import host_of


class Provider(NamedTuple):
    """A service that answers for models. Each field is a list of globs, separated by spaces."""

    hosts: str
    keys: str


PROVIDERS = {
    "anthropic": Provider(
        "api.anthropic.com platform.claude.com console.anthropic.com",
        "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_OAUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN",
    ),
    "openai": Provider(
        "api.openai.com auth.openai.com chatgpt.com", "OPENAI_API_KEY CODEX_API_KEY"
    ),
    "gemini": Provider(
        "generativelanguage.googleapis.com cloudcode-pa.googleapis.com oauth2.googleapis.com",
        "GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_GENERATIVE_AI_API_KEY",
    ),
    "openrouter": Provider("openrouter.ai", "OPENROUTER_API_KEY"),
    "deepseek": Provider("api.deepseek.com", "DEEPSEEK_API_KEY"),
    "groq": Provider("api.groq.com", "GROQ_API_KEY"),
    "mistral": Provider("api.mistral.ai", "MISTRAL_API_KEY"),
    "xai": Provider("api.x.ai", "XAI_API_KEY"),
    "opencode": Provider("opencode.ai", "OPENCODE_API_KEY"),
}
_ANY = " ".join(PROVIDERS)
_OPENCODE_FOLDERS = "node_modules plugin plugins tool tools agent agents command commands skills"


class Cli(NamedTuple):
    """One CLI. Each field is a list, separated by spaces.

    A path is `VARIABLE|DEFAULT|REST`: REST below the folder that VARIABLE names, or below DEFAULT.
    """

    home: str  # its folders, which it may write; the next four are names in them
    state: str  # globs of what it changes as it works; all else that exists is read-only
    settings: str  # what it would load or run; reserved, where it is missing
    logins: str = ""
    private: str = ""  # what its other sessions would run; each sandbox has an empty one
    other_settings: str = ""  # paths elsewhere
    in_tree: str = ""  # a project's settings; reserved
    in_tree_files: str = ""  # those for which it would not take a folder as placeholder
    loads_dotenv: bool = False  # it takes settings from the tree's `.env` too
    providers: str = _ANY
    hosts: str = ""
    variables: str = ""  # globs of the names of its own variables
    unneeded: str = ""


CLIS = {
    "claude": Cli(
        home="CLAUDE_CONFIG_DIR|~/.claude|",
        state="projects sessions todos tasks plans debug statsig telemetry file-history cache "
        "paste-cache history.jsonl *-cache.json *.lock",
        settings="settings.json settings.local.json remote-settings.json .claude.json .config.json "
        "CLAUDE.md hooks plugins skills commands agents rules output-styles local backups",
        logins=".credentials.json",
        private="shell-snapshots session-env",
        other_settings="|~|.claude.json",
        in_tree=".claude .mcp.json",
        providers="anthropic",
        variables="ANTHROPIC_* CLAUDE_CODE_*",
        unneeded="*/.claude.json* */claude-cli-nodejs* */.local/*/claude* */.claude/* "
        "*.datadoghq.com *.sentry.io statsig.* downloads.claude.ai storage.googleapis.com",
    ),
    "pi": Cli(
        home="PI_CODING_AGENT_DIR|~/.pi/agent|",
        state="sessions *.log *.lock",
        settings="settings.json models.json mcp.json trust.json AGENTS.md SYSTEM.md "
        "APPEND_SYSTEM.md extensions skills prompts bin npm git",
        logins="auth.json",
        in_tree=".pi .agents",
        variables="PI_*",
        unneeded="pi.dev",
    ),
    "codex": Cli(
        home="CODEX_HOME|~/.codex|",
        state="sessions archived_sessions log cache *.sqlite* *.jsonl *_cache.json version.json "
        "installation_id *locks",
        settings="config.toml managed_config.toml hooks.json .env AGENTS.md AGENTS.override.md "
        "rules skills plugins prompts agents packages",
        logins="auth.json",
        private="shell_snapshots tmp .tmp",
        in_tree=".codex .agents",
        providers="openai",
        variables="OPENAI_* CODEX_*",
        unneeded="*/.codex/* ab.chatgpt.com",
    ),
    "gemini": Cli(
        home="GEMINI_CLI_HOME|~|.gemini",
        state="tmp history projects.json* state.json installation_id google_accounts.json",
        settings="settings.json trustedFolders.json trusted_hooks.json .env GEMINI.md extensions "
        "commands policies skills agents hooks",
        logins="oauth_creds.json gemini-credentials.json",
        private="tmp/bin",
        in_tree=".gemini .agents",
        loads_dotenv=True,
        providers="gemini",
        variables="GEMINI_* GOOGLE_GEMINI_* GOOGLE_VERTEX_*",
        unneeded="play.googleapis.com",
    ),
    "opencode": Cli(
        home="XDG_DATA_HOME|~/.local/share|opencode XDG_STATE_HOME|~/.local/state|opencode "
        "XDG_CACHE_HOME|~/.cache|opencode XDG_CONFIG_HOME|~/.config|opencode",
        state="*.db* log storage snapshot tool-output repos locks model.json kv.json *.jsonl "
        "version .gitignore",
        settings=f"bin packages {_OPENCODE_FOLDERS}",
        logins="auth.json",
        other_settings="XDG_CONFIG_HOME|~/.config|opencode/opencode.json "
        "XDG_CONFIG_HOME|~/.config|opencode/opencode.jsonc "
        "XDG_CONFIG_HOME|~/.config|opencode/config.json "
        "XDG_CONFIG_HOME|~/.config|opencode/package.json",
        # Not all of `.opencode`, because it stops if it cannot write a .gitignore there.
        in_tree=" ".join(f".opencode/{name}" for name in _OPENCODE_FOLDERS.split()),
        in_tree_files="opencode.json opencode.jsonc .opencode/opencode.json "
        ".opencode/opencode.jsonc .opencode/package.json",
        hosts="models.dev",
        variables="OPENCODE_*",
        unneeded="*/opencode/* */.opencode/* */.npm/*",
    ),
    "aider": Cli(
        home="|~|.aider",
        state="caches analytics.json installs.json",
        settings="oauth-keys.env",
        other_settings="|~|.aider.conf.yml |~|.aider.model.settings.yml",
        in_tree_files=".aider.conf.yml .aider.model.settings.yml",
        loads_dotenv=True,
        variables="AIDER_* OLLAMA_* LM_STUDIO_*",
        unneeded="raw.githubusercontent.com *.posthog.com",
    ),
    "copilot": Cli(
        home="COPILOT_HOME|~/.copilot|",
        state="session-state logs *.db* *.lock command-history*",
        settings="settings.json mcp-config.json lsp-config.json hooks agents skills "
        "permissions-config.json copilot-instructions.md extensions installed-plugins pkg",
        logins="config.json",
        in_tree=".github/hooks .github/copilot .github/extensions .mcp.json",
        in_tree_files=".github/mcp.json .github/lsp.json",
        providers="",
        hosts="api.github.com *.githubcopilot.com",
        variables="COPILOT_*",
        unneeded="*/.copilot/* */copilot/* */inuse.*.lock */.cache */Microsoft*",
    ),
    "qwen": Cli(
        home="QWEN_HOME|~/.qwen|",
        state="tmp projects sessions debug todos file-history extension-store *.jsonl *.lock "
        "installation_id .openai-*",
        settings="settings.json trustedFolders.json .env QWEN.md extensions commands skills agents "
        "hooks bin rules workflows",
        logins="oauth_creds.json",
        in_tree=".qwen",
        loads_dotenv=True,
        providers="openai anthropic gemini",
        hosts="chat.qwen.ai portal.qwen.ai dashscope.aliyuncs.com dashscope-intl.aliyuncs.com",
        variables="QWEN_* DASHSCOPE_*",
        unneeded="*/.qwen/* */qwen-socks-* *.rum.aliyuncs.com",
    ),
}
# What a variable switches to a cloud's own login: its hosts, its keys and its files.
_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": (
        "bedrock-runtime.{aws}.amazonaws.com bedrock.{aws}.amazonaws.com sts.{aws}.amazonaws.com",
        "AWS_*",
        "|~|.aws AWS_SHARED_CREDENTIALS_FILE|| AWS_WEB_IDENTITY_TOKEN_FILE||",
    ),
    **dict.fromkeys(
        ("CLAUDE_CODE_USE_VERTEX", "GOOGLE_GENAI_USE_VERTEXAI"),
        (
            "aiplatform.googleapis.com {google}-aiplatform.googleapis.com oauth2.googleapis.com",
            "",
            "CLOUDSDK_CONFIG|~/.config/gcloud| GOOGLE_APPLICATION_CREDENTIALS||",
        ),
    ),
}
_BASE_URL = re.compile(r"(?:base[_-]?url|api[_-]?base)\W{1,6}?(https?://[^\s\"'\\,]+)", re.I)
_KEY_VARIABLE = re.compile(r"(?i:env_?key|api_?key)\W{1,8}(?:env:)?([A-Z][A-Z0-9_]+)\b")
_LARGEST_SETTINGS_BYTES = 1 << 20


def logins() -> Iterator[Path]:
    """Yield the files in which any CLI keeps its login."""
    for cli in CLIS.values():
        yield from _in_homes(cli, cli.logins)


def protection(folders: list[Path]) -> Access:
    """Return the rules that keep every CLI's settings as they are, in the home and in `folders`."""
    paths = []
    for cli in CLIS.values():
        paths += [*_in_homes(cli, cli.settings), *_paths(cli.other_settings)]
        paths += _below(folders, f"{cli.in_tree} {cli.in_tree_files}")
    return Access(read_only=tuple(paths))


def for_agent(name: str, argv: Sequence[str], folders: list[Path]) -> Access:
    """Return what the CLI of this name needs, when it is started as `argv` in the `folders`.

    A command that is not known gets only the base URLs that the environment names.
    """
    cli = CLIS.get(name) or CLIS.get(os.path.basename(argv[0]))
    if cli is None:
        return Access(hosts=_base_urls(_variables(_of_providers(PROVIDERS))))
    return _files(cli, folders) + _model(cli, argv, folders)


def _files(cli: Cli, folders: list[Path]) -> Access:
    homes = _paths(cli.home)
    own_logins, private = _in_homes(cli, cli.logins), _in_homes(cli, cli.private)
    others = (path.name for path in _paths(cli.other_settings))
    known = " ".join([cli.state, cli.logins, cli.private, cli.settings, *others])
    entries = (entry for home in homes for entry in home.glob("*"))
    return Access(
        create=(*homes, *private),
        hidden=private,
        read=own_logins,
        read_only=_below(folders, ".env") if cli.loads_dotenv else (),
        unknown=tuple(entry for entry in entries if not _matches(entry.name, known)),
        reserved=(
            *_in_homes(cli, cli.settings),
            *_paths(cli.other_settings),
            *_below(folders, cli.in_tree),
        ),
        logins=own_logins,
        unneeded=tuple(cli.unneeded.split()),
    )


def _model(cli: Cli, argv: Sequence[str], folders: list[Path]) -> Access:
    """Return the hosts and keys that the CLI's variables, arguments and settings name."""
    offered = cli.providers.split()
    named = {re.split("[/-]", word.rpartition("=")[2])[0] for word in argv[1:]}
    providers = [name for name in offered if name in named] or offered
    own_variables = _variables(f"{cli.variables} {_of_providers(providers)}")
    files = (*_in_homes(cli, cli.settings), *_paths(cli.other_settings))
    files += _below(
        folders, f"{cli.in_tree_files} .claude/settings.json .claude/settings.local.json"
    )
    text = "\n".join([own_variables, " ".join(argv), *map(_text, files)])

    hosts = " ".join([cli.hosts, *(PROVIDERS[name].hosts for name in providers)]).split()
    keys = " ".join([cli.variables, *(PROVIDERS[name].keys for name in providers)])
    variables = (*_names(keys), *_KEY_VARIABLE.findall(text))
    access = Access(hosts=(*hosts, *_base_urls(text)), variables=variables)
    for switch, cloud in _CLOUDS.items():
        if re.search(rf"{switch}\W+(?:1|true)", f"{text}\n{_variables('GOOGLE_GENAI_*')}"):
            access += _cloud(*cloud)
    return access


def _cloud(hosts: str, keys: str, files: str) -> Access:
    get = os.environ.get
    aws = get("AWS_REGION") or get("AWS_DEFAULT_REGION") or "us-east-1"
    google = get("CLOUD_ML_REGION") or get("GOOGLE_CLOUD_LOCATION") or "us-east5"
    regional = hosts.format(aws=aws, google=google).split()
    return Access(hosts=tuple(regional), variables=_names(keys), read=_paths(files))


def _of_providers(names: Sequence[str] | dict[str, Provider]) -> str:
    return " ".join(f"*{name.upper()}_*_{end}" for name in names for end in ("URL", "BASE"))


def _base_urls(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(host_of, _BASE_URL.findall(text))))


def _names(globs: str) -> tuple[str, ...]:
    return tuple(name for name in os.environ if _matches(name, globs))


def _variables(globs: str) -> str:
    return "\n".join(f"{name}={os.environ[name]}" for name in _names(globs))


def _matches(name: str, globs: str) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs.split())


def _paths(listed: str) -> tuple[Path, ...]:
    paths = []
    for variable, default, rest in (each.split("|") for each in listed.split()):
        if folder := os.environ.get(variable) or default:
            paths.append(Path(folder, rest).expanduser().absolute())
    return tuple(paths)


def _in_homes(cli: Cli, names: str) -> tuple[Path, ...]:
    return _below(_paths(cli.home), names)


def _below(folders: Sequence[Path], names: str) -> tuple[Path, ...]:
    return tuple(folder / name for folder in folders for name in names.split())


def _text(file: Path) -> str:
    if not (os.path.isfile(file) and os.access(file, os.R_OK)) or file.suffix == ".md":
        return ""
    with file.open(errors="replace") as opened:
        return opened.read(_LARGEST_SETTINGS_BYTES)
