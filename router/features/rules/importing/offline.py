"""Imports rules straight into the library's files, so it works whether or not the bot runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path

from router.features.rules import drafts, levels
from router.features.rules.importing import canon
from router.features.rules.library import IMMEDIATE, Library
from router.features.rules.rule import BrokenRuleError, Rule

# Given the new rule, the old one and the possible answers, returns one, or None for no answer.
ConflictResolver = Callable[[Rule, Rule, list[str]], str | None]


def import_library(
    root: Path, entries: Iterable[canon.ArchiveEntry], resolve: ConflictResolver
) -> canon.ImportResult:
    """Import the entries. The result's `conflicts` are those that `resolve` left unanswered."""
    library, result = Library(root), canon.ImportResult()
    library.refresh()
    with library.batch():
        for entry in entries:
            canon.import_entry(library, entry, result, IMMEDIATE)
        _settle_conflicts(library, result, resolve)
    return result


def _settle_conflicts(
    library: Library, result: canon.ImportResult, resolve: ConflictResolver
) -> None:
    conflicts, result.conflicts = result.conflicts, []
    for rule in conflicts:
        choice: levels.Choice = "adopt"
        if old := library.conflict(rule):
            answers = ["keep", "replace", "merge", "both"]
            if not levels.can_merge(old, rule):
                answers.remove("merge")
            if (answer := resolve(rule, old, answers)) is None:
                result.conflicts.append(rule)
                continue
            choice = drafts.CHOICES[answer]
        try:
            if added := drafts.apply_choice(library, rule, old, choice, IMMEDIATE):
                result.added.append(added)
        except BrokenRuleError as error:
            result.broken[f"{rule.folder}/{rule.stem}.md"] = str(error)
