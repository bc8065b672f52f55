"""Puts the settings of an edited config file in force."""

from __future__ import annotations

from router.configuration import overrides
from router.execution.providers import probes
from router.model.notices import Notice
from router.model.settings import Settings
from router.outbound.default_channel import channel_for_news
from router.runtime.context import AppContext


async def reconfigure(app: AppContext, configured: Settings, notice: Notice | None) -> None:
    """Use `configured` as the file's settings from now on, and post `notice`."""
    async with app.store.transaction() as tx:
        before, app.configured = app.configured, configured
        tx.on_rollback.append(lambda: setattr(app, "configured", before))
        if notice and (place := await channel_for_news(configured, tx)):
            await tx.outbox.add(place, notice)
        await overrides.apply(app, tx)
        for name, provider in configured.every_provider.items():
            if provider != before.every_provider.get(name):
                await probes.require_probe(tx, name)
    # A higher limit may let a task start, although no row has changed.
    app.store.changed.notify()
    app.store.rescheduled.notify()
