"""Pushes one commit to one branch. It never forces, and sends no tag or other branch."""

from __future__ import annotations

from relay import masking
from relay.git.pushing import pre_push, refusals
from relay.git.pushing.destination import Destination
from relay.host import HostError
from relay.processes.spawn import Processes
from relay.repo import Outgoing, PushRefusal

TIME_LIMIT = 600  # seconds
_OPTIONS = ("--porcelain", "--no-follow-tags", "--no-signed", "--recurse-submodules=check")


async def send(
    processes: Processes, destination: Destination, outgoing: Outgoing
) -> PushRefusal | None:
    push = outgoing.push
    if outgoing.secrets:
        return PushRefusal("secret")
    if not outgoing.is_published:
        if output := await pre_push.objection(processes, destination, outgoing):
            return PushRefusal("hook", masking.tail(output, refusals.MAX_DETAIL))
        update = ("--", push.remote, f"{push.commit}:refs/heads/{push.branch}")
        try:
            await destination.run("push", *_OPTIONS, *update, seconds=TIME_LIMIT)
        except HostError as error:
            return refusals.explain(str(error))
    return None
