"""Records the refs that runs have moved, and puts them back."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from relay import atomic
from relay.git.cli import Git
from relay.repo import MovedRef, PutBack
from relay.run_git import snapshot
from relay.run_git.snapshot import STASH

PINS = "refs/hermes/moved/"  # so that `git gc` keeps both commits of a move
MOST_KEPT = 200  # moves that have been dealt with, for answering an old button


@dataclass(frozen=True)
class MovedRefLog:
    """One project's moved refs, in a file in its data folder. The caller serialises changes."""

    git: Git
    data: Path

    def read(self) -> list[MovedRef]:
        if not self._file.exists():
            return []
        rows = json.loads(self._file.read_bytes())
        return [MovedRef(**row | {"above": tuple(row["above"])}) for row in rows]

    async def add(self, cwd: Path, found: Iterable[MovedRef]) -> None:
        """Record moves as one report. Repeating it after a crash adds nothing."""
        known = self.read()
        report = max((move.report for move in known), default=0) + 1
        still_open = [replace(move, report=0) for move in known if move.state == "open"]
        if new := [replace(move, report=report) for move in found if move not in still_open]:
            for name in {name for move in new for name in (move.old, move.new) if name}:
                await self.git.maybe(cwd, "update-ref", f"{PINS}{name}", name)
            self._write([*known, *new])

    async def put_back(self, cwd: Path, report: int) -> tuple[PutBack, ...]:
        """Undo each move of the report, unless the ref has changed again."""
        moves = [move for move in self.read() if move.report == report]
        # From the bottom of the stash upwards, so that entries regain their order.
        return tuple([await self._put_back(cwd, move) for move in reversed(moves)])[::-1]

    def keep(self, report: int) -> tuple[MovedRef, ...]:
        """Accept the report's open moves, and return them."""
        moves = tuple(m for m in self.read() if m.report == report and m.state == "open")
        for move in moves:
            self._replace(move, replace(move, state="kept"))
        return moves

    async def _put_back(self, cwd: Path, move: MovedRef) -> PutBack:
        if move.state == "undone":
            return PutBack(move, "already")
        if move.old and not await self.git.maybe(cwd, "cat-file", "-t", move.old):
            return PutBack(move, "pruned")
        restore = self._restore_stash if move.ref == STASH else self._restore_ref
        if (result := await restore(cwd, move)).result != "changed":
            self._replace(move, replace(move, state="undone"))
        return result

    async def _restore_ref(self, cwd: Path, move: MovedRef) -> PutBack:
        now = await self.git.maybe(cwd, "show-ref", "--verify", "--hash", move.ref)
        if now == move.old:
            return PutBack(move, "already")
        if now != move.new:
            about = ("log", "-1", "--no-show-signature", "--format=%h %s", now, "--")
            return PutBack(move, "changed", now and await self.git.maybe(cwd, *about))
        why = ("-m", "hermes-router: put back what a run had moved")
        await self.git(cwd, "update-ref", "--no-deref", *why, move.ref, move.old, move.new)
        return PutBack(move, "done")

    async def _restore_stash(self, cwd: Path, move: MovedRef) -> PutBack:
        entries = await snapshot.stash_entries(self.git, cwd)
        commits = {commit for commit, _ in entries}
        if not move.old:  # the run left this entry
            await self._drop(cwd, move.new)
            return PutBack(move, "done" if move.new in commits else "already")
        if move.old in commits:
            return PutBack(move, "already")
        await self.git(cwd, "stash", "store", "-m", move.label, move.old)
        # Git can only add at the top. Each entry is added again before its old place is dropped.
        for commit, message in reversed(entries):
            if commit in move.above:
                await self.git(cwd, "stash", "store", "-m", message, commit)
                await self._drop(cwd, commit)
        return PutBack(move, "done")

    async def _drop(self, cwd: Path, commit: str) -> None:
        """Drop the oldest stash entry that is this commit."""
        entries = await snapshot.stash_entries(self.git, cwd)
        if places := [index for index, (name, _) in enumerate(entries) if name == commit]:
            await self.git(cwd, "stash", "drop", "--quiet", f"stash@{{{places[-1]}}}")

    @property
    def _file(self) -> Path:
        return self.data / "git/moved.json"

    def _replace(self, old: MovedRef, new: MovedRef) -> None:
        self._write([new if move == old else move for move in self.read()])

    def _write(self, moves: list[MovedRef]) -> None:
        kept = [move for move in moves[:-MOST_KEPT] if move.state == "open"] + moves[-MOST_KEPT:]
        atomic.write(self._file, json.dumps([asdict(move) for move in kept]).encode())
