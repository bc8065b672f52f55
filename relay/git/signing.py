"""Signs the router's commits where the user signs theirs, if the key needs no passphrase."""

from __future__ import annotations

from contextlib import suppress

from relay.git.cli import Git
from relay.host import HostError

TIME_LIMIT = 30  # seconds; a passphrase prompt would wait for ever


async def commit(git: Git, cwd: str, tree: str, parents: tuple[str, ...], message: str) -> str:
    """Make a commit that no branch points at yet."""
    what = (tree, *(word for parent in parents for word in ("-p", parent)), "-m", message)
    if await is_on(git, cwd):
        with suppress(HostError):
            return await git(cwd, "commit-tree", "--gpg-sign", *what, seconds=TIME_LIMIT)
    return await git(cwd, "commit-tree", "--no-gpg-sign", *what)


async def sign_since(git: Git, cwd: str, base: str) -> None:
    """Sign the commits between `base` and a detached HEAD."""
    if await is_on(git, cwd):
        rebase = ("-c", "rebase.updateRefs=false", "rebase")
        options = ("--quiet", "--force-rebase", "--no-autosquash", "--gpg-sign", base)
        try:
            await git(cwd, *rebase, *options, seconds=TIME_LIMIT)
        except HostError:
            await git(cwd, *rebase, "--abort")


async def is_on(git: Git, cwd: str) -> bool:
    return await git.maybe(cwd, "config", "--type=bool", "commit.gpgSign") == "true"


async def lacks_signature(git: Git, cwd: str, name: str) -> bool:
    if not await is_on(git, cwd):
        return False
    headers = (await git(cwd, "cat-file", "commit", name)).partition("\n\n")[0]
    return "\ngpgsig" not in headers
