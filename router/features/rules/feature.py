"""Registers the rules feature's commands, buttons, tool, periodic work and guard."""

from __future__ import annotations

from functools import partial

from router.api import DAY, AgentTool, AppContext, Command, Feature, Periodic, events
from router.features.rules import commands, correction_log, corrections
from router.features.rules.buttons import buttons
from router.features.rules.enforcement import blocks, false_alarms, prompt
from router.features.rules.enforcement.enforcer import Enforcer
from router.features.rules.importing import scanning, transfers
from router.features.rules.library import EXPIRED, Library
from router.features.rules.store import Blocks, Drafts, Obligations


def feature(library: Library) -> Feature:
    def command(name: str, handler: commands.Handler) -> Command:
        handle = partial(commands.answer, handler, library)
        return Command(name, (f"!{name}",), handle, "text", "project")

    return Feature(
        waiting=lambda tx: Drafts(tx).waiting_items(),
        commands=(
            command("remember", partial(commands.remember, "soft")),
            command("monitor", partial(commands.remember, "monitor")),
            command("rules", commands.rules),
            false_alarms.command(library),
            Command("scan", ("!scan",), partial(scanning.on_command, library), needs="project"),
            Command("export", ("!export",), partial(transfers.on_export, library), needs="project"),
            Command(
                "import",
                ("!import",),
                partial(transfers.on_import, library),
                needs="project",
                carries_files=True,
            ),
        ),
        buttons=buttons(library),
        tools=[
            AgentTool(
                "propose_rule",
                "Record that the user has corrected how you work, so that it becomes a rule.",
                corrections.Correction,
                partial(corrections.propose, library),
                is_deferred=True,
            )
        ],
        periodic=[
            Periodic("rules.expire", lambda _, last: last + 3600, partial(_expire, library)),
            Periodic(
                "rules.scan", lambda _, last: last + 7 * DAY, partial(scanning.weekly, library)
            ),
        ],
        workers=[partial(correction_log.serve, library.root)],
        instructions=partial(prompt.instructions, library),
        guard=Enforcer(library).guard,
    )


async def _expire(library: Library, app: AppContext) -> None:
    """Retire expired rules, and restore those that expired only because the clock was ahead."""
    async with app.store.transaction() as tx:
        await Obligations(tx).drop_finished()
        await Blocks(tx).drop_before(tx.now - blocks.LIFETIME)
        library.refresh()
        for rule in list(library.rules.values()):
            if rule.has_expired(tx.now):
                file = library.retire(rule, EXPIRED, tx.files)
                await tx.events.add(events.RuleExpired(file.name, rule.folder))
        premature = [record.event for record in await tx.events.in_future(events.RuleExpired)]
        folders = {e.text: e.folder for e in premature if isinstance(e, events.RuleExpired)}
        for name, folder in folders.items():
            library.restore_unexpired(name, str(folder), tx.now, tx.files)
