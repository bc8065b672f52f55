"""Reads the flags of `!remember` and its siblings, as a phone's keyboard types them."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass, field

from router import grammar
from router.rules import patterns
from router.rules.rule import LEVELS, stamp
from router.settings import seconds

MAX_TEXT = 4000
_FLAG = re.compile(r"\s*(?:--|－－|[—–]{1,2})(\w+)[=＝]?")
_VALUE = re.compile(
    r"""\s*(?:"([^"]*)"|'([^']*)'|“([^”]*)”|‘([^’]*)’|「([^」]*)」|`([^`]*)`|(\S+))"""
)
_FIELDS = {"match": "match", "require": "require", "fix": "correction_template"}
_FRAGMENT = re.compile(r"[`｀]+([^`｀\n]*[^`｀\s][^`｀\n]*)[`｀]")


class BadFlagError(ValueError):
    pass


@dataclass
class Wish:
    text: str = ""
    kind: str = ""
    fields: dict[str, object] = field(default_factory=dict)


def read(typed: str, now: float) -> Wish:
    """Flags come first, so that the text may speak of `--force`."""
    wish, position = Wish(), 0
    paths: list[str] = []
    while flag := _FLAG.match(typed, position):
        name, position = grammar.fold(flag[1]), flag.end()
        if name in LEVELS:
            wish.fields["level"] = name
        elif name in ("gap", "lazy"):
            wish.kind = name
        elif name == "global":
            wish.fields["project"] = None
        elif name in (*_FIELDS, "path", "expires") and (found := _VALUE.match(typed, position)):
            value, position = next(v for v in found.groups() if v is not None), found.end()
            if name == "path":
                paths.append(unicodedata.normalize("NFKC", value))
                wish.fields["paths"] = paths
            elif name == "expires":
                wish.fields["expires_at"] = stamp(now + seconds(value))
            else:
                wish.fields[_FIELDS[name]] = value or None
        else:
            raise BadFlagError(flag[0].strip())
    wish.text = typed[position:].strip()
    if len(wish.text) > MAX_TEXT:
        raise ValueError(f"a rule's text may have {MAX_TEXT} characters")
    return wish


def matcher_in(text: str) -> str:
    """The first fragment alone: a second is usually what to use instead."""
    found = _FRAGMENT.search(text)
    return patterns.literal(found[1]) if found else ""
