"""What every isolated command of a run may do."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from untildone.contract.model import Settings
from untildone.system import git
from untildone.system.paths import bundled, config_dir, state_dir
from untildone.system.secrets import holds_a_secret
from untildone.workspace import copies
from untildone.workspace.isolation import agent_access, caches, clis, repositories
from untildone.workspace.isolation.access import Access
from untildone.workspace.isolation.home import expanded

_CREDENTIALS = (
    "~/.ssh ~/.gnupg ~/.aws ~/.azure ~/.oci ~/.kube ~/.docker ~/.netrc ~/.git-credentials ~/.npmrc "
    "~/.yarnrc.yml ~/.pypirc ~/.pgpass ~/.my.cnf ~/.s3cfg ~/.boto ~/.vault-token ~/.password-store "
    "~/.terraform.d ~/.terraformrc ~/.gem/credentials ~/.m2/settings.xml ~/.mozilla "
    "~/.gradle/gradle.properties ~/.cache/huggingface/token ~/.local/share/keyrings "
    "~/.bash_history ~/.zsh_history ~/Library/Cookies "
    "{config}/gh {config}/glab-cli {config}/hub {config}/tea {config}/gcloud {config}/doctl "
    "{config}/op {config}/rclone {config}/sops {config}/git/credentials {config}/github-copilot "
    "{config}/containers/auth.json {config}/pypoetry/auth.toml {config}/google-chrome "
    "{config}/chromium {cargo}/credentials {cargo}/credentials.toml"
)
# Variables that move one of those elsewhere.
_CREDENTIAL_VARIABLES = (
    "AWS_SHARED_CREDENTIALS_FILE AWS_WEB_IDENTITY_TOKEN_FILE AZURE_CONFIG_DIR CLOUDSDK_CONFIG "
    "DOCKER_CONFIG GH_CONFIG_DIR GNUPGHOME GOOGLE_APPLICATION_CREDENTIALS KUBECONFIG NETRC"
)
# Read-only even where the home folder is allowed.
_RUN_LATER = (
    "~/.gitconfig {config}/git ~/.bashrc ~/.bash_profile ~/.profile ~/.zshrc ~/.zshenv ~/.zprofile "
    "{config}/fish {config}/systemd {config}/autostart ~/Library/LaunchAgents"
)
_UNNEEDED = (
    "{config} {config}/go {config}/go/* {cache} {cache}/pip* {npm}/_update-notifier* "
    "{cargo}/.*-cache* */.rustup/tmp* */mise/*"
)
_PLAIN_NPM_SETTING = re.compile(
    r"\s*((?:@[\w.-]+:)?registry|prefix|cafile|fund|audit|save-[a-z]+|[a-z]+-(?:scripts|notifier))"
    r"\s*=[^@?]*|\s*"
)
_KEY_IN_SETTINGS = re.compile(r"api_?key\W?\s*[:=]", re.I)  # as in OPENCODE_CONFIG_CONTENT
# These get run outside, so none may be put in a folder on PATH that the sandbox can write. The
# first may be run while a command is still inside.
_RUN_MEANWHILE = ("git", "bash", "find", "node")
_RUN_AFTERWARDS = ("sh", "env", "untildone", "git-lfs", "gpg", "ssh-keygen", *clis.CLIS)


def for_run(settings: Settings, root: Path, subdir: str, original: Path) -> Access:
    """Return the access of any command in the tree at `root`, which may be a copy of `original`."""
    typed_in = original / subdir
    typed = tuple(typed_in / os.path.expanduser(name) for name in settings.allow_write)
    shared = [original / path for path in copies.matches(original, subdir, settings.share)]
    tree = (root, *repositories.git_dirs_outside(root), *(shared if root != original else ()))
    writing = Access(write=tree, create=typed)
    allowed = writing.real(typed)
    # Naming a credential, or the folder of a CLI's login, is how a user hands it over.
    logins = [login for login in agent_access.logins() if login.parent not in allowed]
    credentials = [path for path in _credentials() if path.resolve() not in allowed]
    if settings.starts_from:  # CI keeps the forge's token there, and a copy has its own
        credentials += _git_configuration(original)
    folders = list(dict.fromkeys([root, root / subdir]))
    own_settings = [folder / ".untildone" for folder in folders]
    access = Access(
        hidden=(state_dir(), config_dir(), *credentials, *logins),
        read_only=(
            *own_install(),
            *expanded(_RUN_LATER),
            *_run_by(settings.notify, typed_in),
            *_on_path(_RUN_AFTERWARDS, typed_in),
        ),
        reserved=(config_dir(), *own_settings, *_on_path(_RUN_MEANWHILE, typed_in)),
        hosts=settings.allow_host,
        variables=settings.allow_env,
        unneeded=tuple(map(str, expanded(_UNNEEDED))),
    )
    return writing + access + caches.access(folders) + agent_access.protection(folders)


def dropped_variables(access: Access) -> list[str]:
    """Return the names of our variables that a command does not get."""
    secrets = (
        name
        for name, value in os.environ.items()
        if holds_a_secret(name, value) or _KEY_IN_SETTINGS.search(value)
    )
    # The runtime replaces the proxy's address.
    kept = (*access.variables, *(name for name in os.environ if name.upper().endswith("_PROXY")))
    return sorted(name for name in secrets if name not in kept)


def _credentials() -> Iterator[Path]:
    yield from (path for path in expanded(_CREDENTIALS) if not _has_only_settings(path))
    for variable in _CREDENTIAL_VARIABLES.split():
        paths = map(Path, os.environ.get(variable, "").split(os.pathsep))
        yield from filter(Path.is_absolute, paths)


def _git_configuration(root: Path) -> list[Path]:
    """Return the repository's configuration file, and those that it includes."""
    options = ("--local", "--includes", "--list", "--show-origin", "--name-only", "-z")
    origins = git.ask(root, "config", *options).split("\0")[:-1:2]
    return [root / origin.removeprefix("file:") for origin in dict.fromkeys(origins)]


def _has_only_settings(file: Path) -> bool:
    """Whether this is npm's file, and says no more than which registry to use and the like."""
    if file.name != ".npmrc" or not (file.is_file() and os.access(file, os.R_OK)):
        return False
    return all(map(_PLAIN_NPM_SETTING.fullmatch, file.read_text(errors="replace").splitlines()))


def own_install() -> list[Path]:
    """Return the folders from which the supervisor loads its code and prompts."""
    package = Path(__file__).resolve().parents[2]
    return [Path(sys.prefix), Path(sys.base_prefix), package, bundled("prompts")]


def _on_path(programs: Sequence[str], cwd: Path) -> list[Path]:
    return [cwd / folder / program for folder in os.get_exec_path() for program in programs]


def _run_by(command: str | None, cwd: Path) -> list[Path]:
    """Return the files and programs that a command of the user's names."""
    words = re.findall(r"[\w./-]+", command or "")
    files = [cwd / word for word in words if os.path.isfile(cwd / word)]
    return files + _on_path([word for word in words if "/" not in word and shutil.which(word)], cwd)
