"""Finding the token that is meant for a forge, and no other."""

import base64
import re
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from untildone.forge.address import parse_site
from untildone.forge.errors import Denied

_GITHUB = ("GH_TOKEN", "GITHUB_TOKEN")
_ENTERPRISE = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
TOKEN_VARIABLES = (*_GITHUB, *_ENTERPRISE, "GITEA_TOKEN")


@dataclass(frozen=True)
class Token:
    variable: str  # one in which a token for this forge is looked for
    value: str = field(default="", repr=False)  # "" if none was found
    source: str = ""

    @property
    def for_git(self) -> str:
        """The `Authorization` header for git. Both forges ignore the user's name beside a token."""
        return "Basic " + base64.b64encode(f"x-access-token:{self.value}".encode()).decode()

    def git_environment(self, git_url: str) -> dict[str, str]:
        """Return variables that make git send the token to `git_url`, and to no other URL."""
        if not self.value:
            return {}
        return {
            "GIT_CONFIG_COUNT": "2",
            "GIT_CONFIG_KEY_0": f"http.{git_url}.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: {self.for_git}",
            "GIT_CONFIG_KEY_1": f"http.{git_url}.followRedirects",  # it would take the header along
            "GIT_CONFIG_VALUE_1": "false",
        }


def is_github_cloud(site: str) -> bool:
    """Whether GitHub itself hosts this site."""
    return bool(re.fullmatch(r"https://(github\.com|[\w.-]+\.ghe\.com)", site))


def names_host(setting: str, site: str) -> bool:
    """Whether a URL or a bare host, as a variable gives it, has the host and port of `site`."""
    named = parse_site(setting if "://" in setting else f"https://{setting}")
    return named is not None and urlsplit(named).netloc == urlsplit(site).netloc


def github_token(site: str, environ: Mapping[str, str], *, is_named: bool = False) -> Token:
    """Return the token for github.com or an Enterprise server, by the rules of the gh CLI.

    If the user has named the forge (`is_named`), `GH_TOKEN` is for it wherever it is.
    """
    job_server = environ.get("GITHUB_SERVER_URL", "")  # which issued a job's tokens
    variables: tuple[str, ...] = ()
    if not is_github_cloud(site):
        _require_host("GH_HOST", _ENTERPRISE, site, environ)
        variables = _ENTERPRISE
    if names_host(job_server, site) if job_server else (is_named or is_github_cloud(site)):
        variables += _GITHUB
    token = _first(variables, environ)
    if token.value:
        return token
    return _checked(Token(token.variable, _ask_gh(site, environ), "`gh auth token`"))


def gitea_token(site: str, environ: Mapping[str, str]) -> Token:
    _require_host("GITEA_SERVER_URL", ("GITEA_TOKEN",), site, environ)
    return _first(("GITEA_TOKEN",), environ)


def _require_host(
    setting: str, variables: tuple[str, ...], site: str, environ: Mapping[str, str]
) -> None:
    """Refuse a token which `setting` says is for another host."""
    token = _first(variables, environ)
    if token.value and environ.get(setting) and not names_host(environ[setting], site):
        raise Denied(
            f"{setting} says that {token.variable} is for another host than {site}.",
            f"Check the remote `origin`, or set {setting} and the token for that host.",
        )


def _first(variables: tuple[str, ...], environ: Mapping[str, str]) -> Token:
    for name in variables:
        if value := environ.get(name, "").strip():
            return _checked(Token(name, value, name))
    return Token(variables[0] if variables else _GITHUB[0])


def _checked(token: Token) -> Token:
    if not all("!" <= character <= "~" for character in token.value):
        raise Denied(
            f"The token from {token.source} has a space or a character that no token has.",
            f"Set {token.variable} to the token alone.",
        )
    return token


def _ask_gh(site: str, environ: Mapping[str, str]) -> str:
    """Return gh's stored token for this host. It would repeat a variable's, so it sees none."""
    try:
        done = subprocess.run(
            ["gh", "auth", "token", "--hostname", urlsplit(site).netloc],
            env={name: value for name, value in environ.items() if name not in TOKEN_VARIABLES},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=30,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else done.stdout.decode(errors="replace").strip()
