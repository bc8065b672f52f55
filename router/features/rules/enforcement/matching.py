"""Finds the rules that a tool call matches, by what it runs and writes, or that a reply does."""

from __future__ import annotations

import posixpath
import re
import string
from collections.abc import Sequence

from relay import masking
from relay.runs import PendingToolCall
from router.features.rules import canon_fields, patterns
from router.features.rules.enforcement import shell_writes
from router.features.rules.rule import Rule

MAX_EXCERPT = 120  # characters
_WORD = string.ascii_letters + string.digits + string.punctuation
_PROSE = (".md", ".mdx", ".rst", ".txt")  # where a banned command is merely mentioned
_CODE = re.compile(r"(requirements|constraints)[^/]*\.txt$|cmakelists\.txt$")


class Matcher:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._by_text = patterns.PatternSet(
            [(r.id, r.front_matter.match) for r in rules if r.front_matter.match]
        )
        self._by_path = patterns.PatternSet(
            [(r.id, patterns.glob(p)) for r in rules for p in r.front_matter.paths]
        )
        self._by_protected_path = patterns.PatternSet(
            [(r.id, canon_fields.path_pattern(p)) for r in rules for p in r.canon.protection_paths]
        )
        self.in_reply = patterns.PatternSet([(r.id, r.reply) for r in rules if r.reply])
        self._need_both = {rule.id for rule in rules if rule.front_matter.match and rule.paths}
        self._on_any_change = {
            rule.id
            for rule in rules
            if (rule.require or rule.is_checklist_item)
            and not (rule.front_matter.match or rule.paths)
        }

    def __call__(self, tool_call: PendingToolCall, root: str) -> set[str]:
        """The ids of the matching rules. One with both a pattern and paths must match both."""
        paths = _changed_paths(tool_call, root)
        in_text = self._by_text(tool_call.text) if tool_call.text else set()
        in_path = self._by_path("\n".join(path.lstrip("/") for path in paths)) if paths else set()
        for path in paths:  # any of them may be a folder
            for form in {path, posixpath.join(root, path), posixpath.join(root, path, "")}:
                in_path |= self._by_protected_path(form)
        alone = in_path if _is_prose(tool_call.file.lower()) else in_path | in_text
        matched = (alone - self._need_both) | (in_text & in_path)
        changes_project = any(not path.startswith("/") for path in paths)
        return matched | self._on_any_change if changes_project else matched


def satisfies(tool_call: PendingToolCall, rule: Rule, root: str) -> bool:
    """Whether this is the command, call or edit that the rule requires. A read never is."""
    done = _changed_paths(tool_call, root)[0] if tool_call.file else tool_call.text
    return bool(rule.require and done and patterns.compiled(rule.require).search(done))


def excerpt(reply: str, rule: Rule) -> str:
    """The words of the reply that the rule matches, with what follows them on their line."""
    found = patterns.compiled(rule.reply).search(reply)
    before = reply[: found.start() if found else 0]
    # It starts with a whole word: part of a secret would not be recognised and masked.
    start = len(before.rstrip(_WORD))
    return masking.head(reply[start:].lstrip().partition("\n")[0], MAX_EXCERPT)


def _is_prose(file: str) -> bool:
    return file.endswith(_PROSE) and not _CODE.search(file)


def _changed_paths(tool_call: PendingToolCall, root: str) -> list[str]:
    """The paths that the call changes: relative inside the project, and absolute outside it."""
    cwd = tool_call.cwd or root
    edited = [posixpath.join(cwd, tool_call.file)] if tool_call.file else []
    paths = shell_writes.changed_files(tool_call.text, cwd) if tool_call.is_shell else edited
    inside = (posixpath.normpath(path).removeprefix(f"{root}/") for path in paths)
    return [re.sub(r"^.*\.claude/worktrees/[^/]+/", "", path) for path in inside]
