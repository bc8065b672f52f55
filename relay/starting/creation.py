"""Makes or clones a project. It is built in a hidden folder, so it appears whole or not at all."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from relay.git import signing
from relay.git.cli import Git
from relay.git.remotes import connection
from relay.host import HostError
from relay.starting.results import CreationFault, NewProject

# Names the request that made the project, which tells a repeated call from a name that is taken.
_MADE_FOR = ".git/hermes-router-request"
_NETWORK_ONLY = {"GIT_ALLOW_PROTOCOL": "https:http:ssh"}


class _NotMadeError(Exception):
    def __init__(self, fault: CreationFault, detail: str = "") -> None:
        self.result = NewProject(fault=fault, detail=detail)


async def create(git: Git, roots: Sequence[Path], name: str, url: str, request: int) -> NewProject:
    if Path(name).name != name or not name[:1].isalnum():
        raise HostError(f"{name!r} cannot be a project's name.")
    if not roots:
        return NewProject(fault="no_root")
    if taken := _entry_called(name, roots):
        marker = taken / _MADE_FOR
        is_ours = marker.is_file() and marker.read_text() == str(request)
        return NewProject(str(taken), None if is_ours else "exists")
    root = roots[0].resolve()
    draft = root / f".new-project-{request}"
    remove_draft = partial(run_sync, partial(shutil.rmtree, draft, ignore_errors=True))
    await remove_draft()  # a crash may have left it
    draft.mkdir(parents=True)
    try:
        detail = await _fill(git, draft, name, url)
        (draft / _MADE_FOR).write_text(str(request))
        if taken := _entry_called(name, roots):  # a clone takes a while
            return NewProject(str(taken), "exists")
        return NewProject(str(draft.rename(root / name)), detail=detail)
    except _NotMadeError as error:
        return error.result
    finally:
        with anyio.CancelScope(shield=True):
            await remove_draft()


def _entry_called(name: str, roots: Sequence[Path]) -> Path | None:
    """Whatever has this name in any root. Case is ignored, as it is when a name is typed."""
    entries = (entry for root in roots if root.is_dir() for entry in root.resolve().iterdir())
    return next((entry for entry in entries if entry.name.casefold() == name.casefold()), None)


async def _fill(git: Git, draft: Path, name: str, url: str) -> str:
    """Put a repository with a commit in `draft`. Return why submodules are missing, if they are."""
    branch = await git.maybe(draft, "config", "--global", "--includes", "init.defaultBranch")
    settings = {"init.defaultBranch": branch or "main"}
    if url:
        await _clone(git, draft, url, settings)
    else:
        await git(draft, "init", "--quiet", settings=settings)
    if not await git.maybe(draft, "rev-parse", "--verify", "--quiet", "HEAD"):
        await _start_branch(git, draft, name)
    if (draft / ".gitmodules").exists():
        update = ("submodule", "update", "--init", "--recursive")
        try:
            await connection.run(git, draft, *update, env=_NETWORK_ONLY)
        except HostError as error:
            return str(error)
    return ""


async def _clone(git: Git, draft: Path, url: str, settings: dict[str, str]) -> None:
    clone = ("clone", "--quiet", "--", url, ".")
    try:
        await connection.run(git, draft, *clone, env=_NETWORK_ONLY, settings=settings)
    except HostError as error:
        needs_login = connection.needs_login(error)
        raise _NotMadeError("needs_login" if needs_login else "clone_failed", str(error)) from error


async def _start_branch(git: Git, draft: Path, name: str) -> None:
    """Give HEAD a commit: the remote's latest if its default branch is missing, or a first one."""
    listing = ("for-each-ref", "--count=1", "--sort=-committerdate", "--format=%(refname)")
    if remote_branch := await git(draft, *listing, "refs/remotes/"):
        await git(draft, "checkout", "--quiet", "--track", remote_branch)
        return
    if not await git.maybe(draft, "var", "GIT_COMMITTER_IDENT"):
        raise _NotMadeError("no_identity")
    (draft / "README.md").write_text(f"# {name}\n", encoding="utf-8")
    await git(draft, "add", "--force", "README.md")
    tree = await git(draft, "write-tree")
    commit = await signing.commit(git, str(draft), tree, (), "Start the project")
    await git(draft, "update-ref", "HEAD", commit)
