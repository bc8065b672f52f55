"""Checks the Python files that a merge changes: their syntax, and whether they grow too long."""

from __future__ import annotations

import re
from collections.abc import Iterator

from relay.repo import GitRepo, Outline
from router.api import ProjectSettings
from router.features.gates.changes import Check, Finding

FILE_LINES, CLASS_LINES = (500, 600), (350, 400)  # where to warn, and the limit
_TEST = re.compile(r"(^|/)(tests?/|test_[^/]*$|[^/]*_test\.py$|conftest\.py$)")
_NO_FILE = Outline(0, {})


async def check(
    repo: GitRepo, project: str, old: str, new: str, settings: ProjectSettings
) -> Check:
    paths = await repo.changed(project, old, new, ("*.py",))
    before = await repo.outlines(project, old, paths, settings.python)
    after = await repo.outlines(project, new, paths, settings.python)
    # A file that never parsed, such as a template, was not broken by this merge.
    broken = [o.error for p, o in after.items() if o.error and not before.get(p, _NO_FILE).error]
    if broken:
        return Check("failed", Finding("syntax", "\n".join(broken)))
    grown = [
        finding
        for path, outline in after.items()
        if not _TEST.search(path)
        for finding in _growth(path, before.get(path, _NO_FILE), outline)
    ]
    over = [finding.detail for finding in grown if finding.why == "over_limit"]
    if over and settings.enforce_limits:
        return Check("failed", Finding("limits", "\n".join(over)))
    return Check("unverified", warnings=tuple(grown))


def _growth(path: str, old: Outline, new: Outline) -> Iterator[Finding]:
    """A finding for the file, and each of its classes, that has grown and is long."""
    sizes = [(path, old.lines, new.lines, FILE_LINES)]
    sizes += [
        (f"{path} class {c}", old.classes.get(c, 0), n, CLASS_LINES) for c, n in new.classes.items()
    ]
    for name, was, size, (warn_at, limit) in sizes:
        if size > max(was, warn_at):
            yield Finding("over_limit" if size > limit else "near_limit", f"{name}: {size}/{limit}")
