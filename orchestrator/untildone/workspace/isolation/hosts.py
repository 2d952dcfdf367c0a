"""Hosts as `--allow-host` takes them, and those among them that are on this machine."""

import contextlib
import re
from collections.abc import Iterable
from urllib.parse import urlsplit

LOOPBACK = r"localhost|127(?:\.\d{1,3}){3}|\[::1\]"
_PORTS = {"http": 80, "https": 443}


def host_of(url: str) -> str:
    """Return a URL's `HOST:PORT`, or "" if it has none."""
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        if host := parts.hostname:
            host = f"[{host}]" if ":" in host else host
            return f"{host}:{parts.port or _PORTS.get(parts.scheme, 443)}"
    return ""


def loopback_addresses(hosts: Iterable[str]) -> list[str]:
    """Return `HOST:PORT` for each host on loopback. With no port, those that are in use now."""
    addresses = []
    for entry in hosts:
        if found := re.fullmatch(rf"({LOOPBACK})(?::(\d+))?", entry):
            ports = [found[2]] if found[2] else sorted(listening_ports())
            addresses += [f"{found[1]}:{port}" for port in ports]
    return addresses


def listening_ports() -> set[int]:
    """Return the TCP ports that servers on this machine listen on. Only for Linux."""
    import psutil

    listening = (each for each in psutil.net_connections("tcp") if each.status == "LISTEN")
    return {each.laddr[1] for each in listening if each.laddr}
