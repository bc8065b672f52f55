"""Reads a repository's refs, its stash and its reflogs."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from anyio.to_thread import run_sync

from relay.git.cli import Git
from relay.git.layout import common_dir, git_dir
from relay.runs import digest

STASH = "refs/stash"
_ATTEMPTS = 3
_PER_WORKTREE = ("refs/bisect/", "refs/rewritten/", "refs/worktree/")


@dataclass(frozen=True)
class Snapshot:
    """Every ref but the iteration's branch."""

    refs: dict[str, str]  # the object that each names; without the stash and symbolic refs
    stash: dict[str, str]  # each entry's message by its commit, the latest first
    stamp: str  # a digest of the state of the files that these two were read from
    log_sizes: dict[str, int]  # of each reflog, by its path in the shared git directory
    branch: str  # that the run's worktree is on


@dataclass(frozen=True)
class Step:
    """One change of a ref. A missing ref is ""."""

    old: str
    new: str


async def take(git: Git, root: Path, own: str, last: Snapshot | None) -> Snapshot:
    """Read every ref but `own`. It starts no git if their files are as they were for `last`."""
    shared, branch = common_dir(root), branch_of(git_dir(root))
    stamp, sizes = await run_sync(_file_state, shared, own)
    if last and last.stamp == stamp:
        return replace(last, log_sizes=sizes, branch=branch)
    for _ in range(_ATTEMPTS):  # until no ref has moved during the reading
        listing = await git(shared, "for-each-ref", "--format=%(refname) %(objectname) %(symref)")
        rows = (line.split(" ") for line in listing.split("\n") if line)
        refs = {ref: at for ref, at, to in rows if not (to or ref.startswith(_PER_WORKTREE))}
        refs.pop(own, "")
        stash = dict(await stash_entries(git, shared)) if refs.pop(STASH, "") else {}
        found = Snapshot(refs, stash, stamp, sizes, branch)
        stamp, sizes = await run_sync(_file_state, shared, own)
        if stamp == found.stamp:
            break
    return found


def branch_of(git_directory: Path) -> str:
    """The ref that a checkout is on, or "" if its HEAD is detached."""
    with suppress(OSError):
        return (git_directory / "HEAD").read_text(errors="replace").strip().partition("ref: ")[2]
    return ""


async def stash_entries(git: Git, cwd: Path) -> list[tuple[str, str]]:
    """Each entry's commit and message, the latest first."""
    options = ("--walk-reflogs", "--no-show-signature", "--format=%H %gs")
    lines = (await git.maybe(cwd, "log", *options, STASH, "--")).split("\n")
    return [(line.partition(" ")[0], line.partition(" ")[2]) for line in lines if line]


def head_logs(shared: Path) -> list[str]:
    """The reflog of each checkout's HEAD."""
    linked = (f"worktrees/{record.name}/logs/HEAD" for record in shared.glob("worktrees/*"))
    return ["logs/HEAD", *linked]


def steps_since(before: Snapshot, shared: Path, log: str) -> list[Step] | None:
    """What a reflog has gained. None if it does not exist, or was rewritten."""
    if not (shared / log).is_file():
        return None
    try:
        with (shared / log).open("rb") as file:
            if start := before.log_sizes.get(log, 0):
                file.seek(start - 1)
                if file.read(1) != b"\n":
                    return None
            return _steps(file)
    except OSError:
        return None


def last_step(shared: Path, log: str) -> Step | None:
    with suppress(OSError, IndexError), (shared / log).open("rb") as file:
        return _steps(deque(file, maxlen=1))[0]
    return None


def loose_value(shared: Path, ref: str) -> str:
    """What the ref's own file holds now, or "" if it has none."""
    with suppress(OSError):
        return (shared / ref).read_text(errors="replace").strip()
    return ""


def _steps(lines: Iterable[bytes]) -> list[Step]:
    fields = (line.decode(errors="replace").split(" ")[:2] for line in lines)
    names = ([name if name.strip("0") else "" for name in pair] for pair in fields)
    return [Step(*pair) for pair in names if len(pair) == 2]


def _file_state(shared: Path, own: str) -> tuple[str, dict[str, int]]:
    """The stamp of the files that hold the refs, and the size of each reflog."""
    tables = ("packed-refs", "reftable/tables.list", f"logs/{STASH}")
    stamps = [
        (name, found.st_ino, found.st_size, found.st_ctime_ns)
        for name, found in _stats(shared, [*tables, *_files_under(shared, "refs")])
        if name != own
    ]
    logs = _stats(shared, [*head_logs(shared), *_files_under(shared, "logs/refs")])
    return digest(repr(sorted(stamps))), {name: found.st_size for name, found in logs}


def _files_under(shared: Path, folder: str) -> Iterator[str]:
    for parent, _, names in os.walk(shared / folder):
        relative = os.path.relpath(parent, shared)
        yield from (f"{relative}/{name}" for name in names)


def _stats(shared: Path, names: list[str]) -> Iterator[tuple[str, os.stat_result]]:
    for name in names:
        with suppress(OSError):
            yield name, (shared / name).stat()
