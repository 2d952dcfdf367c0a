"""The files, hosts and keys of each agent CLI, as far as a sandbox must know them."""

from typing import NamedTuple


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


class Cloud(NamedTuple):
    """A provider that takes the user's own cloud login. The fields are written as in `Cli`."""

    hosts: str  # with `{aws}` or `{google}` for the region
    logins: str
    keys: str = ""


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
    names_a_model: str = ""  # files in `in_tree` that may choose its provider
    loads_dotenv: bool = False  # it takes settings from the tree's `.env` too
    providers: str = _ANY
    hosts: str = ""
    variables: str = ""  # globs of the names of its own variables
    unneeded: str = ""


CLIS = {
    "claude": Cli(
        home="CLAUDE_CONFIG_DIR|~/.claude|",
        state="projects sessions todos tasks plans debug statsig telemetry file-history cache "
        "ide paste-cache history.jsonl *-cache.json *.lock",
        settings="settings.json settings.local.json remote-settings.json .claude.json .config.json "
        "CLAUDE.md hooks plugins skills commands agents rules output-styles local backups",
        logins=".credentials.json",
        private="shell-snapshots session-env rm-guard",
        other_settings="|~|.claude.json",
        in_tree=".claude .mcp.json",
        names_a_model=".claude/settings.json .claude/settings.local.json",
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
        variables="GEMINI_* GOOGLE_GEMINI_* GOOGLE_GENAI_* GOOGLE_VERTEX_*",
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
_VERTEX = Cloud(
    hosts="aiplatform.googleapis.com {google}-aiplatform.googleapis.com oauth2.googleapis.com",
    logins="CLOUDSDK_CONFIG|~/.config/gcloud| GOOGLE_APPLICATION_CREDENTIALS||",
)
# By the CLI, and the variable that switches it to a cloud.
CLOUDS = {
    ("claude", "CLAUDE_CODE_USE_BEDROCK"): Cloud(
        hosts="bedrock-runtime.{aws}.amazonaws.com bedrock.{aws}.amazonaws.com "
        "sts.{aws}.amazonaws.com",
        logins="|~|.aws AWS_SHARED_CREDENTIALS_FILE|| AWS_WEB_IDENTITY_TOKEN_FILE||",
        keys="AWS_*",
    ),
    ("claude", "CLAUDE_CODE_USE_VERTEX"): _VERTEX,
    ("gemini", "GOOGLE_GENAI_USE_VERTEXAI"): _VERTEX,
}
