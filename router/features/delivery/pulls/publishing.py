"""Pushes a checked commit, and opens its pull request or brings that up to date."""

from __future__ import annotations

from relay.forges.base import Forge, PullRequest, PullState
from relay.repo import Outgoing, Push, PushRefusal, SecretPlace
from router.api import learn_secrets
from router.features.delivery.pulls import description, prompts, remote, watching
from router.features.delivery.pulls.step import BlockedError, Step
from router.features.delivery.pulls.store import Pulls
from router.features.gates.changes import Finding

MAX_LISTED = 20  # files in a finding
FIRST_POLL = 10  # seconds after a push, unless the forge is polled more often than that


async def publish(step: Step, forge: Forge) -> None:
    """Safe to repeat: after a crash it finds the pull request that it had opened."""
    app, lane = step.app, step.lane
    upstream = await app.host_of(lane.project).repo.upstream(lane.workspace.project, step.pull.base)
    if upstream is None:
        raise BlockedError(Finding("pull_no_upstream", step.pull.base))
    target = upstream.remote_ref.removeprefix("refs/heads/")
    found = await find_existing(step, forge, target)
    async with step.transaction() as tx:
        await step.save(tx, target=step.pull.target or target)
        if found:
            await step.save(tx, number=found.number, url=found.url)
    if found and await watching.end_if_over(step, found):
        return
    await _push(step, forge, Push(step.pull.head, upstream.remote, step.pull.branch, target), found)
    async with step.transaction() as tx:
        title, text = await description.write(app, tx, lane, step.pull, step.change)
    if found:
        current = (await forge.pull(found.number)).text  # again, since a push can take minutes
        if (new := description.updated(current, text)) != current:
            await forge.edit_pull(found.number, new)
    else:
        found = await forge.open_pull(step.pull.branch, target, title, text)
    async with step.transaction() as tx:
        await step.save(tx, number=found.number, url=found.url, step="open", remark=None)
        await step.save(tx, outages=0, wake_at=tx.now + min(forge.poll, FIRST_POLL))


async def push_only(step: Step) -> None:
    """For a remote whose forge is not known: the user opens the pull request."""
    pull, repo = step.pull, step.app.host_of(step.lane.project).repo
    if not (usual := await repo.push_of(step.lane.workspace.project, pull.base)):
        raise BlockedError(Finding("pull_no_remote"))
    await _push(step, None, Push(pull.head, usual.remote, pull.branch, usual.branch), None)
    async with step.transaction() as tx:
        await step.save(tx, step="pushed", remark=None, outages=0)
        await step.announce(tx)


async def find_existing(step: Step, forge: Forge, target: str) -> PullRequest | None:
    """Its pull request, if it has one. That may have been opened just before a crash."""
    pull = step.pull
    if pull.number:
        return await forge.pull(pull.number)
    found = await forge.find_pull(pull.branch, target)
    if found is None or found.state is PullState.OPEN:
        return found
    async with step.transaction() as tx:
        known = {one.number for one in await Pulls(tx).of_lane(pull.lane)}
    return found if found.head == pull.head and found.number not in known else None


async def _push(step: Step, forge: Forge | None, push: Push, found: PullRequest | None) -> None:
    app, lane = step.app, step.lane
    repo, path = app.host_of(lane.project).repo, lane.workspace.project
    tip = push.commit if step.pull.reverts else await repo.tip(path, lane.workspace.branch)
    if not await repo.contains(path, tip, push.commit):
        raise BlockedError(Finding("pull_undone"))
    login = await remote.login_to(forge)
    await learn_secrets(app, lane.project, lane.workspace)
    outgoing = await repo.outgoing(path, push, app.mask.known, login)
    if isinstance(outgoing, PushRefusal):
        raise _error_for(outgoing, found)
    _check(outgoing, is_confirmed=step.pull.ci_confirmed == push.commit)
    async with step.transaction():  # the user may have cancelled it meanwhile
        pass
    if refusal := await repo.push(path, outgoing, login):
        raise _error_for(refusal, found)


def _check(outgoing: Outgoing, *, is_confirmed: bool) -> None:
    if outgoing.secrets:
        places = "\n".join(map(_place, outgoing.secrets[:MAX_LISTED]))
        raise BlockedError(Finding("pull_secret", places, prompts.REWRITE_COMMITS))
    risky = (*outgoing.ci_files[:MAX_LISTED], *map(_place, outgoing.suspects[:MAX_LISTED]))
    if risky and not is_confirmed:
        raise BlockedError(Finding("pull_ci_files", "\n".join(risky)))


def _place(place: SecretPlace) -> str:
    return f"{place.commit[:7]} {place.kind} {place.path}".strip()


def _error_for(refusal: PushRefusal, found: PullRequest | None) -> Exception:
    match refusal.why:
        case "unreachable":
            return remote.FetchError(refusal.detail)
        case "no_remote":
            return BlockedError(Finding("pull_no_remote"))
        case "moved":
            advice = prompts.MERGE_IN.format(found.head) if found else ""
            return BlockedError(Finding("pull_branch_moved", found.head if found else "", advice))
        case "hook":
            return BlockedError(Finding("pull_hook", refusal.detail, prompts.PASS_HOOK))
        case "login":
            return BlockedError(Finding("pull_login", refusal.detail))
    return BlockedError(Finding("pull_push_refused", refusal.detail or refusal.why))
