"""Fetches the remote branch that a base tracks, and compares the two."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from relay.git.cli import Git
from relay.git.layout import common_dir, root_of
from relay.git.remotes import connection
from relay.git.untrusted import NO_HOOKS
from relay.host import HostError
from relay.repo import FetchFault, RemoteLogin, Upstream

_TRACKING = "refs/remotes/"
FORMAT = (
    "--format=%(refname) %(objectname) %(upstream) %(upstream:remotename) %(upstream:remoteref)"
)
# Only the one remote-tracking branch changes, whatever the user's settings would fetch or prune.
_FETCH = (
    *("fetch", "--quiet", "--no-tags", "--no-prune", "--refmap="),
    *("--no-write-fetch-head", "--no-auto-gc"),
)


async def find(git: Git, project: str, base: str) -> Upstream | None:
    """The base's upstream as it was last fetched. It starts no git if no branch has one."""
    if not _may_track(Path(project)):
        return None
    ref = f"refs/heads/{base}"
    row = await git.maybe(project, "for-each-ref", "--count=1", FORMAT, ref)
    if not row.startswith(f"{ref} "):
        return None
    _, local, tracking, remote, remote_ref = row.split(" ")
    if not tracking.startswith(_TRACKING):  # it has none, or tracks a local branch
        return None
    found = Upstream(base, local, tracking.removeprefix(_TRACKING), remote, remote_ref)
    if not (commit := await git.maybe(project, "show-ref", "--verify", "--hash", tracking)):
        return found
    if commit == local:
        return replace(found, commit=commit)
    counts = await git(project, "rev-list", "--left-right", "--count", f"{local}...{commit}", "--")
    ahead, behind = map(int, counts.split())
    return replace(found, commit=commit, ahead=ahead, behind=behind)


async def fetch(
    git: Git, project: str, base: str, seconds: float, login: RemoteLogin | None
) -> Upstream | None:
    if not (before := await find(git, project, base)):
        return None
    command = (*_FETCH, "--", before.remote, f"+{before.remote_ref}:{_TRACKING}{before.name}")
    fault: FetchFault | None = None
    detail = ""
    try:
        await connection.run(
            git, project, *command, login=login, seconds=seconds, settings=NO_HOOKS
        )
    except HostError as error:
        fault, detail = _fault(error), str(error)
    after = await find(git, project, base)
    # A branch that was never pushed has nothing to fetch. If the ref has moved, the fetch worked,
    # or lost the race for its lock to another that did.
    if not after or (fault == "gone" and not after.commit) or after.commit != before.commit:
        return after
    if fault == "needs_login":
        url = await git(project, "remote", "get-url", "--", after.remote)
        after = replace(after, url=connection.without_login(url))
    return replace(after, fault=fault, detail=detail)


def _fault(error: HostError) -> FetchFault:
    if connection.needs_login(error):
        return "needs_login"
    return "gone" if "couldn't find remote ref" in str(error) else "failed"


def _may_track(directory: Path) -> bool:
    if not (root := root_of(directory)):
        return False
    config = common_dir(root) / "config"
    text = config.read_bytes().lower() if config.is_file() else b""
    return (b"[remote" in text and b"[branch" in text) or b"[include" in text
