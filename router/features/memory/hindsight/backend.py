"""The `!reflect` backend that asks a Hindsight server, and checks its answers' citations."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

import anyio

from router.api import AppContext
from router.features.memory import backend, history
from router.features.memory.backend import (
    Grounded,
    NoEvidence,
    Reflection,
    ReflectionRequest,
    Ungrounded,
)
from router.features.memory.embedded import Embedded, cited, models_on_topic
from router.features.memory.hindsight import replies
from router.features.memory.hindsight.bank import Bank, BankReply
from router.features.memory.hindsight.client import CALL_LIMIT, within
from router.features.memory.hindsight.mirror import Mirror
from router.features.memory.store import Inquiry

CATCH_UP = 120  # seconds, after which the embedded backend answers
LATEST, MAX_CITED = 20, 20
_CITE = "After each claim, cite the record that its fact's context names, as in [#12]."


class Hindsight:
    def __init__(self, mirror: Mirror, mask: Callable[[str], str]) -> None:
        self._mirror, self._mask = mirror, mask
        # Two inquiries at once would each add the directives that a bank lacks.
        self._locks = defaultdict[str, anyio.Lock](anyio.Lock)

    async def reflect(self, app: AppContext, request: ReflectionRequest) -> Reflection:
        if request.inquiry.template == "weekly":  # a search cannot cover a whole week
            return await Embedded().reflect(app, request)
        project = request.inquiry.project
        async with self._locks[project]:
            with within(CATCH_UP):
                await self._mirror.flush(app)
            with within(CALL_LIMIT):
                bank = Bank(await self._mirror.bank(app, project), self._mask)
                return await _reflect(app, bank, request)


async def _reflect(app: AppContext, bank: Bank, request: ReflectionRequest) -> Reflection:
    inquiry = request.inquiry
    written = next((m for m in request.models if m.id == inquiry.model), None)
    # A model on another topic would leak into the answer, and could end the search early.
    about = models_on_topic(request)
    hits = await _hits(app, bank, inquiry)
    if not (hits or about):
        return NoEvidence()
    await bank.set_directives(request.directives)
    await bank.set_models(request.models, about)
    for more in ("", replies.RETRY_PROMPT):
        if written:
            reply = await bank.write(written)
        else:
            query = replies.query(app, inquiry, _CITE, more)
            reply = await bank.reflect(query, inquiry.budget, about)
        if answer := _validate(inquiry, reply, hits):
            return answer
    if written:
        await bank.forget(written)
    return Ungrounded(hits or cited(" ".join(model.text for model in about)))


async def _hits(app: AppContext, bank: Bank, inquiry: Inquiry) -> tuple[int, ...]:
    """The ids of the records that bear on the inquiry, found without calling a model."""
    if inquiry.question:
        return await bank.recall(inquiry.question, inquiry.budget)
    latest = await history.find(app, inquiry.project, "", LATEST)
    return tuple(event.id for event in latest)


def _validate(inquiry: Inquiry, reply: BankReply, hits: tuple[int, ...]) -> Grounded | None:
    """The reply as a cited answer, or None if it is empty or not based on the records."""
    text = replies.cleaned(reply.text)
    named = cited(text)
    # Where its model names no fact, the server reports all that were fetched as used.
    if not text or not reply.records or not {*reply.records, *hits}.issuperset(named):
        return None
    records = named or reply.records
    if inquiry.model:
        # The embedded backend can answer only from a summary that cites.
        sources = "\n\n" + " ".join(f"[#{number}]" for number in records[:MAX_CITED])
        room = backend.MAX_MODEL - len(sources)
        text = (text if len(text) <= room else text[: room - 1] + "…") + sources
    return Grounded(text, records)
