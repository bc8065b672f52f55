"""Labels for a question's options that differ within the part that a phone shows."""

from __future__ import annotations

from collections.abc import Sequence

from bot.render import markdown

VISIBLE = 24  # columns of a label that even a narrow screen shows
CONTEXT = 8  # characters kept before the first difference


def distinct(labels: Sequence[str]) -> list[str]:
    """The labels. If any two look alike, all are numbered and long shared prefixes are cut."""
    labels = [" ".join(label.split()) for label in labels]
    shared = [
        max(
            (_common_prefix_length(label, other) for m, other in enumerate(labels) if m != n),
            default=0,
        )
        for n, label in enumerate(labels)
    ]
    cuts = [
        length - CONTEXT if markdown.columns(label[:length]) >= VISIBLE else 0
        for label, length in zip(labels, shared, strict=True)
    ]
    if not any(cuts) and len(set(labels)) == len(labels):
        return labels
    return [
        f"{n}. …{label[cut:]}" if cut else f"{n}. {label}"
        for n, (label, cut) in enumerate(zip(labels, cuts, strict=True), 1)
    ]


def _common_prefix_length(one: str, other: str) -> int:
    for index, (a, b) in enumerate(zip(one, other, strict=False)):
        if a != b:
            return index
    return min(len(one), len(other))
