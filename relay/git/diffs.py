"""All that an iteration has changed, committed or not, at a size that can be posted."""

from __future__ import annotations

import itertools
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import anyio

from relay.git import bases, local_files
from relay.git.cli import Git, git_dir, root_of
from relay.host import Diff
from relay.workspace import Workspace

MAX_PATCH = 8 * 1024 * 1024  # bytes
_FILE_HEADER = b"diff --git "


async def diff(git: Git, workspace: Workspace) -> Diff | None:
    workdir = Path(workspace.workdir)
    if not workspace.branch and await git.subdir(workdir) is None:
        return None
    head = await git.maybe(workdir, "rev-parse", "--verify", "--quiet", "HEAD")
    if not (head and (root := root_of(workdir))):
        return None
    start = await bases.fork_point(git, workspace, head) if workspace.branch else head
    # In the user's own directory, the rest of a monorepo is none of this iteration's.
    scope = ":/" if workspace.branch else "."
    with tempfile.TemporaryDirectory() as scratch:
        # A copy of the index lets new files show without staging anything of the user's.
        env, patch = {"GIT_INDEX_FILE": f"{scratch}/index"}, Path(scratch, "patch")
        shutil.copy2(git_dir(root) / "index", env["GIT_INDEX_FILE"])
        # It fails on a nested repository with no commit, having added all the rest.
        await git.maybe(workdir, "add", "--intent-to-add", "--ignore-errors", scope, env=env)
        what = ("diff", "--no-ext-diff", "--no-color", "--no-relative", start)
        names = await git.paths(workdir, *what, "-z", "--name-only", "--", scope, env=env)
        private = await local_files.named_by_list(git, workspace, names)
        paths = ("--", scope, *(f":(top,exclude,literal){name}" for name in private))
        stat = await git(workdir, *what, "--stat=48", *paths, env=env)
        await git(workdir, *what, f"--output={patch}", "--submodule=short", *paths, env=env)
        text, cut = await anyio.to_thread.run_sync(_shortened, patch)
    return Diff(stat.count("\n"), stat, text, cut)


def _shortened(patch: Path) -> tuple[str, int]:
    """The patch, and how many files are cut short. The largest are, so that each is in it."""
    sizes = list(_sizes(patch))
    share, parts = _fair_share(sizes), []
    with patch.open("rb") as data:
        for start, size in zip(itertools.accumulate(sizes, initial=0), sizes, strict=False):
            data.seek(start)
            part = data.readline()
            part += data.read(max(0, min(size, share) - len(part)))
            if len(part) < size:
                part = part[: part.rindex(b"\n") + 1]
                part += b"[cut: %d more bytes of this file's changes]\n" % (size - len(part))
            parts.append(part)
    text = b"".join(parts).decode(errors="replace").removesuffix("\n")
    return text, sum(size > share for size in sizes)


def _sizes(patch: Path) -> Iterator[int]:
    """The length of each file's part."""
    size = 0
    with patch.open("rb") as lines:
        for line in lines:
            if size and line.startswith(_FILE_HEADER):
                yield size
                size = 0
            size += len(line)
    if size:
        yield size


def _fair_share(sizes: list[int]) -> int:
    """The most that one file may take, such that all together fit."""
    room = MAX_PATCH
    for index, size in enumerate(sorted(sizes)):
        if size > (share := room // (len(sizes) - index)):
            return share
        room -= size
    return MAX_PATCH
