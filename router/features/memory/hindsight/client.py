"""Hindsight's HTTP API: the few routes and fields that we use, which 0.8.1 and later share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Generic, TypeVar
from urllib.parse import quote

import aiohttp
import anyio
from pydantic import BaseModel, ValidationError
from yarl import URL

from router.features.memory.backend import BackendDownError

T = TypeVar("T", bound=BaseModel)
Fields = Mapping[str, object]

CONNECT_LIMIT, CALL_LIMIT = 10, 600  # seconds
MAX_REPLY = 16 << 20  # bytes
MAX_LISTED = 1000  # the most that the server gives at once
MAX_QUERY = 500  # bytes; recall refuses a query of over 500 tokens
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Fact(BaseModel):
    id: str | None = None
    text: str = ""
    context: str | None = None
    occurred_start: str | None = None


class _BasedOn(BaseModel):
    memories: list[Fact] = []
    mental_models: list[Fact] = []


class ServerAnswer(BaseModel):
    text: str
    based_on: _BasedOn | None = None

    @property
    def facts(self) -> list[Fact]:
        return self.based_on.memories if self.based_on else []

    @property
    def models(self) -> list[Fact]:
        return self.based_on.mental_models if self.based_on else []


class ServerDirective(BaseModel):
    id: str
    name: str
    content: str
    is_active: bool = True
    tags: list[str] | None = None


class _Refresh(BaseModel):
    based_on: dict[str, list[Fact]] = {}


class ServerModel(BaseModel):
    id: str
    name: str
    source_query: str | None = None
    content: str | None = None
    reflect_response: _Refresh | None = None


class ServerOperation(BaseModel):
    operation_id: str
    status: str = "pending"
    retry_count: int | None = None


class _BankRow(BaseModel):
    bank_id: str
    fact_count: int = 0


class _Banks(BaseModel):
    banks: list[_BankRow]


class _Items(BaseModel, Generic[T]):
    items: list[T]


class _Recalled(BaseModel):
    results: list[Fact]


class _ServerVersion(BaseModel):
    api_version: str


class _Ignored(BaseModel):
    pass


@dataclass(frozen=True)
class HindsightServer:
    url: str
    key: str = field(repr=False)

    async def version(self) -> str:
        return (await self.call(_ServerVersion, "GET", "version")).api_version

    async def fact_counts(self, name: str) -> dict[str, int]:
        """Banks and their sizes. The one with this name is among them, if it exists."""
        query: dict[str, str | int] = {"q": name, "limit": MAX_LISTED}
        listed = await self.call(_Banks, "GET", "v1", "default", "banks", query=query)
        return {bank.bank_id: bank.fact_count for bank in listed.banks}

    async def call(
        self,
        shape: type[T],
        method: str,
        *path: str,
        body: Fields | None = None,
        query: Mapping[str, str | int] | None = None,
    ) -> T:
        """The parsed reply. Every failure is a `BackendDownError`."""
        try:
            route = "/".join(quote(part, safe="") for part in path)
            url = URL(f"{str(URL(self.url)).rstrip('/')}/{route}", encoded=True).with_query(query)
            return shape.model_validate_json(await self._send(method, url, body))
        except ValidationError:
            raise BackendDownError("strange") from None
        except TimeoutError:
            raise BackendDownError("slow") from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            # Only its kind: the text may hold the proxy's password.
            raise BackendDownError("unreachable", type(error).__name__) from None

    async def _send(self, method: str, url: URL, body: Fields | None) -> bytearray:
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        timeout = aiohttp.ClientTimeout(total=CALL_LIMIT, connect=CONNECT_LIMIT)
        async with (
            aiohttp.ClientSession(timeout=timeout, trust_env=url.host not in _LOOPBACK) as session,
            session.request(
                method, url, json=body, headers=headers, allow_redirects=False
            ) as response,
        ):
            if (status := response.status) >= 300:
                raise BackendDownError("key" if status in (401, 403) else "refused", status=status)
            content = bytearray()
            async for chunk in response.content.iter_any():
                content += chunk
                if len(content) > MAX_REPLY:
                    raise BackendDownError("strange")
            return content


@dataclass(frozen=True)
class BankReader:
    """The calls that change nothing in a bank, as long as it exists."""

    server: HindsightServer
    id: str

    async def size(self) -> int:
        """How many facts it has. Call this first: `reflect` creates a bank that is missing."""
        if (count := (await self.server.fact_counts(self.id)).get(self.id)) is None:
            raise BackendDownError("no_bank", self.id)
        return count

    async def recall(self, question: str, **fields: object) -> list[Fact]:
        body = {"query": question.encode()[:MAX_QUERY].decode(errors="ignore"), **fields}
        return (await self._call(_Recalled, "POST", "memories", "recall", body=body)).results

    async def reflect(self, query: str, **fields: object) -> ServerAnswer:
        body = {"query": query, "include": {"facts": {}}, **fields}
        return await self._call(ServerAnswer, "POST", "reflect", body=body)

    async def directives(self) -> list[ServerDirective]:
        """On or off, highest priority first."""
        listed = await self._call(
            _Items[ServerDirective], "GET", "directives", active_only="false", limit=MAX_LISTED
        )
        return listed.items

    async def models(self) -> list[ServerModel]:
        listed = await self._call(
            _Items[ServerModel], "GET", "mental-models", detail="content", limit=MAX_LISTED
        )
        return listed.items

    async def model(self, name: str) -> ServerModel:
        return await self._call(ServerModel, "GET", "mental-models", name, detail="full")

    async def operation(self, name: str) -> ServerOperation:
        return await self._call(ServerOperation, "GET", "operations", name)

    async def _call(
        self,
        shape: type[T],
        method: str,
        *path: str,
        body: Fields | None = None,
        **query: str | int,
    ) -> T:
        route = ("v1", "default", "banks", self.id, *path)
        return await self.server.call(shape, method, *route, body=body, query=query)


class BankWriter(BankReader):
    """Adds the calls that change a bank."""

    async def create(self, name: str) -> None:
        # Observations cost model calls, and name no record that they came from.
        await self._call(_Ignored, "PUT", body={"name": name, "enable_observations": False})

    async def retain(self, content: str, **fields: object) -> None:
        body = {"items": [{"content": content, **fields}]}
        await self._call(_Ignored, "POST", "memories", body=body)

    async def delete_document(self, name: str) -> None:
        await self._call(_Ignored, "DELETE", "documents", name)

    async def add_directive(self, name: str, content: str, priority: int = 0) -> None:
        body = {"name": name, "content": content, "priority": priority}
        await self._call(_Ignored, "POST", "directives", body=body)

    async def switch_directive(self, name: str, active: bool) -> None:
        await self._call(_Ignored, "PATCH", "directives", name, body={"is_active": active})

    async def delete_directive(self, name: str) -> None:
        await self._call(_Ignored, "DELETE", "directives", name)

    async def add_model(self, query: str, **fields: object) -> ServerOperation:
        body = {"name": query, "source_query": query, **fields}
        return await self._call(ServerOperation, "POST", "mental-models", body=body)

    async def refresh_model(self, name: str) -> ServerOperation:
        return await self._call(ServerOperation, "POST", "mental-models", name, "refresh")

    async def delete_model(self, name: str) -> None:
        await self._call(_Ignored, "DELETE", "mental-models", name)


@contextmanager
def missing_ok() -> Iterator[None]:
    """Leave the block if the server has no such bank or document."""
    try:
        yield
    except BackendDownError as error:
        if error.status != 404:
            raise


@contextmanager
def within(seconds: float) -> Iterator[None]:
    with anyio.move_on_after(seconds) as scope:
        yield
    if scope.cancelled_caught:
        raise BackendDownError("slow")
