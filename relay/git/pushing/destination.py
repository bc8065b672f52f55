"""Where a branch's pushes go."""

from __future__ import annotations

from dataclasses import dataclass

from relay.git.cli import Git
from relay.git.remotes import connection
from relay.git.untrusted import NO_HOOKS
from relay.repo import Push, RemoteLogin


async def of_branch(git: Git, project: str, branch: str) -> Push | None:
    """What a plain `git push` of the branch would do, with `origin` if it tracks nothing."""
    if not (remotes := (await git.maybe(project, "remote")).splitlines()):
        return None
    own = f"branch.{branch}"
    keys = (f"{own}.pushRemote", "remote.pushDefault", f"{own}.remote", f"{own}.merge")
    *named, tracked = [await git.maybe(project, "config", "--get", key) for key in keys]
    fallback = remotes[0] if len(remotes) == 1 else "origin"
    remote = next((name for name in (*named, fallback) if name in remotes), "")
    if not (remote and (commit := await git.branch_tip(project, branch))):
        return None
    follows = await git.maybe(project, "config", "--get", "push.default") == "upstream"
    is_renamed = follows and remote == named[-1] and tracked
    name = tracked.removeprefix("refs/heads/") if is_renamed else branch
    return Push(commit, remote, name, url=await Destination(git, project, remote, None).url())


@dataclass(frozen=True)
class Destination:
    """The repository that a remote's pushes go to."""

    git: Git
    project: str
    remote: str
    login: RemoteLogin | None

    async def url(self) -> str:
        """Its address, without a user name or password."""
        return connection.without_login(await self._url("--push"))

    async def source(self) -> str:
        """What to fetch it from: the remote's name, unless that fetches from elsewhere."""
        pushed_to = await self._url("--push")
        return self.remote if pushed_to == await self._url() else pushed_to

    async def run(self, *args: str, seconds: float) -> str:
        return await connection.run(
            self.git, self.project, *args, login=self.login, seconds=seconds, settings=NO_HOOKS
        )

    async def _url(self, *options: str) -> str:
        return await self.git(self.project, "remote", "get-url", *options, "--", self.remote)
