"""Projects and their worktrees. The user's checkout is left clean, and no work is deleted."""

from __future__ import annotations

import filecmp
import hashlib
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import anyio

from relay import swarm
from relay.git import INCLUDE_LIST, Git
from relay.host import Completed, Diff, HostError, Survey, Workspace
from relay.process import Processes

SETUP_LIMIT = 30 * 60
_DATED = re.compile(r"\d{4}-\d\d-\d\d-.+")


def list_projects(roots: Sequence[Path]) -> dict[str, str]:
    """Where two roots hold one name, the first wins. A link that leads out is no project."""
    inside = [root.resolve() for root in roots]
    return {
        entry.name: str(entry.resolve())
        for root in reversed(inside)
        for entry in root.glob("[!.]*")
        if entry.is_dir() and entry.resolve().parent in inside
    }


class Workspaces:
    def __init__(self, processes: Processes, data_dir: Path) -> None:
        self._processes = processes
        self._git = Git(processes)
        self._data_dir = data_dir
        # git's own lock files make the second of two concurrent worktree commands fail.
        self._locks: defaultdict[str, anyio.Lock] = defaultdict(anyio.Lock)

    async def survey(self, project: str) -> Survey:
        root = _existing(project)
        digest = hashlib.sha256(project.encode()).hexdigest()[:6]
        data = self._data_dir / f"{root.name}-{digest}"
        features = [d.name for d in root.glob("features/*/") if _DATED.fullmatch(d.name)]
        taken = [d.name for d in data.glob("worktrees/*")]
        branches = []
        if (root / ".git").exists():
            listing = ("for-each-ref", "--format=%(HEAD)%(refname:strip=2)", "refs/heads/")
            branches = (await self._git.maybe(root, *listing)).splitlines()
        base = next((b[1:] for b in branches if b[0] == "*"), "") or await self._head(root)
        taken += [b.partition("/")[2] for b in branches if b[1:].startswith("iteration/")]
        return Survey(str(data), base, tuple(sorted(features)), tuple(taken))

    async def _head(self, root: Path) -> str:
        if not (root / ".git").exists():
            return ""
        found = await self._git.maybe(root, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
        commit, _, ref = found.partition("\n")
        return commit if ref == "HEAD" else ref.removeprefix("refs/heads/")

    async def open(self, workspace: Workspace) -> None:
        _existing(workspace.project)
        Path(workspace.files).mkdir(parents=True, exist_ok=True, mode=0o700)
        if workspace.commit:
            await self.close(workspace)
        if workspace.branch or workspace.commit:
            async with self._locks[workspace.project]:
                if not _has_mark(workspace, "ready"):
                    await self._add_worktree(workspace)
        if workspace.iteration:
            _documents(workspace.workdir, workspace).mkdir(parents=True, exist_ok=True)

    async def _add_worktree(self, workspace: Workspace) -> None:
        """Every step can be repeated, because a crash may come between any two."""
        git, project, workdir = self._git, workspace.project, Path(workspace.workdir)
        # git writes the index last. Without one, the missing files would be committed as deleted.
        if (workdir / ".git").exists() and not (await git.own_file(workdir, "index")).exists():
            await git(project, "worktree", "remove", "--force", "--force", str(workdir))
        if not (workdir / ".git").exists():
            await git.exclude_ours(project)
            await self._check_out(workspace)
        adopted = f":(literal)features/{workspace.iteration}"
        untracked = []
        if workspace.iteration and _documents(project, workspace).exists():
            untracked = await git.paths(project, "ls-files", "-z", "--others", "--", adopted)
        for name in untracked + await self._git.included(workspace.project, project, "--others"):
            if not (workdir / name).exists() and Path(project, name).is_file():
                (workdir / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(Path(project, name), workdir / name)
        _mark(workspace, "ready").touch()

    async def _check_out(self, workspace: Workspace) -> None:
        git, project, workdir = self._git, workspace.project, workspace.workdir
        add = partial(git, project, "worktree", "add", "--quiet")
        if workspace.commit:
            await add("--detach", workdir, workspace.commit)
            return
        try:
            await add("--no-track", "-b", workspace.branch, workdir, workspace.base)
        except HostError:
            if not await git.maybe(
                project, "rev-parse", "--verify", f"refs/heads/{workspace.branch}"
            ):
                raise
            # Forget this worktree if it was deleted by hand. `prune` would forget others too.
            await git.maybe(project, "worktree", "remove", workdir)
            await add(workdir, workspace.branch)

    async def is_included(self, workspace: Workspace, file: Path) -> bool:
        """Whether the include list names `file`, tracked or not, in a repository or not."""
        listing = Path(workspace.project, INCLUDE_LIST)
        if not listing.is_file():
            return False
        name = str(file.relative_to(Path(workspace.workdir).resolve()))
        with tempfile.TemporaryDirectory() as blank:
            await self._git(blank, "init", "--quiet", "--template=")
            rules = ("-c", f"core.excludesFile={listing}", "-c", "core.ignoreCase=true")
            return bool(await self._git.maybe(blank, *rules, "check-ignore", "--", f"./{name}"))

    async def set_up(self, workspace: Workspace, command: str) -> Completed | None:
        if workspace.workdir == workspace.project or _has_mark(workspace, "set-up"):
            return None
        done = await self._processes.shell(command, workspace.workdir, SETUP_LIMIT)
        if done.code == 0:
            _mark(workspace, "set-up").touch()
        return done

    async def close(self, workspace: Workspace) -> None:
        async with self._locks[workspace.project]:
            if workspace.commit:
                removal = ("worktree", "remove", "--force", "--force", workspace.workdir)
                await self._git.maybe(workspace.project, *removal)
                shutil.rmtree(workspace.workdir, ignore_errors=True)
            elif (
                workspace.branch
                and _has_mark(workspace, "ready")
                and await self._is_disposable(workspace)
            ):
                await self._git(workspace.project, "worktree", "remove", workspace.workdir)

    async def _is_disposable(self, workspace: Workspace) -> bool:
        """Stricter than git, which drops commits on no branch, and ignored files even where they
        are the iteration's documents or its own settings."""
        git, workdir = self._git, workspace.workdir
        ours = f":(literal)features/{workspace.iteration}"
        return (
            await self._head(Path(workdir)) == workspace.branch
            and not await git(workdir, "status", "--porcelain", "--untracked-files=normal")
            and not await git(workdir, "ls-files", "--others", "--", ours)
            and all(
                Path(workspace.project, name).is_file()
                and filecmp.cmp(Path(workspace.project, name), Path(workdir, name), shallow=False)
                for name in await self._git.included(workspace.project, workdir, "--others")
            )
        )

    async def clear_part(self, workspace: Workspace, agent: str) -> str:
        async with self._locks[workspace.project]:
            return await swarm.clear(self._git, workspace, agent)

    async def diff(self, workspace: Workspace) -> Diff | None:
        git, workdir = self._git, workspace.workdir
        if not await self._head(Path(workdir)):
            return None
        start = await git(workdir, "merge-base", workspace.base or "HEAD", "HEAD")
        with tempfile.TemporaryDirectory() as scratch:
            # A copy of the index lets new files show without staging anything of the user's.
            env = {"GIT_INDEX_FILE": f"{scratch}/index"}
            shutil.copy2(await git.own_file(workdir, "index"), env["GIT_INDEX_FILE"])
            # It fails on a nested repository with no commit, having added all the rest.
            await git.maybe(workdir, "add", "--intent-to-add", "--ignore-errors", ".", env=env)
            secret = await self._git.included(workspace.project, workdir, "--cached", env)
            hidden = [f":(exclude,literal){name}" for name in secret]
            what = ("--no-ext-diff", "--no-color", start, "--", ".", *hidden)
            stat = await git(workdir, "diff", "--stat=48", *what, env=env)
            return Diff(stat.count("\n"), stat, await git(workdir, "diff", *what, env=env))


def _existing(project: str) -> Path:
    if not Path(project).is_dir():
        raise HostError(f"No such directory: {project}")
    return Path(project)


def _documents(root: str, workspace: Workspace) -> Path:
    return Path(root, "features", workspace.iteration)


def _mark(workspace: Workspace, name: str) -> Path:
    """A file in git's own record of the worktree, so that it goes when the worktree does."""
    pointer = Path(workspace.workdir, ".git").read_text().removeprefix("gitdir:").strip()
    return Path(workspace.workdir, pointer, f"hermes-{name}")


def _has_mark(workspace: Workspace, name: str) -> bool:
    return Path(workspace.workdir, ".git").is_file() and _mark(workspace, name).exists()
