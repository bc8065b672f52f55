"""What the agent is told in its system prompt, in parts that can change one at a time."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class PromptEntry:
    """One item of a list, such as a rule or a memory."""

    text: str
    name: str = ""  # stays when the text is edited; without one, an edit is a removal
    is_binding: bool = True  # if not, it may stay in a session's system prompt once it is gone


@dataclass(frozen=True)
class PromptSection:
    """A passage of the system prompt. If it has entries, its first line is their heading."""

    name: str  # stays when the text changes, also from one release to the next
    text: str
    entries: tuple[PromptEntry, ...] = ()
    separator: str = "\n"
    unlisted: tuple[str, ...] = ()  # the digests of entries' texts that still hold, but lack room

    @property
    def full_text(self) -> str:
        listed = self.separator.join(entry.text for entry in self.entries)
        return f"{self.text}\n{listed}" if listed else self.text
