"""What may not go into memory, and why."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from router import grammar, likeness, projects
from router.core import Core
from router.memory import books

SAME = 0.9
_SECRET = re.compile(
    r"\b(sk|pk|rk)[-_][\w-]{20,}|\b(gh[pousr]_|github_pat_|xox[abpr]-|glpat-)[\w-]{16,}"
    r"|\bAKIA[0-9A-Z]{16}|\beyJ[\w-]{10,}\.[\w-]{10,}|\b[0-9a-f]{32}\.\w{16}\b|PRIVATE KEY-----"
    r"|\b[\w-]{24,28}\.[\w-]{6}\.[\w-]{27,}|://[^/\s:]+:[^/\s@]+@"
    r"|(password|passwd|secret|token|api[ _-]?key|密码|口令|密钥|令牌)\s*(is|[:=]|是|为)?\s*"
    r"(?=[!-~]{0,80}\d)[!-~]{6,}",
    re.I | re.ASCII,
)

Class = Literal["secret", "project", "duplicate", "over_cap", "nearly_full", "malformed"]


@dataclass(frozen=True)
class Refusal:
    why: Class
    detail: str = ""


async def project_marks(core: Core) -> dict[str, str]:
    """Each name and path that gives a project away, with that project."""
    paths = await projects.known(core)
    async with core.store.transaction() as tx:
        paths |= {binding.project: binding.path for binding in await tx.bindings.all()}
        marks = {name: project for project in paths for name in await tx.lanes.names(project)}
    return marks | {path: project for project, path in paths.items()} | {p: p for p in paths}


def project_in(text: str, marks: Mapping[str, str]) -> str:
    folded = grammar.fold(text)
    for mark, project in marks.items():
        name = grammar.fold(mark)
        # A name of a letter or two is in every sentence.
        is_there = len(name.encode()) > 2 and len(name) > 1 and name in folded
        if is_there and re.search(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", folded):
            return project
    return ""


def screen(
    text: str,
    held: Mapping[str, Sequence[str]],
    marks: Mapping[str, str],
    mask: Callable[[str], str],
) -> Refusal | None:
    """All but the room, which depends on who writes."""
    if mask(text) != text or _SECRET.search(grammar.fold(text)):
        return Refusal("secret")
    if len(books.entries(text)) != 1:
        return Refusal("malformed")
    if project := project_in(text, marks):
        return Refusal("project", project)
    for entry in (entry for book in held.values() for entry in book):
        is_alike = likeness.likeness(likeness.pairs(entry), likeness.pairs(text)) >= SAME
        if is_alike or grammar.key(entry) == grammar.key(text):
            return Refusal("duplicate", entry)
    return None
