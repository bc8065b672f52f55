"""How delivery attaches to the router."""

from __future__ import annotations

from pathlib import Path

from router.core import Core
from router.delivery import aftercare, commands, flow, wishes
from router.features import Feature
from router.records import Lane

CONTRACT = Path(__file__).with_name("contract.md")


async def _contract(core: Core, lane: Lane) -> str:
    if lane.is_chat:
        return ""
    file = core.settings.project(lane.project).contract or CONTRACT
    return file.read_text(encoding="utf-8-sig").replace("{iteration}", lane.name).strip()


DELIVERY = Feature(
    commands=commands.COMMANDS,
    buttons=commands.BUTTONS,
    tools=[commands.DELIVER],
    workers=[flow.serve, aftercare.follow_events, aftercare.clear_swarms],
    instructions=_contract,
    allowed=("Bash(git merge worktree-agent-*)",),
    errands=wishes.Errands(),
)
