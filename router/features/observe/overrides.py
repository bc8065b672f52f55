"""Settings changed by approved proposals. They override the config file, which is not edited."""

from __future__ import annotations

import json
from typing import Literal

from pydantic import ValidationError

from router.api import (
    AppContext,
    MessageContext,
    Misused,
    Section,
    Settings,
    Subcommand,
    Subcommands,
    Transaction,
    channel_for_news,
    grammar,
    stored,
)
from router.features.gates.changes import Check, Finding
from router.features.observe.notices import OverrideEnded, OverrideList
from router.features.observe.store import Override, Overrides
from router.features.proposals import api as proposals
from router.features.proposals.proposal import Proposal


def value_of(settings: Settings, key: str) -> str:
    section, name = key.split(".")
    return str(getattr(settings, section).model_dump()[name])


def with_value(settings: Settings, key: str, value: str) -> Settings | None:
    """A copy of `settings` with one value changed, or None if that value is not valid."""
    section, name = key.split(".")
    before: Section = getattr(settings, section)
    try:
        after = before.model_validate(before.model_dump() | {name: value})
    except ValidationError:
        return None
    return settings.model_copy(update={section: after})


async def restore(app: AppContext) -> None:
    """Apply the stored overrides at start-up."""
    async with app.store.transaction() as tx:
        await _apply_overrides(app, tx)


async def _apply_overrides(app: AppContext, tx: Transaction) -> None:
    """Rebuild `app.settings`. An override ends if the user has since edited its key."""
    settings = app.configured
    for override in await Overrides(tx).all():
        is_edited = value_of(app.configured, override.id) != override.configured
        if is_edited or (after := with_value(settings, override.id, override.value)) is None:
            await _end_override(app, tx, override, "edited", await channel_for_news(settings, tx))
        else:
            settings = after
    app.settings = settings


async def _end_override(
    app: AppContext,
    tx: Transaction,
    override: Override,
    why: Literal["edited", "dropped"],
    place: int | None,
) -> None:
    await Overrides(tx).delete(override.id)
    await proposals.lapse(tx, override.proposal)
    if place:
        await tx.outbox.add(
            place, OverrideEnded(why, override.id, value_of(app.configured, override.id))
        )


async def on_command(ctx: MessageContext) -> None:
    """`!overrides` lists them, and `!overrides drop KEY` ends one."""
    subcommand = Subcommands(alone=("",), with_name=("drop",)).parse(ctx.argument)
    place = ctx.message.place
    async with ctx.mark_handled() as tx:
        current = await Overrides(tx).all()
        named = [one for one in current if subcommand == Subcommand("drop", grammar.key(one.id))]
        if named:
            await _end_override(ctx.app, tx, named[0], "dropped", place)
            await _apply_overrides(ctx.app, tx)
        elif subcommand == Subcommand(""):
            await tx.outbox.add(place, OverrideList(tuple(current)))
        else:
            await tx.outbox.add(place, Misused("overrides"))


class SettingChange:
    """The proposal action that changes the setting `key` from `old` to `new`."""

    async def snapshot(self, app: AppContext, proposal: Proposal) -> str:
        async with app.store.transaction() as tx:
            before = await Overrides(tx).find(proposal.change["key"])
        return json.dumps(stored.dump(before)) if before else ""

    async def load(self, app: AppContext, proposal: Proposal) -> Check:
        fits = value_of(app.settings, proposal.change["key"]) == proposal.change["old"]
        return Check("passed") if fits else Check("failed", Finding("outdated"))

    async def smoke(self, app: AppContext, proposal: Proposal) -> Check:
        is_valid = with_value(app.settings, proposal.change["key"], proposal.change["new"])
        return Check("passed") if is_valid else Check("failed", Finding("outdated"))

    async def apply(self, app: AppContext, proposal: Proposal) -> None:
        key, value = proposal.change["key"], proposal.change["new"]
        async with app.store.transaction() as tx:
            await Overrides(tx).put(
                Override(key, value, value_of(app.configured, key), proposal.id)
            )
            await _apply_overrides(app, tx)

    async def undo(self, app: AppContext, proposal: Proposal, snapshot: str) -> None:
        async with app.store.transaction() as tx:
            current = await Overrides(tx).find(proposal.change["key"])
            if current and current.proposal == proposal.id:
                await Overrides(tx).delete(current.id)
                if snapshot:
                    await Overrides(tx).put(Override(**json.loads(snapshot)))
                await _apply_overrides(app, tx)
