"""Where a repository is on its forge, read from a git remote's address."""

import re
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from untildone.errors import Invalid
from untildone.forge.records import Repository

_SCP_FORM = re.compile(r"(?:[^@/]+@)?(\[[^\]/]+\]|[^:/]+):(?!//|:)(.+)")
_NAME = re.compile(r"(?!\.\.?$)[\w.-]+", re.ASCII)
_HOST = re.compile(r"\w[\w.-]*|[0-9a-f:]+", re.ASCII)
_SSH = ("ssh", "git+ssh", "ssh+git", "git")
_ISSUE_URL = re.compile(r"(.+)/issues/(\d{1,9})/?(?:[?#].*)?", re.ASCII)


class Address(Struct, frozen=True):
    site: str  # the forge's front page, with no login and no slash at the end
    name: str  # "owner/name"
    is_ssh: bool = False  # then `site` is a guess: https, at the usual port

    @property
    def host(self) -> str:
        return urlsplit(self.site).hostname or ""


def parse_remote(remote: str) -> Address | None:
    """Return what an https, ssh or scp-like address names, or None for any other."""
    if scp := _SCP_FORM.fullmatch(remote):
        remote = f"ssh://{scp[1]}/{scp[2].lstrip('/')}"
    scheme, _, rest = remote.partition("://")
    is_ssh = scheme.lower() in _SSH
    whole = parse_site(f"https://{rest}" if is_ssh else remote)
    if whole is None:
        return None
    parts = urlsplit(whole)
    *folders, owner, name = ["", *unquote(parts.path).removesuffix(".git").split("/")]
    if not (_NAME.fullmatch(owner) and _NAME.fullmatch(name)):
        return None
    if is_ssh:
        host = re.sub(r":\d+$", "", parts.netloc)
        return Address(f"https://{host}", f"{owner}/{name}", is_ssh=True)
    return Address(f"{parts.scheme}://{parts.netloc}{'/'.join(folders[1:])}", f"{owner}/{name}")


def parse_site(url: str) -> str | None:
    """Return an http or https URL in one spelling, without its login. None if it is not one."""
    try:
        parts = urlsplit(url.strip())
        host, port = parts.hostname or "", parts.port
    except ValueError:
        return None
    if parts.scheme not in ("http", "https") or not (
        _HOST.fullmatch(host) and parts.path.isprintable()
    ):
        return None
    if ":" in host:
        host = f"[{host}]"
    if port not in (None, {"http": 80, "https": 443}[parts.scheme]):
        host += f":{port}"
    return f"{parts.scheme}://{host}{parts.path.rstrip('/')}"


def issue_number(text: str, repository: Repository) -> int:
    """Return the number in `42`, `#42` or the URL of one of this repository's issues."""
    text = text.strip()
    if re.fullmatch(r"#?[1-9][0-9]{0,8}", text):
        return int(text.removeprefix("#"))
    found = _ISSUE_URL.fullmatch(text)
    if not found or not (site := parse_site(found[1])):
        raise Invalid("--issue names no issue.", "Give its number, such as 42, or its URL.")
    if site.casefold() != (parse_site(repository.url) or "").casefold():
        raise Invalid(
            f"That issue is in {site}, but the remote `origin` is {repository.url}.",
            "Run this in a clone of the issue's repository.",
        )
    return int(found[2])
