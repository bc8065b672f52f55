"""Lists projects and reads their branches and feature folders. It changes nothing."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

from relay.git.cli import Git
from relay.git.layout import agent_worktree, git_dir, registered, root_of
from relay.host import HostError, ProjectInfo
from relay.workspace import Workspace

_DATED = re.compile(r"\d{4}-\d\d-\d\d-.+")
# During a rebase or bisect HEAD is detached, and one of these files names the original branch.
_LEFT_BRANCH = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")


def list_projects(roots: Sequence[Path]) -> dict[str, str]:
    """Project folders by name. The first root wins, and links out of the roots are skipped."""
    inside = [root.resolve() for root in roots]
    return {
        entry.name: str(entry.resolve())
        for root in reversed(inside)
        for entry in root.glob("[!.]*")
        if entry.is_dir() and entry.resolve().parent in inside
    }


def find_package(project: str, folders: Sequence[str]) -> str:
    """The directory that these names lead to, in any case. Hidden ones and links do not count."""
    directory = existing(project)
    for folder in folders:
        inside = (d for d in directory.glob("[!.]*") if d.is_dir() and not d.is_symlink())
        matching = {d.name: d for d in inside if d.name.casefold() == folder.casefold()}
        if not matching:
            return ""
        directory = matching.get(folder) or min(matching.values())
    return str(directory)


async def project_info(git: Git, data_dir: Path, project: str) -> ProjectInfo:
    directory = existing(project)
    digest = hashlib.sha256(project.encode()).hexdigest()[:6]
    data = data_dir / f"{directory.name}-{digest}"
    features = sorted(d.name for d in directory.glob("features/*/") if _DATED.fullmatch(d.name))
    taken = [d.name for folder in ("worktrees", "kept") for d in data.glob(f"{folder}/[!.]*")]
    if (subdir := await git.subdir(directory)) is None:
        return ProjectInfo(str(data), "", tuple(features), tuple(taken))
    columns = "--format=%(HEAD):%(refname:strip=2):%(upstream)"
    listing = ("for-each-ref", "--sort=-committerdate", columns, "refs/heads/")
    rows = [
        line.split(":", 2) for line in (await git.maybe(directory, *listing)).split("\n") if line
    ]
    branches = tuple(name for _, name, _ in rows)
    tracking = tuple(name for _, name, upstream in rows if upstream)
    base = next((name for head, name, _ in rows if head == "*"), "")
    base = base or await _detached_base(git, directory, branches)
    taken += [b.removeprefix("iteration/") for b in branches if b.startswith("iteration/")]
    return ProjectInfo(str(data), base, tuple(features), tuple(taken), subdir, branches, tracking)


def users_checkouts(workspace: Workspace) -> list[Path]:
    """The project's directory, and the same folder in each worktree that the user has made."""
    linked = (root for root, _ in registered(Path(workspace.checkout)) if not agent_worktree(root))
    return [Path(workspace.project).resolve(), *(root / workspace.subdir for root in linked)]


def existing(project: str) -> Path:
    if not Path(project).is_dir():
        raise HostError(
            f"No such directory: {project}\n"
            "If it has moved, send `bind project NAME` in the channel again."
        )
    return Path(project)


async def _detached_base(git: Git, directory: Path, branches: Sequence[str]) -> str:
    for name in _LEFT_BRANCH:
        file = git_dir(root_of(directory) or directory) / name
        left = file.read_text(errors="replace").strip() if file.is_file() else ""
        if (branch := left.removeprefix("refs/heads/")) in branches:
            return branch
    return await git.maybe(directory, "rev-parse", "--verify", "--quiet", "HEAD")
