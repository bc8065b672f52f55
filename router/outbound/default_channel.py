"""Chooses the channel for a notice that answers no request."""

from __future__ import annotations

from router.model.settings import Settings
from router.store.database import Transaction


async def channel_for_news(settings: Settings, tx: Transaction, project: str = "") -> int | None:
    """The configured channel; else the project's; else the one that was used last."""
    return settings.observe.channel or await tx.bindings.default_channel(project)
