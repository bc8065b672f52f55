"""Gives a worktree the submodules that the user's checkout has, and shares their commits.

Git clones a submodule separately for each worktree, under `.git/worktrees/`. A commit that is
made there is in no other repository, and would be lost when the worktree is removed.
"""

from __future__ import annotations

import tempfile
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from relay.git.cli import Git
from relay.git.layout import common_dir, git_dir, registered
from relay.host import HostError
from relay.sandbox import placeholders

GITLINK = "160000"
_FROM_DISK = ("-c", "protocol.file.allow=always")


async def recorded(git: Git, root: Path) -> dict[str, str]:
    """The commit that the index has for each submodule, by path."""
    if not (root / ".gitmodules").is_file():
        return {}
    entries = (line.split("\t", 1) for line in await git.paths(root, "ls-files", "-z", "--stage"))
    return {path: about.split()[1] for about, path in entries if about.startswith(GITLINK)}


async def populated(git: Git, root: Path) -> AsyncIterator[Path]:
    """The submodules that are checked out, at any depth, as paths relative to `root`."""
    for path in await recorded(git, root):
        if (root / path / ".git").exists():
            yield Path(path)
            async for inner in populated(git, root / path):
                yield path / inner


async def populate(git: Git, checkout: Path, root: Path) -> None:
    """Clone submodules from the user's checkout: that works offline and finds unpushed work."""
    commits = await recorded(git, root)
    for path, name in (await _names(git, root)).items() if commits else ():
        if path not in commits or not (source := await _source(git, checkout, path, commits[path])):
            continue
        await _clone(git, root, path, name, source)
        if await git(root / path, "rev-parse", "HEAD") != commits[path]:
            await git(root, *_update(name, path))  # from the real origin, this time
        await populate(git, source, root / path)


async def populate_new(git: Git, checkout: Path, root: Path, path: str, commit: str) -> None:
    """Check out a submodule that a merge has just brought, if this machine has it."""
    name = (await _names(git, root)).get(path)
    if name and (source := await _checkout_with(git, checkout, path, commit)):
        await _register(git, root, path, name, source)
        await _clone(git, root, path, name, source)
        await git(root / path, "update-ref", f"refs/hermes/kept/{commit}", commit)
        await populate(git, source, root / path)


async def _register(git: Git, root: Path, path: str, name: str, source: Path) -> None:
    """Do `git submodule init`, also while a sandboxed command keeps the config locked."""
    shared = common_dir(root)
    if not placeholders.is_placeholder(shared / placeholders.CONFIG_LOCK):
        await git(root, "submodule", "--quiet", "init", "--", f":(literal){path}")
    elif not await git.maybe(root, "config", f"submodule.{name}.url"):
        url = await git(source, "config", "remote.origin.url")
        with tempfile.TemporaryDirectory() as scratch:
            section = Path(scratch, "config")
            for key, value in (("active", "true"), ("url", url)):
                await git(scratch, "config", f"--file={section}", f"submodule.{name}.{key}", value)
            # Appended in place: a new file would no longer be read-only inside the sandbox.
            with (shared / "config").open("ab") as config:
                config.write(b"\n" + section.read_bytes())


def is_checked_out(folder: Path) -> bool:
    """Whether the clone finished. Git writes the index last, so an interrupted clone has none."""
    return (git_dir(folder) / "index").exists()


async def are_all_in(git: Git, root: Path, checkout: Path) -> bool:
    """Whether a new worktree would get every submodule that this one has checked out."""
    paths = [path async for path in populated(git, root)]
    return all((checkout / path / ".git").exists() for path in paths)


async def _source(git: Git, checkout: Path, path: str, commit: str) -> Path | None:
    """The repository to clone a submodule from. None if the user has not checked it out."""
    if (checkout / path / ".git").exists():
        return checkout / path
    if path in await recorded(git, checkout):
        return None
    return await _checkout_with(git, checkout, path, commit)


async def _checkout_with(git: Git, checkout: Path, path: str, commit: str) -> Path | None:
    """A checkout of the submodule that has `commit`, in any of the project's worktrees."""
    for root in (checkout, *(root for root, _ in registered(checkout))):
        if is_checked_out(root / path) and await git.contains(root / path, commit, commit):
            return root / path
    return None


async def _clone(git: Git, root: Path, path: str, name: str, source: Path) -> None:
    try:
        await git(root, *_FROM_DISK, "-c", f"submodule.{name}.url={source}", *_update(name, path))
    except HostError:
        if not (root / path / ".git").exists():  # else it cloned, but lacks that commit
            raise
    origin = await git.maybe(source, "config", "remote.origin.url")
    if origin and (root / path / ".git").exists():
        await git(root / path, "remote", "set-url", "origin", origin)


def _update(name: str, path: str) -> tuple[str, ...]:
    options = ("--quiet", "--checkout", "--force", "--no-recommend-shallow")
    active = ("-c", f"submodule.{name}.active=true")
    return (*active, "submodule", "update", *options, "--", f":(literal){path}")


async def share_commits(git: Git, root: Path, checkout: Path) -> bool:
    """Copy submodule commits to `checkout`. False if it lacks a submodule that has new ones."""
    has_all = True
    async for path in populated(git, root):
        source, target = root / path, checkout / path
        local = await git(source, "rev-list", "--all", "--reflog", "--not", "--remotes", "--tags")
        if (target / ".git").exists():
            tips = await git(source, "merge-base", "--independent", "HEAD", *local.split())
            await fetch(git, source, target, tips.split())
        elif local and (source / ".git").is_file():  # a `.git` directory is kept anyway
            has_all = False
    return has_all


async def fetch(git: Git, source: Path, target: Path, commits: Sequence[str]) -> None:
    """Fetch the commits that no ref in `target` contains, each under a ref so it is not pruned."""
    containing = ("for-each-ref", "--count=1", "--contains")
    if new := [commit for commit in commits if not await git.maybe(target, *containing, commit)]:
        quietly = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc", "--no-prune")
        refspecs = (f"{commit}:refs/hermes/kept/{commit}" for commit in new)
        await git(target, *_FROM_DISK, "fetch", *quietly, str(source), *refspecs)


async def relink(git: Git, root: Path) -> None:
    """Connect the submodules with their repositories again, after the project has moved."""
    for path, name in (await _names(git, root)).items():
        repository, link = git_dir(root) / "modules" / name, root / path / ".git"
        if link.is_file() and repository.is_dir():
            config = ("config", "--file", str(repository / "config"))
            await git(root, *config, "core.worktree", str(root / path))
            link.write_text(f"gitdir: {repository}\n")
            await relink(git, root / path)


async def _names(git: Git, root: Path) -> dict[str, str]:
    """Each submodule's name, by its path."""
    listing = ("config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    pairs = (entry.split("\n", 1) for entry in (await git.maybe(root, *listing)).split("\0")[:-1])
    return {path: key.removeprefix("submodule.").removesuffix(".path") for key, path in pairs}
