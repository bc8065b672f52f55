"""How the rules attach to the router."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import partial

from router.calls import Call, Command
from router.core import Core
from router.features import AgentTool, Feature
from router.rules import commands, corrections, life, scanning, transfers
from router.rules.enforcing import Enforcer
from router.rules.library import EXPIRED, Library
from router.scheduler import Job


def feature(library: Library) -> Feature:
    verbs = (*commands.CHOICES, "veto", "right")
    return Feature(
        commands=(
            _command("remember", partial(commands.remember, library, "soft")),
            _command("monitor", partial(commands.remember, library, "monitor")),
            _command("rules", partial(commands.rules, library)),
            Command("scan", ("!scan",), partial(scanning.on_command, library), needs="project"),
            Command("export", ("!export",), partial(transfers.export, library), needs="project"),
            Command(
                "import",
                ("!import",),
                partial(transfers.take_in, library),
                needs="project",
                carries_files=True,
            ),
        ),
        buttons={f"rule_{verb}": partial(commands.on_press, library) for verb in verbs},
        tools=[
            AgentTool(
                "propose_rule",
                "Record that the user has corrected how you work, so that it becomes a rule.",
                corrections.Correction,
                partial(corrections.propose, library),
            )
        ],
        jobs=[
            Job("rules.expire", lambda last: last + 3600, partial(_expire, library)),
            Job("rules.scan", lambda last: last + 7 * life.DAY, partial(scanning.weekly, library)),
        ],
        instructions=partial(corrections.instructions, library),
        guard=Enforcer(library).guard,
    )


def _command(name: str, handle: Callable[[Call], Awaitable[None]]) -> Command:
    return Command(name, (f"!{name}",), handle, "text", "project")


async def _expire(library: Library, core: Core) -> None:
    library.refresh()
    for rule in list(library.rules.values()):
        if 0 < rule.front.expires_at <= core.clock.now():
            library.retire(rule, EXPIRED)
