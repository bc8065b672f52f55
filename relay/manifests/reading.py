"""Reads a project's manifests from its base branch, since a worktree has only what is committed."""

from __future__ import annotations

import os
import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path

from anyio import from_thread, to_thread

from relay.git import env_copies
from relay.git.cli import Git
from relay.git.projects import existing
from relay.manifests import detect
from relay.manifests.folder import Folder
from relay.manifests.proposal import SuggestedSettings
from relay.processes.spawn import Processes

_VERSION = "import ensurepip, sys, venv; print(*sys.version_info[:2])"  # Debian packages it apart
_VERSION_LIMIT = 20  # seconds


async def suggest(processes: Processes, project: str, base: str) -> SuggestedSettings:
    git, directory = Git(processes), existing(project)
    subdir = await git.subdir(directory)
    commit = "" if subdir is None else await _commit(git, directory, base)
    sizes = await _committed(git, directory, commit) if commit else _on_disk(directory)

    @cache
    def read(name: str) -> str:
        if commit:
            return from_thread.run(git.maybe, directory, "cat-file", "blob", f"{commit}:{name}")
        return (directory / name).read_text("utf-8", "replace")

    def is_installed(program: str) -> bool:
        return bool(shutil.which(program, path=processes.env.get("PATH", os.defpath)))

    def python_version(program: str) -> tuple[int, ...]:
        if not is_installed(program):
            return ()
        argv = [program, "-I", "-c", _VERSION]
        done = from_thread.run(processes.capture, argv, "/", _VERSION_LIMIT)
        words = done.output.split()[-2:] if done.code == 0 else []
        return tuple(int(word) for word in words if word.isdecimal())

    folder = Folder(sizes, read, is_installed, python_version, subdir if commit and subdir else "")
    found = await to_thread.run_sync(detect.commands, folder)
    if not commit:
        return found
    return replace(found, env_files=await env_copies.worth_offering(git, directory, folder.path))


async def _commit(git: Git, directory: Path, base: str) -> str:
    tip = base and await git.branch_tip(directory, base)
    return tip or await git.maybe(directory, "rev-parse", "--verify", "--quiet", "HEAD")


async def _committed(git: Git, directory: Path, commit: str) -> dict[str, int]:
    """The size of each of the commit's files."""
    lines = await git.paths(directory, "ls-tree", "-rlz", "--full-tree", commit)
    rows = (line.split("\t", 1) for line in lines)
    sizes = ((name, about.split()[-1]) for about, name in rows if name.isprintable())
    return {name: int(size) for name, size in sizes if size.isdecimal()}


def _on_disk(directory: Path) -> dict[str, int]:
    """The size of each file at the top of a directory that is no repository."""
    return {file.name: file.stat().st_size for file in directory.iterdir() if file.is_file()}
