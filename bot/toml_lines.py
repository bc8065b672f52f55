"""Finds the line of a TOML text that sets a key, which `tomllib` does not tell."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

MOST_TRIES = 50


def line_of(text: str, where: Sequence[int | str]) -> int | None:
    """The line's number. If the key is not in the text, that of the nearest table round it."""
    where = list(where)
    while where and not (isinstance(where[-1], str) and _has(text, where)):
        where.pop()
    if not where:
        return None
    # The right occurrence of the name is the one without which the key is gone.
    for found in islice(
        re.finditer(rf"(?<!\w){re.escape(str(where[-1]))}(?!\w)", text), MOST_TRIES
    ):
        with suppress(tomllib.TOMLDecodeError):
            if not _has(f"{text[: found.end()]}_{text[found.end() :]}", where):
                return text.count("\n", 0, found.start()) + 1
    return None


def _has(text: str, where: Sequence[int | str]) -> bool:
    value: Any = tomllib.loads(text)
    try:
        for part in where:
            value = value[part]
    except (LookupError, TypeError):
        return False
    return True
