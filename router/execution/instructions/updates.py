"""Works out how the instructions have changed, and words the block that tells the model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from relay.runs import Update, digest
from router.execution.instructions.store import PromptChange
from router.model.instructions import PromptSection

_ADDS = "Your instructions have changed. Follow this as you do the system prompt."
_REPLACES = (
    "All changes to your instructions since the system prompt was written. Follow them as you do "
    "the system prompt. Anything that only an earlier update said no longer applies."
)
_NONE = "The system prompt is up to date. Anything that only an update said no longer applies."
_EDITED = 'In place of what begins "{old}":\n{new}'
_EDITED_INTRODUCTION = "In place of this section's introduction. Its entries still apply:\n{new}"
_WITHDRAWN = 'Withdrawn: what begins "{old}".'
_MAX_QUOTED = 60  # characters
_MAX_MISSED = 8  # batches; a conversation that lacks more is told everything


@dataclass(frozen=True)
class _Part:
    """A section's own text, or one of its entries."""

    text: str
    heading: str = ""
    is_binding: bool = True
    has_entries: bool = False


def has_removal(fixed: Sequence[PromptSection], current: Sequence[PromptSection]) -> bool:
    """Whether the system prompt holds something that the model must no longer be shown."""
    return any(part.is_binding for part in _gone(fixed, current))


def changes(
    fixed: Sequence[PromptSection], current: Sequence[PromptSection]
) -> tuple[PromptChange, ...]:
    """What `current` adds to `fixed`, words differently or lacks. Order makes no difference."""
    before, found = _parts(fixed), []
    for key, part in _parts(current).items():
        if (old := before.get(key)) is None:
            found.append(PromptChange(part.text, part.heading))
        elif old.text != part.text:
            template = _EDITED_INTRODUCTION if old.has_entries else _EDITED
            text = template.format(old=_opening(old), new=part.text)
            found.append(PromptChange(text, old.heading))
    for part in _gone(fixed, current):
        found.append(PromptChange(_WITHDRAWN.format(old=_opening(part)), part.heading))
    return tuple(found)


def batched(
    found: Sequence[PromptChange], earlier: Sequence[PromptChange]
) -> tuple[PromptChange, ...]:
    """`found`, with the changes that are not among `earlier` in a new batch."""
    batches = {change: change.batch for change in earlier}
    new = max(batches.values(), default=0) + 1
    return tuple(replace(change, batch=batches.get(change, new)) for change in found)


def update(found: Sequence[PromptChange]) -> Update:
    """The blocks that describe `found`.

    A run can end before its prompt is sent, so a conversation may lack more than the last batch.
    """
    steps = []
    for batch in sorted({change.batch for change in found})[-_MAX_MISSED:]:
        told = [change for change in found if change.batch < batch]
        lacking = [change for change in found if change.batch >= batch]
        steps.append((_id(told), _text(_ADDS, lacking)))
    return Update(_id(found), _text(_REPLACES, found) if found else _NONE, tuple(steps))


def _gone(fixed: Sequence[PromptSection], current: Sequence[PromptSection]) -> list[_Part]:
    """The parts that are no longer listed, unless they only lack room and are unchanged."""
    listed, unlisted = _parts(current), {one for section in current for one in section.unlisted}
    missing = (part for key, part in _parts(fixed).items() if key not in listed)
    return [part for part in missing if digest(part.text) not in unlisted]


def _parts(sections: Sequence[PromptSection]) -> dict[str, _Part]:
    parts = {}
    for section in sections:
        heading = section.text.partition("\n")[0] if section.entries else ""
        parts[section.name] = _Part(section.text, heading, has_entries=bool(section.entries))
        for entry in section.entries:
            key = f"{section.name}:{entry.name or digest(entry.text)}"
            parts[key] = _Part(entry.text, heading, entry.is_binding)
    return parts


def _opening(part: _Part) -> str:
    """Enough to find the part by: its heading, an entry's name, or its first words."""
    name, colon, _ = part.text.partition("\n")[0].partition(":")
    return (name + colon)[:_MAX_QUOTED]  # without the colon, "- r1" would also mean r10


def _text(preamble: str, found: Sequence[PromptChange]) -> str:
    paragraphs = [preamble]
    for heading, group in groupby(found, lambda one: one.heading):
        texts = [one.text for one in group]
        if not texts[0].startswith(heading):  # a new section begins with its own
            paragraphs.append(heading)
        paragraphs += texts
    return "\n\n".join(paragraphs)


def _id(found: Sequence[PromptChange]) -> str:
    return digest("\n".join(sorted(one.text for one in found)))[:8] if found else Update.NONE
