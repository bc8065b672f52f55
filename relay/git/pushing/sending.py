"""Pushes one commit to one branch. It never forces, and sends no tag or other branch."""

from __future__ import annotations

from relay import masking
from relay.git.pushing import pre_push, refusals
from relay.git.pushing.destination import Destination
from relay.git.untrusted import NO_HOOKS
from relay.host import HostError
from relay.processes.spawn import Processes
from relay.repo import Outgoing, PushRefusal

TIME_LIMIT = 600  # seconds
# Holds the commits that may be on a remote though no remote-tracking branch says so: the answer to
# their push was lost, or the clone tracks a single branch. An undo leaves them alone.
PUSHED = "refs/hermes/pushed"
_OPTIONS = ("--porcelain", "--no-follow-tags", "--no-signed", "--recurse-submodules=check")


async def send(
    processes: Processes, destination: Destination, outgoing: Outgoing
) -> PushRefusal | None:
    if outgoing.secrets:
        return PushRefusal("secret")
    if outgoing.is_published:
        return None
    if output := await pre_push.run(processes, destination, outgoing):
        return PushRefusal("hook", masking.tail(output, refusals.MAX_DETAIL))
    git, project, push = destination.git, destination.project, outgoing.push
    record, refusal = f"{PUSHED}/{push.commit}", None
    was_recorded = await git.maybe(project, "show-ref", "--verify", record)
    await git(project, "update-ref", record, push.commit, settings=NO_HOOKS)
    update = ("--", push.remote, f"{push.commit}:refs/heads/{push.branch}")
    try:
        await destination.run("push", *_OPTIONS, *update, seconds=TIME_LIMIT)
    except HostError as error:
        refusal = refusals.explain(str(error))
    is_unsent = refusal and refusal.why != "unreachable" and not was_recorded
    tracking = ("for-each-ref", "--count=1", "--contains", push.commit, "refs/remotes/")
    if is_unsent or await git(project, *tracking):
        await git(project, "update-ref", "-d", record, settings=NO_HOOKS)
    return refusal
