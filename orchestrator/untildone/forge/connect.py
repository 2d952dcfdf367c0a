"""Finding the forge of a repository's remote `origin`, and making its client."""

import os
import subprocess
import threading
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec.structs import replace

from untildone.errors import Invalid
from untildone.forge import tokens
from untildone.forge.address import Address, parse_remote, parse_site
from untildone.forge.address import issue_number as issue_number
from untildone.forge.errors import Denied, Unavailable
from untildone.forge.protocol import Forge
from untildone.forge.tokens import TOKEN_VARIABLES as TOKEN_VARIABLES
from untildone.system import git

KINDS = ("github", "gitea")
_GITHUB_HOSTS = ("github.com", "www.github.com", "ssh.github.com")
_OTHER_FORGES = ("gitlab.com", "bitbucket.org", "dev.azure.com", "ssh.dev.azure.com", "git.sr.ht")


def connect(
    directory: Path,
    *,
    kind: str = "",
    url: str = "",
    environ: Mapping[str, str] = os.environ,
    needs_token: bool = True,
    stop: threading.Event | None = None,
    max_wait: float = 900,
    on_wait: Callable[[str], None] | None = None,
) -> Forge:
    """Return the client for the repository at `directory`. `kind` and `url` override what is found.

    A request waits at most `max_wait` seconds for rate limits, tells `on_wait`, and gives up when
    `stop` is set.
    """
    # The HTTP client takes long to import.
    from untildone.forge.gitea import Gitea
    from untildone.forge.github import GitHub
    from untildone.forge.http import Patience

    if kind and kind not in KINDS:
        raise Invalid(f"There is no forge {kind!r}.", f"Give --forge {' or '.join(KINDS)}.")
    address = locate(directory, url)
    is_github = (kind or _kind_at(address, environ)) == "github"
    if is_github:
        token = tokens.github_token(address.site, environ, is_named=bool(kind or url))
    else:
        token = tokens.gitea_token(address.site, environ)
    if needs_token and not token.value:
        login = ", or log in with `gh auth login`" if is_github else ""
        raise Denied(f"There is no token for {address.site}.", f"Set {token.variable}{login}.")
    patience = Patience(max_wait, stop or threading.Event(), on_wait)
    return GitHub(address, token, patience) if is_github else Gitea(address, token, patience)


def locate(directory: Path, url: str = "") -> Address:
    """Return where `origin` is. `url` is the forge's own, where the remote does not show it."""
    written = git.ask(directory, "config", "remote.origin.url")
    if not written:
        raise Invalid(
            "The repository has no remote `origin`, so its forge is unknown.",
            "Add it with `git remote add origin URL`.",
        )
    as_written = parse_remote(written)
    # `insteadOf` may expand a short name, but it may also lead from the forge to a mirror.
    if as_written and as_written.host in _GITHUB_HOSTS:
        address: Address | None = as_written
    else:
        address = parse_remote(git.ask(directory, "remote", "get-url", "origin")) or as_written
    if address is None:
        raise Invalid(
            "The remote `origin` is not the https or ssh address of a repository on a forge.",
            "Correct it with `git remote set-url origin URL`.",
        )
    if url:
        return replace(address, site=_site_in(url, address.name), is_ssh=False)
    host = _ssh_host(address.host) if address.is_ssh else address.host
    if host in _GITHUB_HOSTS or address.host in _GITHUB_HOSTS:
        return replace(address, site="https://github.com")
    if "." not in address.host:  # an alias
        return replace(address, site=address.site.replace(f"//{address.host}", f"//{host}"))
    return address


def _site_in(url: str, name: str) -> str:
    """Return the forge's front page, given that, its API's URL or the repository's."""
    site = parse_site(url)
    if site is None:
        raise Invalid("--forge-url is not a URL.", "Give one such as https://git.example.com.")
    for end in (f"/{name}.git", f"/{name}", "/api/v1", "/api/v3"):
        site = site.removesuffix(end)
    without_api = site.replace("://api.", "://")
    return without_api if tokens.is_github_cloud(without_api) else site


def _ssh_host(alias: str) -> str:
    """Return the host that the user's ssh configuration means. `-G` connects to nothing."""
    try:
        done = subprocess.run(
            ["ssh", "-G", alias], stdin=subprocess.DEVNULL, capture_output=True, timeout=10
        )
    except (OSError, subprocess.TimeoutExpired):
        return alias
    lines = done.stdout.decode(errors="replace").splitlines()
    return next((line.split()[-1] for line in lines if line.startswith("hostname ")), alias)


def _kind_at(address: Address, environ: Mapping[str, str]) -> str:
    if tokens.is_github_cloud(address.site):
        return "github"
    if address.host in _OTHER_FORGES:
        raise Invalid(
            f"The remote `origin` is on {address.host}.",
            "Issues and pull requests work only with GitHub, Gitea and Forgejo.",
        )
    if tokens.names_host(environ.get("GITEA_SERVER_URL", ""), address.site):
        return "gitea"
    if tokens.names_host(environ.get("GH_HOST", ""), address.site):
        return "github"
    return _ask_kind(address.site)


def _ask_kind(site: str) -> str:
    """Ask the server what it is, without any token."""
    import httpx2

    from untildone.forge.http import new_client, refuse_bad_certificate

    try:
        with new_client({"Accept": "application/json"}) as client:
            gitea = client.get(f"{site}/api/v1/version")
            if gitea.text.startswith(('{"version"', '{"message":"Only signed in user')):
                return "gitea"
            github = client.get(f"{site}/api/v3/meta")
    except httpx2.RequestError as error:
        refuse_bad_certificate(site, str(error))
        raise Unavailable(
            f"{site} does not answer ({error or type(error).__name__}).",
            "Check the network. If the forge is at another address, give it with --forge-url.",
        ) from None
    if "x-github-enterprise-version" in github.headers or "x-github-request-id" in github.headers:
        return "github"
    if gitea.is_server_error:
        raise Unavailable(f"{site} fails with HTTP {gitea.status_code}.", "Try again later.")
    raise Invalid(
        f"{site} answers as neither GitHub nor Gitea.",
        "Name the forge with --forge github or --forge gitea, and its URL with --forge-url.",
    )
