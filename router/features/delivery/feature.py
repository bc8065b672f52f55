"""Registers delivery's commands, tool, workers and contract with the router."""

from __future__ import annotations

from pathlib import Path

from router.api import AppContext, Feature, Lane, PromptSection
from router.features.delivery import (
    base_branch,
    commands,
    pending_actions,
    post_task,
    waiting,
    worker,
)
from router.features.delivery.message import drawing

CONTRACT = Path(__file__).with_name("contract.md")


async def _contract(app: AppContext, lane: Lane) -> list[PromptSection]:
    if lane.is_chat:
        return []
    project = app.settings.project(lane.project)
    file = project.contract or CONTRACT
    text = file.read_text(encoding="utf-8-sig").replace("{iteration}", lane.name).strip()
    # A guess such as `npm test` may watch for ever, where the project's own command ends.
    tests = app.mask(project.smoke_check)
    hint = [PromptSection("tests", f"A merge runs the tests with: {tests}")] if tests else []
    return [PromptSection("contract", text), *hint]


DELIVERY = Feature(
    commands=commands.COMMANDS,
    buttons=commands.BUTTONS,
    tools=[commands.DELIVER],
    workers=[
        worker.serve,
        drawing.serve,
        post_task.follow_events,
        post_task.remove_subagent_worktrees,
    ],
    instructions=_contract,
    explain_workspace=base_branch.ask_if_missing,
    waiting=waiting.waiting_items,
    background_work=pending_actions.DeliveryWork(),
)
