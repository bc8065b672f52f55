"""Lists what a push would publish. It asks the remote, since tracking branches may be stale."""

from __future__ import annotations

from collections.abc import Iterable

from anyio.to_thread import run_sync

from relay.git.cli import Git, printable
from relay.git.pushing import pre_push, refusals, scanning
from relay.git.pushing.destination import Destination
from relay.host import HostError
from relay.processes.spawn import Processes
from relay.repo import MOST_LISTED_COMMITS, Outgoing, OutgoingCommit, Push, PushRefusal
from relay.secrets import fingerprints
from relay.secrets.env_files import EnvFiles

ASK_LIMIT, FETCH_LIMIT = 30, 120  # seconds
_CI_PATHS = (
    *(".github/workflows", ".github/actions", ".gitea/workflows", ".gitea/actions"),
    *(".forgejo/workflows", ".forgejo/actions", ".gitlab-ci.y*ml", ".gitlab/ci", ".workflow"),
    *(".circleci", ".buildkite", ".woodpecker*", ".drone.*", ".travis.yml", ".cirrus.*", ".ci"),
    *("Jenkinsfile*", "*/Jenkinsfile*", "azure-pipelines*", ".azure-pipelines", "*appveyor.yml"),
    *("bitbucket-pipelines.yml", "cloudbuild.*", "buildspec.y*ml", ".cnb.yml", ".semaphore"),
)
_LOG = ("log", "-z", "--no-show-signature")


async def find(
    processes: Processes, destination: Destination, push: Push, known: Iterable[str]
) -> Outgoing | PushRefusal:
    git, project, commit = destination.git, destination.project, push.commit
    if push.remote not in (await git(project, "remote")).splitlines():
        return PushRefusal("no_remote")
    try:
        tip, since = await _remote_tips(destination, push)
    except HostError as error:
        return refusals.explain(str(error))
    if tip and await git.contains(project, tip, commit):
        return Outgoing(push, tip, since, is_published=True)
    if tip and not await git.contains(project, commit, tip):
        return PushRefusal("moved")
    commits = (commit, "--not", *since, "--")
    listing = (*_LOG, f"-{MOST_LISTED_COMMITS}", "--topo-order", "--format=%H %s", *commits)
    lines = printable(await git.paths(project, *listing, env=scanning.AS_STORED))
    in_env_files = await run_sync(EnvFiles().fingerprints, project)
    token = fingerprints.of(destination.login.token) if destination.login else ()
    found = await scanning.scan(processes, project, commit, since, {*known, *in_env_files, *token})
    return Outgoing(
        push,
        tip,
        since,
        count=int(await git(project, "rev-list", "--count", *commits, env=scanning.AS_STORED)),
        commits=tuple(OutgoingCommit(*line.split(" ", 1)) for line in lines),
        ci_files=await _ci_files(git, project, commit, since),
        secrets=found.secrets,
        suspects=found.suspects,
        skips_hook=await pre_push.is_changed(git, project, commit, since),
    )


async def _remote_tips(destination: Destination, push: Push) -> tuple[str, tuple[str, ...]]:
    """The branch's tip on the remote, and the tips that the push builds on, fetched if need be."""
    git, project, source = destination.git, destination.project, await destination.source()
    refs = [f"refs/heads/{name}" for name in (push.branch, push.base) if name]
    listing = await destination.run("ls-remote", "--", source, "HEAD", *refs, seconds=ASK_LIMIT)
    tips = {ref: tip for tip, ref in map(str.split, listing.splitlines())}
    present = [ref for ref in refs if ref in tips] or [ref for ref in tips if ref == "HEAD"]
    for ref in present:
        if not await git.maybe(project, "cat-file", "-t", tips[ref]):
            options = ("--no-tags", "--no-prune", "--no-write-fetch-head", "--no-auto-gc")
            only = ("--no-recurse-submodules", "--refmap=", "--", source, ref)
            await destination.run("fetch", "--quiet", *options, *only, seconds=FETCH_LIMIT)
    return tips.get(refs[0], ""), tuple(tips[ref] for ref in present)


async def _ci_files(git: Git, project: str, commit: str, since: tuple[str, ...]) -> tuple[str, ...]:
    names = ("--name-only", "--no-renames", "--no-relative")
    paths = ("--", *(f":(top,icase){path}" for path in _CI_PATHS))
    each = (*_LOG, "--format=", "--full-history", "--root", "-c", *names, commit, "--not", *since)
    touched = set(await git.paths(project, *each, *paths, env=scanning.AS_STORED))
    # A merge can also bring an old version back, which no commit shows as its own change.
    overall = [
        set(await git.paths(project, "diff", "-z", *names, fork, commit, *paths))
        for tip in since
        if (fork := await git.maybe(project, "merge-base", tip, commit))
    ]
    return printable(sorted(touched | (set.intersection(*overall) if overall else set())))
