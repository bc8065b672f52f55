"""Works out how the instructions have changed, and words the block that tells the model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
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
_WITHDRAWN = 'Withdrawn: what begins "{old}".'
_QUOTED = 60  # characters


@dataclass(frozen=True)
class _Part:
    """A section's own text, or one of its entries."""

    text: str
    heading: str = ""
    is_binding: bool = True


def has_removal(fixed: Sequence[PromptSection], current: Sequence[PromptSection]) -> bool:
    """Whether the system prompt holds something that the model must no longer be shown."""
    return any(part.is_binding for part in _gone(fixed, current).values())


def changes(
    fixed: Sequence[PromptSection], current: Sequence[PromptSection]
) -> tuple[PromptChange, ...]:
    """What `current` adds to `fixed`, words differently or lacks. Order makes no difference."""
    return tuple(_changes(fixed, current))


def update(found: Sequence[PromptChange], earlier: Sequence[PromptChange]) -> Update:
    """The blocks that tell of `found`. The session may have been told of `earlier` already."""
    whole = _text(_REPLACES, found) if found else _NONE
    only_adds = {one.key for one in earlier} <= {one.key for one in found}
    new = [one for one in found if one not in earlier]
    return Update(_id(found), whole, _id(earlier), _text(_ADDS, new) if only_adds else whole)


def _changes(
    fixed: Sequence[PromptSection], current: Sequence[PromptSection]
) -> Iterator[PromptChange]:
    before = _parts(fixed)
    for key, part in _parts(current).items():
        if key not in before:
            yield PromptChange(key, part.text, part.heading)
        elif before[key].text != part.text:
            text = _EDITED.format(old=_opening(before[key]), new=part.text)
            yield PromptChange(key, text, part.heading)
    for key, part in _gone(fixed, current).items():
        yield PromptChange(key, _WITHDRAWN.format(old=_opening(part)), part.heading)


def _gone(fixed: Sequence[PromptSection], current: Sequence[PromptSection]) -> dict[str, _Part]:
    unlisted = (f"{section.name}:{name}" for section in current for name in section.unlisted)
    kept = {*_parts(current), *unlisted}
    return {key: part for key, part in _parts(fixed).items() if key not in kept}


def _parts(sections: Sequence[PromptSection]) -> dict[str, _Part]:
    parts = {}
    for section in sections:
        heading = section.text.partition("\n")[0]
        parts[section.name] = _Part(section.text, heading if section.entries else "")
        for entry in section.entries:
            key = f"{section.name}:{entry.name or digest(entry.text)}"
            parts[key] = _Part(entry.text, heading, entry.is_binding)
    return parts


def _opening(part: _Part) -> str:
    """Enough to find the part by: its heading, an entry's name, or its first words."""
    return part.text.partition("\n")[0].partition(":")[0][:_QUOTED]


def _text(preamble: str, found: Sequence[PromptChange]) -> str:
    paragraphs = [preamble]
    for heading, group in groupby(found, lambda one: one.heading):
        texts = [one.text for one in group]
        paragraphs += texts if not heading or texts[0].startswith(heading) else [heading, *texts]
    return "\n\n".join(paragraphs)


def _id(found: Sequence[PromptChange]) -> str:
    return digest("\n".join(sorted(one.text for one in found)))[:8] if found else Update.NONE
