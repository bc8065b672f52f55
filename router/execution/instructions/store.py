"""The system prompt and the tools of each lane's session, and their table."""

from __future__ import annotations

from dataclasses import dataclass, field

from relay.runs import Tool
from router.model.instructions import PromptSection
from router.store.table import Table


@dataclass(frozen=True)
class PromptChange:
    """One way in which the instructions differ from the system prompt, worded for the model."""

    text: str
    heading: str = ""
    batch: int = field(default=0, compare=False)  # shared by those that one run found; it rises


@dataclass(frozen=True)
class SessionPrompt:
    id: int  # the lane's
    sections: tuple[PromptSection, ...]
    tools: tuple[Tool, ...]
    changes: tuple[PromptChange, ...] = ()  # as of the latest run


class SessionPrompts(Table[SessionPrompt]):
    name, record = "session_prompts", SessionPrompt
