"""Reads the front matter fields that only Canon writes, with the meaning that they have there.

They are read from the stored file and never rewritten, so an export gives Canon its own file back.
No value makes a rule broken, because Canon passes over what it cannot use.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from router.features.rules import patterns

MIN_KEYWORD = 2  # characters
_OWN_MATCHERS = frozenset(("match", "paths", "reply"))
_TOOLS = {"skill_view": "the skill", "terminal": "the command"}  # Hermes Agent's names


@dataclass(frozen=True)
class CanonFields:
    detector: str
    keywords: tuple[str, ...]
    protection_paths: tuple[str, ...]
    reply: str  # a pattern for the keywords, which Canon looks for in answers
    conditions: str  # for the agent: when the rule applies, and what it expects
    default_level: str

    @classmethod
    def of(cls, folder: str, given: Mapping[str, object]) -> CanonFields:
        detector = str(given.get("detector", "")).strip().lower()
        keywords = tuple(k for k in _strings(given.get("keywords")) if len(k) >= MIN_KEYWORD)
        listed = _strings(given.get("protection_paths")) if detector in ("", "path_write") else ()
        protected = tuple(filter(path_pattern, listed))
        is_about_answers = folder == "ban" and not (protected or _OWN_MATCHERS & given.keys())
        reply = _any_of(keywords) if is_about_answers else ""
        if reply or detector == "path_write":
            level = "hard"
        else:
            level = "meta" if folder == "meta" and not detector else "soft"
        return cls(detector, keywords, protected, reply, _conditions(detector, given), level)


def path_pattern(entry: str) -> str:
    """The pattern for one of `protection_paths`, or empty if it cannot be used.

    An entry is a regular expression that is looked for anywhere in a path. One that is not valid,
    such as `*.pem`, is read as a glob.
    """
    return _if_valid(re.sub(r"^\^?~/", "/", entry)) or _if_valid(patterns.glob(entry))


def _any_of(keywords: tuple[str, ...]) -> str:
    return _if_valid("(?i)" + "|".join(map(patterns.escape, keywords))) if keywords else ""


def _if_valid(pattern: str) -> str:
    try:
        patterns.compiled(pattern)
    except ValueError:
        return ""
    return pattern


def _conditions(detector: str, given: Mapping[str, object]) -> str:
    said = []
    if detector in ("inject", "toolseq") and (triggers := _strings(given.get("triggers"))):
        said.append(f"It applies when the request mentions: {', '.join(triggers)}.")
    if detector == "toolseq" and (tools := _strings(given.get("required_tools"))):
        said.append(f"Use first, where you have them: {', '.join(map(_tool, tools))}.")
    if detector == "output" and (pattern := given.get("required_pattern")):
        said.append(f"Your answer must match: {pattern}")
    return " ".join(said)


def _tool(entry: str) -> str:
    tool, _, target = entry.partition("::")
    return f"{_TOOLS.get(tool, tool)} {target}" if target else tool


def _strings(value: object) -> tuple[str, ...]:
    items = value.splitlines() if isinstance(value, str) else value
    if not isinstance(items, list | tuple):
        return ()
    return tuple(filter(None, (str(i).strip() for i in items if isinstance(i, str | int | float))))
