"""Compares the refs before and after a run's tool calls. Its state is on disk, for after a kill."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field

from anyio.to_thread import run_sync

from relay import atomic
from relay.git.cli import Git
from relay.git.layout import common_dir
from relay.repo import MovedRef
from relay.run_git import snapshot, trace
from relay.run_git.evidence import Evidence
from relay.run_git.files import RunGitFiles
from relay.run_git.moves import MovedRefLog
from relay.run_git.snapshot import STASH, Snapshot


@dataclass
class _RefState:
    last: Snapshot | None = None
    is_watching: bool = False  # a command has been running since `last` was taken
    # The refs that the iteration's runs made, and where they left each. A subagent's is "".
    own: dict[str, str] = field(default_factory=dict)
    stashed: dict[str, str] = field(
        default_factory=dict
    )  # messages of the runs' entries, by commit
    reported: list[str] = field(default_factory=list)  # the entries that the user has been told of


class RefCheck:
    """One iteration's check. The caller serialises the calls within a project."""

    def __init__(self, git: Git, files: RunGitFiles) -> None:
        self._git, self._files, self._iteration = git, files, files.name
        self._branch = f"refs/heads/iteration/{files.name}"
        self._log = MovedRefLog(git, files.data)
        self._state = _RefState()
        with suppress(FileNotFoundError, ValueError):
            stored = json.loads(files.refs.read_bytes())
            last = stored["last"] and Snapshot(**stored["last"])
            self._state = _RefState(**stored | {"last": last})

    def add_subagent(self, agent: str) -> None:
        self._state.own[f"refs/heads/worktree-agent-{agent}"] = ""
        self._save()

    async def begin(self) -> None:
        """Note the refs as a command starts, unless another is running."""
        state = self._state
        if not state.is_watching:
            os.truncate(self._files.trace, 0)  # in place: sandboxes have it mounted
            state.last, state.is_watching = await self._snapshot(), True
            self._save()

    async def compare(self, *, is_idle: bool) -> None:
        """Record what the run has moved since `begin`. `is_idle`: no call is still running."""
        state = self._state
        if not state.is_watching or (before := state.last) is None:
            return
        shared, after = common_dir(self._files.root).resolve(), await self._snapshot()
        if (after.refs, after.stash) != (before.refs, before.stash):
            commands = await run_sync(trace.read, self._files.trace, shared)
            await self._log.add(
                shared, self._moves_by_run(Evidence(shared, before, after, commands))
            )
        state.last, state.is_watching = after, not is_idle
        self._save()

    async def end(self) -> None:
        """After a run: also record the entries that it has left on the stash."""
        await self.compare(is_idle=True)
        state = self._state
        if left := [commit for commit in state.stashed if commit not in state.reported]:
            moves = (MovedRef(self._iteration, STASH, "", c, state.stashed[c]) for c in left)
            await self._log.add(common_dir(self._files.root), moves)
            state.reported = list(state.stashed)
            self._save()

    async def _snapshot(self) -> Snapshot:
        return await snapshot.take(self._git, self._files.root, self._branch, self._state.last)

    def _moves_by_run(self, evidence: Evidence) -> list[MovedRef]:
        state, before, after = self._state, evidence.before, evidence.after
        # A ref that somebody else has moved since is no longer the run's own.
        own = {ref for ref, at in state.own.items() if at in ("", before.refs.get(ref))}
        own |= {self._branch, *evidence.created()}
        moves = [
            MovedRef(self._iteration, ref, step.old, step.new) for ref, step in evidence.moved(own)
        ]
        order = list(before.stash)
        for commit in evidence.dropped():
            if commit not in state.stashed:
                above, message = tuple(order[: order.index(commit)]), before.stash[commit]
                moves.append(MovedRef(self._iteration, STASH, commit, "", message, above))
        stashed = {*state.stashed, *evidence.stashed(own | {before.branch})}
        state.stashed = {commit: text for commit, text in after.stash.items() if commit in stashed}
        state.own = {
            ref: "" if state.own.get(ref) == "" else after.refs[ref]
            for ref in own
            if ref in after.refs or (state.own.get(ref) == "" and ref not in before.refs)
        }
        return moves

    def _save(self) -> None:
        atomic.write(self._files.refs, json.dumps(asdict(self._state)).encode())
