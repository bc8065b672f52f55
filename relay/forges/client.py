"""HTTP calls to one forge: the token, the proxy, redirects, pages, rate limits and outages."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol, TypeVar

import aiohttp
from pydantic import BaseModel, TypeAdapter, ValidationError
from yarl import URL

from relay.forges.base import ForgeRefusal, ForgeRefusedError, ForgeUnavailableError
from relay.masking import Mask, head

T = TypeVar("T")
Query = Mapping[str, str | int]

TIMEOUT = 60  # seconds for one request
MAX_REPLY = 16 * 1024 * 1024  # bytes; of a longer reply, which only a log can be, the end is kept
MAX_MESSAGE = 400  # characters of the forge's explanation
MAX_PAGES = 50
MAX_REDIRECTS = 3
MIN_RATE_WAIT, MAX_RATE_WAIT = 60, 3600  # seconds, where the forge gives no time or an extreme one
_REFUSALS = {
    401: ForgeRefusal.BAD_TOKEN,
    403: ForgeRefusal.FORBIDDEN,
    404: ForgeRefusal.NOT_FOUND,
    405: ForgeRefusal.PROTECTED,
    409: ForgeRefusal.CONFLICT,
    410: ForgeRefusal.NOT_FOUND,
    423: ForgeRefusal.FORBIDDEN,  # Gitea's answer for an archived repository
}


class TokenSource(Protocol):
    variable: str

    async def get(self) -> str:
        """The token. Raises `ForgeRefusedError` if there is none."""

    def forget(self) -> None:
        """The forge has refused the token, so look it up afresh next time."""


@dataclass(frozen=True)
class ForgeSite:
    """One forge as configured."""

    url: str
    tokens: TokenSource
    poll: float
    backoff: tuple[float, float]  # the first and the longest wait in an outage, in seconds
    proxy_for: Callable[[str], str | None]
    now: Callable[[], float]


@dataclass(frozen=True)
class HttpReply:
    status: int
    headers: Mapping[str, str]
    body: bytes


class _Detail(BaseModel):
    message: str = ""


class _Explanation(BaseModel):
    message: str = ""
    errors: list[_Detail | str] | None = None


class ForgeClient:
    """Shared by all of a forge's repositories, so that they wait out a limit together."""

    def __init__(self, site: ForgeSite, api: str, headers: Mapping[str, str]) -> None:
        self.site = site
        self._api, self._headers = URL(api), headers
        self._failures = 0  # in a row
        self._paused_until, self._pause_cause = 0.0, ""

    async def get(self, shape: type[T], path: str, query: Query | None = None) -> T:
        return self.parse(shape, await self.send("GET", path, query=query))

    async def pages(
        self, shape: type[T], path: str, query: Query, has_items: Callable[[T], bool] | None = None
    ) -> AsyncIterator[T]:
        """Every page of a list. One that is too long is refused: a part of it could mislead.

        Give `has_items` for a route that sends no `Link` header: it is read up to an empty page.
        """
        for page in range(1, MAX_PAGES + 1):
            reply = await self.send("GET", path, query={**query, "page": page})
            yield (items := self.parse(shape, reply))
            is_linked = 'rel="next"' in reply.headers.get("Link", "")
            if not (has_items(items) if has_items else is_linked):
                return
        raise ForgeRefusedError(ForgeRefusal.INVALID, f"{path} has over {MAX_PAGES} pages")

    async def download(self, path: str) -> bytes:
        """A file that the forge may keep on another host. Empty if that host does not give it."""
        reply = await self.send("GET", path, may_leave=True)
        url = self._api
        with suppress(aiohttp.ClientError, OSError):
            for _ in range(MAX_REDIRECTS):
                target = _redirect(url, reply)
                if not target or target.scheme not in ("https", self._api.scheme):
                    break
                url, reply = target, await self._request("GET", target, {})
        return reply.body if reply.status == 200 else b""

    async def send(
        self,
        method: str,
        path: str,
        body: Mapping[str, str] | None = None,
        *,
        query: Query | None = None,
        may_leave: bool = False,
    ) -> HttpReply:
        """A successful reply, or with `may_leave` also a redirect to another host."""
        if (wait := self._paused_until - self.site.now()) > 0:
            raise ForgeUnavailableError(self._pause_cause, wait)
        token = await self.site.tokens.get()
        url = self._api.joinpath(path).with_query(query)
        try:
            reply = await self._authorized(method, url, token, body)
        except (aiohttp.ClientError, OSError) as error:
            # Only its kind: the text may hold the proxy's password.
            raise self._pause(type(error).__name__) from None
        if reply.status >= (400 if may_leave else 300):
            raise self._error(reply, _explanation(reply, token))
        return reply

    def parse(self, shape: type[T], reply: HttpReply) -> T:
        try:
            parsed = TypeAdapter(shape).validate_json(reply.body)
        except ValidationError:  # such as a captive portal's page
            raise self._pause("the reply is not from the forge's API") from None
        self._failures = 0
        return parsed

    async def _authorized(
        self, method: str, url: URL, token: str, body: Mapping[str, str] | None
    ) -> HttpReply:
        """Follows a renamed repository's redirects, but never takes the token to another origin."""
        headers = {**self._headers, "Authorization": f"Bearer {token}"}
        reply = await self._request(method, url, headers, body)
        for _ in range(MAX_REDIRECTS):
            target = _redirect(url, reply)
            if not target or _origin(target) != _origin(self._api):
                break
            url, reply = target, await self._request(method, target, headers, body)
        return reply

    async def _request(
        self,
        method: str,
        url: URL,
        headers: Mapping[str, str],
        body: Mapping[str, str] | None = None,
    ) -> HttpReply:
        async with aiohttp.request(
            method,
            url,
            json=body,
            headers={"User-Agent": "hermes-router", **headers},
            proxy=self.site.proxy_for(str(url)),
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(TIMEOUT),
        ) as response:
            content = bytearray()
            async for chunk in response.content.iter_any():
                content += chunk
                del content[:-MAX_REPLY]
            return HttpReply(response.status, response.headers, bytes(content))

    def _error(self, reply: HttpReply, message: str) -> ForgeRefusedError | ForgeUnavailableError:
        if wait := _rate_limit_wait(reply, message, self.site.now()):
            return self._pause(message, wait)
        if reply.status >= 500 or reply.status in (407, 408):
            return self._pause(message)
        if reply.status == 401:
            self.site.tokens.forget()
        return ForgeRefusedError(_REFUSALS.get(reply.status, ForgeRefusal.INVALID), message)

    def _pause(self, cause: str, at_least: float = 0) -> ForgeUnavailableError:
        first, longest = self.site.backoff
        wait = max(at_least, min(first * 2 ** min(self._failures, 30), longest))
        self._failures += 1
        self._paused_until, self._pause_cause = self.site.now() + wait, cause
        return ForgeUnavailableError(cause, wait)


def _origin(url: URL) -> tuple[str, str | None, int | None]:
    return url.scheme, url.host, url.port


def _redirect(url: URL, reply: HttpReply) -> URL | None:
    if reply.status in (301, 302, 307, 308) and (location := reply.headers.get("Location")):
        with suppress(ValueError):
            return url.join(URL(location, encoded=True))  # requoting would break a signed URL
    return None


def _explanation(reply: HttpReply, token: str) -> str:
    try:
        said = _Explanation.model_validate_json(reply.body)
    except ValidationError:
        said = _Explanation()
    details = (item if isinstance(item, str) else item.message for item in said.errors or ())
    text = ": ".join(filter(None, (said.message, *details))) or f"HTTP {reply.status}"
    return head(" ".join(Mask([token])(text).split()), MAX_MESSAGE)


def _rate_limit_wait(reply: HttpReply, message: str, now: float) -> float:
    """The seconds that the forge asks us to wait, or 0 if this is no rate limit."""
    if reply.status not in (403, 429, 503):
        return 0
    retry_after = reply.headers.get("Retry-After", "")
    reset = reply.headers.get("X-RateLimit-Reset", "")
    if retry_after.isdecimal():
        return min(max(float(retry_after), 1), MAX_RATE_WAIT)
    if reply.headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
        return min(max(float(reset) - now, MIN_RATE_WAIT), MAX_RATE_WAIT)
    return MIN_RATE_WAIT if reply.status == 429 or "rate limit" in message.lower() else 0
