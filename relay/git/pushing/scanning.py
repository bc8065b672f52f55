"""Searches every object that a push would send: each version of each file, names and messages."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from dataclasses import dataclass

from anyio.to_thread import run_sync

from relay.git.cli import printable
from relay.host import HostError
from relay.processes.spawn import Processes
from relay.repo import MAX_SCANNED_FILE_MB, SecretPlace
from relay.secrets import token_shapes
from relay.secrets.fingerprints import Fingerprints

AS_STORED = {"GIT_NO_REPLACE_OBJECTS": "1"}  # a push ignores `git replace`
BATCH_BYTES = 4 * 1024 * 1024
MOST_PLACES = 10  # reported of each kind
TIME_LIMIT = 300  # seconds for one git command


@dataclass(frozen=True)
class Found:
    secrets: tuple[SecretPlace, ...]
    suspects: tuple[SecretPlace, ...]


@dataclass(frozen=True)
class _Object:
    id: str
    kind: str
    size: int
    path: str


async def scan(
    processes: Processes,
    project: str,
    commit: str,
    since: tuple[str, ...],
    fingerprints: Iterable[str],
) -> Found:
    """Find known secrets and likely tokens, except those that the files at `since` hold too."""
    reader, known = _Reader(processes, project, commit, since), Fingerprints()
    for line in fingerprints:
        known.add(line)
    objects = await reader.objects()
    too_large = {one for one in objects if one.size > MAX_SCANNED_FILE_MB * 1024 * 1024}
    secrets: dict[_Object, set[bytes]] = {}
    suspects: dict[_Object, set[bytes]] = {}
    async for batch in reader.contents([one for one in objects if one not in too_large]):
        for found, search in ((secrets, known.find), (suspects, token_shapes.find)):
            found |= await run_sync(_matches, batch, search)
    public = await reader.published(set[bytes]().union(*secrets.values(), *suspects.values()))
    certain = [one for one, lines in secrets.items() if lines - public]
    likely = [one for one, lines in suspects.items() if lines - public and one not in certain]
    return Found(await reader.places(certain), await reader.places([*likely, *too_large]))


def _matches(
    batch: dict[_Object, bytes], search: Callable[[bytes], Iterator[token_shapes.Span]]
) -> dict[_Object, set[bytes]]:
    """The lines of each match, for the objects that have any."""
    found = {
        one: {line for start, end in search(data) for line in data[start:end].splitlines() if line}
        for one, data in batch.items()
    }
    return {one: lines for one, lines in found.items() if lines}


def _batches(objects: Iterable[_Object]) -> Iterator[list[_Object]]:
    batch: list[_Object] = []
    size = 0
    for one in objects:
        if batch and size + one.size > BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(one)
        size += one.size
    if batch:
        yield batch


@dataclass(frozen=True)
class _Reader:
    """Reads the outgoing objects byte for byte, which `Git` does not."""

    processes: Processes
    project: str
    commit: str
    since: tuple[str, ...]

    async def objects(self) -> list[_Object]:
        listing = await self._git("rev-list", "--objects", self.commit, "--not", *self.since, "--")
        form = "--batch-check=%(objectname) %(objecttype) %(objectsize) %(rest)"
        lines = os.fsdecode(await self._git("cat-file", form, stdin=listing)).split("\n")[:-1]
        rows = (line.split(" ", 3) for line in lines)
        return [_Object(id_, kind, int(size), path) for id_, kind, size, path in rows]

    async def contents(self, objects: list[_Object]) -> AsyncIterator[dict[_Object, bytes]]:
        for batch in _batches(objects):
            ids = "".join(f"{one.id}\n" for one in batch).encode()
            output = await self._git("cat-file", "--batch", stdin=ids)
            contents, end = {}, -1
            for one in batch:  # each is a header line, the content and a newline
                start = output.index(b"\n", end + 1) + 1
                contents[one] = output[start : (end := start + one.size)]
            yield contents

    async def published(self, lines: set[bytes]) -> set[bytes]:
        """Those of `lines` that the remote's files hold already."""
        if not (lines and self.since):
            return set()
        plain = ("--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules")
        search = ("grep", *plain, "--text", "--only-matching", "-h", "--fixed-strings", "-f", "-")
        patterns = b"\n".join(line for line in lines if b"\0" not in line)
        try:
            found = await self._git(*search, *self.since, "--", ":/", stdin=patterns)
        except HostError:  # git also exits non-zero when nothing matches
            return set()
        return set(found.splitlines())

    async def places(self, objects: list[_Object]) -> tuple[SecretPlace, ...]:
        return tuple([await self._place(one) for one in objects[:MOST_PLACES]])

    async def _place(self, one: _Object) -> SecretPlace:
        if one.kind == "commit":
            return SecretPlace("message", one.id)
        search = ("log", "--no-show-signature", "--format=%H", "--no-patch", "--topo-order", "-m")
        holding = (f"--find-object={one.id}", "--no-relative", "--root", "-t")
        commits = await self._git(*search, *holding, self.commit, "--not", *self.since, "--")
        first = commits.decode().split()[-1] if commits else self.commit
        [path] = printable([one.path])
        if one.size > MAX_SCANNED_FILE_MB * 1024 * 1024:
            return SecretPlace("unread", first, path)
        return SecretPlace("file" if one.kind == "blob" else "name", first, path)

    async def _git(self, *args: str, stdin: bytes = b"") -> bytes:
        done = await self.processes.capture(
            ["git", *args], self.project, TIME_LIMIT, AS_STORED, stdin=stdin, exact=True
        )
        if done.code != 0:  # its output may hold what was being searched for
            raise HostError(f"The outgoing commits could not be read: git {args[0]} failed.")
        return os.fsencode(done.output)
