"""An iteration's unmerged changes, or those of one of its merges. It needs no worktree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile
from pathlib import Path

from relay import files, patches
from relay.git import bases, diffs
from relay.git.cli import Git
from relay.host import HostError
from relay.patches import Diff, FileChange
from relay.workspace import Workspace
from relay.worktrees.worktree import Worktree

MOST_COMMITS = 1000  # of the base, among which the iteration's own are looked for
_LOG = ("log", "--no-show-signature", "--format=%H%x09%P%x09%at %s")


@dataclass(frozen=True)
class _Commit:
    hash: str
    parents: list[str]
    identity: str  # its author's date and its subject, which a rebase keeps

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1


async def read(
    git: Git, workspace: Workspace, merges: Sequence[str], private: Sequence[Path]
) -> Diff | None:
    in_checkout = replace(workspace, workdir=workspace.project)
    if merges:
        found = await diffs.diff(git, in_checkout, await _landed(git, workspace, merges))
    elif not workspace.branch or Worktree.of(workspace).has("ready"):
        found = await diffs.diff(git, workspace, None)
    elif head := await git.branch_tip(workspace.project, workspace.branch):
        start = await bases.fork_point(git, workspace, head)
        found = await diffs.diff(git, in_checkout, (start, head))
    else:
        return None
    return found and _without_secrets(found, Path(workspace.checkout).resolve(), private)


async def _landed(git: Git, workspace: Workspace, merges: Sequence[str]) -> tuple[str, str]:
    """The commits before and after the work that reached the base with the last of `merges`.

    A merge commit or a squash holds all of it. A fast-forward or a rebase leaves a run of commits,
    which are known by the dates and subjects that they had on the iteration's branch.
    """
    *earlier, landed = merges
    made_here = ("--walk-reflogs", "-E", "--grep-reflog=^commit|: Merge made by")
    made = await _log(git, workspace, *made_here, bases.revision(workspace.branch))
    own = {commit.identity for commit in made}
    if made:
        earlier += made[-1].parents[:1]  # where the iteration's first commit was made
    limits = ("--first-parent", "--ignore-missing", f"--max-count={MOST_COMMITS}")
    history = await _log(git, workspace, *limits, landed, *(f"^{one}" for one in earlier))
    run = list(dropwhile(lambda commit: commit.identity not in own, history))
    if not run or (history[0].is_merge and history[0] != run[0]):
        return f"{landed}^", landed
    start = end = run[0].hash
    for commit in run:
        if commit.identity not in own or not commit.parents:
            break
        start = commit.parents[-1]
        if commit.is_merge:  # the base was merged in here, and all that differs from it is ours
            break
    return start, end


async def _log(git: Git, workspace: Workspace, *options: str) -> list[_Commit]:
    output = await git.maybe(workspace.project, *_LOG, *options, "--")
    rows = (line.split("\t", 2) for line in output.split("\n") if line)
    return [_Commit(commit, parents.split(), identity) for commit, parents, identity in rows]


def _without_secrets(diff: Diff, checkout: Path, private: Sequence[Path]) -> Diff:
    """Leave out the files that may hold keys or passwords, even if they were committed."""
    ours = [path.resolve() for path in private]

    def is_private(name: str) -> bool:
        is_ours = any(map((checkout / name).is_relative_to, ours))
        return is_ours or files.is_named_as_credentials(name) or files.is_named_as_key(name)

    public = [
        (file, patch)
        for file, patch in _paired(diff)
        if not any(map(is_private, filter(None, (file.path, file.renamed_from))))
        and not files.PRIVATE_KEY.search(patch)
    ]
    return replace(
        diff,
        files=tuple(file for file, _ in public),
        patch="".join(patch for _, patch in public),
        files_withheld=len(diff.files) - len(public),
    )


def _paired(diff: Diff) -> list[tuple[FileChange, str]]:
    """Each file with its patch. Git is asked for them in turn, while the agent may be writing."""
    sections = patches.by_file(diff.patch)
    pairs = list(zip(diff.files, sections, strict=False))
    if len(sections) != len(diff.files) or not all(
        patch.partition("\n")[0].endswith((file.path, '"'))  # git quotes an unusual name
        for file, patch in pairs
    ):
        raise HostError("The files changed while they were being read. Try again.")
    return pairs
