"""Checks that each forge in the config can be reached, and accepts its token."""

from __future__ import annotations

import time
from collections.abc import AsyncIterator

from pydantic import BaseModel

from bot.cli.doctor.findings import DoctorContext, Finding
from bot.forges import ConfiguredForges
from relay.forges.base import ForgeRefusal, ForgeRefusedError, ForgeUnavailableError
from relay.forges.client import ForgeClient
from relay.masking import Mask


class _ForgeAccount(BaseModel):
    login: str


async def forges(ctx: DoctorContext) -> AsyncIterator[Finding]:
    known = ConfiguredForges(lambda: ctx.config, ctx.host, Mask(()), time.time)
    for forge in ctx.config.forges:
        yield await _try(ctx, known.client(forge))
    if not ctx.config.forges:
        yield ctx.finding("forges", "skip", "forges_none")


async def _try(ctx: DoctorContext, client: ForgeClient) -> Finding:
    where = {"url": client.site.url, "variable": client.site.tokens.variable}
    try:
        account = await client.get(_ForgeAccount, "user")
    except ForgeUnavailableError as error:
        return ctx.finding("forges", "fail", "forge_away", why=error, **where)
    except ForgeRefusedError as error:
        match error.reason:
            case ForgeRefusal.FORBIDDEN:  # a token that is limited to repositories
                return ctx.finding("forges", "ok", "forge_limited", **where)
            case ForgeRefusal.NO_TOKEN | ForgeRefusal.BAD_TOKEN:
                return ctx.finding("forges", "fail", f"forge_{error.reason}", **where)
        return ctx.finding("forges", "fail", "forge_away", why=error, **where)
    return ctx.finding("forges", "ok", "forge_ok", login=account.login, **where)
