"""Builds the `RunSpec` of a task's run: its prompts, provider, permissions and tools."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from relay.runs import Prompt, RunSpec, Sandbox, Tool
from router.execution import approvals, prompts
from router.execution.instructions import fixed, updates
from router.execution.instructions.store import SessionPrompt, SessionPrompts
from router.execution.permissions import grants, services
from router.execution.permissions.store import for_lane, for_task
from router.execution.providers import selection
from router.execution.setup import waiting
from router.model.events import ContentLeftOut
from router.model.instructions import PromptSection
from router.model.records import Lane, Task
from router.runtime.context import AppContext
from router.runtime.feature import AgentTool, Feature
from router.store.database import Transaction

log = logging.getLogger(__name__)


def tools_for(features: Sequence[Feature], lane: Lane) -> dict[str, AgentTool[Any]]:
    """The tools that are offered in this lane, by name."""
    return {t.name: t for feature in features for t in feature.tools if t.offered(lane)}


async def instructions(
    app: AppContext, features: Sequence[Feature], lane: Lane
) -> list[PromptSection]:
    """The lane's instructions as they are now. A feature that raises is logged and left out."""
    setup = PromptSection("setup", app.mask(waiting.instructions(app.settings, lane)))
    sections = [*prompts.opening(lane), setup]
    for source in filter(None, (feature.instructions for feature in features)):
        try:
            sections += await source(app, lane)
        except Exception:
            log.exception("a section of the system prompt is left out")
    return [section for section in sections if section.text]


async def session_prompt(
    features: Sequence[Feature], tx: Transaction, lane: Lane, sections: Sequence[PromptSection]
) -> tuple[SessionPrompt, SessionPrompt | None]:
    """The system prompt and tools of the lane's next run, and of its last. It stores nothing."""
    tools = tuple(tool.definition for tool in tools_for(features, lane).values())
    stored = await SessionPrompts(tx).find(lane.id) if lane.session else None
    return fixed.revised(stored, SessionPrompt(lane.id, tuple(sections), tools)), stored


async def build(
    app: AppContext,
    features: Sequence[Feature],
    tx: Transaction,
    lane: Lane,
    task: Task,
    sections: list[PromptSection],
    *,
    sandboxed: bool,
) -> RunSpec:
    """The spec of the task's next run. `sections` comes from `instructions`."""
    prompt = task.prompt
    if lane.session is None:
        # Stored, because every later run of the session must be given the same system prompt.
        lane = await tx.lanes.update(lane, handoff=await handoff(tx, lane, task))
        prompt = prompts.for_new_session(task)
        background = await _background(app, features, tx, lane, task)
        prompt = replace(prompt, context=(*prompt.context, *background))
    given, stored = await session_prompt(features, tx, lane, sections)
    if given != stored:
        await SessionPrompts(tx).put(given)
    spec = await for_process(app, features, tx, lane, task, task.provider, sandboxed=sandboxed)
    return replace(
        spec,
        prompt=prompt,
        maybe_sent=task.sent and not lane.cut,
        system=prompts.system(given.sections, lane.handoff),
        update=updates.update(given.changes),
        tools=given.tools,
    )


async def expected_tools(
    features: Sequence[Feature], tx: Transaction, lane: Lane
) -> tuple[Tool, ...]:
    """The tools of the lane's next run, unless its instructions are about to change them."""
    stored = await SessionPrompts(tx).find(lane.id)
    given, _ = await session_prompt(features, tx, lane, stored.sections if stored else ())
    return given.tools


async def for_process(
    app: AppContext,
    features: Sequence[Feature],
    tx: Transaction,
    lane: Lane,
    task: Task | None,
    provider: str,
    *,
    sandboxed: bool,
) -> RunSpec:
    """The part of the spec that is known before the request is. It stores nothing."""
    claude = app.settings.claude
    granted = await (for_task(tx, task) if task else for_lane(tx, lane))
    planning = task.planning if task else None
    rules = (*claude.allowed_tools, *grants.values(granted, "rule"))
    ports = (
        *grants.values(granted, "service"),
        *await services.of_features(app, features, tx, lane),
    )
    sandbox = Sandbox(lane.workspace, grants.values(granted, "host"), ports) if sandboxed else None
    return RunSpec(
        cwd=lane.workspace.workdir,
        prompt=Prompt(""),
        provider=selection.provider_route(app.settings, lane, provider),
        session=lane.cut.session if lane.cut else lane.session,
        resume_at=lane.cut.at if lane.cut else "",
        mode=approvals.permission_mode(app.settings.permission_mode(lane.project), planning),
        read_only=lane.is_chat,
        allowed=grants.without_local_domains(rules) if sandboxed else rules,
        extra_dirs=(lane.workspace.files,),
        guarded=True,  # the write gate needs it, even if no feature has a guard
        plugin_dirs=tuple(map(str, claude.plugin_dirs)),
        stall_after=claude.stall_after,
        max_seconds=claude.max_run,
        linger=claude.linger,
        sandbox=sandbox,
    )


async def handoff(tx: Transaction, lane: Lane, task: Task) -> str:
    """A summary of the lane's latest events, for a new session's system prompt."""
    past = await tx.events.for_model(lane.id, prompts.HANDOFF_KINDS, prompts.HANDOFF_ITEMS)
    return prompts.handoff(past, task)


async def _background(
    app: AppContext, features: Sequence[Feature], tx: Transaction, lane: Lane, task: Task
) -> list[str]:
    """What the features tell a new session, along with its first request.

    Nothing, after a provider has rejected what a session began with: it may have been this.
    """
    left_out = await tx.events.latest(lane.id, [ContentLeftOut], 1)
    if task.rejection or any(one.data["what"] in ("request", "handoff", "all") for one in left_out):
        return []
    sources = filter(None, (feature.at_session_start for feature in features))
    return [text for source in sources if (text := await source(app, tx, lane, task))]
