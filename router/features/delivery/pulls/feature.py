"""Registers the command, the worker and the hooks of pull requests with the router."""

from __future__ import annotations

from relay.host import HostError
from router.api import AppContext, Feature, Notice
from router.features.delivery.pulls import commands, remote, status, worker
from router.features.delivery.pulls.notices import PullsOffered


async def _offer(app: AppContext, project: str, path: str) -> Notice | None:
    """Offer pull requests when a project is bound, if its remote's forge is known."""
    settings, host = app.settings.project(project), app.host_of(project, wait=False)
    if "landing" in settings.model_fields_set or not settings.worktree:
        return None
    try:
        base = settings.base or (await host.project_info(path)).base
        forge = await remote.forge_at(app, host, path, base) if base else None
    except HostError:  # the binding itself has worked
        return None
    return PullsOffered(forge.url) if forge else None


PULLS = Feature(
    commands=[commands.COMMAND],
    buttons=commands.BUTTONS,
    workers=[worker.serve],
    waiting=status.waiting_items,
    background_work=commands.PullWork(),
    keeps_open=status.is_open,
    at_binding=_offer,
    at_abandoning=commands.left_open,
)
