"""Runs git, and turns its failures into errors that can be shown to the user."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from relay.host import HostError
from relay.processes.spawn import Processes

TIME_LIMIT = 600  # checking out a large repository is the slowest thing asked of it
# No hooks or signing: a branch may add its own hooks, and nobody is there to unlock a key.
UNATTENDED = ("-c", "core.hooksPath=/dev/null", "-c", "commit.gpgSign=false")


class Git:
    def __init__(self, processes: Processes) -> None:
        self._processes = processes

    async def __call__(
        self,
        cwd: str | Path,
        *args: str,
        env: Mapping[str, str] | None = None,
        names: Iterable[str] = (),
        seconds: float = TIME_LIMIT,
    ) -> str:
        """Run git and return its output. `names` go to standard input, each ended by a NUL."""
        argv = ["git", "--no-optional-locks", "-c", "core.quotePath=false", *args]
        stdin = b"".join(os.fsencode(name) + b"\0" for name in names)
        done = await self._processes.capture(
            argv, cwd, seconds, env, stdin=stdin, exact="-z" in args
        )
        if done.code != 0:
            verb = next(arg for arg in args if not arg.startswith("-") and "=" not in arg)
            raise HostError(f"git {verb}: {done.output.strip() or 'timed out'}")
        return done.output.removesuffix("\n")

    async def maybe(self, cwd: str | Path, *args: str, env: Mapping[str, str] | None = None) -> str:
        """Run git and return its output, or "" if it fails."""
        try:
            return await self(cwd, *args, env=env)
        except HostError:
            return ""

    async def paths(
        self, cwd: str | Path, *args: str, env: Mapping[str, str] | None = None
    ) -> list[str]:
        """Run a git command that has `-z`, and return its output split at the NULs."""
        return [path for path in (await self(cwd, *args, env=env)).split("\0") if path]

    async def ignored(self, cwd: str | Path, names: Iterable[str]) -> set[str]:
        """Those of `names` that the ignore rules match, whether or not they exist."""
        if not (asked := [f"./{name}" for name in names]):  # so a leading ":" is not pathspec magic
            return set()
        try:
            found = await self(cwd, "check-ignore", "-z", "--stdin", "--no-index", names=asked)
        except HostError:  # git also exits non-zero when nothing matches
            return set()
        return {name.removeprefix("./") for name in found.split("\0") if name}

    async def changed(self, root: Path) -> set[str]:
        """The tracked paths that differ from HEAD, in the index or on disk."""
        options = ("-z", "--no-renames", "--untracked-files=no", "--ignore-submodules=dirty")
        lines = await self.paths(root, "-c", "core.fsmonitor=false", "status", *options)
        return {line[3:] for line in lines}

    async def contains(self, cwd: str | Path, tip: str, commit: str) -> bool:
        return await self.maybe(cwd, "merge-base", tip, commit) == commit

    async def branch_tip(self, cwd: str | Path, branch: str) -> str:
        """The branch's latest commit, or "" if there is no such branch."""
        return await self.maybe(cwd, "show-ref", "--verify", "--hash", f"refs/heads/{branch}")

    async def subdir(self, directory: Path) -> str | None:
        """The directory's path inside its repository. None if no repository tracks it.

        A repository further up, such as one of dotfiles, counts only if it has committed
        something here.
        """
        if (directory / ".git").exists():
            return ""
        if root_of(directory) and await self.maybe(directory, "ls-tree", "HEAD"):
            return (await self(directory, "rev-parse", "--show-prefix")).removesuffix("/")
        return None

    async def ceiling_env(self, directory: Path) -> dict[str, str]:
        """Environment variables that hide an enclosing repository that does not track `directory`.

        Otherwise `git add -A && git commit` there would commit the user's other work.
        """
        root = root_of(directory)
        if root and (root / ".git").is_dir() and await self.subdir(directory) is None:
            return {"GIT_CEILING_DIRECTORIES": str(directory.parent)}
        return {}


def root_of(directory: Path) -> Path | None:
    """The top of the checkout that the directory lies in."""
    return next((d for d in (directory, *directory.parents) if (d / ".git").exists()), None)


def git_dir(root: Path) -> Path:
    """Where git keeps this checkout's index and HEAD. It is read without starting git."""
    if not (link := root / ".git").is_file():
        return link
    return (root / os.fsdecode(link.read_bytes()).removeprefix("gitdir:").strip()).resolve()


def common_dir(root: Path) -> Path:
    """Where git keeps what all of the repository's worktrees share."""
    own = git_dir(root)
    if not (link := own / "commondir").is_file():
        return own
    return (own / os.fsdecode(link.read_bytes()).strip()).resolve()


def printable(names: Iterable[str]) -> tuple[str, ...]:
    """The file names with invalid UTF-8 replaced, so that they can be stored and shown."""
    return tuple(os.fsencode(name).decode(errors="replace") for name in names)


def registered(checkout: Path) -> Iterator[tuple[Path, Path]]:
    """Yield each linked worktree's root (which may be gone) and its `.git/worktrees/` folder."""
    for record in common_dir(checkout).glob("worktrees/*"):
        if root := worktree_of(record):
            yield root, record


def worktree_of(record: Path) -> Path | None:
    """The root of the worktree that `record`, a folder in `.git/worktrees/`, belongs to."""
    if not (link := record / "gitdir").is_file():
        return None
    return (record / os.fsdecode(link.read_bytes()).strip()).resolve().parent
