"""Builds the diff of an iteration's changes, committed or not, cut to a size that can be posted."""

from __future__ import annotations

import itertools
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import anyio

from relay.git import bases, files, local_files
from relay.git.cli import Git, printable
from relay.git.layout import root_of
from relay.patches import Diff, FileChange
from relay.sandbox import placeholders
from relay.secrets.env_files import is_env_file
from relay.workspace import Workspace

MAX_PATCH = 8 * 1024 * 1024  # bytes
_FILE_HEADER = b"diff --git "
_DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-relative")


async def diff(git: Git, workspace: Workspace, between: tuple[str, str] | None) -> Diff | None:
    workdir = Path(workspace.workdir)
    if not workspace.branch and await git.subdir(workdir) is None:
        return None
    if between:
        trees = (f"{tree}^{{tree}}" for tree in between)
        found = await git.maybe(workdir, "rev-parse", *trees)
        return await _compare(git, workspace, found.split(), {}) if found else None
    head = await git.maybe(workdir, "rev-parse", "--verify", "--quiet", "HEAD")
    if not (head and (root := root_of(workdir))):
        return None
    start = await bases.fork_point(git, workspace, head) if workspace.branch else head
    # A copy of the index lets new files show without staging anything of the user's.
    with files.temporary_index(copy_from=root) as env:
        # It fails on a nested repository with no commit, having added all the rest.
        add = ("add", "--intent-to-add", "--ignore-errors", _scope(workspace))
        await git.maybe(workdir, *add, env=env)
        added = ("-z", "--name-only", "--no-renames", "--diff-filter=A", head, "--")
        uncommitted = await git.paths(workdir, *_DIFF, *added, env=env)
        return await _compare(git, workspace, [start], env, uncommitted)


def _scope(workspace: Workspace) -> str:
    """In the user's own directory, changes to the rest of a monorepo are left out."""
    return ":/" if workspace.branch else "."


async def _compare(
    git: Git,
    workspace: Workspace,
    sides: Sequence[str],
    env: Mapping[str, str],
    uncommitted: Sequence[str] = (),
) -> Diff:
    """Compare two trees, or one with the files on disk. Private files are left out."""
    workdir, what, scope = Path(workspace.workdir), (*_DIFF, *sides), _scope(workspace)
    root = root_of(workdir) or workdir
    names = await git.paths(
        workdir, *what, "-z", "--name-only", "--no-renames", "--", scope, env=env
    )
    private = await local_files.named_by_list(git, workspace, names)
    private |= {name for name in uncommitted if is_env_file(Path(name).name)}
    private |= {name for name in names if placeholders.is_placeholder(root / name)}
    paths = ("--", scope, *(f":(top,exclude,literal){name}" for name in private))
    counts = await git.paths(workdir, *what, "-z", "--numstat", *paths, env=env)
    with tempfile.TemporaryDirectory() as scratch:
        patch = Path(scratch, "patch")
        await git(workdir, *what, f"--output={patch}", "--submodule=short", *paths, env=env)
        text, cut = await anyio.to_thread.run_sync(_shortened, patch)
    return Diff(tuple(_file_changes(iter(printable(counts)))), text, cut)


def _file_changes(fields: Iterator[str]) -> Iterator[FileChange]:
    """Read the output of `--numstat -z`, in which a rename's two paths are fields of their own."""
    for field in fields:
        added, removed, path = field.split("\t", 2)
        old, new = ("", path) if path else (next(fields), next(fields))
        if added == "-":
            yield FileChange(new, is_binary=True, renamed_from=old)
        else:
            yield FileChange(new, int(added), int(removed), renamed_from=old)


def _shortened(patch: Path) -> tuple[str, int]:
    """The patch cut to `MAX_PATCH`, and how many files were cut. Only the largest are cut."""
    sizes = list(_sizes(patch))
    share, sections = _fair_share(sizes), []
    with patch.open("rb") as data:
        for start, size in zip(itertools.accumulate(sizes, initial=0), sizes, strict=False):
            data.seek(start)
            section = data.readline()
            section += data.read(max(0, min(size, share) - len(section)))
            if len(section) < size:
                section = section[: section.rindex(b"\n") + 1]
                section += b"[cut: %d more bytes of this file's changes]\n" % (size - len(section))
            sections.append(section)
    text = b"".join(sections).decode(errors="replace").removesuffix("\n")
    return text, sum(size > share for size in sizes)


def _sizes(patch: Path) -> Iterator[int]:
    """Yield the size in bytes of each file's section of the patch."""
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
    """The largest per-file size limit that keeps the whole patch within `MAX_PATCH`."""
    room = MAX_PATCH
    for index, size in enumerate(sorted(sizes)):
        if size > (share := room // (len(sizes) - index)):
            return share
        room -= size
    return MAX_PATCH
