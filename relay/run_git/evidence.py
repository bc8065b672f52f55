"""Decides which changes of refs, made while a tool call ran, were the run's doing.

The user, the router and other iterations change refs at the same time. A change is the run's if
its git logged a command that makes it, or if git's own records show that no git command made it.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from relay.run_git import snapshot, trace
from relay.run_git.snapshot import STASH, Snapshot, Step
from relay.run_git.trace import GitCommand


@dataclass(frozen=True)
class Evidence:
    shared: Path
    before: Snapshot
    after: Snapshot
    commands: Sequence[GitCommand]  # that the run's git logged

    def moved(self, own: Collection[str]) -> Iterator[tuple[str, Step]]:
        """Each ref that the run moved or deleted, except `own`."""
        for ref, old in self.before.refs.items():
            if ref in own or (new := self.after.refs.get(ref, "")) == old:
                continue
            if steps := self._by_the_run(ref, Step(old, new)):
                yield ref, Step(steps[0].old, steps[-1].new)

    def created(self) -> list[str]:
        """The new refs that the run made."""
        new = (ref for ref in self.after.refs if ref not in self.before.refs)
        return [ref for ref in new if any(command.names(ref) for command in self.commands)]

    def stashed(self, branches: Collection[str]) -> list[str]:
        """The new stash entries that the run made, on one of its `branches` or on none."""
        if not any(command.adds_to_stash for command in self.commands):
            return []
        places = {*(branch.removeprefix("refs/heads/") for branch in branches), "(no branch)"}
        starts = tuple(f"{on} {place}:" for on in ("WIP on", "On") for place in places)
        return [
            commit
            for commit, message in self.after.stash.items()
            if commit not in self.before.stash and message.startswith(starts)
        ]

    def dropped(self) -> list[str]:
        """The stash entries that the run removed, the latest first."""
        gone = [commit for commit in self.before.stash if commit not in self.after.stash]
        # Git deletes a ref and its reflog together.
        has_ref, has_log = ((self.shared / name).exists() for name in (STASH, f"logs/{STASH}"))
        by_hand = has_ref != has_log and not self.after.stash
        return gone if by_hand or any(c.drops_from_stash for c in self.commands) else []

    def _by_the_run(self, ref: str, change: Step) -> list[Step]:
        logged = snapshot.steps_since(self.before, self.shared, f"logs/{ref}")
        is_written = any(command.writes(ref) for command in self.commands)
        if logged is None:
            return [change] if is_written or self._was_moved_as_head(ref) else []
        # The log was measured before the refs were read, so it may begin with an earlier step.
        olds = [step.old for step in logged]
        steps = logged[olds.index(change.old) :] if change.old in olds else logged
        found = [
            Step(step.old or change.old, step.new)
            for step in steps
            if step.old != step.new and self._made(ref, step, is_written)
        ]
        is_logged = change.new in (step.new for step in logged)
        if not is_logged and (is_written or self._is_written_by_hand(ref, change.new)):
            found.append(Step(steps[-1].new if steps else change.old, change.new))
        return found

    def _is_written_by_hand(self, ref: str, new: str) -> bool:
        """Whether the ref's file holds what no git has logged, while the ref is not locked."""
        if snapshot.loose_value(self.shared, ref) not in (new, "") or self._is_locked(ref):
            return False
        last = snapshot.last_step(self.shared, f"logs/{ref}")
        return last is not None and last.new != new

    def _is_locked(self, ref: str) -> bool:
        return (self.shared / f"{ref}.lock").exists()

    def _made(self, ref: str, step: Step, is_written: bool) -> bool:
        """Whether the run made a step that is in the ref's reflog."""
        ours = {trace.head_log(c, self.shared) for c in self.commands if c.moves_head}
        # A step that is made in a checkout is in the reflog of its HEAD too.
        made_in = {
            log
            for log in snapshot.head_logs(self.shared)
            if step in (snapshot.steps_since(self.before, self.shared, log) or [])
        }
        if made_in - ours:
            return False
        if is_written or self._was_moved_as_head(ref):
            return True
        if any(_is_on((self.shared / log).parent.parent, ref) for log in made_in):
            return True
        # Only plumbing moves a branch from outside the checkout that is on it.
        return not self._is_locked(ref) and self._bypassed_checkout(ref, step)

    def _was_moved_as_head(self, ref: str) -> bool:
        """Whether the run was on this branch during the call, and moved its HEAD."""
        if not any(command.moves_head for command in self.commands):
            return False
        visits = (c for c in self.commands if c.verb in ("checkout", "switch", "symbolic-ref"))
        rebases = (c for c in self.commands if c.verb == "rebase" and len(c.names_given) > 1)
        return (
            ref == self.before.branch
            or any(command.names(ref) and "--" not in command.words for command in visits)
            or any(ref == f"refs/heads/{command.names_given[-1]}" for command in rebases)
        )

    def _bypassed_checkout(self, ref: str, step: Step) -> bool:
        """Whether a checkout was on this branch throughout the call, and did not log the step."""
        return any(
            _is_on((self.shared / log).parent.parent, ref)
            and snapshot.steps_since(self.before, self.shared, log) == []
            and snapshot.last_step(self.shared, log) != step
            for log in snapshot.head_logs(self.shared)
        )


def _is_on(git_directory: Path, ref: str) -> bool:
    return snapshot.branch_of(git_directory) == ref
