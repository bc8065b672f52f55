"""Finds a base's remote and its forge, and fetches from it."""

from __future__ import annotations

from dataclasses import replace

from relay.forges.base import Forge, ForgeRefusal, ForgeRefusedError
from relay.host import Host, HostError
from relay.repo import RemoteLogin, Upstream
from router.api import AppContext, Lane
from router.features.delivery.upstream import fetching
from router.features.gates.changes import Finding

FETCH_LIMIT = 120  # seconds
TOKEN_REFUSALS = (ForgeRefusal.NO_TOKEN, ForgeRefusal.BAD_TOKEN)


class FetchError(HostError):
    """The remote could not be reached, so the step is retried."""


async def forge_at(app: AppContext, host: Host, path: str, base: str) -> Forge | None:
    """The forge that the base is pushed to, unless it is fetched from elsewhere, as in a fork."""
    if not (push := await host.repo.push_of(path, base)):
        return None
    upstream = await host.repo.upstream(path, base)
    if upstream and upstream.remote != push.remote:
        return None
    return app.forges.find(push.url)


async def forge_of(app: AppContext, lane: Lane, base: str) -> Forge | None:
    return await forge_at(app, app.host_of(lane.project), lane.workspace.project, base)


async def login_to(forge: Forge | None) -> RemoteLogin | None:
    return RemoteLogin(forge.url, await forge.token()) if forge else None


def refusal(error: ForgeRefusedError, forge: Forge) -> Finding:
    detail = forge.token_env if error.reason in TOKEN_REFUSALS else str(error)
    return Finding(f"forge_{error.reason}", detail)


async def fetch(app: AppContext, lane: Lane, base: str) -> Upstream:
    on_base = replace(lane, workspace=replace(lane.workspace, base=base))
    found = await fetching.fetch(app, on_base, FETCH_LIMIT)
    if found is None:
        raise HostError(f"{base} tracks no remote branch. Set one with `git branch -u`.")
    if found.fault or not found.commit:
        raise (FetchError if found.fault == "failed" else HostError)(found.detail or found.name)
    return found


async def base_tip(app: AppContext, lane: Lane, base: str) -> str:
    """Where the base is on the remote now."""
    return (await fetch(app, lane, base)).commit


async def catch_up(app: AppContext, lane: Lane, base: str, commit: str) -> None:
    """Fast-forward the local base until it has `commit`, or raise `HostError`."""
    repo, path = app.host_of(lane.project).repo, lane.workspace.project
    known = await repo.upstream(path, base)
    if not (known and known.commit and await repo.contains(path, known.commit, commit)):
        known = await fetch(app, lane, base)
    await repo.catch_up_base(path, base)
    if not await repo.contains(path, await repo.tip(path, base), commit):
        why = "they have diverged" if known.has_diverged else f"it lacks {commit[:7]}"
        raise HostError(f"{base} cannot be fast-forwarded to {known.name}: {why}.")
