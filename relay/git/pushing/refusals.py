"""Tells from git's output why a remote could not be read or pushed to."""

from __future__ import annotations

import re

from relay import masking
from relay.git.remotes import connection
from relay.repo import PushFault, PushRefusal

MAX_DETAIL = 1500  # characters
# The first that matches wins.
_PATTERNS: tuple[tuple[PushFault, str], ...] = (
    ("moved", r"\[rejected\] \((fetch first|non-fast-forward)\)|is at \w+ but expected"),
    ("submodule", r"submodule paths contain changes"),
    ("rejected", r"(?i)push cannot contain secrets|without `workflows?` (scope|permission)"),
    ("protected", r"(?i)protected branch|branch \S+ is protected|GH006|GH013|TF402455|保护分支"),
    ("login", connection.NEEDS_LOGIN.pattern),
    ("login", r"(?i)error: 40[13]|permission to \S+ denied|repository (\S+ )?not found|read.only"),
    ("rejected", r"\[remote rejected\]"),
)


def explain(output: str) -> PushRefusal:
    why = next((why for why, pattern in _PATTERNS if re.search(pattern, output)), None)
    lines = (line.rstrip() for line in output.splitlines() if not line.startswith("hint:"))
    return PushRefusal(why or "unreachable", masking.tail("\n".join(lines), MAX_DETAIL))
