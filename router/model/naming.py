"""What an iteration is called, where it lives, and how it is found again."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date
from pathlib import PurePosixPath

from relay.host import ProjectInfo
from relay.workspace import Workspace
from router.model import grammar
from router.model.records import Lane
from router.model.settings import ProjectSettings

DATE = re.compile(r"\d{4}-\d\d-\d\d-")
DATE_LENGTH = len("2026-01-01-")
FULL_NAME = re.compile(rf"{DATE.pattern}[a-z0-9_-]+")


def unique(day: date, slug: str, taken: Collection[str]) -> str:
    """A dated name that is not in `taken`, numbered if need be."""
    suffixes = itertools.chain([""], (f"-{n}" for n in itertools.count(2)))
    return next(name for suffix in suffixes if (name := f"{day}-{slug}{suffix}") not in taken)


def workspace(path: str, info: ProjectInfo, name: str, project: ProjectSettings) -> Workspace:
    if project.worktree and info.base:
        return worktree(path, info, name, project.base or info.base)
    return _in_place(path, info, name)


def worktree(path: str, info: ProjectInfo, name: str, base: str) -> Workspace:
    """A workspace with a branch and a worktree of its own."""
    workdir = str(PurePosixPath(info.data, "worktrees", _safe(name), info.subdir))
    branch = f"iteration/{_safe(name)}"
    return replace(_in_place(path, info, name), workdir=workdir, branch=branch, base=base)


def _in_place(path: str, info: ProjectInfo, name: str) -> Workspace:
    return Workspace(path, path, f"{info.data}/files/{_safe(name)}", name, subdir=info.subdir)


def _safe(name: str) -> str:
    return re.sub(r"[^\w-]", "-", name)  # an adopted directory may be called anything


def chat_workspace(path: str, info: ProjectInfo) -> Workspace:
    return Workspace(path, path, f"{info.data}/files/chat", subdir=info.subdir)


def matching(text: str, lanes: Sequence[Lane]) -> list[Lane]:
    """The iteration with this full name; failing that, all with this undated name or title."""
    wanted = grammar.key(text)
    exact = [lane for lane in lanes if grammar.key(lane.name) == wanted]
    loose = (
        lane for lane in lanes if wanted in map(grammar.key, (lane.name[DATE_LENGTH:], lane.title))
    )
    return exact or (list(loose) if wanted else [])
