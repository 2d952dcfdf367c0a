"""The access that an agent CLI needs, and the protection of its settings, from `clis`."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from untildone.workspace.isolation.access import Access
from untildone.workspace.isolation.clis import CLIS, CLOUDS, PROVIDERS, Cli, Cloud
from untildone.workspace.isolation.hosts import host_of

_BASE_URL = re.compile(
    r"\b(\w*?)(?:base[_-]?url|api[_-]?base)\W{1,6}?(https?://[^\s\"'\\,]+)", re.I
)
_KEY_VARIABLE = re.compile(r"\b(?i:env_?key|api_?key)\W{1,8}(?:env:)?([A-Z][A-Z0-9_]+)\b")
_NOT_ABOUT_MODELS = "*.md *mcp* .claude.json"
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
    name = name if name in CLIS else os.path.basename(argv[0])
    if name not in CLIS:
        return Access(hosts=_base_urls(_variables("*"), _about(PROVIDERS)))
    return _files(CLIS[name], folders) + _model(name, argv, folders)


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


def _model(name: str, argv: Sequence[str], folders: list[Path]) -> Access:
    """Return the hosts and keys that the CLI's variables, arguments and settings name."""
    cli = CLIS[name]
    offered = cli.providers.split()
    named = {re.split("[/-]", word.rpartition("=")[2])[0] for word in argv[1:]}
    chosen = [each for each in offered if each in named] or offered
    providers = [PROVIDERS[each] for each in chosen]
    its_own = f"{cli.variables} {_about(chosen)}"
    files = (*_in_homes(cli, cli.settings), *_paths(cli.other_settings))
    files += _below(folders, f"{cli.in_tree_files} {cli.names_a_model}")
    text = "\n".join([_variables(its_own), " ".join(argv), *map(_text, files)])

    hosts = " ".join([cli.hosts, *(each.hosts for each in providers)]).split()
    keys = _names(" ".join([cli.variables, *(each.keys for each in providers)]))
    access = Access(
        hosts=(*_base_urls(text, its_own), *hosts), variables=(*keys, *_KEY_VARIABLE.findall(text))
    )
    for (of_cli, switch), cloud in CLOUDS.items():
        if of_cli == name and re.search(rf"{switch}\W+(?:1|true)", text):
            access += _cloud(cloud)
    return access


def _cloud(cloud: Cloud) -> Access:
    get = os.environ.get
    aws = get("AWS_REGION") or get("AWS_DEFAULT_REGION") or "us-east-1"
    google = get("CLOUD_ML_REGION") or get("GOOGLE_CLOUD_LOCATION") or "us-east5"
    hosts = cloud.hosts.format(aws=aws, google=google).split()
    return Access(hosts=tuple(hosts), variables=_names(cloud.keys), read=_paths(cloud.logins))


def _about(providers: Iterable[str]) -> str:
    """Return globs for the names of variables that are about these providers."""
    return " ".join(f"*{name.upper()}_*" for name in providers)


def _base_urls(text: str, prefixes: str) -> tuple[str, ...]:
    """Return the hosts of `baseUrl` and the like, but not those of another service's variable."""
    found = _BASE_URL.findall(text)
    urls = (url for prefix, url in found if not prefix or _matches(prefix.upper(), prefixes))
    return tuple(filter(None, map(host_of, urls)))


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
    if _matches(file.name, _NOT_ABOUT_MODELS):
        return ""
    if not (os.path.isfile(file) and os.access(file, os.R_OK)):
        return ""
    with file.open(errors="replace") as opened:
        return opened.read(_LARGEST_SETTINGS_BYTES)
