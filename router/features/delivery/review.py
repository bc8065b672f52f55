"""Has a second agent judge an iteration's commit against the user's own words."""

from __future__ import annotations

import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import anyio
from pydantic import ValidationError

from relay import runs
from router.api import (
    AppContext,
    Breaker,
    Lane,
    Settings,
    SideRunner,
    Transaction,
    candidate_providers,
    events,
)
from router.features.delivery.message.store import DeliveryMessages
from router.features.delivery.notices import ReviewWaits
from router.features.delivery.store import Review, Scope, Verdict
from router.features.gates.changes import Finding
from router.features.spec import api as spec_kit

CODEX = "Codex (review)"  # its breaker's name
MAX_PATCH, MAX_MESSAGE = 200_000, 20_000  # characters
MAX_MESSAGES = 100
_SYSTEM_PROMPT = Path(__file__).with_name("review.md").read_text(encoding="utf-8")
_FENCED = re.compile(r"(?:\A|\n)```(?:json)?\s*\n(\{(?:(?!\n```).)*)\n```\s*\Z", re.S | re.I)


@dataclass(frozen=True)
class Reviewer:
    name: str
    routes: tuple[runs.Provider, ...]

    @property
    def spends_coding_quota(self) -> bool:
        return self.routes[0].agent == "claude"


def codex(settings: Settings) -> runs.Provider:
    return runs.Provider(CODEX, model=settings.review.model, agent="codex")


async def choose(app: AppContext, lane: Lane) -> Reviewer | None:
    """The lane's reviewer, or None if reviews are off."""
    settings, project = app.settings, app.settings.project(lane.project)
    wanted = settings.review.reviewer if project.reviewer == "auto" else project.reviewer
    # A project that names its providers has not named Codex.
    if wanted == "auto" and not project.providers:
        fault = await app.host_of(lane.project).probe_local(codex(settings))
        is_absent = isinstance(fault, runs.CannotRun) and fault.cause == "missing"
        wanted = "claude" if is_absent else "codex"
    if wanted == "codex":
        return Reviewer("Codex", (codex(settings),))
    names = candidate_providers(settings, lane)
    routes = tuple(settings.every_provider[name].route for name in names)
    return None if wanted == "off" else Reviewer("Claude", routes)


def key(lane: Lane, commit: str) -> str:
    return f"{lane.id}:{commit}"


async def run(
    app: AppContext,
    lane: Lane,
    reviewer: Reviewer,
    scope: Scope,
    commits: tuple[str, str],
    on_outage: Callable[[Transaction, Breaker], Awaitable[None]],
) -> Review | Finding | runs.ProviderDown:
    """Review the range `commits` in a separate worktree, so that the next request need not wait.

    A `Finding` or a `ProviderDown` says why there is no verdict.
    """
    host, (origin, head) = app.host_of(lane.project), commits
    schema = json.dumps(Verdict.model_json_schema())
    prompt = await _build_prompt(
        app, lane, scope, await host.repo.patch(lane.workspace.project, origin, head)
    )
    worktree = lane.workspace.at(head, f"review-{lane.id}")
    spec = runs.RunSpec(
        worktree.workdir,
        runs.Prompt(prompt),
        system=await _system_prompt(app, lane) + schema,
        schema=schema,
        stall_after=app.settings.claude.stall_after,
        max_seconds=app.settings.review.max_run,
    )
    try:
        await host.open_workspace(worktree)
        spec = replace(spec, project_config=await host.copy_project_config(worktree, False))
        on_delay = partial(_show_next_try, lane)
        outcome = await SideRunner(app, lane, reviewer.routes, on_outage, on_delay).run(spec)
    finally:
        with anyio.CancelScope(shield=True):
            await host.close_workspace(worktree)
    match outcome:
        case runs.Answered(text) if verdict := parse(text):
            return Review(key(lane, head), reviewer.name, verdict, text)
        case runs.Answered(text) | runs.Asked(lead=text):
            return Finding("unreadable", text)
        case runs.CannotRun("missing", command):
            return Finding("no_reviewer", command)
        case runs.ProviderDown():  # one that only the user can fix
            return outcome
        case (
            runs.Failed(cause, detail)
            | runs.CannotRun(cause, detail)
            | runs.Rejected(cause, detail)
        ):
            return Finding("reviewer_failed", detail or cause)
    return Finding("reviewer_failed", repr(outcome))


async def _show_next_try(lane: Lane, tx: Transaction, state: Breaker) -> None:
    """Correct the time in the delivery's message, if that says that the review waits."""
    edit_key = (await DeliveryMessages(tx).of(lane.id)).edit_key
    posted = await tx.outbox.by_edit_key(edit_key)
    if posted and isinstance(posted.revised or posted.notice, ReviewWaits):
        await tx.outbox.revise_each(edit_key, retry_at=state.retry_at)


def parse(text: str) -> Verdict | None:
    """Read the verdict from the whole reply, or from a code block that ends it, and no other."""
    fenced = _FENCED.search(text)
    try:
        return Verdict.model_validate_json(fenced[1] if fenced else text)
    except ValidationError:
        return None


async def _system_prompt(app: AppContext, lane: Lane) -> str:
    """The reviewer's instructions, which name the iteration's documents."""
    if specs := await spec_kit.documents(app, lane):
        documents = ", then ".join(f"`{path}`" for path in specs)
        standard = "those three of spec-kit's must be accurate, and no others are required"
    else:
        documents = f"`features/{lane.name}/REQ.md`, then `DF.md`"
        standard = "REQ.md and DF.md must be accurate, and REQUIREMENTS.md and DESIGN.md up to date"
    return _SYSTEM_PROMPT.format(documents=documents, standard=standard)


async def _build_prompt(app: AppContext, lane: Lane, scope: Scope, patch: str) -> str:
    """The user's requests, questions and answers, Claude's summary, and the diff."""
    async with app.store.transaction() as tx:
        logged = await tx.events.for_model(
            lane.id, (events.RequestSent, events.QuestionPut, events.QuestionAnswered), MAX_MESSAGES
        )
    messages = [
        (event.tag, _truncate(event.text, MAX_MESSAGE))
        for event in logged
        if event.id > scope.first_event
        and event.event != events.RequestSent(event.text, by="router")
    ]
    claim = ("delivery", f"Tier {scope.tier}. {scope.summary}")
    items = (*messages, claim, ("diff", _truncate(patch, MAX_PATCH)))
    return "\n".join(f"<{tag}>\n{text}\n</{tag}>" for tag, text in items)


def _truncate(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}\n[cut here: read the files]"
