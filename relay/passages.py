"""Decides which of the agent's texts belong in the answer, and joins them without repeats."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence

LONGEST_NARRATION = 160  # letters
WIDE_CHARACTER = 4  # a Chinese character says about as much as this many letters


def is_substantial(text: str) -> bool:
    """Whether it is more than one short line."""
    line = text.strip()[: LONGEST_NARRATION + 1]
    length = sum(WIDE_CHARACTER if unicodedata.east_asian_width(c) in "WF" else 1 for c in line)
    return "\n" in line or length > LONGEST_NARRATION


def joined(passages: Sequence[str], shown: Sequence[str] = ()) -> str:
    """Join the passages in order, dropping repeats and text that was already `shown`."""
    kept: list[str] = []
    for passage in (_without(shown, passage) for passage in passages):
        if passage.strip() and not any(repeats(earlier, passage) for earlier in kept):
            kept = [earlier for earlier in kept if _spaced(earlier) not in _spaced(passage)]
            kept.append(passage)
    return "\n\n".join(kept)


def repeats(whole: str, part: str) -> bool:
    """Whether `whole` contains `part`. Short text must match a whole line ("Done", "Not Done")."""
    if is_substantial(part):
        return _spaced(part) in _spaced(whole)
    return part.strip() in (line.strip() for line in whole.splitlines())


def _without(shown: Sequence[str], passage: str) -> str:
    for earlier in shown:
        if repeats(earlier, passage):
            return ""
        if is_substantial(earlier) and (start := passage.find(earlier.strip())) >= 0:
            around = (passage[:start], passage[start + len(earlier.strip()) :])
            passage = "\n\n".join(filter(None, (part.strip() for part in around)))
    return passage


def _spaced(text: str) -> str:
    return " ".join(text.split())
