"""Requests to one forge: the token, redirects, paging, rate limits and retries."""

import contextlib
import json
import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

import httpx2
import msgspec

from untildone import __version__
from untildone.forge.errors import (
    Denied,
    ForgeError,
    Interrupted,
    NotFound,
    RateLimited,
    Rejected,
    Unavailable,
)
from untildone.forge.tokens import Token

T = TypeVar("T")

_TIMEOUT = httpx2.Timeout(60, connect=10)
_MOST_REDIRECTS = 5
_MOST_RATE_LIMITS = 10  # for one request
_MOST_PAGES = 1000
_UNSTATED_WAIT = 60  # what GitHub asks for when it names no time
_LONGEST_DOWNLOAD = 200_000_000
_LONGEST_MESSAGE = 400
_AGAIN = "then run the same command again."


@dataclass(frozen=True)
class Patience:
    """How long one request may wait. Setting `stop` ends a wait, and `on_wait` is told of one."""

    max_wait: float = 900
    stop: threading.Event = field(default_factory=threading.Event)
    on_wait: Callable[[str], None] | None = None
    pauses: tuple[float, ...] = (0.5, 2, 4, 8)  # after each failure of the server


@dataclass(frozen=True)
class Reply:
    status: int
    headers: httpx2.Headers
    content: bytes
    next_query: httpx2.QueryParams | None = None  # of the next page


class AlreadyDone(Exception):
    """A write seemed to fail, but is there."""


class Api:
    """An HTTP API. The token goes to the scheme, host and port of `url`, and nowhere else.

    `remedy_for` says how a token gets the permission that a 403 reply asks for.
    """

    def __init__(
        self,
        url: str,
        token: Token,
        patience: Patience,
        *,
        headers: Mapping[str, str],
        remedy_for: Callable[[Reply], str],
    ) -> None:
        self._url = url
        self._host = httpx2.URL(url).netloc.decode()
        self._token = token
        self._patience = patience
        self._remedy_for = remedy_for
        self._client = new_client(headers)
        self._clock_offset: float | None = None

    def now(self) -> float | None:
        """Return the server's time, going by the date of its last reply."""
        return None if self._clock_offset is None else time.time() + self._clock_offset

    def get(self, path: str, shape: type[T], **query: str | int) -> T:
        return self.decode(self.request("GET", path, query=query), shape)

    def pages(self, path: str, shape: type[T], **query: str | int) -> Iterator[T]:
        """Yield each page. A link gives only the next query, so it cannot lead to another host."""
        asked: Mapping[str, str | int] | None = query
        for _ in range(_MOST_PAGES):
            reply = self.request("GET", path, query=asked)
            yield self.decode(reply, shape)
            if (asked := reply.next_query) is None:
                return
        raise ForgeError(
            f"{self._host} lists more than {_MOST_PAGES:,} pages at {path}.",
            "Check any proxy in front of it.",
        )

    def decode(self, reply: Reply, shape: type[T]) -> T:
        try:
            return msgspec.json.decode(reply.content, type=shape)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise ForgeError(
                f"The reply of {self._host} is not that of a forge's API ({error}).",
                "Check --forge and --forge-url, and that no login page stands in front of it.",
            ) from None

    def request(
        self,
        method: str,
        path: str,
        body: Mapping[str, Any] | None = None,
        *,
        query: Mapping[str, str | int] | None = None,
        authorization: str = "",
        tail: int = 0,
        has_happened: Callable[[], bool] | None = None,
    ) -> Reply:
        """Return a successful reply, or raise a `ForgeError`.

        A write that must not be repeated passes `has_happened`, which is asked before each retry,
        and catches `AlreadyDone`. With `tail`, only that many last bytes are kept, and the
        download may be redirected to another host.
        """
        url = httpx2.URL(path if "://" in path else self._url + path, params=query or None)
        what = f"{method} {url.path}"
        pauses = iter(self._patience.pauses)
        waits: list[float] = []
        while True:
            asked = 0.0
            try:
                reply = self._follow(method, url, body, authorization, tail)
            except httpx2.RequestError as error:
                failure = self._clean(str(error)) or type(error).__name__
                refuse_bad_certificate(self._host, failure)
            else:
                if reply.status < 300:
                    return reply
                if _is_rate_limit(reply):
                    self._wait_out(self._wait_asked_by(reply, _UNSTATED_WAIT), waits)
                    continue
                if reply.status < 500 and reply.status != 408:
                    raise self._refusal(what, reply)
                failure, asked = f"HTTP {reply.status}", self._wait_asked_by(reply, 0)
            pause = next(pauses, None)
            if pause is not None and asked:
                self._wait_out(asked, waits)
            elif pause is not None:
                self._sleep(pause)
            if has_happened and has_happened():
                raise AlreadyDone
            if pause is None:
                raise Unavailable(
                    f"{self._host} keeps failing at {what}: {failure}.",
                    f"Check the network and the forge, {_AGAIN}",
                )

    def _follow(
        self,
        method: str,
        url: httpx2.URL,
        body: Mapping[str, Any] | None,
        authorization: str,
        tail: int,
    ) -> Reply:
        """Send a request. A redirect keeps its method: a renamed repository must get the write."""
        home = httpx2.URL(self._url)
        for _ in range(_MOST_REDIRECTS):
            is_home = (url.scheme, url.netloc) == (home.scheme, home.netloc)
            if not is_home and not (tail and url.scheme in ("https", home.scheme)):
                raise ForgeError(
                    f"{self._host} redirects to {url.scheme}://{url.netloc.decode()},"
                    " which the token is not for.",
                    "If the forge has moved there, correct the remote `origin` or --forge-url.",
                )
            headers = {} if body is None else {"Content-Type": "application/json"}
            if is_home and self._token.value:
                headers["Authorization"] = authorization or f"Bearer {self._token.value}"
            # In ASCII: Gitea garbles a character of several bytes that is split between two reads.
            content = None if body is None else json.dumps(body).encode()
            with self._client.stream(method, url, headers=headers, content=content) as response:
                if is_home and (date := _seconds(response.headers.get("date", ""))):
                    self._clock_offset = date - time.time()
                if not response.has_redirect_location:
                    reply = _read(response, tail)
                    if not is_home and 400 <= reply.status < 500:
                        raise NotFound(f"{url.host} does not have the download.")
                    return reply
                url = url.join(response.headers["location"])
        raise ForgeError(f"{self._host} redirects in a circle.", "Check --forge-url.")

    def _wait_asked_by(self, reply: Reply, otherwise: float) -> float:
        now = self.now() or time.time()
        after = reply.headers.get("retry-after", "")
        reset = reply.headers.get("x-ratelimit-reset", "")
        if after.isdecimal():
            return float(after)
        if date := _seconds(after):
            return max(date - now, 1)
        if reply.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
            return max(float(reset) - now, 0) + 1
        return otherwise

    def _wait_out(self, seconds: float, waits: list[float]) -> None:
        """Wait as the server asks, within the limit for all of this request's `waits`."""
        waits.append(seconds)
        length = f"{seconds:.0f} s" if seconds < 120 else f"{math.ceil(min(seconds, 1e9) / 60)} min"
        if sum(waits) > self._patience.max_wait or len(waits) > _MOST_RATE_LIMITS:
            raise RateLimited(
                f"{self._host} limits the rate of requests, and asks to wait {length} more.",
                "Run the same command again after that.",
            )
        if self._patience.on_wait:
            self._patience.on_wait(f"{self._host} limits the rate of requests: waiting {length}.")
        self._sleep(seconds)

    def _sleep(self, seconds: float) -> None:
        if self._patience.stop.wait(seconds):
            raise Interrupted(
                f"Stopped while waiting for {self._host}.", "Run the same command again."
            )

    def _refusal(self, what: str, reply: Reply) -> ForgeError:
        said = self._clean(message_of(reply)) or f"HTTP {reply.status}"
        cause = f"{self._host} refused {what}: {said}."
        if reply.status in (401, 403) and not self._token.value:
            return Denied(cause, f"Set {self._token.variable}, {_AGAIN}")
        if reply.status == 401:
            return Denied(
                f"{self._host} does not accept the token from {self._token.source}: {said}.",
                f"It may have expired. Put a new one in {self._token.variable}, {_AGAIN}",
            )
        if reply.status == 403:
            return Denied(cause, f"{self._remedy_for(reply)}, {_AGAIN}")
        if reply.status in (404, 410):
            return NotFound(cause, "Check that it exists, and that the token may see it.")
        if reply.status == 413:
            return Rejected(cause, f"Raise the size limit of the proxy in front of it, {_AGAIN}")
        return Rejected(cause, f"Put that right on the forge, {_AGAIN}")

    def _clean(self, said: str) -> str:
        """Return a server's words as one short line, without the token."""
        if self._token.value:
            said = said.replace(self._token.value, "[redacted]")
        printable = "".join(each if each.isprintable() else " " for each in said[:10_000])
        return " ".join(printable.split())[:_LONGEST_MESSAGE].rstrip(".")


def new_client(headers: Mapping[str, str]) -> httpx2.Client:
    """Return a client that uses the environment's proxies and certificates."""
    try:
        return httpx2.Client(
            headers={"User-Agent": f"untildone/{__version__}", **headers}, timeout=_TIMEOUT
        )
    except (OSError, ValueError, ImportError, httpx2.InvalidURL) as error:
        raise ForgeError(
            f"Cannot set up HTTP ({type(error).__name__}).",
            "Check SSL_CERT_FILE, HTTPS_PROXY and ALL_PROXY.",
        ) from None


def refuse_bad_certificate(host: str, failure: str) -> None:
    """Raise if a connection failed on the server's certificate, which no retry would mend."""
    if "certificate" in failure.lower():
        raise ForgeError(
            f"The certificate of {host} is not trusted: {failure}.",
            f"Name its authority's certificate in SSL_CERT_FILE, {_AGAIN}",
        ) from None


def message_of(reply: Reply) -> str:
    """Return what a forge says in an error reply."""
    with contextlib.suppress(ValueError, AttributeError, TypeError):
        said = json.loads(reply.content)
        details = [
            each if isinstance(each, str) else each.get("message") or json.dumps(each)
            for each in said.get("errors") or ()
        ]
        return ": ".join(filter(None, [said.get("message"), *details]))
    is_text = reply.headers.get("content-type", "").startswith("text/plain")
    return reply.content.decode(errors="replace") if is_text else ""


def _read(response: httpx2.Response, tail: int) -> Reply:
    content, length = bytearray(), 0
    for chunk in response.iter_bytes():
        content += chunk
        length += len(chunk)
        if tail:
            del content[:-tail]
        if length > _LONGEST_DOWNLOAD:
            break
    link = response.links.get("next")
    next_query = httpx2.QueryParams(link["url"].partition("?")[2]) if link else None
    return Reply(response.status_code, response.headers, bytes(content), next_query)


def _is_rate_limit(reply: Reply) -> bool:
    if reply.status != 403:
        return reply.status == 429
    is_used_up = reply.headers.get("x-ratelimit-remaining") == "0"
    return is_used_up or "retry-after" in reply.headers or "rate limit" in message_of(reply).lower()


def _seconds(http_date: str) -> float | None:
    try:
        return parsedate_to_datetime(http_date).timestamp()
    except ValueError:
        return None
