"""Keeps a sandboxed command from redirecting the user's git with a `commondir` file.

The top of the shared git directory has to be writable, because git creates `packed-refs.lock`
there. A `commondir` in it would make the user's git read another config, and so run any program.
The sandbox can protect only a file that exists, and an empty one would stop git. So while a run
lasts there is a real one, which names the directory that it is in.
"""

from __future__ import annotations

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from relay import atomic
from relay.host import HostError

NAME = "commondir"
_ITSELF = b"./\n"  # libgit2 takes a lone dot for an absolute path
_NOT_BARE = re.compile(rb"^\s*bare\s*=\s*false\s*$", re.I | re.M)
_UNUSUAL = re.compile(rb"\b(worktree|refStorage)\s*=", re.I)


def can_pin(shared: Path) -> bool:
    """False where the file would change how git works.

    With one, git ignores `core.bare` and `core.worktree`, and cannot update a reftable.
    """
    try:
        config = (shared / "config").read_bytes()
    except OSError:
        return False
    return bool(_NOT_BARE.search(config)) and not _UNUSUAL.search(config)


@contextmanager
def pinned(shared: Path) -> Iterator[None]:
    """Keep the harmless file in place. Any number of runs may do so at once."""
    with ExitStack() as stack:
        try:
            stack.enter_context(_locked(shared, fcntl.LOCK_SH))
        except BlockingIOError:
            raise HostError(f"another program has locked {shared}: retry once it ends") from None
        # Replacing the file would take it out from under the mount of a running command.
        if can_pin(shared) and not _is_harmless(shared / NAME):
            atomic.write(shared / NAME, _ITSELF, 0o644)
        yield


def unpin(shared: Path) -> None:
    """Delete the file, unless a run still needs it."""
    with suppress(BlockingIOError), _locked(shared, fcntl.LOCK_EX):
        _delete(shared)
    remove_planted(shared)


def remove_planted(shared: Path) -> None:
    """Delete a file that a command has made in a repository that cannot be pinned."""
    if not _is_harmless(shared / NAME):
        _delete(shared)


def _delete(shared: Path) -> None:
    if (shared / "objects").is_dir() and (shared / NAME).is_file():
        (shared / NAME).unlink(missing_ok=True)


def _is_harmless(file: Path) -> bool:
    with suppress(FileNotFoundError):
        return file.is_file() and not file.is_symlink() and file.read_bytes() == _ITSELF
    return False


@contextmanager
def _locked(directory: Path, operation: int) -> Iterator[None]:
    """Raises `BlockingIOError` instead of waiting, which would stop the event loop."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, operation | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
