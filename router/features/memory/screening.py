"""Decides whether an entry may go into memory: no secrets, project details or duplicates."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from router.api import AppContext, grammar, known_projects
from router.features.memory import files

_SECRET = re.compile(
    r"\b(sk|pk|rk)[-_][\w-]{20,}|\b(gh[pousr]_|github_pat_|xox[abpr]-|glpat-)[\w-]{16,}"
    r"|\bAKIA[0-9A-Z]{16}|\beyJ[\w-]{10,}\.[\w-]{10,}|\b[0-9a-f]{32}\.\w{16}\b|PRIVATE KEY-----"
    r"|\b[\w-]{24,28}\.[\w-]{6}\.[\w-]{27,}|://[^/\s:]+:[^/\s@]+@"
    r"|((password|passwd|secret|token|api[ _-]?key)(?![a-z-])|密码|口令|密钥|令牌)"
    r"\s*(is|[:=]|是|为)?\s*(?=[!-~]{0,80}\d)[!-~]{6,}",
    re.I | re.ASCII,
)

RefusalReason = Literal[
    "secret", "malformed", "project", "duplicate", "no_reason", "over_cap", "nearly_full"
]


@dataclass(frozen=True)
class Refusal:
    why: RefusalReason
    detail: str = ""


async def project_identifiers(app: AppContext) -> dict[str, str]:
    """Map each project's name, path and iteration names to that project."""
    paths = await known_projects(app)
    async with app.store.transaction() as tx:
        paths |= {binding.project: binding.path for binding in await tx.bindings.all()}
        identifiers = {name: project for project in paths for name in await tx.lanes.names(project)}
    return identifiers | {path: project for project, path in paths.items()} | {p: p for p in paths}


def project_in(text: str, identifiers: Mapping[str, str]) -> str:
    """The project that the text mentions, or empty if none."""
    folded = grammar.fold(text)
    for identifier in sorted(identifiers, key=len, reverse=True):  # `shop-admin` before `shop`
        name = grammar.fold(identifier)
        # A name of a letter or two is in every sentence.
        is_there = len(name.encode()) > 2 and len(name) > 1 and name in folded
        if is_there and re.search(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", folded):
            return identifiers[identifier]
    return ""


def screen(
    text: str, entries: Iterable[str], identifiers: Mapping[str, str], mask: Callable[[str], str]
) -> Refusal | None:
    """Why the entry is refused, or None. The caller checks that the file has room for it."""
    if mask(text) != text or _SECRET.search(grammar.fold(text)):
        return Refusal("secret")
    if files.split_entries(text) != [text]:
        return Refusal("malformed")
    if project := project_in(text, identifiers):
        return Refusal("project", project)
    same = (entry for entry in entries if grammar.key(entry) == grammar.key(text))
    return next((Refusal("duplicate", entry) for entry in same), None)
