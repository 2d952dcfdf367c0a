"""The CLIs whose ACP servers we know: how each is started, and how it is made a judge."""

import os

from msgspec.structs import replace

from untildone.agents.acp.adapter import SERVER_FLAGS, Acp
from untildone.agents.acp.wire import Dialect
from untildone.agents.adapter import Adapter, Job, Launch, Limits, Profile
from untildone.agents.adapters import gemini, opencode
from untildone.agents.command_permissions import allowed_commands
from untildone.agents.flags import FlagSyntax, prompt_from
from untildone.system import git

_PROMPT_FLAGS = ("-p", "--prompt", "-i", "--interactive", "--prompt-interactive")


class _AcpCli(Acp):
    """A CLI that is always driven over ACP, and that asks before it acts unless told not to."""

    syntax: FlagSyntax
    permission_flags: tuple[str, ...]  # with one of these, the user has chosen what it may do
    asking: tuple[str, ...] = ()  # makes it ask
    headless: tuple[str, ...] = ()
    model_flags: tuple[str, ...]
    read_only: tuple[str, ...]

    def __init__(self) -> None:
        super().__init__(self.profile)

    def prompt_in(self, arguments: list[str]) -> str:
        given = self.syntax.parse(arguments)
        return prompt_from([*given.values(*_PROMPT_FLAGS), *given.words])

    def model_in(self, arguments: list[str]) -> str:
        return self.syntax.parse(arguments).value("-m", "--model")

    def work(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        given = self.syntax.parse(arguments)
        server = [*launcher, *given.without(*_PROMPT_FLAGS, *SERVER_FLAGS), "--acp", *self.headless]
        if given.has(*self.permission_flags):
            return self._launch(server, job, "work")
        launch = self._launch([*server, *self.asking], job, "work")
        # Its own settings may allow a command, and then no request comes.
        return replace(
            launch,
            granted=self.asking,
            limits=_limits(job),
            asks_through="its permission requests and PATH shims",
            needs_shims=True,
        )

    def consult(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        """Start it in an empty folder, with only the tools that read."""
        program, *rest = launcher
        if "/" in program:
            program = os.path.join(job.cwd, program)
        model = self.syntax.parse(arguments).only(*self.model_flags)
        launch = self._launch([program, *rest, *model, "--acp", *self.read_only], job, "consult")
        empty = job.scratch / "empty"

        def prepare() -> None:
            launch.prepare()
            # The state folder may be in the tree, and instructions are sought up to git's root.
            git.read(empty, "init", "--quiet", "--template=")

        return replace(launch, cwd=empty, prepare=prepare)


class Copilot(_AcpCli):
    """The `Adapter` for GitHub Copilot CLI."""

    profile = Profile(
        "copilot",
        programs=("copilot", "@github/copilot"),
        tested_version="1.0.102",
        reports_tokens=True,
        resumes=True,
        isolates=True,
        login_remedy="Run `copilot login`, or set a valid COPILOT_GITHUB_TOKEN (for your own "
        "provider, COPILOT_PROVIDER_API_KEY); then run the same command again.",
    )
    dialect = Dialect(
        has_notices=True,
        settings=(
            *(
                f".github/{each}"
                for each in ("copilot", "extensions", "hooks", "lsp.json", "mcp.json")
            ),
            *(".claude/settings.json", ".claude/settings.local.json", ".mcp.json"),
        ),
    )
    syntax = FlagSyntax(
        one="-i --interactive -p --prompt --model --reasoning-effort --context --auto-tier --agent "
        "-n --name --session-id -C --log-dir --extension-sdk-path --log-level --stream "
        "--output-format --add-dir --attachment --disable-mcp-server --add-github-mcp-toolset "
        "--add-github-mcp-tool --plugin-dir --additional-mcp-config --mcp-github-auth "
        "--max-autopilot-continues --mode --dynamic-retrieval --enable-mcp-server "
        "--max-ai-credits --usage-output-file",
        optional="-r --resume --connect --share --bash-env --mouse",
        many="--allow-tool --deny-tool --available-tools --excluded-tools --secret-env-vars "
        "--allow-url --deny-url",
    )
    permission_flags = ("--allow-all", "--allow-all-tools", "--allow-tool", "--yolo", "--autopilot")
    model_flags = ("--model", "--reasoning-effort", "--context", "--auto-tier")
    read_only = ("--disable-builtin-mcps", "--available-tools", "view", "grep", "glob")


class Qwen(_AcpCli):
    """The `Adapter` for Qwen Code."""

    profile = Profile(
        "qwen",
        programs=("qwen", "@qwen-code/qwen-code"),
        tested_version="0.24.4",
        reports_tokens=True,
        resumes=True,
        isolates=True,
        login_remedy="Run `qwen` and /auth, or set a valid OPENAI_API_KEY; "
        "then run the same command again.",
    )
    dialect = Dialect(settings=(".qwen", ".mcp.json"))
    syntax = FlagSyntax(
        one="-m --model -p --prompt -i --prompt-interactive --system-prompt --append-system-prompt "
        "--output-style --sandbox-image --approval-mode --channel --mcp-config --proxy "
        "--openai-logging-dir --openai-api-key --openai-base-url --input-format -o --output-format "
        "--json-fd --json-file --json-schema --input-file --session-id --max-session-turns "
        "--max-wall-time --max-tool-calls --max-subagent-depth --auth-type --telemetry-target "
        "--telemetry-otlp-endpoint --telemetry-otlp-protocol --telemetry-outfile",
        optional="-r --resume --worktree",
        many="--fallback-model --allowed-mcp-server-names --allowed-tools -e --extensions "
        "--include-directories --add-dir --core-tools --exclude-tools --disabled-slash-commands",
    )
    permission_flags = ("-y", "--yolo", "--approval-mode")
    asking = ("--approval-mode", "default")  # otherwise a model decides what is safe
    headless = ("--exclude-tools", "ask_user_question,enter_plan_mode")
    model_flags = (
        "-m",
        "--model",
        "--auth-type",
        "--openai-api-key",
        "--openai-base-url",
        "--proxy",
    )
    # Safe mode ignores --core-tools. A tool that this list misses still has to ask.
    read_only = (
        "--safe-mode",
        "--chat-recording=false",
        *asking,
        "--exclude-tools",
        "agent,ask_user_question,edit,enter_plan_mode,exit_plan_mode,get_goal,list_agents,"
        "notebook_edit,run_shell_command,skill,tool_call,tool_search,update_goal,write_file,"
        "cron_create,cron_delete,cron_list,enter_worktree,exit_worktree,loop_wakeup,send_message,"
        "read_mcp_resource,record_artifact,report_findings,task_stop,web_fetch,zoom_image",
    )


class _AlsoAcp(Acp):
    """A CLI that has an adapter of its own, which still makes it a judge."""

    def __init__(self, native: Adapter) -> None:
        super().__init__(native.profile)
        self._native = native

    def prompt_in(self, arguments: list[str]) -> str:
        return self._native.prompt_in(_without_server(arguments))

    def model_in(self, arguments: list[str]) -> str:
        return self._native.model_in(_without_server(arguments))

    def consult(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        return self._native.consult(launcher, _without_server(arguments), job)


class _Gemini(_AlsoAcp):
    dialect = Dialect(counts_each_prompt=True, settings=(".gemini",))

    def work(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        given = gemini.SYNTAX.parse(arguments)
        granted = given.unless_given("--skip-trust")
        server = [*launcher, *given.without(*_PROMPT_FLAGS, *SERVER_FLAGS), "--acp", *granted]
        return replace(self._launch(server, job, "work"), granted=tuple(granted))


class _OpenCode(_AlsoAcp):
    dialect = Dialect(counts_each_prompt=True, settings=(".opencode", "opencode.json"))

    def __init__(self, native: Adapter) -> None:
        super().__init__(native)
        # A reply has the tokens of the last request only, and a cost comes only for some models.
        self.profile = replace(native.profile, reports_tokens=False, reports_cost=False)

    def work(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        flags = opencode.SYNTAX.parse(_without_server(arguments)).without("--prompt")
        return self._launch([*launcher, "acp", *flags], job, "work")


def over_acp(native: Adapter) -> Acp | None:
    """Return the adapter that drives a built-in CLI over ACP, if that CLI has a server."""
    if isinstance(native, Acp):
        return native
    kind = {"gemini": _Gemini, "opencode": _OpenCode}.get(native.profile.name)
    return kind(native) if kind else None


def _limits(job: Job) -> Limits | None:
    return None if job.is_isolated else Limits(tuple(allowed_commands(job.commands)), job.approved)


def _without_server(arguments: list[str]) -> list[str]:
    rest = arguments[1:] if arguments[:1] == ["acp"] else arguments
    return [word for word in rest if word not in SERVER_FLAGS]
