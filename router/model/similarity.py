"""How alike two short texts are, in any language."""

from __future__ import annotations

import re
from itertools import pairwise

from router.model import grammar


def bigrams(text: str) -> frozenset[str]:
    """The pairs of adjacent characters in the folded text."""
    return frozenset(map("".join, pairwise(re.sub(r"\W", "", grammar.fold(text)))))


def score(one: frozenset[str], other: frozenset[str]) -> float:
    """How alike two sets of bigrams are, from 0 to 1 (the Dice coefficient)."""
    return 2 * len(one & other) / (len(one) + len(other)) if one and other else 0
