"""Checks whether a URL, such as a provider's health URL, responds."""

from __future__ import annotations

from urllib.parse import urlsplit

import aiohttp

from relay.runs import OutageKind, Provider, ProviderDown

TIME_LIMIT = 4


async def check_health(provider: Provider) -> ProviderDown | None:
    if not (provider.health_url and (why := await reach(provider.health_url))):
        return None
    # The user part and the query may hold a key.
    parts = urlsplit(provider.health_url)
    shown = parts.netloc.rpartition("@")[2] + parts.path
    return ProviderDown(OutageKind.DOWN, f"{shown}: {why}", "health", is_explained=False)


async def reach(url: str) -> str:
    use_proxy = urlsplit(url).hostname not in ("localhost", "127.0.0.1", "::1")
    timeout = aiohttp.ClientTimeout(total=TIME_LIMIT)
    try:
        async with (
            aiohttp.ClientSession(timeout=timeout, trust_env=use_proxy) as session,
            session.get(url) as response,
        ):
            return "" if response.ok else f"HTTP {response.status}"
    except TimeoutError:
        return f"no answer in {TIME_LIMIT} s"
    except aiohttp.ClientError as error:
        return "cannot connect" if isinstance(error, OSError) else type(error).__name__
