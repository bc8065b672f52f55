"""An iteration's documents, deliverables and screenshots, also once its worktree is removed."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath

import anyio

from relay import atomic, files
from relay.browsing.results import (
    MAX_DOCUMENT_MB,
    MAX_DOCUMENTS,
    MAX_SCREENSHOTS,
    DocumentKind,
    IterationFile,
)
from relay.git import bases, local_files
from relay.git.cli import Git, printable
from relay.host import HostError, TooLargeError
from relay.workspace import Workspace
from relay.worktrees.worktree import Worktree

_NUMBERED = re.compile(r"(\d+)-.*")


@dataclass(frozen=True)
class _Source:
    size: int
    file: Path | None = None
    blob: str = ""  # in place of `file`, if only git has it


def keep_screenshot(workspace: Workspace, name: str, data: bytes) -> None:
    """Save it under the next number, and delete the oldest beyond `MAX_SCREENSHOTS`."""
    folder = Path(workspace.files).resolve() / _screenshots(workspace)
    if os.path.realpath(folder) != str(folder):
        raise HostError(f"{folder} leads through a link. Remove the link.")
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    found = (_NUMBERED.fullmatch(file.name) for file in folder.iterdir() if file.is_file())
    earlier = sorted((int(one[1]), one[0]) for one in found if one)
    atomic.write(folder / f"{earlier[-1][0] + 1 if earlier else 1:03}-{name}", data)
    for _, old in earlier[: 1 - MAX_SCREENSHOTS]:
        (folder / old).unlink()


async def listed(
    git: Git, workspace: Workspace, private: Sequence[Path]
) -> tuple[IterationFile, ...]:
    return tuple(await _sources(git, workspace, private))


async def read(
    git: Git, workspace: Workspace, kind: DocumentKind, name: str, private: Sequence[Path]
) -> bytes | None:
    """Only what `listed` gives can be read, so `name` is never used as a path."""
    for document, source in (await _sources(git, workspace, private)).items():
        if (document.kind, document.name) == (kind, name):
            if source.size > MAX_DOCUMENT_MB * 2**20:
                raise TooLargeError(name)
            data = await _content(git, workspace, source)
            return None if files.PRIVATE_KEY.search(data.decode("latin-1")) else data
    return None


async def _sources(
    git: Git, workspace: Workspace, private: Sequence[Path]
) -> dict[IterationFile, _Source]:
    folder = PurePosixPath(workspace.subdir, "features", workspace.iteration)
    root, found = Path(workspace.root), {}
    if workspace.branch and not (tree := Worktree.of(workspace)).has("ready"):
        root, found = tree.kept, await _committed(git, workspace, folder)
    found |= await anyio.to_thread.run_sync(_on_disk, root, folder, private)
    hidden = await local_files.named_by_list(git, workspace, [f"{folder}/{n}" for n in found])
    sources = {}
    for name in sorted(found, key=_deliverables_last)[:MAX_DOCUMENTS]:
        if f"{folder}/{name}" not in hidden and _is_public(name):
            inner = name.removeprefix("deliverables/")
            kind: DocumentKind = "documents" if inner == name else "deliverables"
            sources[IterationFile(kind, printable([inner])[0], found[name].size)] = found[name]
    shots = _on_disk(Path(workspace.files), _screenshots(workspace), ())
    for name in sorted(filter(_is_public, shots), reverse=True):
        sources[IterationFile("screenshots", printable([name])[0], shots[name].size)] = shots[name]
    return sources


def _deliverables_last(name: str) -> tuple[bool, str]:
    """A sort key, so that many deliverables cannot push a document past `MAX_DOCUMENTS`."""
    return name.partition("/")[0] == "deliverables", name


def _screenshots(workspace: Workspace) -> PurePosixPath:
    """Their folder among the attachments, which a fork shares with its source."""
    return PurePosixPath("screenshots", workspace.iteration)


def _is_public(name: str) -> bool:
    is_hidden = any(part.startswith(".") for part in name.split("/"))
    return not (is_hidden or files.is_named_as_credentials(name) or files.is_named_as_key(name))


def _on_disk(root: Path, folder: PurePosixPath, private: Sequence[Path]) -> dict[str, _Source]:
    """The regular files under `root / folder`. No link below `root` is followed."""
    top, ours = root.resolve() / folder, [path.resolve() for path in private]

    def walk() -> Iterator[tuple[str, _Source]]:
        for parent, folders, names in os.walk(top):
            visible = (name for name in folders if not name.startswith("."))
            folders[:] = sorted(visible, key=_deliverables_last)
            for file in (Path(parent, name) for name in sorted(names)):
                status = file.lstat()
                if stat.S_ISREG(status.st_mode) and not any(map(file.is_relative_to, ours)):
                    yield str(file.relative_to(top)), _Source(status.st_size, file)

    return dict(islice(walk(), MAX_DOCUMENTS)) if os.path.realpath(top) == str(top) else {}


async def _committed(git: Git, workspace: Workspace, folder: PurePosixPath) -> dict[str, _Source]:
    """The folder's regular files on the iteration's branch, or on its base if that is gone."""
    tip = await git.branch_tip(workspace.checkout, workspace.branch)
    tree = f"{tip or bases.revision(workspace.base)}:{folder}"
    listing = await git.maybe(workspace.checkout, "ls-tree", "-r", "-l", "-z", tree)
    found = {}
    for entry in filter(None, listing.split("\0")):
        details, _, name = entry.partition("\t")
        mode, _, blob, size = details.split()
        if stat.S_ISREG(int(mode, 8)):
            found[name] = _Source(int(size), blob=blob)
    return found


async def _content(git: Git, workspace: Workspace, source: _Source) -> bytes:
    if source.file:
        return await anyio.Path(source.file).read_bytes()
    # With `-z` the output is decoded as a file name is, which keeps every byte.
    output = await git(workspace.checkout, "show", "-z", "--no-textconv", source.blob, "--")
    return os.fsencode(output).ljust(source.size, b"\n")  # `git` strips the last newline
