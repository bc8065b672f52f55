"""Checks the Hindsight server, its key and the user's bank, with no write and no model call."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator

from bot.cli.doctor.findings import DoctorContext, Finding
from bot.errors import UserError
from bot.render.features.hindsight import explain
from router.features.memory.backend import BackendDownError
from router.features.memory.feature import SetupError, hindsight_key
from router.features.memory.hindsight.client import BankReader, HindsightServer, within

OLDEST = (0, 8, 1)
LIMIT = 20  # seconds


async def hindsight(ctx: DoctorContext) -> AsyncIterator[Finding]:
    settings = ctx.config.memory
    if not (settings.hindsight_url and ctx.config.features.memory):
        return
    try:
        server = HindsightServer(settings.hindsight_url, hindsight_key(settings))
        with within(LIMIT):
            finding = await _check(ctx, server, settings.hindsight_bank)
    except SetupError as error:
        raise UserError(str(error)) from None
    except BackendDownError as error:
        why = explain(error.problem, ctx.translate)
        finding = ctx.finding("hindsight", "fail", "hindsight_down", why=why)
    yield finding


async def _check(ctx: DoctorContext, server: HindsightServer, name: str) -> Finding:
    version = await server.version()
    if tuple(map(int, re.findall(r"\d{1,9}", version))) < OLDEST:
        oldest = ".".join(map(str, OLDEST))
        return ctx.finding("hindsight", "fail", "hindsight_old", version=version, oldest=oldest)
    if not name:
        await server.fact_counts("hermes-")  # unlike the version, this needs the key
        return ctx.finding("hindsight", "ok", "hindsight_ok", version=version)
    bank = BankReader(server, name)
    return ctx.finding(
        "hindsight",
        "ok",
        "hindsight_bank",
        version=version,
        bank=name,
        facts=await bank.size(),
        directives=len(await bank.directives()),
        models=len(await bank.models()),
    )
