"""Answers queued `!reflect` inquiries. Answers are saved to files, never added to the history."""

from __future__ import annotations

import json
import logging
from dataclasses import asdict, replace
from pathlib import Path

from relay.host import HostError
from router.api import AppContext, Breaker, Files, KeyedWorkerPool, Notice, Transaction
from router.features.memory import erasure, history, search_terms
from router.features.memory.backend import (
    Backend,
    BackendDownError,
    Grounded,
    NoEvidence,
    Reflection,
    ReflectionRequest,
    Unanswered,
    Ungrounded,
)
from router.features.memory.embedded import Embedded, is_about
from router.features.memory.hindsight.notices import ServerProblem
from router.features.memory.notices import Found, HistoryRecord, MemoryNote, Reflected, ReflectWaits
from router.features.memory.store import Directives, Inquiries, Inquiry, MentalModel, MentalModels

log = logging.getLogger(__name__)

MONTH, SUGGEST_AFTER = 30 * 86400, 3
MAX_SOURCES = 10


class Reflector:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    async def serve(self, app: AppContext) -> None:
        async def due() -> list[int]:
            async with app.store.transaction() as tx:
                return [inquiry.id for inquiry in await Inquiries(tx).waiting()]

        async def work(number: int) -> None:
            async def is_closed() -> bool:
                async with app.store.transaction() as tx:
                    return not (await Inquiries(tx).get(number)).open

            if not await is_closed():
                await app.store.changed.unless(is_closed, self._answer(app, number))

        await KeyedWorkerPool(app.store.changed, due, work).serve()

    async def doing(self, tx: Transaction, lane: int) -> str:
        is_busy = any(inquiry.lane == lane for inquiry in await Inquiries(tx).waiting())
        return "reflecting" if is_busy else ""

    async def stop(self, tx: Transaction, lane: int) -> int:
        waiting = [inquiry for inquiry in await Inquiries(tx).waiting() if inquiry.lane == lane]
        for inquiry in waiting:
            await Inquiries(tx).update(inquiry, open=False)
        return len(waiting)

    async def _answer(self, app: AppContext, number: int) -> None:
        async def on_outage(tx: Transaction, state: Breaker) -> None:
            assert state.fault
            notice = ReflectWaits(state.id, state.fault.message, state.retry_at)
            if not await tx.outbox.by_edit_key(edit_key := f"reflect:{number}:{state.id}"):
                await tx.outbox.add(inquiry.place, notice, edit_key=edit_key)

        async def on_delay(tx: Transaction, state: Breaker) -> None:
            await tx.outbox.revise_each(f"reflect:{number}:{state.id}", retry_at=state.retry_at)

        async with app.store.transaction() as tx:
            inquiry = await Inquiries(tx).get(number)
            models = await MentalModels(tx).of(inquiry.project)
            erased_upto = await tx.marks.get(erasure.CURSOR)
            request = ReflectionRequest(
                inquiry, await Directives(tx).of(inquiry.project), models, on_outage, on_delay
            )
        latest = await history.find(app, inquiry.project, "", 1)
        found, problem = await self._reflect(app, request)
        async with app.store.transaction() as tx:
            if not (await Inquiries(tx).get(number)).open:
                return
            await Inquiries(tx).update(inquiry, open=False)
            model = await MentalModels(tx).find(inquiry.model or 0)  # it may have been removed
            if model and latest and isinstance(found, Grounded):
                await MentalModels(tx).update(model, text=app.mask(found.text), upto=latest[0].id)
                # It may cite a message that was deleted meanwhile, so those deletions are redone.
                await tx.marks.set(erasure.CURSOR, erased_upto)
            answered = inquiry if model else replace(inquiry, model=None)
            notice = await _notice(app, tx, answered, found, problem)
            await tx.outbox.add(inquiry.place, notice, inquiry.user)
            if isinstance(found, Grounded) and await _is_asked_often(tx, inquiry, models):
                command = f"!mental add {' '.join(app.mask(inquiry.question).split())[:100]}"
                await tx.outbox.add(inquiry.place, MemoryNote("suggest_model", command))

    async def _reflect(
        self, app: AppContext, request: ReflectionRequest
    ) -> tuple[Reflection, ServerProblem | None]:
        """The backend's result, and the reason if the embedded one had to answer in its place."""
        problem = None
        try:
            try:
                return await self._backend.reflect(app, request), None
            except BackendDownError as error:
                log.warning("the memory backend is down: %s", error)
                problem = error.problem
                return await Embedded().reflect(app, request), problem
        except HostError as error:
            return Unanswered(str(error)), problem
        except Exception as error:
            log.exception("a reflection failed")
            return Unanswered(repr(error)), problem


async def _notice(
    app: AppContext,
    tx: Transaction,
    inquiry: Inquiry,
    found: Reflection,
    problem: ServerProblem | None,
) -> Notice:
    is_down = problem is not None
    if isinstance(found, NoEvidence):
        return MemoryNote("no_evidence", backend_down=is_down, problem=problem)
    if isinstance(found, Unanswered):
        return MemoryNote("failed", found.detail, is_down, problem)
    events = [event for number in found.records if (event := await tx.events.find(number))]
    records = await history.to_records(
        app, tx, events, search_terms.subject(inquiry.question), history.EXCERPT
    )
    if isinstance(found, Ungrounded):
        return Found("ungrounded", records[:MAX_SOURCES], is_down, problem, found.bank_sources)
    folder = app.settings.state_dir / "reflections"
    saved = _save(tx.files, folder, app.mask(inquiry), app.mask(found), records)
    return Reflected(
        found.text,
        found.sections,
        records[:MAX_SOURCES],
        saved,
        is_down,
        inquiry.model,
        found.coverage,
        problem,
        found.bank_sources,
    )


def _save(
    files: Files,
    folder: Path,
    inquiry: Inquiry,
    found: Grounded,
    records: tuple[HistoryRecord, ...],
) -> str:
    """Write the reflection as Markdown and JSON. Returns its relative path, or empty on failure."""
    path = folder / f"{inquiry.id:05}-{inquiry.template}.md"
    sections = (
        f"## {name}\n\n" + "\n".join(f"- {i}" for i in items)
        for name, items in found.sections.items()
    )
    sources = "\n".join(
        f"- [#{record.id}] {record.kind} {record.iteration}: {record.text}" for record in records
    )
    from_bank = "\n".join(f"- Hindsight {s.kind} {s.id}: {s.text}" for s in found.bank_sources)
    title = f"# {inquiry.project}: {' '.join(inquiry.question.split()) or inquiry.template}"
    asked = {
        name: getattr(inquiry, name) for name in ("project", "question", "template", "budget", "at")
    }
    whole = asked | {
        "text": found.text,
        "sections": found.sections,
        "coverage": found.coverage and asdict(found.coverage),
        "sources": [asdict(r) for r in records],
        "bank_sources": [asdict(source) for source in found.bank_sources],
    }
    read = f"Records read: {seen.read} of {seen.total}." if (seen := found.coverage) else ""
    try:
        parts = filter(None, (title, found.text, *sections, "## Sources", read, sources, from_bank))
        files.write(path, ("\n\n".join(parts) + "\n").encode())
        files.write(
            path.with_suffix(".json"), json.dumps(whole, ensure_ascii=False, indent=1).encode()
        )
    except OSError as error:  # the answer is still posted
        log.warning("a reflection was not saved: %s", error)
        return ""
    return f"{folder.name}/{path.name}"


async def _is_asked_often(tx: Transaction, inquiry: Inquiry, models: list[MentalModel]) -> bool:
    """Whether this topic has just been asked about often enough to suggest a mental model."""
    if inquiry.model or any(is_about(model, inquiry.question) for model in models):
        return False
    topic = MentalModel(inquiry.project, inquiry.question)
    earlier = await Inquiries(tx).since(inquiry.project, tx.now - MONTH)
    return sum(is_about(topic, i.question) for i in earlier if i.id <= inquiry.id) == SUGGEST_AFTER
