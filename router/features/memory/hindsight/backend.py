"""The `!reflect` backend that asks a Hindsight server, and checks its answers' citations."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Callable

import anyio

from router.api import DAY, AppContext
from router.features.memory import backend, history
from router.features.memory.backend import (
    Grounded,
    NoEvidence,
    Reflection,
    ReflectionRequest,
    Ungrounded,
)
from router.features.memory.embedded import cited, is_about
from router.features.memory.hindsight.bank import Bank, BankReply
from router.features.memory.hindsight.mirror import Mirror, day
from router.features.memory.store import Inquiry

CATCH_UP, LIMIT = 120, 600  # seconds, after which the embedded backend answers
LATEST, MAX_CITED = 20, 20
_CITE = "After each claim, cite the record that its fact's context names, as in [#12]."
_RETRY_PROMPT = (
    "Your last answer rested on no memory, or had the wrong form. Use recall, then answer."
)
_IDS = r"""["'*`]*(?:memory|observation|mental_model)_ids["'*`]*\s*[:=]\s*\[[^\]]*\]?"""
_ID_TAIL = re.compile(rf"(?:[,{{]?\s{{0,9}}{_IDS})+[\s`}}]*\Z")
_NOTHING = re.compile(r"(I (don't|do not) have( any| enough)?|(There is )?no) information", re.I)


class Hindsight:
    def __init__(self, url: str, key: str, mask: Callable[[str], str]) -> None:
        self.mirror, self._mask = Mirror(url, key, mask), mask
        # Two inquiries at once would each add the directives that a bank lacks.
        self._locks = defaultdict[str, anyio.Lock](anyio.Lock)

    async def reflect(self, app: AppContext, request: ReflectionRequest) -> Reflection:
        project = request.inquiry.project
        async with self._locks[project], self.mirror.connect() as client:
            with anyio.fail_after(CATCH_UP):
                await self.mirror.flush(app)
            with anyio.fail_after(LIMIT):
                bank = Bank(client, await self.mirror.bank(app, project), self._mask)
                return await _reflect(app, bank, request)


async def _reflect(app: AppContext, bank: Bank, request: ReflectionRequest) -> Reflection:
    inquiry = request.inquiry
    is_weekly = inquiry.template == "weekly"
    days = [day(inquiry.at - n * DAY) for n in range(8) if is_weekly]
    written = next((m for m in request.models if m.id == inquiry.model), None)
    # A model on another topic would leak into the answer, and could end the search early.
    about = [m for m in request.models if m.text and is_about(m, inquiry.question)]
    about = [] if inquiry.model or is_weekly else about
    hits = await _hits(app, bank, inquiry, days)
    if not (hits or about):
        return NoEvidence()
    await bank.set_directives(request.directives)
    await bank.set_models(request.models, about)
    language = "" if inquiry.question else f"The user's language is {app.settings.language}."
    parts = (inquiry.question, backend.TASKS[inquiry.template], language, _CITE)
    for more in ("", _RETRY_PROMPT):
        if written:
            reply = await bank.write(written)
        else:
            query = "\n".join(filter(None, (*parts, more)))
            reply = await bank.reflect(query, inquiry.budget, days, about)
        if answer := _validate(inquiry, reply, hits):
            return answer
    if written:
        await bank.forget(written)
    return Ungrounded(hits or cited(" ".join(model.text for model in about)))


async def _hits(app: AppContext, bank: Bank, inquiry: Inquiry, days: list[str]) -> tuple[int, ...]:
    """The ids of the records that bear on the inquiry, found without calling a model."""
    if inquiry.question:
        return await bank.recall(inquiry.question, inquiry.budget, days)
    latest = await history.find(app, inquiry.project, "", LATEST)
    return tuple(event.id for event in latest if not days or day(event.at) in days)


def _validate(inquiry: Inquiry, reply: BankReply, hits: tuple[int, ...]) -> Grounded | None:
    """The reply as a cited answer, or None if it is empty, uncited or in the wrong format."""
    text = _ID_TAIL.sub("", reply.text).strip()
    named = cited(text)
    # Where its model names no fact, the server reports all that were fetched as used.
    is_empty = not text or (_NOTHING.match(text) and not named)
    if is_empty or not reply.records or not {*reply.records, *hits}.issuperset(named):
        return None
    records = named or reply.records
    if inquiry.template == "weekly":
        sections = backend.sections_in(json.dumps(reply.sections))
        return Grounded("", records, sections) if sections and any(sections.values()) else None
    if inquiry.model:
        # The embedded backend can answer only from a summary that cites.
        sources = "\n\n" + " ".join(f"[#{number}]" for number in records[:MAX_CITED])
        room = backend.MAX_MODEL - len(sources)
        text = (text if len(text) <= room else text[: room - 1] + "…") + sources
    return Grounded(text, records)
